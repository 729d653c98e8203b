/* The lock report for people: the answer, the table, and then the stacks behind its first rows. */
#include <inttypes.h>
#include <string.h>

#include "base/units.h"
#include "output/clock.h"
#include "output/locks.h"

#define TOP_LOCKS 10
#define TOP_CONDITIONS 5
#define TOP_DETAILS 3
#define TOP_SITES 32 /* stacks whose sites are tried for the answer */

static void add_visible(struct traza_text *out, const char *text)
{
	traza_text_add_visible(out, text, strlen(text));
}

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

void traza_locks_text_lock(struct traza_text *out, const struct traza_locks_view *view,
			   const struct traza_lock *lock, const char *article)
{
	traza_text_add(out, article);
	add_visible(out, lock->kind);
	traza_text_printf(out, " %s", view->style.heading);
	add_visible(out, lock->name);
	traza_text_add(out, view->style.plain);
}

static void add_no_contention(struct traza_text *out, const struct traza_locks_view *view)
{
	const struct traza_locks *locks = view->locks;
	uint64_t acquired = 0, count = 0;

	for (size_t i = 0; i < locks->locks.count; i++) {
		acquired += locks->locks.items[i]->totals.acquired;
		count += MAX(locks->locks.items[i]->totals.locks, 1);
	}
	if (locks->partial)
		traza_text_add(out, "No wait for a lock ended in this part of the trace.\n");
	else if (locks->deadlocks.waiter_count)
		traza_text_add(out, "Every wait for a lock was still going on at the end.\n");
	else if (acquired)
		traza_text_printf(out, "No thread had to wait: %s acquisition%s of %s lock%s.\n",
				  traza_count_format(acquired).text, plural(acquired),
				  traza_count_format(count).text, plural(count));
	else
		traza_text_add(out, locks->futex ? "No thread waited for a lock in the kernel.\n"
						 : "No lock was seen to be taken.\n");
}

/* How many frames say where @stack is: a wrapper of locks, or an offset, needs its caller. */
static size_t site_length(const struct traza_stack *stack)
{
	return stack->count > 1 && (traza_frame_wraps_locks(stack->frames) ||
				    (!stack->frames[0].named && stack->frames[1].named))
		       ? 2
		       : 1;
}

static bool same_site(const struct traza_stack *a, const struct traza_stack *b)
{
	for (size_t i = 0; i < site_length(a); i++) {
		if (i == b->count || a->frames[i].line != b->frames[i].line ||
		    strcmp(a->frames[i].function, b->frames[i].function) != 0)
			return false;
	}
	return true;
}

/* Tells of the site that accounts for most of the waiting, whatever called it. */
static void add_culprit(struct traza_text *out, const struct traza_locks_view *view,
			const struct traza_lock_row *row, const struct traza_lock_shares *shares,
			const char *label)
{
	const struct traza_stack *best = NULL;
	uint64_t best_ns = 0;

	for (size_t i = 0; i < MIN(shares->count, TOP_SITES); i++) {
		uint64_t sum = 0;

		for (size_t j = i; j < shares->count; j++) {
			if (same_site(shares->items[i]->stack, shares->items[j]->stack))
				sum += shares->items[j]->wait_ns;
		}
		if (sum > best_ns) {
			best = shares->items[i]->stack;
			best_ns = sum;
		}
	}
	if (!best)
		return;
	traza_text_printf(out, "  %-11s %s", label, view->style.heading);
	for (size_t i = 0; i < site_length(best); i++) {
		traza_text_add(out, i ? " from " : "");
		traza_locks_text_frame(out, &best->frames[i]);
	}
	traza_text_printf(out, "%s, for %s of that\n", view->style.plain,
			  traza_locks_percent(best_ns, row->seen_ns).text);
}

