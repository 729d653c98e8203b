/* report sched: how long threads waited for a CPU, and what they were blocked on. */
#include "analysis/reports/gather.h"

enum {
	ALL,
	WAKEUPS,
	PREEMPTIONS,
	WORST,
	BLOCKS,
	WORST_BLOCKS
};

struct waits {
	const struct traza_thread *thread;
	const char *cause;
	struct traza_spread spread;
};

static const struct traza_column all_columns[] = {
	{ "after", "after", TRAZA_COLUMN_TEXT },
	{ "waits", "count", TRAZA_COLUMN_COUNT },
	TRAZA_SPREAD_COLUMNS,
};

static const struct traza_column thread_columns[] = {
	TRAZA_THREAD_COLUMNS,
	{ "waits", "count", TRAZA_COLUMN_COUNT },
	TRAZA_SPREAD_COLUMNS,
};

static const struct traza_column worst_columns[] = {
	TRAZA_CASE_COLUMNS,
	TRAZA_THREAD_COLUMNS,
	{ "after", "after", TRAZA_COLUMN_TEXT },
	{ "CPU", "cpu", TRAZA_COLUMN_ID },
	{ "which had", "holder", TRAZA_COLUMN_TEXT },
	{ "holder", "holder_tid", TRAZA_COLUMN_ID, .hidden = true },
	{ "woken by", "waker", TRAZA_COLUMN_TEXT, .shy = true },
};

static const struct traza_column block_columns[] = {
	TRAZA_THREAD_COLUMNS,
	{ "in", "in", TRAZA_COLUMN_TEXT },
	{ "times", "count", TRAZA_COLUMN_COUNT },
	TRAZA_SPREAD_COLUMNS,
};

static const struct traza_column worst_block_columns[] = {
	TRAZA_CASE_COLUMNS,
	TRAZA_THREAD_COLUMNS,
	{ "in", "in", TRAZA_COLUMN_TEXT },
	{ "woken by", "waker", TRAZA_COLUMN_TEXT, .shy = true },
	{ "waker", "waker_tid", TRAZA_COLUMN_ID, .hidden = true },
	{ "disk", "device", TRAZA_COLUMN_TEXT, .shy = true },
	{ "file", "file", TRAZA_COLUMN_TEXT, .shy = true },
};

static struct traza_error *count(struct traza_gather *gather, size_t table, uint64_t key,
				 const struct traza_interval *interval, const char *cause)
{
	struct waits *waits = traza_gather_tally(gather, table, key, sizeof(*waits));

	TRAZA_NEED(waits);
	waits->thread = interval->thread;
	waits->cause = cause;
	if (table != ALL)
		TRAZA_TRY(traza_gather_show(gather, table, interval->begin, interval->end,
					    interval->thread, cause, NULL));
	return traza_spread_add(gather, &waits->spread, interval->begin, interval->end);
}

static struct traza_error *take_wait(struct traza_gather *gather, const struct traza_interval *wait)
{
	bool woken = wait->status == TRAZA_STATUS_WOKEN;
	const char *after = woken ? "wake-up" : "preemption";
	struct traza_row row;

	TRAZA_TRY(count(gather, ALL, woken, wait, after));
	TRAZA_TRY(count(gather, woken ? WAKEUPS : PREEMPTIONS, wait->thread->index, wait, after));
	if (!traza_gather_is_bad(gather, WORST, wait->begin, wait->end))
		return NULL;
	row = (struct traza_row){ 0 };
	traza_row_case(&row, wait->begin, wait->end);
	traza_row_thread(&row, wait->thread);
	traza_row_text(&row, after);
	traza_row_id(&row, wait->cpu ? wait->cpu->number : -1);
	traza_row_text(&row, wait->holder ? traza_gather_thread(gather, wait->holder) : "idle");
	traza_row_id(&row, wait->holder ? wait->holder->tid : -1);
	traza_row_text(&row, traza_gather_waker(gather, &wait->waker));
	return traza_gather_put_case(gather, WORST, &row);
}

