/* report cpu: where the time of each CPU, process and thread went. */
#include <string.h>

#include "analysis/reports/gather.h"

enum {
	CPUS,
	NAMES,
	PROCESSES,
	THREADS,
	RUNS
};

struct usage {
	const struct traza_thread *thread;
	const struct traza_cpu *cpu;
	uint64_t modes[TRAZA_MODE_COUNT];      /* while busy */
	uint64_t statuses[TRAZA_STATUS_COUNT]; /* an interrupt on an idle CPU is running */
	uint64_t faults;
	uint64_t members; /* of a sum */

	struct traza_spread runs;
	bool running;
	int64_t run_begin, run_end;
};

/* clang-format off */
#define MODE_COLUMNS \
	{ "user", "user_ns", TRAZA_COLUMN_DURATION, .shy = true }, \
	{ "system", "system_ns", TRAZA_COLUMN_DURATION, .shy = true }, \
	{ "trap", "trap_ns", TRAZA_COLUMN_DURATION, .shy = true }, \
	{ "irq", "irq_ns", TRAZA_COLUMN_DURATION, .shy = true }, \
	{ "softirq", "softirq_ns", TRAZA_COLUMN_DURATION, .shy = true }, \
	{ "unsplit", "unknown_mode_ns", TRAZA_COLUMN_DURATION, .shy = true }
#define THREAD_TIME_COLUMNS \
	{ "CPU time", "cpu_ns", TRAZA_COLUMN_DURATION }, \
	MODE_COLUMNS, \
	{ "waiting", "waiting_ns", TRAZA_COLUMN_DURATION }, \
	{ "blocked", "blocked_ns", TRAZA_COLUMN_DURATION }, \
	{ "unknown", "unknown_ns", TRAZA_COLUMN_DURATION, .hidden = true }, \
	{ "faults", "faults", TRAZA_COLUMN_COUNT, .shy = true }, \
	{ "of a CPU", "share", TRAZA_COLUMN_SHARE }
/* clang-format on */

static const struct traza_column cpu_columns[] = {
	{ "CPU", "cpu", TRAZA_COLUMN_ID },
	{ "busy", "cpu_ns", TRAZA_COLUMN_DURATION },
	MODE_COLUMNS,
	{ "idle", "idle_ns", TRAZA_COLUMN_DURATION, .shy = true },
	{ "unknown", "unknown_ns", TRAZA_COLUMN_DURATION, .shy = true },
	{ "use", "share", TRAZA_COLUMN_SHARE },
};

static const struct traza_column name_columns[] = {
	{ "process", "name", TRAZA_COLUMN_TEXT },
	{ "how many", "processes", TRAZA_COLUMN_COUNT },
	THREAD_TIME_COLUMNS,
};

static const struct traza_column process_columns[] = {
	TRAZA_PROCESS_COLUMNS,
	{ "threads", "threads", TRAZA_COLUMN_COUNT },
	THREAD_TIME_COLUMNS,
};

static const struct traza_column thread_columns[] = { TRAZA_THREAD_COLUMNS, THREAD_TIME_COLUMNS };

static const struct traza_column run_columns[] = {
	TRAZA_THREAD_COLUMNS,
	{ "runs", "count", TRAZA_COLUMN_COUNT },
	TRAZA_SPREAD_COLUMNS,
};

static void add_time(const struct traza_gather *gather, struct usage *usage,
		     const struct traza_interval *interval)
{
	uint64_t length = traza_time_between(MAX(interval->begin, gather->begin), interval->end);
	enum traza_status status = interval->irq ? TRAZA_STATUS_RUNNING : interval->status;

	usage->statuses[status] += length;
	if (status == TRAZA_STATUS_RUNNING)
		usage->modes[interval->mode] += length;
}

static struct traza_error *on_cpu(void *context, const struct traza_interval *interval)
{
	struct traza_gather *gather = context;

	if (!traza_gather_takes(gather, interval->thread, interval->end - 1))
		return NULL;

	struct usage *usage =
		traza_gather_tally(gather, CPUS, interval->cpu->index, sizeof(*usage));

	TRAZA_NEED(usage);
	usage->cpu = interval->cpu;
	add_time(gather, usage, interval);
	return NULL;
}

static struct traza_error *end_run(struct traza_gather *gather, struct usage *usage)
{
	if (!usage->running)
		return NULL;
	usage->running = false;
	return traza_spread_add(gather, &usage->runs, usage->run_begin, usage->run_end);
}