static void add_answer(struct traza_text *out, const struct traza_locks_view *view)
{
	const struct traza_lock_rows *rows = &view->locks->locks;
	const struct traza_lock_row *worst = NULL;

	for (size_t i = 0; i < rows->count; i++) {
		if (rows->items[i]->totals.wait_ns > (worst ? worst->totals.wait_ns : 0))
			worst = rows->items[i];
	}
	if (!worst) {
		add_no_contention(out, view);
		return;
	}
	traza_text_printf(out, "Threads waited %s%s%s for ", view->style.heading,
			  traza_duration_format(worst->totals.wait_ns).text, view->style.plain);
	traza_locks_text_lock(
		out, view, worst->lock,
		worst->lock->naming != TRAZA_NAMED_BY_VARIABLE && worst->totals.locks > 1 ? "a "
											  : "the ");
	if (worst->totals.wait_ns == rows->wait_ns)
		traza_text_add(out, ", and for no other lock.\n");
	else
		traza_text_printf(out, ": %s of all waiting for locks.\n",
				  traza_locks_percent(worst->totals.wait_ns, rows->wait_ns).text);
	add_culprit(out, view, worst, &worst->waiters, "Top waiter:");
	add_culprit(out, view, worst, &worst->holders,
		    view->locks->futex ? "Top waker:" : "Top holder:");
}

static void add_table(struct traza_text *out, const struct traza_locks_view *view,
		      const struct traza_lock_rows *rows, size_t shown)
{
	TRAZA_AUTO(results) struct traza_results table = { 0 };
	TRAZA_AUTO(error) struct traza_error *err = traza_locks_tabulate(rows, shown, &table);
	uint64_t rest_ns = 0;

	out->failed |= err != NULL;
	traza_render_text(out, &table, &view->style);
	for (size_t i = shown; i < rows->count; i++)
		rest_ns += rows->items[i]->totals.wait_ns;
	if (shown == rows->count)
		return;
	traza_text_printf(out, "%sand %s more, ", view->style.faint,
			  traza_count_format(rows->count - shown).text);
	if (rest_ns)
		traza_text_printf(out, "with %s of waiting", traza_duration_format(rest_ns).text);
	else
		traza_text_add(out, "with no waiting");
	traza_text_printf(out, "; --top %zu shows all%s\n", rows->count, view->style.plain);
}

static void add_title(struct traza_text *out, const struct traza_locks_view *view,
		      const struct traza_lock_row *row)
{
	const struct traza_lock *lock = row->lock;

	traza_text_add(out, "\n");
	traza_locks_text_lock(out, view, lock,
			      lock->flags & TRAZA_LOCK_FLAG_RECURSIVE  ? "Recursive "
			      : lock->flags & TRAZA_LOCK_FLAG_COUNTING ? "Counting "
								       : "The ");
	if (row->totals.locks > 1)
		traza_text_printf(out, ", %s of them", traza_count_format(row->totals.locks).text);
	if (lock->naming == TRAZA_NAMED_BY_VARIABLE && lock->origin->count &&
	    !(lock->flags & TRAZA_LOCK_FLAG_FIRST_USE)) {
		traza_text_add(out, ", initialised in ");
		traza_locks_text_frame(out, lock->origin->frames);
	}
	traza_text_add(out, "\n");
}

/* Whether one lock of a crowd is hot or all are decides what the cure is. */
static void add_hottest(struct traza_text *out, const struct traza_lock_row *row)
{
	if (row->instances_seen == 1)
		traza_text_add(out, "  All the waiting was for one of them");
	else
		traza_text_printf(out, "  %s of them were waited for. %s of that was for the one",
				  traza_count_format(row->instances_seen).text,
				  traza_locks_percent(row->hottest->wait_ns, row->seen_ns).text);
	traza_text_printf(out, " at 0x%" PRIx64 ".\n", row->hottest->place.address);
}

static void add_facts(struct traza_text *out, const struct traza_locks_view *view,
		      const struct traza_lock_row *row)
{
	const struct traza_lock_totals *totals = &row->totals;

	traza_text_printf(out, "  %s wait%s", traza_count_format(totals->contended).text,
			  plural(totals->contended));
	if (row->counted)
		traza_text_printf(out, " in %s acquisition%s",
				  traza_count_format(totals->acquired).text,
				  plural(totals->acquired));
	if (totals->timeouts)
		traza_text_printf(out, "; %s gave up", traza_count_format(totals->timeouts).text);
	if (totals->try_failed)
		traza_text_printf(out, "; %s %s failed",
				  traza_count_format(totals->try_failed).text,
				  totals->try_failed == 1 ? "try" : "tries");
	if (row->seen) {
		traza_text_printf(
			out, ". The longest%s, %s, began at %s",
			row->seen < totals->contended ? " in the trace" : "",
			traza_duration_format(row->worst.wait_ns).text,
			traza_time_format(row->worst.begin, TRAZA_TIME_OF_DAY, view->style.utc)
				.text);
		if (row->worst.tid > 0)
			traza_text_printf(out, " in thread %" PRId64, row->worst.tid);
		if (row->worst.pid > 0 && view->locks->processes > 1)
			traza_text_printf(out, " of process %" PRId64, row->worst.pid);
	}
	traza_text_add(out, ".\n");
	if (row->hottest && totals->locks > 1)
		add_hottest(out, row);
	if (row->lock->flags & TRAZA_LOCK_FLAG_COUNTING)
		traza_text_add(out,
			       "  Threads may be waiting here for work, not for each other.\n");
}

