/* report irq: how long the handlers of interrupts ran, and how long softirqs waited to run. */
#include "analysis/reports/gather.h"

enum {
	HARD,
	SOFT,
	RAISES,
	CPUS,
	WORST
};

struct runs {
	const struct traza_irq *irq;
	const struct traza_cpu *cpu;
	struct traza_spread spread;
};

/* clang-format off */
#define RUNS_COLUMNS \
	{ "count", "count", TRAZA_COLUMN_COUNT }, \
	{ "rate", "rate", TRAZA_COLUMN_RATE }, \
	TRAZA_SPREAD_COLUMNS
/* clang-format on */

static const struct traza_column irq_columns[] = {
	{ "name", "name", TRAZA_COLUMN_TEXT },
	{ "number", "number", TRAZA_COLUMN_ID },
	RUNS_COLUMNS,
};

static const struct traza_column cpu_columns[] = {
	{ "CPU", "cpu", TRAZA_COLUMN_ID },
	{ "kind", "kind", TRAZA_COLUMN_TEXT },
	RUNS_COLUMNS,
};

static const struct traza_column worst_columns[] = {
	TRAZA_CASE_COLUMNS,
	{ "name", "name", TRAZA_COLUMN_TEXT },
	{ "kind", "kind", TRAZA_COLUMN_TEXT },
	{ "CPU", "cpu", TRAZA_COLUMN_ID },
	{ "which had", "interrupted", TRAZA_COLUMN_TEXT, .shy = true },
};

static const char *kind_of(const struct traza_irq *irq)
{
	return irq->soft ? "soft" : "hard";
}

static struct traza_error *count(struct traza_gather *gather, size_t table,
				 const struct traza_interrupt *run, int64_t begin, int64_t end)
{
	uint64_t key =
		table == CPUS ? traza_key_pair(run->cpu->index, run->irq->soft) : run->irq->index;
	struct runs *runs = traza_gather_tally(gather, table, key, sizeof(*runs));

	TRAZA_NEED(runs);
	runs->irq = run->irq;
	runs->cpu = run->cpu;
	if (table != CPUS)
		TRAZA_TRY(traza_gather_show(gather, table, begin, end, NULL, run->irq->name,
					    run->irq->name));
	return traza_spread_add(gather, &runs->spread, begin, end);
}

static struct traza_error *on_interrupt(void *context, const struct traza_interrupt *run)
{
	struct traza_gather *gather = context;
	const struct traza_thread *thread = run->cpu->now->thread;

	if (!traza_gather_takes(gather, thread, run->end))
		return NULL;
	TRAZA_TRY(count(gather, run->irq->soft ? SOFT : HARD, run, run->begin, run->end));
	TRAZA_TRY(count(gather, CPUS, run, run->begin, run->end));
	if (run->raised != TRAZA_TIME_MIN)
		TRAZA_TRY(count(gather, RAISES, run, run->raised, run->begin));
	if (!traza_gather_is_bad(gather, WORST, run->begin, run->end))
		return NULL;

	struct traza_row row = { 0 };

	traza_row_case(&row, run->begin, run->end);
	traza_row_text(&row, run->irq->name);
	traza_row_text(&row, kind_of(run->irq));
	traza_row_id(&row, run->cpu->number);
	traza_row_text(&row, run->cpu->now->status == TRAZA_STATUS_IDLE
				     ? "idle"
				     : traza_gather_thread(gather, thread));
	return traza_gather_put_case(gather, WORST, &row);
}

static struct traza_error *tabulate(struct traza_gather *gather)
{
	uint64_t range = traza_time_between(gather->report->begin, gather->report->end);

	for (size_t table = HARD; table <= CPUS; table++) {
		TRAZA_IDMAP_EACH(entry, &gather->tallies[table]) {
			const struct runs *runs = entry->value;
			struct traza_row row = { 0 };

			if (table == CPUS) {
				traza_row_id(&row, runs->cpu->number);
				traza_row_text(&row, kind_of(runs->irq));
			} else {
				traza_row_text(&row, runs->irq->name);
				traza_row_id(&row, runs->irq->number);
			}
			traza_row_number(&row, runs->spread.count);
			traza_row_share(&row, runs->spread.count * TRAZA_NS_PER_SEC, range);
			traza_row_spread(&row, &runs->spread);
			TRAZA_TRY(traza_gather_put(gather, table, &row));
		}
	}
	return NULL;
}

const struct traza_reporter traza_reporter_irq = {
	.title = "Interrupts",
	.needs = TRAZA_SAW_IRQS | TRAZA_SAW_SOFTIRQS,
	.uses = TRAZA_SAW_RAISES,
	.tables = {
		[HARD] = { "hard", "Hard interrupts", TRAZA_COLUMNS(irq_columns), "total_ns" },
		[SOFT] = { "soft", "Softirqs", TRAZA_COLUMNS(irq_columns), "total_ns" },
		[RAISES] = { "raises", "Softirqs, from raise to run", TRAZA_COLUMNS(irq_columns),
			     "max_ns" },
		[CPUS] = { "cpus", "By CPU", TRAZA_COLUMNS(cpu_columns), "cpu", TRAZA_ROWS_ALL },
		[WORST] = { "worst", "Longest handlers", TRAZA_COLUMNS(worst_columns), "duration_ns",
			    TRAZA_ROWS_WORST },
	},
	.observer = { .on_interrupt = on_interrupt },
	.tabulate = tabulate,
};
