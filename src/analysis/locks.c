#include "analysis/locks.h"

#include <string.h>

const char *const traza_lock_sort_names[] = { "wait",	 "max-wait", "contended", "acquired",
					      "changes", "hold",     "max-hold",  NULL };

struct tally {
	struct traza_locks *locks;
	struct traza_arena *arena;
	struct traza_lock_row **rows; /* by the index of their lock */
	size_t capacity;
	struct traza_table shares; /* by their list and their stack */
};

static void traza_lock_tally_cleanup(struct tally *tally)
{
	free(tally->rows);
	traza_table_cleanup(&tally->shares);
}

static void add(uint64_t *sum, uint64_t amount)
{
	if (__builtin_add_overflow(*sum, amount, sum))
		*sum = UINT64_MAX;
}

static struct traza_lock_row *row_of(struct tally *tally, const struct traza_lock *lock)
{
	if (!traza_array_reserve(&tally->rows, &tally->capacity, lock->index + 1,
				 sizeof(struct traza_lock_row *)) ||
	    !tally->rows)
		return NULL;

	struct traza_lock_row **row = &tally->rows[lock->index];

	if (!*row && (*row = TRAZA_ARENA_NEW(tally->arena, struct traza_lock_row)))
		(*row)->lock = lock;
	return *row;
}

static struct traza_lock_share *share_of(struct tally *tally, struct traza_lock_shares *shares,
					 const struct traza_stack *stack)
{
	struct traza_lock_share *share =
		traza_table_get(&tally->shares, shares, (const char *)&stack, sizeof(void *));

	if (share || !(share = TRAZA_ARENA_NEW(tally->arena, struct traza_lock_share)))
		return share;
	share->stack = stack;

	void **slot = traza_table_put(&tally->shares, shares, (const char *)&share->stack,
				      sizeof(void *));
	struct traza_lock_share **listed =
		slot ? traza_arena_push(tally->arena, &shares->items, &shares->count,
					sizeof(struct traza_lock_share *))
		     : NULL;

	return listed ? *slot = *listed = share : NULL;
}

static struct traza_error *add_share(struct tally *tally, struct traza_lock_shares *shares,
				     const struct traza_stack *stack, uint64_t wait_ns)
{
	if (!stack->count) {
		add(&shares->unknown_ns, wait_ns);
		return NULL;
	}

	struct traza_lock_share *share = share_of(tally, shares, stack);

	TRAZA_NEED(share);
	share->count++;
	add(&share->wait_ns, wait_ns);
	share->wait_max_ns = MAX(share->wait_max_ns, wait_ns);
	return NULL;
}

static struct traza_error *add_instance(struct tally *tally, struct traza_lock_row *row,
					const struct traza_lock_wait *wait)
{
	bool shared = row->lock->flags & TRAZA_LOCK_FLAG_PROCESS_SHARED;
	struct traza_lock_place place = { wait->address, shared ? -1 : wait->pid };
	struct traza_lock_instance *instance =
		traza_table_get(&tally->shares, row, (const char *)&place, sizeof(place));

	if (!instance) {
		TRAZA_NEED(instance = TRAZA_ARENA_NEW(tally->arena, struct traza_lock_instance));
		instance->place = place;

		void **slot = traza_table_put(&tally->shares, row, (const char *)&instance->place,
					      sizeof(place));

		TRAZA_NEED(slot);
		*slot = instance;
		row->instances_seen++;
	}
	instance->count++;
	add(&instance->wait_ns, wait->wait_ns);
	if (!row->hottest || instance->wait_ns > row->hottest->wait_ns)
		row->hottest = instance;
	return NULL;
}

static struct traza_error *take_wait(struct tally *tally, const struct traza_event *event)
{
	struct traza_lock_wait wait;

	TRAZA_TRY(traza_lock_names_wait(tally->locks->names, event, &wait));

	struct traza_lock_row *row = row_of(tally, wait.lock);
	struct traza_lock_rows *rows =
		wait.lock->is_condition ? &tally->locks->conditions : &tally->locks->locks;