static struct usage *usage_of(struct traza_gather *gather, size_t table,
			      const struct traza_thread *thread)
{
	struct usage *usage = traza_gather_tally(gather, table, thread->index, sizeof(*usage));

	if (usage)
		usage->thread = thread;
	return usage;
}

static struct traza_error *on_thread(void *context, const struct traza_interval *interval)
{
	struct traza_gather *gather = context;

	if (!traza_gather_takes(gather, interval->thread, interval->end - 1))
		return NULL;

	struct usage *usage = usage_of(gather, THREADS, interval->thread);

	TRAZA_NEED(usage);
	add_time(gather, usage, interval);
	if (interval->status != TRAZA_STATUS_RUNNING || interval->begin != usage->run_end)
		TRAZA_TRY(end_run(gather, usage));
	if (interval->status != TRAZA_STATUS_RUNNING)
		return NULL;
	if (!usage->running)
		usage->run_begin = MAX(interval->begin, gather->begin);
	usage->running = true;
	usage->run_end = interval->end;
	return NULL;
}

static struct traza_error *on_fault(void *context, const struct traza_thread *thread, int64_t time)
{
	if (!traza_gather_takes(context, thread, time))
		return NULL;

	struct usage *usage = usage_of(context, THREADS, thread);

	TRAZA_NEED(usage);
	usage->faults++;
	return NULL;
}

static void add_modes(struct traza_row *row, const struct usage *usage)
{
	const uint64_t *modes = usage->modes;

	traza_row_number(row, usage->statuses[TRAZA_STATUS_RUNNING]);
	traza_row_number(row, modes[TRAZA_MODE_USER]);
	traza_row_number(row, modes[TRAZA_MODE_SYSCALL] + modes[TRAZA_MODE_KERNEL]);
	traza_row_number(row, modes[TRAZA_MODE_TRAP]);
	traza_row_number(row, modes[TRAZA_MODE_IRQ]);
	traza_row_number(row, modes[TRAZA_MODE_SOFTIRQ]);
	traza_row_number(row, modes[TRAZA_MODE_UNKNOWN]);
}

static uint64_t waiting(const struct usage *usage)
{
	return usage->statuses[TRAZA_STATUS_WOKEN] + usage->statuses[TRAZA_STATUS_PREEMPTED];
}

static void add_thread_times(struct traza_row *row, const struct usage *usage, uint64_t range)
{
	add_modes(row, usage);
	traza_row_number(row, waiting(usage));
	traza_row_number(row, usage->statuses[TRAZA_STATUS_BLOCKED]);
	traza_row_number(row, usage->statuses[TRAZA_STATUS_UNKNOWN]);
	traza_row_number(row, usage->faults);
	traza_row_share(row, usage->statuses[TRAZA_STATUS_RUNNING], range);
}

static struct traza_error *put_cpu(struct traza_gather *gather, const struct usage *usage,
				   uint64_t range)
{
	uint64_t busy = usage->statuses[TRAZA_STATUS_RUNNING];
	uint64_t idle = usage->statuses[TRAZA_STATUS_IDLE];
	bool whole = !gather->chooses && !traza_states_coverage(gather->report->states)->targeted;
	struct traza_row row = { 0 };

	traza_row_id(&row, usage->cpu->number);
	add_modes(&row, usage);
	traza_row_number(&row, idle);
	traza_row_number(&row, gather->chooses ? 0 : range - MIN(range, busy + idle));
	traza_row_share(&row, busy, whole ? busy + idle : range);
	return traza_gather_put(gather, CPUS, &row);
}

static struct traza_error *put_thread(struct traza_gather *gather, struct usage *usage,
				      uint64_t range)
{
	struct traza_row row = { 0 };
	struct traza_row runs = { 0 };

	TRAZA_TRY(end_run(gather, usage));
	traza_row_thread(&row, usage->thread);
	add_thread_times(&row, usage, range);
	TRAZA_TRY(traza_gather_put(gather, THREADS, &row));
	traza_row_thread(&runs, usage->thread);
	traza_row_number(&runs, usage->runs.count);
	traza_row_spread(&runs, &usage->runs);
	return usage->runs.count ? traza_gather_put(gather, RUNS, &runs) : NULL;
}