static void add_details(struct traza_text *out, const struct traza_locks_view *view, size_t rows)
{
	const struct traza_locks *locks = view->locks;
	size_t left = view->limits.top ? rows : TOP_DETAILS;

	for (size_t i = 0; i < rows && left; i++) {
		const struct traza_lock_row *row = locks->locks.items[i];

		if (!row->totals.contended ||
		    (i && !view->limits.top &&
		     traza_locks_is_minor(row->totals.wait_ns, locks->locks.wait_ns)))
			continue;
		left--;
		add_title(out, view, row);
		add_facts(out, view, row);
		traza_locks_text_shares(out, view, row, &row->waiters, "Waiters");
		traza_locks_text_shares(out, view, row, &row->holders,
					locks->futex ? "Wakers, by the waiting that they ended"
						     : "Holders, by the waiting that they caused");
	}
}

static void add_caveats(struct traza_text *out, const struct traza_locks_view *view)
{
	TRAZA_AUTO(text) struct traza_text caveats = { 0 };

	traza_locks_caveats(&caveats, view);
	out->failed |= caveats.failed;
	if (caveats.length) {
		traza_text_add(out, "\n");
		traza_text_add_visible_lines(out, caveats.data, caveats.length);
	}
}

static void add_aside(struct traza_text *out, const struct traza_locks_view *view,
		      const struct traza_lock_rows *rows, const char *title)
{
	if (!rows->count)
		return;
	traza_text_printf(out, "\n%s:\n", title);
	add_table(out, view, rows,
		  traza_locks_limit(rows->count, view->limits.top, TOP_CONDITIONS));
}

static void add_report(struct traza_text *out, const struct traza_locks_view *view,
		       const struct traza_lock_rows *signals)
{
	const struct traza_locks *locks = view->locks;
	size_t rows = traza_locks_limit(locks->locks.count, view->limits.top, TOP_LOCKS);

	traza_locks_text_faults(out, view);
	add_answer(out, view);
	if (rows) {
		traza_text_add(out, "\n");
		add_table(out, view, &locks->locks, rows);
	}
	add_details(out, view, rows);
	add_aside(out, view, signals,
		  "Waiting on semaphores that began at 0, which is mostly waiting for work");
	add_aside(out, view, &locks->conditions, "Waiting on conditions, which is not contention");
	traza_locks_text_risks(out, view);
	add_caveats(out, view);
}

static struct traza_lock_rows choose_rows(const struct traza_lock_rows *all, bool signals,
					  struct traza_lock_row **room)
{
	struct traza_lock_rows rows = { room };

	for (size_t i = 0; i < all->count; i++) {
		struct traza_lock_row *row = all->items[i];

		if (signals ==
		    (row->totals.wait_ns && (row->lock->flags & TRAZA_LOCK_FLAG_SIGNAL))) {
			rows.items[rows.count++] = row;
			rows.wait_ns += row->totals.wait_ns;
		}
	}
	return rows;
}

/* Idle workers sleep on semaphores for longer than anybody waits for a lock, and would hide that.
 */
void traza_locks_text(struct traza_text *out, const struct traza_locks_view *view)
{
	const struct traza_lock_rows *all = &view->locks->locks;
	TRAZA_AUTO(heap)
	struct traza_lock_row **room = calloc(all->count + 1, sizeof(struct traza_lock_row *));
	struct traza_locks locks = *view->locks;
	struct traza_locks_view narrowed = *view;

	if (!room) {
		out->failed = true;
		return;
	}
	locks.locks = choose_rows(all, false, room);
	narrowed.locks = &locks;

	struct traza_lock_rows signals = choose_rows(all, true, room + locks.locks.count);

	if (locks.locks.wait_ns)
		add_report(out, &narrowed, &signals);
	else
		add_report(out, view, &(struct traza_lock_rows){ 0 });
}
