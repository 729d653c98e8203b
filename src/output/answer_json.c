/* The answer, for programs. docs/latency.md lists the keys. */
#include <inttypes.h>

#include "output/answers.h"
#include "output/clock.h"
#include "output/json.h"

static void add_count(struct traza_text *out, const char *key, uint64_t count)
{
	traza_text_printf(out, ",\"%s\":%" PRIu64, key, count);
}

static void add_string(struct traza_text *out, const char *key, const char *text)
{
	traza_text_printf(out, ",\"%s\":", key);
	traza_render_json_string(out, text);
}

static void add_whole(struct traza_text *out, struct traza_whole whole)
{
	traza_text_printf(out, "%s%" PRIu64, whole.negative ? "-" : "", whole.size);
}

static void add_real(struct traza_text *out, double value)
{
	char *at = traza_put_start(out);

	traza_put_finish(out, at ? traza_json_real(at, value, false) : NULL);
}

static void add_datum(struct traza_text *out, const struct traza_datum *datum)
{
	if (datum->kind == TRAZA_DATUM_ABSENT)
		traza_text_add(out, "null");
	else if (datum->kind == TRAZA_DATUM_TEXT)
		traza_render_json_string(out, datum->text);
	else if (datum->kind == TRAZA_DATUM_FLOAT)
		add_real(out, datum->f);
	else if (datum->kind == TRAZA_DATUM_HEX)
		traza_text_printf(out, "%" PRIu64, datum->u);
	else
		traza_datum_add(out, datum);
}

static void add_buckets(struct traza_text *out, const struct traza_group *group, const char *unit)
{
	const char *comma = "";
	struct traza_bin bin;

	traza_text_add(out, ",\"buckets\":[");
	for (unsigned int place = 0; traza_group_next_bin(group, &place, &bin); comma = ",") {
		traza_text_printf(out, "%s{\"low%s\":", comma, unit);
		add_whole(out, bin.low);
		traza_text_printf(out, ",\"high%s\":", unit);
		add_whole(out, bin.high);
		traza_text_printf(out, ",\"count\":%" PRIu64 "}", bin.count);
	}
	traza_text_add(out, "]");
}

static void add_spread(struct traza_text *out, const struct traza_group *group, bool timed)
{
	static const struct {
		const char *key;
		double percent;
	} ranks[] = { { "min", 0 },  { "p50", 50 },    { "p90", 90 }, { "p95", 95 },
		      { "p99", 99 }, { "p999", 99.9 }, { "max", 100 } };
	const char *unit = timed ? "_ns" : "";

	for (size_t i = 0; i < TRAZA_COUNT(ranks); i++) {
		traza_text_printf(out, ",\"%s%s\":", ranks[i].key, unit);
		add_whole(out, traza_group_percentile(group, ranks[i].percent));
	}
	if (timed) {
		add_count(out, "mean_ns", group->values.total / MAX(group->values.count, 1));
		add_count(out, "total_ns", group->values.total);
	} else {
		traza_text_add(out, ",\"mean\":");
		add_real(out, traza_group_mean(group));
	}
	add_buckets(out, group, unit);
}

/* The members that the whole, a group and an interval share. */
static void add_figures(struct traza_text *out, const struct traza_question *question,
			const struct traza_group *group)
{
	traza_text_printf(out, "\"count\":%" PRIu64, group->count);
	if (question->sum.text) {
		traza_text_add(out, ",\"sum\":");
		if (__builtin_isfinite(group->sum.real))
			traza_sum_add_exact(out, &group->sum);
		else
			add_real(out, group->sum.real);
	}
	if (question->shape != TRAZA_SHAPE_COUNT || question->hist.text)
		add_spread(out, group, question->shape != TRAZA_SHAPE_COUNT);
}