	rows->gallery = rows->gallery ?: TRAZA_ARENA_NEW(tally->arena, struct traza_gallery);
	TRAZA_NEED(row && rows->gallery);
	traza_gallery_add(rows->gallery, (struct traza_specimen){ wait.begin, wait.wait_ns,
								  wait.tid, wait.lock->name });
	if (!row->seen++ || wait.wait_ns > row->worst.wait_ns)
		row->worst = wait;
	add(&row->seen_ns, wait.wait_ns);
	row->totals.timeouts += wait.gave_up;
	if (row->lock->naming != TRAZA_NAMED_BY_VARIABLE)
		TRAZA_TRY(add_instance(tally, row, &wait));
	TRAZA_TRY(add_share(tally, &row->waiters, wait.waiter, wait.wait_ns));
	return add_share(tally, &row->holders, wait.holder, wait.wait_ns);
}

static struct traza_error *read_waits(struct tally *tally, struct traza_query_spec spec)
{
	TRAZA_AUTO(query) struct traza_query *query = NULL;
	struct traza_run run;

	spec.pass.wants = traza_trace_has_lock_waits;
	TRAZA_TRY(traza_query_new(&spec, &query));
	do {
		TRAZA_TRY(traza_query_next(query, &run));
		for (size_t i = 0; i < run.count; i++) {
			if (traza_lock_names_is_wait(tally->locks->names, &run.events[i]))
				TRAZA_TRY(take_wait(tally, &run.events[i]));
		}
	} while (run.count);
	return NULL;
}

static struct traza_error *take_group(struct tally *tally, const struct traza_lock_group *group,
				      bool counted)
{
	struct traza_lock_row *row = row_of(tally, group->lock);
	const struct traza_lock_totals *more = &group->totals;

	TRAZA_NEED(row);

	struct traza_lock_totals *totals = &row->totals;

	add(&totals->locks, more->locks);
	if (!counted)
		return NULL;
	if (!row->counted)
		totals->timeouts = 0; /* Those of the events are among the group's. */
	row->counted = true;
	add(&totals->acquired, more->acquired);
	add(&totals->contended, group->lock->is_condition ? more->acquired : more->contended);
	add(&totals->timeouts, more->timeouts);
	add(&totals->try_failed, more->try_failed);
	add(&totals->owner_changes, more->owner_changes);
	add(&totals->wait_ns, more->wait_ns);
	add(&totals->hold_ns, more->hold_ns);
	totals->wait_max_ns = MAX(totals->wait_max_ns, more->wait_max_ns);
	totals->hold_max_ns = MAX(totals->hold_max_ns, more->hold_max_ns);
	return NULL;
}

static struct traza_error *take_realtime(struct tally *tally,
					 const struct traza_lock_realtime *taken)
{
	struct traza_locks *locks = tally->locks;
	void **slot = traza_table_put(&tally->shares, taken->use.lock, "", 0);

	TRAZA_NEED(slot);
	if (*slot)
		return NULL;

	const struct traza_lock_realtime **listed =
		traza_arena_push(tally->arena, &locks->realtime, &locks->realtime_count,
				 sizeof(struct traza_lock_realtime *));

	TRAZA_NEED(listed);
	*listed = taken;
	*slot = listed;
	return NULL;
}

static struct traza_error *take_unseen(struct tally *tally, const char *names)
{
	struct traza_locks *locks = tally->locks;

	for (const char *end; names && (end = strchr(names, '/')); names = end + 1) {
		const char **name = traza_arena_push(tally->arena, &locks->unseen_names,
						     &locks->unseen_name_count, sizeof(*name));

		TRAZA_NEED(name && (*name = traza_arena_string(tally->arena, names,
							       (size_t)(end - names))));
	}
	return NULL;
}

static struct traza_error *take_statement(struct tally *tally,
					  const struct traza_lock_statement *statement, bool at_end)
{
	struct traza_locks *locks = tally->locks;

	locks->recorded = true;
	locks->unstated |= !statement->stated;
	locks->order |= statement->order;
	locks->futex |= statement->futex;
	add(&locks->processes, statement->processes);
	for (size_t i = 0; i < TRAZA_OVERFLOW_KINDS; i++)
		add(&locks->overflow[i], statement->overflow[i]);
	TRAZA_TRY(take_unseen(tally, statement->unseen_names));
	for (size_t i = 0; i < statement->group_count; i++)
		TRAZA_TRY(take_group(tally, &statement->groups[i],
				     !locks->partial && !statement->futex));
	for (size_t i = 0; i < statement->realtime_count; i++)
		TRAZA_TRY(take_realtime(tally, &statement->realtime[i]));
	if (at_end)
		TRAZA_TRY(traza_deadlocks_find_stuck(&locks->deadlocks, locks->names, statement));
	return traza_deadlocks_find_inversions(&locks->deadlocks, locks->names, statement);
}

