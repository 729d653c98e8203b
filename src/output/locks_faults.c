/* The parts of the lock report that tell of deadlocks, real and possible, and of real-time threads.
 */
#include <inttypes.h>
#include <linux/sched.h>
#include <string.h>

#include "base/units.h"
#include "output/locks.h"

#define TOP_FAULTS 10
#define TOP_HOLDERS 3
#define LONG_WAIT_NS 100000000 /* a shorter one at the end is just a moment of contention */
#define INDENT 8

const char *traza_realtime_policy_name(uint32_t policy)
{
	switch (policy) {
	case SCHED_FIFO:
		return "SCHED_FIFO";
	case SCHED_RR:
		return "SCHED_RR";
	case SCHED_DEADLINE:
		return "SCHED_DEADLINE";
	default:
		return "unknown";
	}
}

static void add_thread(struct traza_text *out, const struct traza_lock_use *use)
{
	traza_text_printf(out, "%" PRIu32 " (", use->tid);
	traza_text_add_visible(out, use->comm, strlen(use->comm));
	traza_text_printf(out, "%spid %" PRIu32 ")", use->comm[0] ? ", " : "", use->pid);
}

static void add_place(struct traza_text *out, const struct traza_locks_view *view,
		      const struct traza_stack *stack, const char *words)
{
	if (!stack->count)
		return;
	traza_text_printf(out, "%*s%s ", INDENT - 2, "", words);
	traza_locks_text_stack(out, view, stack, INDENT);
}

/* Locks from one site have one name, so their addresses tell them apart. */
static void add_lock(struct traza_text *out, const struct traza_locks_view *view,
		     const struct traza_lock_use *use)
{
	enum traza_lock_naming naming = use->lock->naming;

	traza_locks_text_lock(out, view, use->lock, use->broad ? "a " : "the ");
	if (!use->broad &&
	    (naming == TRAZA_NAMED_BY_CREATION || naming == TRAZA_NAMED_BY_FIRST_USE))
		traza_text_printf(out, " at 0x%" PRIx64, use->address);
	if (strcmp(use->lock->kind, "rwlock") == 0)
		traza_text_add(out, use->shared ? ", to read" : ", to write");
	traza_text_add(out, "\n");
}

static void add_rest(struct traza_text *out, const struct traza_locks_view *view, size_t shown,
		     size_t count)
{
	if (shown < count)
		traza_text_printf(out, "%sand %s more; --top %zu shows all%s\n\n",
				  view->style.faint, traza_count_format(count - shown).text, count,
				  view->style.plain);
}

static void add_deadlock(struct traza_text *out, const struct traza_locks_view *view,
			 const struct traza_lock_cycle *cycle)
{
	uint64_t for_ns = UINT64_MAX;

	for (size_t i = 0; i < cycle->count; i++)
		for_ns = MIN(for_ns, cycle->steps[i].wanted.for_ns);
	traza_text_printf(out, "%sDeadlock:%s ", view->alarm, view->style.plain);
	if (cycle->count == 1)
		traza_text_add(out, "a thread had been waiting for a lock of its own");
	else
		traza_text_printf(out, "%zu threads had been waiting for each other", cycle->count);
	traza_text_printf(out, " for %s when the %s.%s\n", traza_duration_format(for_ns).text,
			  cycle->steps[0].wanted.alive ? "recording ended" : "process died",
			  cycle->timed ? " A timeout would have broken it." : "");
	for (size_t i = 0; i < cycle->count; i++) {
		const struct traza_lock_step *step = &cycle->steps[i];

		traza_text_add(out, "  Thread ");
		add_thread(out, &step->wanted);
		traza_text_add(out, "\n    holds ");
		add_lock(out, view, &step->held);
		add_place(out, view, step->held.stack, "taken in");
		traza_text_add(out, "    and waits for ");
		add_lock(out, view, &step->wanted);
		add_place(out, view, step->wanted.stack, "in");
	}
	traza_text_add(out, "\n");
}

static void add_inversion(struct traza_text *out, const struct traza_locks_view *view,
			  const struct traza_lock_cycle *cycle)
{
	bool one_thread = true, broad = false;

	for (size_t i = 0; i < cycle->count; i++) {
		one_thread &= cycle->steps[i].held.thread == cycle->steps[0].held.thread;
		broad |= cycle->steps[i].held.broad;
	}
	traza_text_printf(out, "%sLock-order inversion:%s these %zu locks can deadlock%s.\n",
			  view->alarm, view->style.plain, cycle->count,
			  one_thread ? ", if different threads come these ways" : "");
	if (broad)
		traza_text_add(out,
			       "  Locks from one site were too many to tell apart, so this holds "
			       "only if they can be the same one.\n");
	for (size_t i = 0; i < cycle->count; i++) {
		const struct traza_lock_step *step = &cycle->steps[i];

		traza_text_add(out, "  Thread ");
		add_thread(out, &step->wanted);
		traza_text_add(out, "\n    held ");
		add_lock(out, view, &step->held);
		add_place(out, view, step->held.stack, "taken in");
		traza_text_add(out, "    and asked for ");
		add_lock(out, view, &step->wanted);
		add_place(out, view, step->wanted.stack, "in");
	}
	traza_text_add(out, "\n");
}

