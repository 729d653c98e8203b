/* The answer, in version 0.0.4 of Prometheus's text exposition format. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "output/answers.h"

#define MAX_LABEL 64
#define FIRST_EDGE_NS 100
#define LAST_EDGE_NS (100 * TRAZA_NS_PER_SEC)

struct exposition {
	struct traza_text *out;
	const struct traza_digest *digest;
	const struct traza_question *question;
	char names[TRAZA_MAX_BY][MAX_LABEL + 8];
	struct traza_text *labels; /* for each series: a="b",c="d" */
	const struct traza_group **groups;
	size_t count;
	struct traza_text common;
};

static void traza_exposition_cleanup(struct exposition *page)
{
	for (size_t i = 0; i < page->count; i++)
		traza_text_cleanup(&page->labels[i]);
	free(page->labels);
	free(page->groups);
	traza_text_cleanup(&page->common);
}

/* A label's name is letters, digits and underscores, and differs from every other. */
static void name_label(struct exposition *page, size_t index)
{
	static const char *const taken[] = { "events", "le", "overflow", "field", "quantile" };
	const char *text = page->question->by[index].text;
	char *name = page->names[index];
	size_t length = 0;

	for (; *text && length < MAX_LABEL; text++) {
		bool plain = isascii(*text) && (length ? isalnum(*text) : isalpha(*text));

		if (plain || (length && name[length - 1] != '_' && text[1]))
			name[length++] = (char)(plain ? *text : '_');
	}

	bool clashes = !length;

	for (size_t i = 0; i < TRAZA_COUNT(taken); i++)
		clashes |= strcmp(name, taken[i]) == 0;
	for (size_t i = 0; i < index; i++)
		clashes |= strcmp(name, page->names[i]) == 0;
	if (clashes) /* No other name has two underscores in a row. */
		snprintf(name + length, 8, "%s__%u", length ? "" : "by",
			 (unsigned int)index % 8 + 1);
}

/* A byte that is no UTF-8 is spelt out, which keeps two such values apart. */
static void add_label(struct traza_text *out, const char *name, const char *value)
{
	traza_text_printf(out, "%s%s=\"", out->length ? "," : "", name);
	for (size_t left = strlen(value), size; left; value += size, left -= size) {
		size = traza_utf8_length(value, left);
		if (!size)
			traza_text_printf(out, "\\\\x%02x", (uint8_t)*value);
		else if (strchr("\\\"\n", *value))
			traza_text_printf(out, "\\%c", *value == '\n' ? 'n' : *value);
		else
			traza_text_append(out, value, size);
		size += !size;
	}
	traza_text_add(out, "\"");
}

static void add_series(struct exposition *page, const struct traza_group *group, bool overflow)
{
	struct traza_text *labels = &page->labels[page->count];

	page->groups[page->count++] = group;
	traza_text_add(labels, traza_text_string(&page->common));
	for (size_t i = 0; !overflow && i < page->question->by_count; i++) {
		TRAZA_AUTO(text) struct traza_text value = { 0 };

		traza_datum_add(&value, &group->key[i]);
		/* To Prometheus an empty label is no label, which is what an absent field has. */
		if (group->key[i].kind != TRAZA_DATUM_ABSENT)
			add_label(labels, page->names[i], value.length ? value.data : "\"\"");
	}
	if (overflow)
		add_label(labels, "overflow", "true");
	page->out->failed |= labels->failed;
}

static bool list_series(struct exposition *page)
{
	const struct traza_digest *digest = page->digest;
	size_t shown = page->question->by_count ? MIN(digest->group_count, digest->top) : 0;

	page->labels = calloc(shown + 2, sizeof(*page->labels));
	page->groups = calloc(shown + 2, sizeof(struct traza_group *));
	if (!page->labels || !page->groups)
		return false;
	add_label(&page->common, "events", page->question->title);
	for (size_t i = 0; i < page->question->by_count; i++)
		name_label(page, i);
	for (size_t i = 0; i < shown; i++)
		add_series(page, digest->groups[i], false);
	if (!page->question->by_count)
		add_series(page, digest->total, false);
	else if (digest->answer->other)
		add_series(page, digest->answer->other, true);
	return true;
}

