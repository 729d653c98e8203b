/* The stacks of the lock report for people, each with its share of the waiting. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/units.h"
#include "output/locks.h"

#define TOP_STACKS 3
#define DEPTH 6
#define OFFSETS_A_LINE 4
#define STACK_INDENT 37

/* The shares whose stacks read the same, as far as they are shown. */
struct entry {
	char *text;
	uint64_t count;
	uint64_t wait_ns;
};

struct entries {
	struct entry *items;
	size_t count;
	struct traza_table by_text;
};

static void traza_entries_cleanup(struct entries *entries)
{
	for (size_t i = 0; i < entries->count; i++)
		free(entries->items[i].text);
	free(entries->items);
	traza_table_cleanup(&entries->by_text);
}

void traza_locks_text_frame(struct traza_text *out, const struct traza_stack_frame *frame)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };

	traza_text_add_frame(&text, frame);
	traza_text_add_visible(out, traza_text_string(&text), text.length);
	out->failed |= text.failed;
}

struct traza_figure traza_locks_percent(uint64_t part, uint64_t whole)
{
	double value = whole ? 100 * (double)part / (double)whole : 0;
	struct traza_figure figure;

	if (part && value < 0.1)
		return (struct traza_figure){ "<0.1%" };
	if (part < whole && value > 99)
		return (struct traza_figure){ ">99%" };
	snprintf(figure.text, sizeof(figure.text), "%.*f%%", value < 9.95, value);
	return figure;
}

static bool continues_offsets(const struct traza_stack_frame *frame)
{
	return !frame->named && !frame[-1].named && !frame->file && frame->module[0] &&
	       strcmp(frame->module, frame[-1].module) == 0;
}

void traza_locks_text_stack(struct traza_text *out, const struct traza_locks_view *view,
			    const struct traza_stack *stack, int indent)
{
	uint64_t left = view->limits.depth ?: DEPTH;
	size_t offsets = 1; /* on this line */

	if (!stack->count) {
		traza_text_add(out, "(no stack)\n");
		return;
	}
	traza_locks_text_frame(out, &stack->frames[0]);
	for (size_t i = 1; i < stack->count && left; i++) {
		if (!view->limits.depth && traza_frame_is_plumbing(&stack->frames[i]) &&
		    !traza_frame_is_plumbing(&stack->frames[0]))
			continue;
		/* The frames of a stripped file say too little to take a line each. */
		if (i > 1 && !view->limits.depth && offsets++ < OFFSETS_A_LINE &&
		    continues_offsets(&stack->frames[i])) {
			traza_text_printf(out, ", +0x%" PRIx64, stack->frames[i].address);
			continue;
		}
		offsets = 1;
		if (!--left) {
			traza_text_add(out, " ...");
			break;
		}
		traza_text_printf(out, "%s\n%*s%sfrom ", view->style.plain, indent, "",
				  view->style.faint);
		traza_locks_text_frame(out, &stack->frames[i]);
	}
	traza_text_printf(out, "%s\n", view->style.plain);
}

static int by_wait(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return TRAZA_COMPARE(b->wait_ns, a->wait_ns) ?: strcmp(a->text, b->text);
}

/* Returns false when memory runs out. */
static bool merge(struct entries *entries, const struct traza_locks_view *view,
		  const struct traza_lock_shares *shares)
{
	entries->items = calloc(shares->count, sizeof(*entries->items));
	if (!entries->items)
		return false;
	for (size_t i = 0; i < shares->count; i++) {
		TRAZA_AUTO(text) struct traza_text text = { 0 };

		traza_locks_text_stack(&text, view, shares->items[i]->stack, STACK_INDENT);

		void **slot = text.failed ? NULL
					  : traza_table_put(&entries->by_text, NULL, text.data,
							    text.length);

		if (!slot)
			return false;
		if (!*slot) {
			*slot = &entries->items[entries->count];
			entries->items[entries->count++].text = TRAZA_MOVE(text.data);
		}

		struct entry *entry = *slot;

		entry->count += shares->items[i]->count;
		entry->wait_ns += shares->items[i]->wait_ns;
	}
	qsort(entries->items, entries->count, sizeof(*entries->items), by_wait);
	return true;
}

static void add_wait(struct traza_text *out, const char *style, uint64_t wait_ns, uint64_t whole_ns)
{
	traza_text_printf(out, "  %s%9s %5s ", style, traza_duration_format(wait_ns).text,
			  traza_locks_percent(wait_ns, whole_ns).text);
}

void traza_locks_text_shares(struct traza_text *out, const struct traza_locks_view *view,
			     const struct traza_lock_row *row,
			     const struct traza_lock_shares *shares, const char *title)
{
	TRAZA_AUTO(entries) struct entries entries = { 0 };
	uint64_t rest_ns = row->seen_ns - shares->unknown_ns;
	size_t shown = 0;

	if (!shares->count)
		return;
	if (!merge(&entries, view, shares)) {
		out->failed = true;
		return;
	}
	traza_text_printf(out, "  %s\n", title);
	for (; shown < traza_locks_limit(entries.count, view->limits.stacks, TOP_STACKS); shown++) {
		const struct entry *entry = &entries.items[shown];

		if (shown && !view->limits.stacks &&
		    traza_locks_is_minor(entry->wait_ns, row->seen_ns))
			break;
		add_wait(out, "", entry->wait_ns, row->seen_ns);
		traza_text_printf(out, "%9s wait%s  %s", traza_count_format(entry->count).text,
				  entry->count == 1 ? " " : "s", entry->text);
		rest_ns -= MIN(entry->wait_ns, rest_ns);
	}
	if (shown < entries.count) {
		add_wait(out, view->style.faint, rest_ns, row->seen_ns);
		traza_text_printf(out, " in %s more stack%s%s\n",
				  traza_count_format(entries.count - shown).text,
				  entries.count - shown == 1 ? "" : "s", view->style.plain);
	}
	if (shares->unknown_ns) {
		add_wait(out, view->style.faint, shares->unknown_ns, row->seen_ns);
		traza_text_printf(out, " unknown%s\n", view->style.plain);
	}
}