static struct traza_error *take_block(struct traza_gather *gather,
				      const struct traza_interval *block)
{
	static const char *const places[TRAZA_MODE_COUNT] = {
		[TRAZA_MODE_TRAP] = "page fault",
		[TRAZA_MODE_KERNEL] = "kernel",
	};
	const struct traza_system_call *call = block->call;
	const char *in = call ? call->type->name : places[block->mode] ?: "?";
	size_t place = places[block->mode] ? block->mode : TRAZA_MODE_UNKNOWN;
	struct traza_row row;

	if (call)
		place = TRAZA_MODE_COUNT + call->type->index;
	TRAZA_TRY(count(gather, BLOCKS, traza_key_pair(block->thread->index, place), block, in));
	if (!traza_gather_is_bad(gather, WORST_BLOCKS, block->begin, block->end))
		return NULL;
	row = (struct traza_row){ 0 };
	traza_row_case(&row, block->begin, block->end);
	traza_row_thread(&row, block->thread);
	traza_row_text(&row, in);
	traza_row_text(&row,
		       block->rough ? "(not seen)" : traza_gather_waker(gather, &block->waker));
	traza_row_id(&row, block->waker.thread ? block->waker.thread->tid : -1);
	traza_row_text(&row, block->device ? block->device->name : "");
	traza_row_text(&row, call && call->file ? call->file->name : "");
	return traza_gather_put_case(gather, WORST_BLOCKS, &row);
}

static struct traza_error *on_thread(void *context, const struct traza_interval *interval)
{
	struct traza_gather *gather = context;

	if (interval->status <= TRAZA_STATUS_RUNNING ||
	    !traza_gather_takes(gather, interval->thread, interval->end))
		return NULL;
	if (interval->status != TRAZA_STATUS_BLOCKED)
		return interval->rough ? NULL : take_wait(gather, interval);
	/* One that has not run yet is newborn, or has been asleep since before the trace. */
	if (!interval->cpu)
		return NULL;
	/* Kernel threads that have no work would crowd out all the rest. */
	if (interval->thread->kernel && !interval->uninterruptible && !gather->chooses)
		return NULL;
	return take_block(gather, interval);
}

static struct traza_error *tabulate(struct traza_gather *gather)
{
	for (size_t table = ALL; table <= BLOCKS; table++) {
		TRAZA_IDMAP_EACH(entry, &gather->tallies[table]) {
			const struct waits *waits = entry->value;
			struct traza_row row = { 0 };

			if (table != ALL)
				traza_row_thread(&row, waits->thread);
			if (table == ALL || table == BLOCKS)
				traza_row_text(&row, waits->cause);
			traza_row_number(&row, waits->spread.count);
			traza_row_spread(&row, &waits->spread);
			TRAZA_TRY(traza_gather_put(gather, table, &row));
		}
	}
	return NULL;
}

const struct traza_reporter traza_reporter_sched = {
	.title = "Scheduling",
	.needs = TRAZA_SAW_SWITCHES,
	.uses = TRAZA_SAW_WAKEUPS | TRAZA_SAW_SYSCALLS,
	.tables = {
		[ALL] = { "waits", "Waits for a CPU", TRAZA_COLUMNS(all_columns), "total_ns",
			  TRAZA_ROWS_ALL },
		[WAKEUPS] = { "wakeups", "Wake-up latency", TRAZA_COLUMNS(thread_columns), "max_ns" },
		[PREEMPTIONS] = { "preemptions", "Waits after preemption",
				  TRAZA_COLUMNS(thread_columns), "total_ns" },
		[WORST] = { "worst", "Longest waits for a CPU", TRAZA_COLUMNS(worst_columns),
			    "duration_ns", TRAZA_ROWS_WORST },
		[BLOCKS] = { "blocked", "Blocked", TRAZA_COLUMNS(block_columns), "total_ns" },
		[WORST_BLOCKS] = { "worst_blocked", "Longest blocked",
				   TRAZA_COLUMNS(worst_block_columns), "duration_ns",
				   TRAZA_ROWS_WORST },
	},
	.observer = { .on_thread = on_thread },
	.tabulate = tabulate,
};
