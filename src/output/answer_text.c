/* The answer, for people. */
#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"
#include "output/answers.h"
#include "output/clock.h"

#define MAX_COLUMNS (TRAZA_MAX_BY + 10)
#define MAX_SHOWN_TEXT 60 /* of a field of one of the slowest */

void traza_datum_add(struct traza_text *out, const struct traza_datum *datum)
{
	char digits[TRAZA_PUT_SPARE];

	if (datum->kind == TRAZA_DATUM_SIGNED)
		traza_text_printf(out, "%" PRId64, datum->i);
	else if (datum->kind == TRAZA_DATUM_UNSIGNED)
		traza_text_printf(out, "%" PRIu64, datum->u);
	else if (datum->kind == TRAZA_DATUM_HEX)
		traza_text_printf(out, "0x%" PRIx64, datum->u);
	else if (datum->kind == TRAZA_DATUM_BOOL)
		traza_text_add(out, datum->u ? "true" : "false");
	else if (datum->kind == TRAZA_DATUM_FLOAT && !__builtin_isfinite(datum->f))
		traza_text_printf(out, "%g", datum->f);
	else if (datum->kind == TRAZA_DATUM_FLOAT)
		traza_text_append(out, digits,
				  (size_t)(traza_put_exact(digits, datum->f, false) - digits));
	else if (datum->kind == TRAZA_DATUM_TEXT)
		traza_text_append(out, datum->text, datum->length);
}

void traza_sum_add_exact(struct traza_text *out, const struct traza_sum *sum)
{
	if (sum->real == 0)
		traza_text_printf(out, "%" PRId64, sum->integer);
	else
		traza_datum_add(out,
				&(struct traza_datum){ TRAZA_DATUM_FLOAT,
						       .f = (double)sum->integer + sum->real });
}

static bool is_timed(const struct traza_digest *digest)
{
	return digest->answer->question->shape != TRAZA_SHAPE_COUNT;
}

static bool has_spread(const struct traza_digest *digest)
{
	return is_timed(digest) || digest->answer->question->hist.text;
}

static struct traza_figure whole_text(struct traza_whole whole)
{
	struct traza_figure figure;

	snprintf(figure.text, sizeof(figure.text), "%s%.30s", whole.negative ? "-" : "",
		 traza_count_format(whole.size).text);
	return figure;
}

static struct traza_figure real_text(double value)
{
	struct traza_figure figure;
	double size = __builtin_fabs(value);

	if (size >= 1000 && size < 1e18)
		return whole_text((struct traza_whole){ (uint64_t)(size + 0.5), value < 0 });
	snprintf(figure.text, sizeof(figure.text), "%.4g", value);
	return figure;
}

static struct traza_figure sum_text(const struct traza_sum *sum)
{
	uint64_t bits = (uint64_t)sum->integer;

	if (sum->real != 0)
		return real_text((double)sum->integer + sum->real);
	return whole_text(
		(struct traza_whole){ sum->integer < 0 ? -bits : bits, sum->integer < 0 });
}

#define MEAN (-1)

struct statistic {
	const char *title;
	double percent; /* or MEAN */
};

static struct traza_figure statistic_text(const struct traza_digest *digest,
					  const struct traza_group *group, double percent)
{
	if (!traza_group_values(group))
		return (struct traza_figure){ "-" };
	if (percent == MEAN)
		return is_timed(digest) ? traza_duration_format((uint64_t)traza_group_mean(group))
					: real_text(traza_group_mean(group));

	struct traza_whole value = traza_group_percentile(group, percent);

	return is_timed(digest) ? traza_duration_format(value.size) : whole_text(value);
}

/* A table whose cells are all made here. The first row names the columns. */
struct sheet {
	struct traza_column columns[MAX_COLUMNS];
	union traza_cell row[MAX_COLUMNS];
	size_t filled;
	struct traza_results results;
	char **texts;
	size_t text_count;
	size_t text_capacity;
	bool failed;
};

