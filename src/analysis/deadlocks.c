#include "analysis/deadlocks.h"

#include <string.h>

#include "analysis/cycles.h"

#define SHARED_BIT (UINT64_C(1) << 63)
#define BROAD_BIT (UINT64_C(1) << 62)

/* The steps of one graph, each with its arc. */
struct hunt {
	struct traza_arena *arena;
	struct traza_lock_step *steps;
	struct traza_arc *arcs;
	size_t count;
	struct traza_lock_cycle **cycles;
	size_t *cycle_count;
};

static struct traza_error *add_step(struct hunt *hunt, const struct traza_lock_step *step,
				    struct traza_arc arc)
{
	size_t count = hunt->count;
	struct traza_lock_step *new_step = TRAZA_ARENA_PUSH(hunt->arena, hunt->steps, count);
	struct traza_arc *new_arc = TRAZA_ARENA_PUSH(hunt->arena, hunt->arcs, hunt->count);

	TRAZA_NEED(new_step && new_arc);
	*new_step = *step;
	*new_arc = arc;
	return NULL;
}

static struct traza_error *keep_cycle(void *context, const size_t *arcs, size_t count)
{
	struct hunt *hunt = context;
	struct traza_lock_cycle *cycle =
		traza_arena_push(hunt->arena, hunt->cycles, hunt->cycle_count, sizeof(*cycle));

	TRAZA_NEED(cycle &&
		   (cycle->steps = traza_arena_alloc(hunt->arena, count, sizeof(*cycle->steps))));
	for (; cycle->count < count; cycle->count++) {
		cycle->steps[cycle->count] = hunt->steps[arcs[cycle->count]];
		cycle->timed |= cycle->steps[cycle->count].wanted.timed;
	}
	return NULL;
}

static struct traza_error *run_hunt(struct hunt *hunt, struct traza_deadlocks *deadlocks)
{
	bool complete = true;

	TRAZA_TRY(traza_cycles_find(hunt->arcs, hunt->count, keep_cycle, hunt, &complete));
	deadlocks->cut_short |= !complete;
	return NULL;
}

/* Each process numbers a lock in shared memory anew, but after a fork they agree on its address. */
static uint64_t identity(const struct traza_lock_use *use)
{
	if (use->broad)
		return use->lock->index | BROAD_BIT;
	return use->lock->flags & TRAZA_LOCK_FLAG_PROCESS_SHARED ? use->address | SHARED_BIT
								 : use->id;
}

static int compare_threads(const struct traza_lock_use *a, const struct traza_lock_use *b)
{
	return TRAZA_COMPARE(a->pid, b->pid) ?: TRAZA_COMPARE(a->tid, b->tid);
}

static int by_lock(const void *left, const void *right)
{
	const struct traza_lock_use *const *a = left, *const *b = right;

	return TRAZA_COMPARE(identity(*a), identity(*b)) ?: compare_threads(*a, *b);
}

static int by_longest(const void *left, const void *right)
{
	const struct traza_lock_waiter *a = left, *b = right;

	return TRAZA_COMPARE(b->wait->for_ns, a->wait->for_ns) ?: compare_threads(a->wait, b->wait);
}

/* @holds are by lock. */
static void find_holders(struct traza_lock_waiter *waiter, const struct traza_lock_use **holds,
			 size_t count)
{
	uint64_t wanted = identity(waiter->wait);
	size_t bounds[2];

	for (size_t side = 0; side < 2; side++) {
		size_t low = 0;

		for (size_t high = count; low < high;) {
			size_t middle = low + (high - low) / 2;
			uint64_t held = identity(holds[middle]);

			if (held < wanted || (side && held == wanted))
				low = middle + 1;
			else
				high = middle;
		}
		bounds[side] = low;
	}
	waiter->holders = holds + bounds[0];
	waiter->holder_count = bounds[1] - bounds[0];
}

/*
 * A hold that is younger than its thread's wait shows that the wait had ended. A thread that takes
 * its own semaphore again expects another to post it, as Python's conditions do.
 */
static bool is_step(const struct traza_lock_use *hold, const struct traza_lock_use *wait)
{
	return (!hold->for_ns || hold->for_ns >= wait->for_ns) &&
	       (identity(hold) != identity(wait) || strcmp(wait->lock->kind, "semaphore") != 0);
}

static struct traza_lock_waiter *waiter_of(const struct traza_table *threads,
					   const struct traza_lock_use *use)
{
	return traza_table_get(threads, NULL, (const char *)&use->thread, sizeof(use->thread));
}

static struct traza_error *find_cycles(struct traza_deadlocks *deadlocks, struct hunt *hunt,
				       const struct traza_lock_statement *statement,
				       const struct traza_table *threads)
{
	size_t before = deadlocks->stuck_count;

	for (size_t i = 0; i < statement->held_count; i++) {
		const struct traza_lock_use *hold = &statement->held[i];
		const struct traza_lock_waiter *waiter = waiter_of(threads, hold);

		/* A reader that does wait is kept out by a queued writer, so by every holder. */
		if (waiter && is_step(hold, waiter->wait))
			TRAZA_TRY(
				add_step(hunt, &(struct traza_lock_step){ *hold, *waiter->wait },
					 (struct traza_arc){ identity(hold), identity(waiter->wait),
							     .story = hunt->count,
							     .from_shared = hold->shared }));
	}
	TRAZA_TRY(run_hunt(hunt, deadlocks));
	for (size_t i = before; i < deadlocks->stuck_count; i++) {
		for (size_t j = 0; j < deadlocks->stuck[i].count; j++)
			waiter_of(threads, &deadlocks->stuck[i].steps[j].wanted)->in_cycle = true;
	}
	return NULL;
}

