/* The explanation, for people: a sentence, the instances side by side, and each slow one. */
#include <stdio.h>
#include <string.h>

#include "base/units.h"
#include "output/answers.h"
#include "output/clock.h"
#include "output/why.h"

#define PROSE_WIDTH 100
#define MAX_COMPARED 5 /* slow instances in the table */
#define MAX_ROWS 12
#define MAX_PARTS 8 /* of each split, as are the agents of a part */
#define MAX_AGENTS 4
#define SMALLEST 100 /* what takes less than 1/100 of its instance is not shown apart */

static void add_visible(struct traza_text *out, const struct traza_text *words)
{
	traza_text_add_visible(out, traza_text_string(words), words->length);
	out->failed |= words->failed;
}

/* Breaks lines on a terminal alone, so that a pipe gets a sentence as one line. */
static void add_paragraph(struct traza_text *out, const struct traza_why_view *view,
			  const char *text, int indent)
{
	size_t width = view->style.width ? MIN(view->style.width, PROSE_WIDTH) : SIZE_MAX;
	size_t column = (size_t)indent;

	for (const char *word = text; *word;) {
		size_t length = strcspn(word, " ");

		if (word > text && column + 1 + length >= width) {
			traza_text_printf(out, "\n%*s", indent, "");
			column = (size_t)indent;
		} else if (word > text) {
			traza_text_add(out, " ");
			column++;
		}
		traza_text_add_visible(out, word, length);
		column += length;
		word += length + (word[length] == ' ');
	}
}

static struct traza_figure ordinal(size_t index)
{
	static const char *const suffixes[] = { "th", "st", "nd", "rd" };
	struct traza_figure figure = { "Slowest" };
	size_t rank = index + 1;

	if (index > 0)
		snprintf(figure.text, sizeof(figure.text), "%zu%s", rank,
			 suffixes[rank % 10 < 4 && rank % 100 / 10 != 1 ? rank % 10 : 0]);
	return figure;
}

struct comparison {
	const struct traza_why_instance *columns[MAX_COMPARED + 1];
	size_t column_count;
	const struct traza_why_part *rows[MAX_ROWS];
	size_t row_count;
};

static void offer_row(struct comparison *table, const struct traza_why_instance *instance,
		      size_t rank)
{
	const struct traza_why_part *part =
		rank < instance->split.count ? instance->split.parts[rank] : NULL;

	if (!part || table->row_count == MAX_ROWS ||
	    (rank > 0 && part->ns < traza_why_duration(instance) / SMALLEST))
		return;
	for (size_t i = 0; i < table->row_count; i++) {
		if (traza_why_label_order(&table->rows[i]->label, &part->label) == 0)
			return;
	}
	table->rows[table->row_count++] = part;
}

/* What matters most to each instance gets a row before the lesser parts of any. */
static void choose_rows(struct comparison *table, const struct traza_slowest *slowest)
{
	for (size_t i = 0; i < MIN(slowest->slow_count, MAX_COMPARED); i++)
		table->columns[table->column_count++] = &slowest->instances[i];
	table->columns[table->column_count++] = traza_slowest_median(slowest);
	for (size_t rank = 0; rank < MAX_ROWS; rank++) {
		for (size_t i = 0; i < table->column_count; i++)
			offer_row(table, table->columns[i], rank);
	}
}

static void add_cell(struct traza_text *out, uint64_t ns)
{
	traza_text_printf(out, "%9s ", ns ? traza_duration_format(ns).text : "-");
}

static void add_comparison(struct traza_text *out, const struct traza_why_view *view)
{
	struct comparison table = { 0 };
	uint64_t rest[MAX_COMPARED + 1] = { 0 };
	bool has_rest = false;

	choose_rows(&table, view->slowest);
	traza_text_printf(out, "\n%s", view->style.heading);
	for (size_t i = 0; i < table.column_count; i++) {
		traza_text_printf(out, "%9s ",
				  i + 1 < table.column_count ? ordinal(i).text : "Median");
		rest[i] = traza_why_duration(table.columns[i]);
	}
	traza_text_printf(out, " of %s%s\n", traza_count_format(view->slowest->all->count).text,
			  view->style.plain);
	for (size_t row = 0; row < table.row_count; row++) {
		TRAZA_AUTO(text) struct traza_text words = { 0 };

		for (size_t i = 0; i < table.column_count; i++) {
			uint64_t ns =
				traza_why_find(&table.columns[i]->split, &table.rows[row]->label);

			add_cell(out, ns);
			rest[i] -= ns;
		}
		traza_why_say_part(&words, table.rows[row]);
		traza_text_add(out, " ");
		add_visible(out, &words);
		traza_text_add(out, "\n");
	}
	for (size_t i = 0; i < table.column_count; i++)
		has_rest |= rest[i] > 0;
	for (size_t i = 0; has_rest && i < table.column_count; i++)
		add_cell(out, rest[i]);
	traza_text_printf(out, "%s%s", has_rest ? " everything else\n" : "", view->style.heading);
	for (size_t i = 0; i < table.column_count; i++)
		add_cell(out, traza_why_duration(table.columns[i]));
	traza_text_printf(out, " in all%s\n", view->style.plain);
}