/* The program summed the waits for a signal with those for the semaphore itself. */
static void take_out_signals(const struct tally *tally, const struct traza_lock_row *signals)
{
	const struct traza_lock *semaphore = signals->lock->semaphore;
	struct traza_lock_row *row = semaphore ? tally->rows[semaphore->index] : NULL;

	if (!row || !row->counted)
		return;

	struct traza_lock_totals *totals = &row->totals;

	totals->contended -= MIN(signals->seen, totals->contended);
	totals->timeouts -= MIN(signals->totals.timeouts, totals->timeouts);
	totals->wait_ns -= MIN(signals->seen_ns, totals->wait_ns);
	if (totals->contended == row->seen) {
		totals->wait_ns = row->seen_ns;
		totals->wait_max_ns = row->worst.wait_ns;
	}
}

static int by_wait(const void *left, const void *right)
{
	const struct traza_lock_share *a = *(struct traza_lock_share *const *)left;
	const struct traza_lock_share *b = *(struct traza_lock_share *const *)right;

	return TRAZA_COMPARE(b->wait_ns, a->wait_ns)
		       ?: strcmp(a->stack->frames[0].function, b->stack->frames[0].function);
}

static void sort_shares(struct traza_lock_shares *shares)
{
	if (shares->count)
		qsort(shares->items, shares->count, sizeof(struct traza_lock_share *), by_wait);
}

static struct traza_error *list_row(struct tally *tally, struct traza_lock_row *row)
{
	struct traza_locks *locks = tally->locks;
	struct traza_lock_rows *rows = row->lock->is_condition ? &locks->conditions : &locks->locks;
	struct traza_lock_totals *totals = &row->totals;

	if (!row->counted) {
		totals->contended = row->seen;
		totals->wait_ns = row->seen_ns;
		totals->wait_max_ns = row->worst.wait_ns;
	}
	if (!totals->acquired && !totals->contended && !totals->try_failed)
		return NULL;

	struct traza_lock_row **listed = traza_arena_push(tally->arena, &rows->items, &rows->count,
							  sizeof(struct traza_lock_row *));

	TRAZA_NEED(listed);
	*listed = row;
	add(&rows->wait_ns, totals->wait_ns);
	if (!row->lock->is_condition)
		add(&locks->waits_missing, totals->contended - MIN(row->seen, totals->contended));
	sort_shares(&row->waiters);
	sort_shares(&row->holders);
	return NULL;
}

struct traza_error *traza_locks_gather(const struct traza_query_spec *spec, struct traza_locks *out)
{
	TRAZA_TRY(traza_lock_names_new(spec->reader, &out->names));

	TRAZA_AUTO(lock_tally) struct tally tally = { out, out->names->arena };
	bool at_end = spec->pass.end == TRAZA_TIME_MAX;

	out->partial = spec->pass.begin != TRAZA_TIME_MIN || !at_end || spec->rules->count ||
		       spec->limit != TRAZA_NO_LIMIT;
	TRAZA_TRY(read_waits(&tally, *spec));
	for (size_t i = 0; i < out->names->recording_count; i++)
		TRAZA_TRY(take_statement(&tally, &out->names->recordings[i]->statement, at_end));
	for (size_t i = 0; i < tally.capacity; i++) {
		if (tally.rows[i])
			take_out_signals(&tally, tally.rows[i]);
	}
	for (size_t i = 0; i < tally.capacity; i++) {
		if (tally.rows[i])
			TRAZA_TRY(list_row(&tally, tally.rows[i]));
	}
	traza_locks_sort(out, TRAZA_SORT_WAIT);
	return NULL;
}

static uint64_t figure(const struct traza_lock_row *row, enum traza_lock_sort key)
{
	const struct traza_lock_totals *totals = &row->totals;
	const uint64_t figures[] = {
		[TRAZA_SORT_WAIT] = totals->wait_ns,
		[TRAZA_SORT_MAX_WAIT] = totals->wait_max_ns,
		[TRAZA_SORT_CONTENDED] = totals->contended,
		[TRAZA_SORT_ACQUIRED] = totals->acquired,
		[TRAZA_SORT_CHANGES] = totals->owner_changes,
		[TRAZA_SORT_HOLD] = totals->hold_ns,
		[TRAZA_SORT_MAX_HOLD] = totals->hold_max_ns,
	};

	return figures[key];
}