static void traza_sheet_cleanup(struct sheet *sheet)
{
	for (size_t i = 0; i < sheet->text_count; i++)
		free(sheet->texts[i]);
	free(sheet->texts);
	traza_results_cleanup(&sheet->results);
}

static void put_cell(struct sheet *sheet, const char *title, enum traza_column_kind kind,
		     union traza_cell cell)
{
	sheet->columns[sheet->filled] = (struct traza_column){ title, title, kind };
	sheet->row[sheet->filled++] = cell;
}

static void put_text(struct sheet *sheet, const char *title, const char *text, bool right)
{
	char *copy = traza_array_reserve(&sheet->texts, &sheet->text_capacity,
					 sheet->text_count + 1, sizeof(char *))
			     ? strdup(text)
			     : NULL;

	if (copy)
		sheet->texts[sheet->text_count++] = copy;
	sheet->failed |= !copy;
	put_cell(sheet, title, TRAZA_COLUMN_TEXT, (union traza_cell){ .text = copy ?: "" });
	sheet->columns[sheet->filled - 1].right = right;
}

static void end_row(struct sheet *sheet)
{
	sheet->results.columns = sheet->columns;
	sheet->results.column_count = sheet->filled;
	sheet->filled = 0;

	TRAZA_AUTO(error) struct traza_error *err = traza_results_add(&sheet->results, sheet->row);

	sheet->failed |= !!err;
}

static void add_sheet(struct traza_text *out, const struct sheet *sheet,
		      const struct traza_text_style *style)
{
	traza_text_add(out, "\n");
	traza_render_text(out, &sheet->results, style);
	out->failed |= sheet->failed;
}

static void add_counted(struct traza_text *out, uint64_t count, const char *noun)
{
	traza_text_printf(out, "%s %s%s", traza_count_format(count).text, noun,
			  count == 1 ? "" : "s");
}

static void add_amount(struct traza_text *out, const struct traza_digest *digest,
		       const struct traza_group *group, uint64_t ns)
{
	const char *sum = digest->answer->question->sum.text;

	add_counted(out, group->count, is_timed(digest) ? "pair" : "event");
	if (ns)
		traza_text_printf(out, " in %s", traza_duration_format(ns).text);
	if (ns && group->count)
		traza_text_printf(out, ", %s",
				  traza_rate_format((double)group->count * 1e9 / (double)ns).text);
	if (sum)
		traza_text_printf(out, "; %s sums to %s", sum, sum_text(&group->sum).text);
}

static void add_heading(struct traza_text *out, const struct traza_digest *digest,
			const struct traza_text_style *style)
{
	const char *title = digest->answer->question->title;
	const struct traza_group *recent = digest->recent;

	traza_text_add(out, style->heading);
	traza_text_add_visible(out, title, strlen(title));
	traza_text_printf(out, "%s: ", style->plain);
	add_amount(out, digest, digest->total, digest->elapsed_ns);
	if (digest->label)
		traza_text_printf(out, " %s(%s)%s", style->faint, digest->label, style->plain);
	traza_text_add(out, "\n");
	if (!recent || digest->final)
		return;
	traza_text_add(out, "Latest: ");
	add_amount(out, digest, recent, digest->recent_ns);
	if (traza_group_values(recent))
		traza_text_printf(out, "; p50 %s, p99 %s, max %s",
				  statistic_text(digest, recent, 50).text,
				  statistic_text(digest, recent, 99).text,
				  statistic_text(digest, recent, 100).text);
	traza_text_add(out, "\n");
}

static void add_spread(struct traza_text *out, const struct traza_digest *digest,
		       const struct traza_text_style *style)
{
	static const struct statistic statistics[] = {
		{ "Min", 0 },  { "Mean", MEAN },  { "p50", 50 },  { "p90", 90 },
		{ "p99", 99 }, { "p99.9", 99.9 }, { "Max", 100 },
	};
	TRAZA_AUTO(sheet) struct sheet sheet = { 0 };

	if (!is_timed(digest))
		put_text(&sheet, "Field", digest->answer->question->hist.text, false);
	for (size_t i = 0; i < TRAZA_COUNT(statistics); i++)
		put_text(&sheet, statistics[i].title,
			 statistic_text(digest, digest->total, statistics[i].percent).text, true);
	if (is_timed(digest))
		put_text(&sheet, "Total", traza_duration_format(digest->total->values.total).text,
			 true);
	end_row(&sheet);
	add_sheet(out, &sheet, style);
	traza_text_add(out, "\n");
	traza_group_draw(out, digest->total, is_timed(digest), style);
}