static void add_family(const struct exposition *page, const char *name, const char *type,
		       const char *help)
{
	traza_text_printf(page->out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

/* Starts a sample's line. */
static void start(const struct exposition *page, const char *name, const char *suffix, size_t index)
{
	traza_text_printf(page->out, "%s%s{%s} ", name, suffix,
			  traza_text_string(&page->labels[index]));
}

static void add_seconds(struct traza_text *out, uint64_t ns)
{
	traza_text_printf(out, "%" PRIu64 ".%09" PRIu64 "\n", ns / TRAZA_NS_PER_SEC,
			  ns % TRAZA_NS_PER_SEC);
}

/* Durations go 1, 2.5, 5, 10. Other values have the edges 0, 1, 3, 7, at which buckets end. */
static uint64_t next_edge(uint64_t edge, bool timed)
{
	uint64_t digits = edge;

	if (!timed)
		return edge * 2 + 1;
	while (digits % 10 == 0)
		digits /= 10;
	return digits == 1 ? edge * 5 / 2 : edge * 2;
}

static void add_buckets(const struct exposition *page, const char *name, size_t index, bool timed)
{
	const struct traza_group *group = page->groups[index];
	const char *labels = traza_text_string(&page->labels[index]);
	uint64_t last = timed ? LAST_EDGE_NS : page->digest->total->values.max;
	unsigned int place = 0;
	struct traza_bin bin;
	bool more = traza_group_next_bin(group, &place, &bin);
	uint64_t count = 0;

	for (uint64_t edge = timed ? FIRST_EDGE_NS : 0;; edge = next_edge(edge, timed)) {
		for (; more && (bin.middle.negative || bin.middle.size <= edge);
		     more = traza_group_next_bin(group, &place, &bin))
			count += bin.count;
		traza_text_printf(page->out, "%s_bucket{%s,le=\"", name, labels);
		if (timed)
			traza_text_printf(page->out, "%g", (double)edge / 1e9);
		else
			traza_text_printf(page->out, "%" PRIu64, edge);
		traza_text_printf(page->out, "\"} %" PRIu64 "\n", count);
		if (edge >= last)
			break;
	}
	traza_text_printf(page->out, "%s_bucket{%s,le=\"+Inf\"} %" PRIu64 "\n", name, labels,
			  traza_group_values(group));
}

static void add_histograms(const struct exposition *page, bool timed)
{
	const char *name = timed ? "traza_latency_seconds" : "traza_field";

	add_family(page, name, "histogram",
		   timed ? "The time from a begin to its end."
			 : "The values of the field of --hist.");
	for (size_t i = 0; i < page->count; i++) {
		const struct traza_group *group = page->groups[i];

		add_buckets(page, name, i, timed);
		start(page, name, "_sum", i);
		if (timed)
			add_seconds(page->out, group->values.total);
		else
			traza_text_printf(page->out, "%.0f\n",
					  (double)group->values.total -
						  (double)group->negatives.total);
		start(page, name, "_count", i);
		traza_text_printf(page->out, "%" PRIu64 "\n", traza_group_values(group));
	}
}

static void add_single(const struct exposition *page, const char *name, const char *help,
		       uint64_t value)
{
	add_family(page, name, strstr(name, "_total") ? "counter" : "gauge", help);
	traza_text_printf(page->out, "%s{%s} %" PRIu64 "\n", name, traza_text_string(&page->common),
			  value);
}

static void add_latencies(const struct exposition *page)
{
	const struct traza_answer *answer = page->digest->answer;

	add_histograms(page, true);
	add_family(page, "traza_latency_max_seconds", "gauge", "The longest of those times.");
	for (size_t i = 0; i < page->count; i++) {
		start(page, "traza_latency_max_seconds", "", i);
		add_seconds(page->out, page->groups[i]->values.max);
	}
	add_single(page, "traza_unmatched_total", "Begins and ends that have no partner.",
		   answer->unmatched_begins + answer->unmatched_ends);
	add_single(page, "traza_untracked_total", "Begins for which there was no room.",
		   answer->untracked);
	add_single(page, "traza_open_begins", "Begins whose ends have not come.", answer->open);
}

static void add_counts(const struct exposition *page)
{
	add_family(page, "traza_events_total", "counter", "The events that were counted.");
	for (size_t i = 0; i < page->count; i++) {
		start(page, "traza_events_total", "", i);
		traza_text_printf(page->out, "%" PRIu64 "\n", page->groups[i]->count);
	}
	if (page->question->sum.text)
		add_family(page, "traza_summed", "gauge", "The total of the field of --sum.");
	for (size_t i = 0; page->question->sum.text && i < page->count; i++) {
		const struct traza_sum *sum = &page->groups[i]->sum;

		start(page, "traza_summed", "", i);
		if (__builtin_isfinite(sum->real))
			traza_sum_add_exact(page->out, sum);
		else
			traza_text_add(page->out, sum->real > 0	  ? "+Inf"
						  : sum->real < 0 ? "-Inf"
								  : "NaN");
		traza_text_add(page->out, "\n");
	}
	if (page->question->hist.text)
		add_histograms(page, false);
}

void traza_digest_prometheus(struct traza_text *out, const struct traza_digest *digest)
{
	TRAZA_AUTO(exposition) struct exposition page = { out, digest, digest->answer->question };

	if (!list_series(&page)) {
		out->failed = true;
		return;
	}
	if (page.question->shape == TRAZA_SHAPE_COUNT)
		add_counts(&page);
	else
		add_latencies(&page);
	add_single(&page, "traza_lost_events_total", "Events that were lost before they were seen.",
		   digest->answer->lost);
}
