/* report syscalls: how often each system call was made, how long it took, and how it failed. */
#include "analysis/reports/gather.h"

enum {
	CALLS,
	THREADS,
	ERRORS,
	WORST
};

struct calls {
	const struct traza_call_type *type;
	const struct traza_thread *thread;
	uint64_t count, errors, blocked_ns, waited_ns;
	struct traza_spread spread;
};

struct failures {
	struct traza_system_call first;
	uint64_t count;
};

/* clang-format off */
#define CALLS_COLUMNS \
	{ "calls", "count", TRAZA_COLUMN_COUNT }, \
	{ "timed", "timed", TRAZA_COLUMN_COUNT, .hidden = true }, \
	{ "errors", "errors", TRAZA_COLUMN_COUNT, .shy = true }, \
	{ "blocked", "blocked_ns", TRAZA_COLUMN_DURATION, .shy = true }, \
	{ "waiting", "waiting_ns", TRAZA_COLUMN_DURATION, .hidden = true }, \
	TRAZA_SPREAD_COLUMNS
/* clang-format on */

static const struct traza_column call_columns[] = {
	{ "call", "call", TRAZA_COLUMN_TEXT },
	CALLS_COLUMNS,
};

static const struct traza_column thread_columns[] = { TRAZA_THREAD_COLUMNS, CALLS_COLUMNS };

static const struct traza_column error_columns[] = {
	{ "call", "call", TRAZA_COLUMN_TEXT },
	{ "error", "error", TRAZA_COLUMN_TEXT },
	{ "count", "count", TRAZA_COLUMN_COUNT },
	{ "first began", "first_ts", TRAZA_COLUMN_TIME },
	{ "its file", "file", TRAZA_COLUMN_TEXT, .shy = true },
};

static const struct traza_column worst_columns[] = {
	TRAZA_CASE_COLUMNS,
	TRAZA_THREAD_COLUMNS,
	{ "call", "call", TRAZA_COLUMN_TEXT },
	{ "blocked", "blocked_ns", TRAZA_COLUMN_DURATION, .shy = true },
	{ "waiting", "waiting_ns", TRAZA_COLUMN_DURATION, .shy = true },
	{ "error", "error", TRAZA_COLUMN_TEXT, .shy = true },
	{ "file", "file", TRAZA_COLUMN_TEXT, .shy = true },
};

static struct traza_error *count(struct traza_gather *gather, size_t table, uint64_t key,
				 const struct traza_system_call *call)
{
	struct calls *calls = traza_gather_tally(gather, table, key, sizeof(*calls));

	TRAZA_NEED(calls);
	calls->type = call->type;
	calls->thread = call->thread;
	calls->count++;
	calls->errors += call->error != NULL;
	calls->blocked_ns += call->blocked_ns;
	calls->waited_ns += call->waited_ns;
	return call->whole ? traza_spread_add(gather, &calls->spread, call->begin, call->end)
			   : NULL;
}

static struct traza_error *count_failure(struct traza_gather *gather,
					 const struct traza_system_call *call)
{
	uint64_t key = traza_key_pair(call->type->index, (size_t)-call->result);
	struct failures *failures = traza_gather_tally(gather, ERRORS, key, sizeof(*failures));

	TRAZA_NEED(failures);
	if (!failures->count++)
		failures->first = *call;
	return NULL;
}

static struct traza_error *put_case(struct traza_gather *gather,
				    const struct traza_system_call *call)
{
	struct traza_row row = { 0 };

	traza_row_case(&row, call->begin, call->end);
	traza_row_thread(&row, call->thread);
	traza_row_text(&row, call->type->name);
	traza_row_number(&row, call->blocked_ns);
	traza_row_number(&row, call->waited_ns);
	traza_row_text(&row, call->error ?: "");
	traza_row_text(&row, call->file ? call->file->name : "");
	return traza_gather_put_case(gather, WORST, &row);
}

static struct traza_error *on_call(void *context, const struct traza_system_call *call)
{
	struct traza_gather *gather = context;

	if (!traza_gather_takes(gather, call->thread, call->end))
		return NULL;
	TRAZA_TRY(count(gather, CALLS, call->type->index, call));
	if (call->whole)
		TRAZA_TRY(traza_gather_show(gather, CALLS, call->begin, call->end, call->thread,
					    call->type->name, NULL));
	TRAZA_TRY(count(gather, THREADS, traza_thread_key(call->thread), call));
	if (call->error)
		TRAZA_TRY(count_failure(gather, call));
	return traza_gather_is_bad(gather, WORST, call->begin, call->end) ? put_case(gather, call)
									  : NULL;
}

static struct traza_error *put_calls(struct traza_gather *gather, size_t table,
				     const struct calls *calls)
{
	struct traza_row row = { 0 };

	if (table == CALLS)
		traza_row_text(&row, calls->type->name);
	else
		traza_row_thread(&row, calls->thread);
	traza_row_number(&row, calls->count);
	traza_row_number(&row, calls->spread.count);
	traza_row_number(&row, calls->errors);
	traza_row_number(&row, calls->blocked_ns);
	traza_row_number(&row, calls->waited_ns);
	traza_row_spread(&row, &calls->spread);
	return traza_gather_put(gather, table, &row);
}

static struct traza_error *tabulate(struct traza_gather *gather)
{
	for (size_t table = CALLS; table <= THREADS; table++) {
		TRAZA_IDMAP_EACH(entry, &gather->tallies[table]) {
			TRAZA_TRY(put_calls(gather, table, entry->value));
		}
	}
	TRAZA_IDMAP_EACH(entry, &gather->tallies[ERRORS]) {
		const struct failures *failures = entry->value;
		const struct traza_system_call *first = &failures->first;
		struct traza_row row = { 0 };

		traza_row_text(&row, first->type->name);
		traza_row_text(&row, first->error);
		traza_row_number(&row, failures->count);
		traza_row_id(&row, first->begin);
		traza_row_text(&row, first->file ? first->file->name : "");
		TRAZA_TRY(traza_gather_put(gather, ERRORS, &row));
	}
	return NULL;
}

const struct traza_reporter traza_reporter_syscalls = {
	.title = "System calls",
	.needs = TRAZA_SAW_SYSCALLS,
	.uses = TRAZA_SAW_SWITCHES,
	.tables = {
		[CALLS] = { "calls", "By call", TRAZA_COLUMNS(call_columns), "total_ns" },
		[THREADS] = { "threads", "By thread", TRAZA_COLUMNS(thread_columns), "total_ns" },
		[ERRORS] = { "errors", "Errors", TRAZA_COLUMNS(error_columns), "count" },
		[WORST] = { "worst", "Longest calls", TRAZA_COLUMNS(worst_columns), "duration_ns",
			    TRAZA_ROWS_WORST },
	},
	.observer = { .on_call = on_call },
	.tabulate = tabulate,
};