/* What the bars compare: time, a sum, or else events. */
static double amount_of(const struct traza_digest *digest, const struct traza_group *group)
{
	if (digest->answer->question->sum.text)
		return (double)group->sum.integer + group->sum.real;
	return (double)(is_timed(digest) ? group->values.total : group->count);
}

static void put_figures(struct sheet *sheet, const struct traza_digest *digest,
			const struct traza_group *group)
{
	static const struct statistic statistics[] = {
		{ "Mean", MEAN }, { "p50", 50 }, { "p99", 99 }, { "Max", 100 }
	};
	double share = amount_of(digest, group) / amount_of(digest, digest->total);

	put_cell(sheet, "Count", TRAZA_COLUMN_COUNT, (union traza_cell){ .number = group->count });
	for (size_t i = 0; has_spread(digest) && i < TRAZA_COUNT(statistics); i++)
		put_text(sheet, statistics[i].title,
			 statistic_text(digest, group, statistics[i].percent).text, true);
	if (is_timed(digest))
		put_text(sheet, "Total", traza_duration_format(group->values.total).text, true);
	if (digest->answer->question->sum.text)
		put_text(sheet, "Sum", sum_text(&group->sum).text, true);
	put_cell(sheet, "Share", TRAZA_COLUMN_SHARE,
		 (union traza_cell){ .real = share > 0 ? MIN(share, 1) : 0 });
	end_row(sheet);
}

static void put_key(struct sheet *sheet, const struct traza_question *question,
		    const struct traza_group *group)
{
	for (size_t i = 0; i < question->by_count; i++) {
		TRAZA_AUTO(text) struct traza_text text = { 0 };

		traza_datum_add(&text, &group->key[i]);
		put_text(sheet, question->by[i].text,
			 text.length				  ? text.data
			 : group->key[i].kind == TRAZA_DATUM_TEXT ? "\"\""
								  : "-",
			 false);
	}
}

static void add_groups(struct traza_text *out, const struct traza_digest *digest,
		       const struct traza_text_style *style)
{
	const struct traza_answer *answer = digest->answer;
	size_t shown = MIN(digest->group_count, digest->top);
	TRAZA_AUTO(sheet) struct sheet sheet = { 0 };

	for (size_t i = 0; i < shown; i++) {
		put_key(&sheet, answer->question, digest->groups[i]);
		put_figures(&sheet, digest, digest->groups[i]);
	}
	if (answer->other && answer->other->count) {
		for (size_t i = 0; i < answer->question->by_count; i++)
			put_text(&sheet, answer->question->by[i].text, i ? "" : "(overflow)",
				 false);
		put_figures(&sheet, digest, answer->other);
	}
	add_sheet(out, &sheet, style);
	if (shown == digest->group_count)
		return;
	traza_text_printf(out, "%sand ", style->faint);
	add_counted(out, digest->group_count - shown, "more group");
	traza_text_printf(out, "; --top N shows more%s\n", style->plain);
}

/* Whether the end only says again what the begin did. */
static bool is_repeated(const struct traza_case *worst, const struct traza_case_field *field)
{
	for (const struct traza_case_field *other = worst->fields; other < field; other++) {
		if (strcmp(other->name, field->name) == 0 && other->value.kind == field->value.kind)
			return field->value.kind == TRAZA_DATUM_TEXT
				       ? strcmp(other->value.text, field->value.text) == 0
				       : other->value.u == field->value.u;
	}
	return false;
}