static void add_usage(struct usage *sum, const struct usage *usage)
{
	for (size_t i = 0; i < TRAZA_MODE_COUNT; i++)
		sum->modes[i] += usage->modes[i];
	for (size_t i = 0; i < TRAZA_STATUS_COUNT; i++)
		sum->statuses[i] += usage->statuses[i];
	sum->faults += usage->faults;
	sum->members++;
}

static struct traza_error *add_to_process(struct traza_gather *gather, const struct usage *usage)
{
	struct usage *sum = usage_of(gather, PROCESSES, traza_thread_group(usage->thread));

	TRAZA_NEED(sum);
	add_usage(sum, usage);
	return NULL;
}

static int by_name(const void *a, const void *b)
{
	return strcmp((*(const struct usage *const *)a)->thread->name,
		      (*(const struct usage *const *)b)->thread->name);
}

/* A build or a forking server has its time in many processes, each too small for the top rows. */
static struct traza_error *put_names(struct traza_gather *gather, uint64_t range)
{
	TRAZA_AUTO(heap) const struct usage **sorted = NULL;
	size_t count = 0, capacity = 0;
	bool shared = false;

	TRAZA_IDMAP_EACH(entry, &gather->tallies[PROCESSES]) {
		TRAZA_NEED(traza_array_reserve(&sorted, &capacity, count + 1, sizeof(void *)));
		sorted[count++] = entry->value;
	}
	if (count > 0)
		qsort(sorted, count, sizeof(void *), by_name);
	for (size_t i = 1; i < count; i++)
		shared |= by_name(&sorted[i - 1], &sorted[i]) == 0;
	for (size_t first = 0, next = 0; shared && first < count; first = next) {
		const char *name = sorted[first]->thread->name;
		struct usage sum = { 0 };
		struct traza_row row = { 0 };

		while (next < count && by_name(&sorted[first], &sorted[next]) == 0)
			add_usage(&sum, sorted[next++]);
		traza_row_text(&row, name[0] ? name : "?");
		traza_row_number(&row, sum.members);
		add_thread_times(&row, &sum, range);
		TRAZA_TRY(traza_gather_put(gather, NAMES, &row));
	}
	return NULL;
}

static struct traza_error *tabulate(struct traza_gather *gather)
{
	uint64_t range = traza_time_between(gather->report->begin, gather->report->end);

	TRAZA_IDMAP_EACH(entry, &gather->tallies[CPUS]) {
		TRAZA_TRY(put_cpu(gather, entry->value, range));
	}
	TRAZA_IDMAP_EACH(entry, &gather->tallies[THREADS]) {
		struct usage *usage = entry->value;

		/* A state dump names every sleeper, and they are of no interest unless chosen. */
		if (!usage->statuses[TRAZA_STATUS_RUNNING] && !waiting(usage) && !gather->chooses)
			continue;
		TRAZA_TRY(put_thread(gather, usage, range));
		TRAZA_TRY(add_to_process(gather, usage));
	}
	TRAZA_IDMAP_EACH(entry, &gather->tallies[PROCESSES]) {
		const struct usage *usage = entry->value;
		struct traza_row row = { 0 };

		traza_row_process(&row, usage->thread);
		traza_row_number(&row, usage->members);
		add_thread_times(&row, usage, range);
		TRAZA_TRY(traza_gather_put(gather, PROCESSES, &row));
	}
	return put_names(gather, range);
}

const struct traza_reporter traza_reporter_cpu = {
	.title = "CPU use",
	.needs = TRAZA_SAW_SWITCHES,
	.uses = TRAZA_SAW_WAKEUPS | TRAZA_SAW_SYSCALLS | TRAZA_SAW_IRQS | TRAZA_SAW_SOFTIRQS |
		TRAZA_SAW_FAULTS,
	.tables = {
		[CPUS] = { "cpus", "By CPU", TRAZA_COLUMNS(cpu_columns), "cpu", TRAZA_ROWS_ALL },
		[NAMES] = { "names", "By name", TRAZA_COLUMNS(name_columns), "cpu_ns" },
		[PROCESSES] = { "processes", "By process", TRAZA_COLUMNS(process_columns), "cpu_ns" },
		[THREADS] = { "threads", "By thread", TRAZA_COLUMNS(thread_columns), "cpu_ns" },
		[RUNS] = { "runs", "Runs without leaving the CPU", TRAZA_COLUMNS(run_columns),
			   "max_ns" },
	},
	.observer = { .on_thread = on_thread, .on_cpu = on_cpu, .on_fault = on_fault },
	.tabulate = tabulate,
};