struct traza_error *traza_deadlocks_find_stuck(struct traza_deadlocks *deadlocks,
					       struct traza_lock_names *names,
					       const struct traza_lock_statement *statement)
{
	TRAZA_AUTO(table) struct traza_table threads = { 0 };
	struct hunt hunt = { names->arena, .cycles = &deadlocks->stuck,
			     .cycle_count = &deadlocks->stuck_count };
	const struct traza_lock_use **holds = traza_arena_alloc(
		names->arena, statement->held_count + 1, sizeof(struct traza_lock_use *));
	size_t first = deadlocks->waiter_count;

	TRAZA_NEED(holds);
	for (size_t i = 0; i < statement->held_count; i++)
		holds[i] = &statement->held[i];
	qsort(holds, statement->held_count, sizeof(struct traza_lock_use *), by_lock);
	for (size_t i = 0; i < statement->waiting_count; i++) {
		if (statement->waiting[i].lock->is_condition)
			continue;

		struct traza_lock_waiter *waiter =
			TRAZA_ARENA_PUSH(names->arena, deadlocks->waiters, deadlocks->waiter_count);

		TRAZA_NEED(waiter);
		waiter->wait = &statement->waiting[i];
		find_holders(waiter, holds, statement->held_count);
	}
	for (size_t i = first; i < deadlocks->waiter_count; i++) {
		const struct traza_lock_use *wait = deadlocks->waiters[i].wait;
		void **slot = traza_table_put(&threads, NULL, (const char *)&wait->thread,
					      sizeof(wait->thread));

		TRAZA_NEED(slot);
		*slot = &deadlocks->waiters[i];
	}
	TRAZA_TRY(find_cycles(deadlocks, &hunt, statement, &threads));
	if (deadlocks->waiter_count)
		qsort(deadlocks->waiters, deadlocks->waiter_count, sizeof(*deadlocks->waiters),
		      by_longest);
	return NULL;
}

/* Steps that differ only in their instances of the locks, or in their threads, are one story. */
static struct traza_error *find_story(struct traza_table *stories, struct traza_arena *arena,
				      const struct traza_lock_step *step, size_t *story)
{
	const void *parts[] = { step->held.lock, step->held.stack, step->wanted.lock,
				step->wanted.stack };

	/* The elements of an array of locks have names of their own, but one mistake. */
	if (step->held.stack->count && step->wanted.stack->count)
		parts[0] = parts[2] = NULL;

	const char *key = traza_arena_copy(arena, parts, 1, sizeof(parts));
	void **slot = key ? traza_table_put(stories, NULL, key, sizeof(parts)) : NULL;

	TRAZA_NEED(slot);
	if (!*slot)
		TRAZA_NEED(*slot = traza_arena_copy(arena, story, 1, sizeof(*story)));
	*story = *(size_t *)*slot;
	return NULL;
}

/*
 * Where a step says only which row one of its locks is in, all the locks of that row become one.
 * Returns a flag for each row, or NULL.
 */
static const bool *find_broad_rows(struct traza_lock_names *names,
				   const struct traza_lock_statement *statement)
{
	bool *broad = traza_arena_alloc(names->arena, names->lock_count + 1, sizeof(*broad));

	for (size_t i = 0; broad && i < statement->step_count; i++) {
		const struct traza_lock_step *step = &statement->steps[i];

		broad[step->held.lock->index] |= !step->held.id;
		broad[step->wanted.lock->index] |= !step->wanted.id;
	}
	return broad;
}

/* Two locks of one row stay apart, so that an inversion between such locks is still found. */
static struct traza_lock_step broaden(struct traza_lock_step step, const bool *broad)
{
	if (step.held.lock != step.wanted.lock || !step.held.id || !step.wanted.id) {
		step.held.broad = broad[step.held.lock->index];
		step.wanted.broad = broad[step.wanted.lock->index];
	}
	return step;
}

struct traza_error *traza_deadlocks_find_inversions(struct traza_deadlocks *deadlocks,
						    struct traza_lock_names *names,
						    const struct traza_lock_statement *statement)
{
	TRAZA_AUTO(table) struct traza_table stories = { 0 };
	struct hunt hunt = { names->arena, .cycles = &deadlocks->inversions,
			     .cycle_count = &deadlocks->inversion_count };
	const bool *broad = find_broad_rows(names, statement);

	TRAZA_NEED(broad);
	for (size_t i = 0; i < statement->step_count; i++) {
		const struct traza_lock_step broadened = broaden(statement->steps[i], broad);
		const struct traza_lock_step *step = &broadened;
		struct traza_arc arc = { identity(&step->held), identity(&step->wanted),
					 step->guard,		hunt.count,
					 step->held.shared,	step->wanted.shared };

		if (arc.from == arc.to)
			continue;
		TRAZA_TRY(find_story(&stories, names->arena, step, &arc.story));
		TRAZA_TRY(add_step(&hunt, step, arc));
	}
	return run_hunt(&hunt, deadlocks);
}