void traza_case_fields_text(struct traza_text *out, const struct traza_case *worst)
{
	enum traza_half half = TRAZA_HALF_BEGIN;

	for (size_t i = 0; i < worst->field_count; i++) {
		const struct traza_case_field *field = &worst->fields[i];

		if (is_repeated(worst, field))
			continue;
		traza_text_printf(out, "%s%s%s=", out->length ? " " : "",
				  field->half != half ? "-> " : "", field->name);
		half = field->half;
		if (field->value.kind == TRAZA_DATUM_TEXT)
			traza_text_printf(out, "\"%.*s%s\"", MAX_SHOWN_TEXT, field->value.text,
					  field->value.length > MAX_SHOWN_TEXT ? "..." : "");
		else
			traza_datum_add(out, &field->value);
	}
}

static void add_worst(struct traza_text *out, const struct traza_digest *digest,
		      const struct traza_text_style *style)
{
	const struct traza_answer *answer = digest->answer;
	bool named = traza_side_is_plural(&answer->question->sides[0]);
	TRAZA_AUTO(sheet) struct sheet sheet = { 0 };
	bool has_fields = false;

	for (size_t i = 0; i < answer->worst_count; i++)
		has_fields |= answer->worst[i].field_count > 0;
	for (size_t i = 0; i < answer->worst_count; i++) {
		const struct traza_case *worst = &answer->worst[i];
		TRAZA_AUTO(text) struct traza_text text = { 0 };

		put_text(&sheet, "Slowest", traza_duration_format(worst->duration).text, true);
		put_cell(&sheet, "Began", TRAZA_COLUMN_TIME,
			 (union traza_cell){ .time = worst->time });
		if (named)
			put_text(&sheet, "Name", worst->name ?: "-", false);
		traza_text_printf(&text, "%.*s", (int)sizeof(worst->comm), worst->comm);
		if (worst->tid >= 0)
			traza_text_printf(&text, "%s%" PRId64, text.length ? " " : "", worst->tid);
		put_text(&sheet, "Thread", text.length ? text.data : "-", false);
		traza_text_clear(&text);
		traza_case_fields_text(&text, worst);
		if (has_fields)
			put_text(&sheet, "Fields", traza_text_string(&text), false);
		end_row(&sheet);
	}
	add_sheet(out, &sheet, style);
}

/* What the figures leave out. */
static void add_remarks(struct traza_text *out, const struct traza_digest *digest,
			const struct traza_text_style *style)
{
	const struct traza_answer *answer = digest->answer;
	const struct {
		const char *label;
		uint64_t count;
		const char *noun;
		const char *rest;
	} remarks[] = {
		{ "Unmatched", answer->unmatched_ends, "end", " with no begin" },
		{ "Unmatched", answer->unmatched_begins, "begin", " with no end" },
		{ digest->final ? "Unmatched" : "Open", answer->open, "begin",
		  digest->final ? " still open at the end" : " with no end so far" },
		{ "Overflow", answer->untracked, "begin",
		  " not timed: too many were open at once (--max-open), or nested too deeply" },
		{ "Overflow", answer->other ? answer->other->count : 0,
		  is_timed(digest) ? "pair" : "event",
		  " in no group: there are too many groups (--max-groups)" },
		{ "Lost", answer->lost, "event", ", which these figures may lack" },
		{ "Lost", answer->lost_packets, "whole packet", ", which these figures may lack" },
	};
	const char *before = "\n";

	for (size_t i = 0; i < TRAZA_COUNT(remarks); i++) {
		if (!remarks[i].count)
			continue;
		traza_text_printf(out, "%s%s%-11s%s", before, style->heading, remarks[i].label,
				  style->plain);
		add_counted(out, remarks[i].count, remarks[i].noun);
		traza_text_printf(out, "%s\n", remarks[i].rest);
		before = "";
	}
}

void traza_digest_text(struct traza_text *out, const struct traza_digest *digest,
		       const struct traza_text_style *style)
{
	add_heading(out, digest, style);
	if (traza_group_values(digest->total))
		add_spread(out, digest, style);
	if (digest->answer->question->by_count && digest->total->count)
		add_groups(out, digest, style);
	if (digest->answer->worst_count)
		add_worst(out, digest, style);
	add_remarks(out, digest, style);
}