/* One instance's tree. */
struct tree {
	struct traza_text *out;
	const struct traza_text_style *style;
	uint64_t whole;
};

/* @remark is shown faintly, after @words. */
static void add_line(const struct tree *tree, int level, uint64_t ns,
		     const struct traza_text *words, const struct traza_text *remark)
{
	double share = 100.0 * (double)ns / (double)tree->whole;

	add_cell(tree->out, ns);
	if (share < 0.5)
		traza_text_add(tree->out, " <1%");
	else
		traza_text_printf(tree->out, "%3.0f%%", share);
	traza_text_printf(tree->out, "  %*s", 2 * level, "");
	add_visible(tree->out, words);
	if (remark && remark->length) {
		traza_text_add(tree->out, tree->style->faint);
		add_visible(tree->out, remark);
		traza_text_add(tree->out, tree->style->plain);
	}
	traza_text_add(tree->out, "\n");
}

static void add_rest(const struct tree *tree, int level, uint64_t ns, size_t count,
		     const char *noun)
{
	TRAZA_AUTO(text) struct traza_text words = { 0 };

	if (count == 0 || (level > 0 && ns < tree->whole / SMALLEST))
		return;
	traza_text_printf(&words, "%s %s%s", traza_count_format(count).text, noun,
			  count == 1 ? "" : "s");
	add_line(tree, level, ns, &(struct traza_text){ 0 }, &words);
}

static void remark_on_part(struct traza_text *out, const struct traza_why_part *part)
{
	enum traza_cause cause = part->label.cause;

	if (part->stack && part->stack->count) {
		traza_text_add(out, ", in ");
		traza_text_add_frame(out, part->stack->frames);
	}
	if (part->count > 1 && cause >= TRAZA_CAUSE_SCOPE && cause <= TRAZA_CAUSE_BLOCKED)
		traza_text_printf(out, ", %s times", traza_count_format(part->count).text);
	if (part->faults && cause != TRAZA_CAUSE_FAULT)
		traza_text_printf(out, ", with %s page fault%s",
				  traza_count_format(part->faults).text,
				  part->faults == 1 ? "" : "s");
}

static void add_split(const struct tree *tree, int level, const struct traza_why_split *split);

// NOLINTNEXTLINE(misc-no-recursion): splits are at most TRAZA_WHY_MAX_DEPTH deep.
static void add_agent(const struct tree *tree, int level, const struct traza_why_agent *agent)
{
	const struct traza_why_split *split = &agent->split;
	bool tells = split->count > 1 ||
		     (split->count && split->parts[0]->label.cause != TRAZA_CAUSE_OWN);
	TRAZA_AUTO(text) struct traza_text words = { 0 };
	TRAZA_AUTO(text) struct traza_text remark = { 0 };

	traza_why_say_agent(&words, agent);
	if (agent->stack && agent->stack->count) {
		traza_text_add(&remark, ", from ");
		traza_text_add_frame(&remark, agent->stack->frames);
	}
	if (agent->untraced && agent->kind == TRAZA_AGENT_WAKER)
		traza_text_add(&remark, ", which was not traced");
	if (tells)
		traza_text_add(&remark, ", which meanwhile was");
	add_line(tree, level, agent->ns, &words, &remark);
	if (tells)
		add_split(tree, level + 1, split);
}

// NOLINTNEXTLINE(misc-no-recursion)
static void add_part(const struct tree *tree, int level, const struct traza_why_part *part)
{
	TRAZA_AUTO(text) struct traza_text words = { 0 };
	TRAZA_AUTO(text) struct traza_text remark = { 0 };
	size_t shown = 0;
	uint64_t rest = 0;

	traza_why_say_part(&words, part);
	remark_on_part(&remark, part);
	add_line(tree, level, part->ns, &words, &remark);
	for (size_t i = 0; i < part->agent_count; i++) {
		if (shown < MAX_AGENTS && part->agents[i]->ns >= tree->whole / SMALLEST)
			add_agent(tree, level + 1, part->agents[shown++]);
		else
			rest += part->agents[i]->ns;
	}
	add_rest(tree, level + 1, rest, part->agent_count - shown, "other");
}