static int by_figure(const void *left, const void *right, void *key)
{
	const struct traza_lock_row *a = *(struct traza_lock_row *const *)left;
	const struct traza_lock_row *b = *(struct traza_lock_row *const *)right;
	const enum traza_lock_sort keys[] = { *(enum traza_lock_sort *)key, TRAZA_SORT_WAIT,
					      TRAZA_SORT_ACQUIRED };

	for (size_t i = 0; i < TRAZA_COUNT(keys); i++) {
		if (figure(a, keys[i]) != figure(b, keys[i]))
			return figure(a, keys[i]) > figure(b, keys[i]) ? -1 : 1;
	}
	return strverscmp(a->lock->name, b->lock->name)
		       ?: TRAZA_COMPARE(a->lock->index, b->lock->index);
}

void traza_locks_sort(struct traza_locks *locks, enum traza_lock_sort key)
{
	struct traza_lock_rows *lists[] = { &locks->locks, &locks->conditions };

	for (size_t i = 0; i < TRAZA_COUNT(lists); i++) {
		if (lists[i]->count)
			qsort_r(lists[i]->items, lists[i]->count, sizeof(struct traza_lock_row *),
				by_figure, &key);
	}
}

/* The name comes last, since it can be long. What is unknown is 0 throughout, and so left out. */
static const struct traza_column lock_columns[] = {
	{ "Waited", "wait_ns", TRAZA_COLUMN_DURATION },
	{ "Longest", "wait_max_ns", TRAZA_COLUMN_DURATION },
	{ "Contended", "contended", TRAZA_COLUMN_COUNT },
	{ "Acquired", "acquired", TRAZA_COLUMN_COUNT, .shy = true },
	{ "Owner changes", "owner_changes", TRAZA_COLUMN_COUNT, .shy = true },
	{ "Held", "hold_ns", TRAZA_COLUMN_DURATION, .shy = true },
	{ "Longest", "hold_max_ns", TRAZA_COLUMN_DURATION, .shy = true },
	{ "Longest wait began", "worst_ts", TRAZA_COLUMN_TIME, .hidden = true },
	{ "Longest waiter", "worst_tid", TRAZA_COLUMN_ID, .hidden = true },
	{ "Kind", "kind", TRAZA_COLUMN_TEXT },
	{ "Lock", "name", TRAZA_COLUMN_TEXT },
};

static const struct traza_column condition_columns[] = {
	{ "Waited", "wait_ns", TRAZA_COLUMN_DURATION },
	{ "Longest", "wait_max_ns", TRAZA_COLUMN_DURATION },
	{ "Waits", "waits", TRAZA_COLUMN_COUNT },
	{ "Timeouts", "timeouts", TRAZA_COLUMN_COUNT, .shy = true },
	{ "Condition", "name", TRAZA_COLUMN_TEXT },
};

struct traza_error *traza_locks_tabulate(const struct traza_lock_rows *rows, size_t most,
					 struct traza_results *out)
{
	bool conditions = rows->count && rows->items[0]->lock->is_condition;

	*out = conditions ? TRAZA_RESULTS(condition_columns) : TRAZA_RESULTS(lock_columns);
	for (size_t i = 0; i < MIN(rows->count, most); i++) {
		const struct traza_lock_row *row = rows->items[i];
		const struct traza_lock_totals *totals = &row->totals;
		const union traza_cell of_condition[TRAZA_COUNT(condition_columns)] = {
			{ .number = totals->wait_ns },	 { .number = totals->wait_max_ns },
			{ .number = totals->contended }, { .number = totals->timeouts },
			{ .text = row->lock->name },
		};
		const union traza_cell of_lock[TRAZA_COUNT(lock_columns)] = {
			{ .number = totals->wait_ns },
			{ .number = totals->wait_max_ns },
			{ .number = totals->contended },
			{ .number = totals->acquired },
			{ .number = totals->owner_changes },
			{ .number = totals->hold_ns },
			{ .number = totals->hold_max_ns },
			{ .time = row->seen ? row->worst.begin : TRAZA_TIME_MIN },
			{ .id = row->seen ? row->worst.tid : -1 },
			{ .text = row->lock->kind },
			{ .text = row->lock->name },
		};

		TRAZA_TRY(traza_results_add(out, conditions ? of_condition : of_lock));
	}
	return NULL;
}

void traza_locks_cleanup(struct traza_locks *locks)
{
	traza_lock_names_free(locks->names);
}