static void add_waiter(struct traza_text *out, const struct traza_locks_view *view,
		       const struct traza_lock_waiter *waiter)
{
	traza_text_add(out, "  Thread ");
	add_thread(out, waiter->wait);
	traza_text_printf(out, " had waited %s for ",
			  traza_duration_format(waiter->wait->for_ns).text);
	add_lock(out, view, waiter->wait);
	add_place(out, view, waiter->wait->stack, "in");
	for (size_t i = 0; i < MIN(waiter->holder_count, TOP_HOLDERS); i++) {
		const struct traza_lock_use *holder = waiter->holders[i];

		traza_text_add(out, "    held by thread ");
		add_thread(out, holder);
		traza_text_add(out, "\n");
		add_place(out, view, holder->stack, "taken in");
	}
	if (waiter->holder_count > TOP_HOLDERS)
		traza_text_printf(out, "    and by %zu more\n", waiter->holder_count - TOP_HOLDERS);
}

/* A semaphore that no other thread holds is a signal, for which idle threads wait. */
static bool is_stuck(const struct traza_lock_waiter *waiter)
{
	const struct traza_lock_use *wait = waiter->wait;

	return !waiter->in_cycle && wait->for_ns >= LONG_WAIT_NS &&
	       (strcmp(wait->lock->kind, "semaphore") != 0 ||
		(waiter->holder_count && waiter->holders[0]->thread != wait->thread));
}

static void add_waiters(struct traza_text *out, const struct traza_locks_view *view)
{
	const struct traza_deadlocks *deadlocks = &view->locks->deadlocks;
	size_t most = traza_locks_limit(SIZE_MAX, view->limits.top, TOP_HOLDERS), count = 0;

	for (size_t i = 0; i < deadlocks->waiter_count; i++) {
		if (!is_stuck(&deadlocks->waiters[i]))
			continue;
		if (!count)
			traza_text_printf(
				out, "%sStill waiting at the end%s, and so not in the totals:\n",
				view->style.heading, view->style.plain);
		if (count++ < most)
			add_waiter(out, view, &deadlocks->waiters[i]);
	}
	if (count && count <= most)
		traza_text_add(out, "\n");
	add_rest(out, view, most, count);
}

void traza_locks_text_faults(struct traza_text *out, const struct traza_locks_view *view)
{
	const struct traza_deadlocks *deadlocks = &view->locks->deadlocks;
	size_t most = traza_locks_limit(SIZE_MAX, view->limits.top, TOP_FAULTS);

	for (size_t i = 0; i < MIN(deadlocks->stuck_count, most); i++)
		add_deadlock(out, view, &deadlocks->stuck[i]);
	add_rest(out, view, most, deadlocks->stuck_count);
	if (deadlocks->stuck_count && !view->locks->order)
		traza_text_printf(out, "%s--order shows the whole stack that took each lock.%s\n\n",
				  view->style.faint, view->style.plain);
	add_waiters(out, view);
	for (size_t i = 0; i < MIN(deadlocks->inversion_count, most); i++)
		add_inversion(out, view, &deadlocks->inversions[i]);
	add_rest(out, view, most, deadlocks->inversion_count);
	if (view->locks->order && !deadlocks->inversion_count)
		traza_text_add(out, "No lock-order inversion was found.\n");
}

void traza_locks_text_risks(struct traza_text *out, const struct traza_locks_view *view)
{
	const struct traza_locks *locks = view->locks;
	size_t most = traza_locks_limit(locks->realtime_count, view->limits.top, TOP_FAULTS);

	if (most)
		traza_text_printf(
			out,
			"\n%sReal-time threads took locks that have no priority inheritance%s"
			" (PTHREAD_PRIO_INHERIT):\n",
			view->alarm, view->style.plain);
	for (size_t i = 0; i < most; i++) {
		const struct traza_lock_realtime *taken = locks->realtime[i];

		traza_text_add(out, "  Thread ");
		add_thread(out, &taken->use);
		traza_text_printf(out, ", %s at priority %" PRIu32 ", took ",
				  traza_realtime_policy_name(taken->policy), taken->priority);
		traza_locks_text_lock(out, view, taken->use.lock, "the ");
		traza_text_add(out, "\n");
		add_place(out, view, taken->use.stack, "in");
	}
	add_rest(out, view, most, locks->realtime_count);
}