static void add_groups(struct traza_text *out, const struct traza_digest *digest)
{
	const struct traza_question *question = digest->answer->question;
	bool wanted = question->by_count || question->shape == TRAZA_SHAPE_COUNT;

	traza_text_add(out, ",\"by\":[");
	for (size_t i = 0; i < question->by_count; i++) {
		traza_text_add(out, i ? "," : "");
		traza_render_json_string(out, question->by[i].text);
	}
	traza_text_add(out, "]");
	add_count(out, "group_count", wanted ? digest->group_count : 0);
	traza_text_add(out, ",\"groups\":[");
	for (size_t i = 0; wanted && i < MIN(digest->group_count, digest->top); i++) {
		traza_text_add(out, i ? ",{\"key\":[" : "{\"key\":[");
		for (size_t j = 0; j < question->by_count; j++) {
			traza_text_add(out, j ? "," : "");
			add_datum(out, &digest->groups[i]->key[j]);
		}
		traza_text_add(out, "],");
		add_figures(out, question, digest->groups[i]);
		traza_text_add(out, "}");
	}
	traza_text_add(out, "]");
}

static void add_fields(struct traza_text *out, const char *key, const struct traza_case *worst,
		       enum traza_half half)
{
	const char *comma = "";

	traza_text_printf(out, ",\"%s\":{", key);
	for (size_t i = 0; i < worst->field_count; i++) {
		if (worst->fields[i].half != half)
			continue;
		traza_text_add(out, comma);
		traza_render_json_string(out, worst->fields[i].name);
		traza_text_add(out, ":");
		add_datum(out, &worst->fields[i].value);
		comma = ",";
	}
	traza_text_add(out, "}");
}

void traza_case_members_json(struct traza_text *out, const struct traza_case *worst)
{
	const struct {
		const char *key;
		int64_t number;
	} known[] = { { "pid", worst->pid }, { "tid", worst->tid }, { "cpu", worst->cpu } };

	traza_text_printf(out, "\"duration_ns\":%" PRIu64 ",\"ts\":%" PRId64 ",\"time\":\"%sZ\"",
			  worst->duration, worst->time,
			  traza_time_format(worst->time, TRAZA_TIME_RFC3339, true).text);
	if (worst->name)
		add_string(out, "name", worst->name);
	for (size_t i = 0; i < TRAZA_COUNT(known); i++) {
		if (known[i].number >= 0)
			add_count(out, known[i].key, (uint64_t)known[i].number);
	}
	if (worst->comm[0])
		add_string(out, "comm", worst->comm);
	add_fields(out, "fields", worst, TRAZA_HALF_BEGIN);
	add_fields(out, "end_fields", worst, TRAZA_HALF_END);
}

static void add_pairing(struct traza_text *out, const struct traza_digest *digest)
{
	const struct traza_answer *answer = digest->answer;

	add_count(out, "unmatched", traza_digest_unmatched(digest));
	add_count(out, "unmatched_begins", answer->unmatched_begins);
	add_count(out, "unmatched_ends", answer->unmatched_ends);
	add_count(out, "open", answer->open);
	add_count(out, "untracked", answer->untracked);
	traza_text_add(out, ",\"worst\":[");
	for (size_t i = 0; i < answer->worst_count; i++) {
		traza_text_add(out, i ? ",{" : "{");
		traza_case_members_json(out, &answer->worst[i]);
		traza_text_add(out, "}");
	}
	traza_text_add(out, "]");
}

void traza_digest_json(struct traza_text *out, const struct traza_digest *digest)
{
	const struct traza_answer *answer = digest->answer;

	traza_text_add(out, "{");
	add_figures(out, answer->question, digest->total);
	if (answer->question->shape != TRAZA_SHAPE_COUNT)
		add_pairing(out, digest);
	add_groups(out, digest);
	add_count(out, "overflow", answer->other ? answer->other->count : 0);
	add_count(out, "lost", answer->lost);
	add_count(out, "lost_packets", answer->lost_packets);
	add_string(out, "events", answer->question->title);
	add_string(out, "way", digest->way);
	add_count(out, "elapsed_ns", digest->elapsed_ns);
	traza_text_printf(out, ",\"final\":%s", digest->final ? "true" : "false");
	if (digest->recent) {
		traza_text_add(out, ",\"interval\":{");
		add_figures(out, answer->question, digest->recent);
		add_count(out, "elapsed_ns", digest->recent_ns);
		traza_text_add(out, "}");
	}
	traza_text_add(out, "}\n");
}