// NOLINTNEXTLINE(misc-no-recursion)
static void add_split(const struct tree *tree, int level, const struct traza_why_split *split)
{
	const struct traza_why_part *hidden = NULL;
	size_t shown = 0;
	uint64_t rest = 0;

	for (size_t i = 0; i < split->count; i++) {
		const struct traza_why_part *part = split->parts[i];

		if (i == 0 || (shown < MAX_PARTS && part->ns >= tree->whole / SMALLEST)) {
			add_part(tree, level, part);
			shown++;
		} else {
			rest += part->ns;
			hidden = part;
		}
	}
	if (level == 0 && split->count - shown == 1)
		add_part(tree, level, hidden);
	else
		add_rest(tree, level, rest, split->count - shown, "smaller part");
}

static void add_instance(struct traza_text *out, const struct traza_why_view *view, size_t index)
{
	const struct traza_slowest *slowest = view->slowest;
	const struct traza_why_instance *instance = &slowest->instances[index];
	const struct traza_case *found = slowest->cases[index];
	struct tree tree = { out, &view->style, traza_why_duration(instance) };
	TRAZA_AUTO(text) struct traza_text words = { 0 };
	TRAZA_AUTO(text) struct traza_text fields = { 0 };

	traza_text_printf(out, "\n%s%s%s%s%s", view->style.heading,
			  slowest->has_median ? ordinal(index).text : "",
			  slowest->has_median ? ": " : "", traza_duration_format(tree.whole).text,
			  view->style.plain);
	if (traza_side_is_plural(&slowest->answer.question->sides[0]) && found->name)
		traza_text_printf(&words, " of %s", found->name);
	traza_text_printf(
		&words, " from %s, ",
		traza_time_format(instance->begin, TRAZA_TIME_OF_DAY, view->style.utc).text);
	if (instance->handed_over) {
		traza_text_add(&words, "begun by ");
		traza_why_say_thread(&words, found->comm, found->tid);
	}
	traza_text_add(&words, instance->handed_over ? " and ended by " : "in ");
	traza_why_say_thread(&words, instance->thread_name, instance->tid);
	traza_case_fields_text(&fields, found);
	if (fields.length)
		traza_text_printf(&words, ": %s", fields.data);
	add_visible(out, &words);
	traza_text_add(out, "\n");
	add_split(&tree, 0, &instance->split);
}

static void add_caveats(struct traza_text *out, const struct traza_why_view *view)
{
	const struct traza_answer *answer = &view->slowest->answer;
	const struct {
		uint64_t count;
		const char *noun, *rest;
	} caveats[] = {
		{ answer->lost, "event", "lost: an instance that spans a loss is left out" },
		{ answer->lost_packets, "whole packet",
		  "lost: an instance that spans a loss is left out" },
		{ view->damaged_files, "file", "damaged: only what could be read is used" },
		{ answer->unmatched_begins + answer->open + answer->untracked, "instance",
		  "left out for lack of an end, and may have been slower" },
	};
	const char *before = "\n";

	for (size_t i = 0; i < TRAZA_COUNT(caveats); i++) {
		if (!caveats[i].count)
			continue;
		traza_text_printf(out, "%s%s %s%s %s.\n", before,
				  traza_count_format(caveats[i].count).text, caveats[i].noun,
				  caveats[i].count == 1 ? " was" : "s were", caveats[i].rest);
		before = "";
	}
}

static void add_advice(struct traza_text *out, const struct traza_why_view *view)
{
	unsigned int lacks = view->slowest->lacks;

	if (lacks)
		traza_text_printf(out, "\n%sTo learn more%s\n", view->style.heading,
				  view->style.plain);
	for (const struct traza_why_advice *advice; (advice = traza_why_next_advice(&lacks));) {
		traza_text_add(out, "- ");
		add_paragraph(out, view, advice->text, 2);
		traza_text_add(out, "\n");
	}
}

void traza_why_text(struct traza_text *out, const struct traza_why_view *view)
{
	const struct traza_slowest *slowest = view->slowest;
	TRAZA_AUTO(text) struct traza_text words = { 0 };

	if (slowest->slow_count)
		traza_why_say_summary(&words, slowest);
	else
		traza_text_printf(&words, "No %s both begins and ends here.",
				  slowest->answer.question->title);
	traza_text_add(out, view->style.heading);
	add_paragraph(out, view, traza_text_string(&words), 0);
	traza_text_printf(out, "%s\n", view->style.plain);
	out->failed |= words.failed;
	if (slowest->has_median)
		add_comparison(out, view);
	for (size_t i = 0; i < slowest->slow_count; i++)
		add_instance(out, view, i);
	add_caveats(out, view);
	add_advice(out, view);
}
