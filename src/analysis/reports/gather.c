#include "analysis/reports/gather.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Whether a name fits the glob is kept by its address, as one of these. */
static char fits, does_not_fit;

static bool name_fits(struct traza_gather *gather, const char *name)
{
	char *answer = traza_idmap_get(&gather->choices, (uintptr_t)name);

	if (!answer) {
		answer = fnmatch(gather->spec->comm, name, 0) == 0 ? &fits : &does_not_fit;
		traza_idmap_put(&gather->choices, (uintptr_t)name, answer);
	}
	return answer == &fits;
}

bool traza_gather_matches(struct traza_gather *gather, const struct traza_thread *thread)
{
	const struct traza_report_spec *spec = gather->spec;
	const struct traza_thread *process = traza_thread_group(thread);

	if (!thread || (spec->tid && thread->tid != spec->tid) ||
	    (spec->pid && process->tid != spec->pid))
		return false;
	return !spec->comm || name_fits(gather, thread->name) || name_fits(gather, process->name);
}

void *traza_gather_add_tally(struct traza_gather *gather, size_t table, uint64_t key, size_t size)
{
	void *tally = traza_arena_alloc(gather->report->arena, 1, size);

	return tally && traza_idmap_put(&gather->tallies[table], key, tally) ? tally : NULL;
}

static bool add_few(struct traza_histogram *histogram, const struct traza_spread *spread)
{
	for (size_t i = 0; i < spread->count; i++) {
		if (!traza_histogram_add(histogram, spread->few[i]))
			return false;
	}
	return true;
}

static struct traza_error *outgrow(struct traza_gather *gather, struct traza_spread *spread)
{
	TRAZA_NEED(traza_array_reserve(&gather->histograms, &gather->histogram_capacity,
				       gather->histogram_count + 1, sizeof(void *)));
	spread->many = TRAZA_ARENA_NEW(gather->report->arena, struct traza_histogram);
	TRAZA_NEED(spread->many);
	gather->histograms[gather->histogram_count++] = spread->many;
	TRAZA_NEED(add_few(spread->many, spread));
	return NULL;
}

struct traza_error *traza_spread_add(struct traza_gather *gather, struct traza_spread *spread,
				     int64_t begin, int64_t end)
{
	uint64_t length = traza_time_between(begin, end);

	if (TRAZA_UNLIKELY(spread->count == TRAZA_SPREAD_FEW))
		TRAZA_TRY(outgrow(gather, spread));
	if (spread->many)
		TRAZA_NEED(traza_histogram_add(spread->many, length));
	else
		spread->few[spread->count] = length;
	if (length > spread->max || !spread->count) {
		spread->max = length;
		spread->worst = begin;
	}
	spread->count++;
	spread->total += length;
	return NULL;
}

const char *traza_gather_text(struct traza_gather *gather, const char *format, ...)
{
	char text[256];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return traza_arena_string(gather->report->arena, text, strlen(text));
}

static const char *name_of(const struct traza_thread *thread)
{
	return thread && thread->name[0] ? thread->name : "?";
}

const char *traza_gather_thread(struct traza_gather *gather, const struct traza_thread *thread)
{
	return thread ? traza_gather_text(gather, "%s (%" PRId64 ")", name_of(thread), thread->tid)
		      : "";
}

const char *traza_gather_waker(struct traza_gather *gather, const struct traza_waker *waker)
{
	const struct traza_irq *irq = waker->irq;

	if (waker->device)
		return traza_gather_text(gather, "disk %s", waker->device->name);
	if (!irq)
		return traza_gather_thread(gather, waker->thread);
	if (irq->number < 0)
		return irq->name;
	return traza_gather_text(gather, "%s %s", irq->soft ? "softirq" : "IRQ", irq->name);
}

void traza_gather_cleanup(struct traza_gather *gather)
{
	for (size_t i = 0; i < gather->histogram_count; i++)
		traza_histogram_cleanup(gather->histograms[i]);
	free(gather->histograms);
	for (size_t i = 0; i < TRAZA_REPORT_TABLES; i++)
		traza_idmap_cleanup(&gather->tallies[i]);
	traza_idmap_cleanup(&gather->choices);
}

void traza_row_thread(struct traza_row *row, const struct traza_thread *thread)
{
	traza_row_text(row, name_of(thread));
	traza_row_id(row, thread ? thread->tid : -1);
	traza_row_id(row, thread ? traza_thread_pid(thread) : -1);
}

void traza_row_process(struct traza_row *row, const struct traza_thread *process)
{
	traza_row_text(row, name_of(process));
	traza_row_id(row, process ? process->tid : -1);
}

void traza_row_spread(struct traza_row *row, const struct traza_spread *spread)
{
	TRAZA_AUTO(histogram) struct traza_histogram few = { 0 };
	const struct traza_histogram *histogram = spread->many ?: &few;

	row->failed |= !spread->many && !add_few(&few, spread);
	traza_row_number(row, spread->total);
	traza_row_number(row, histogram->min);
	traza_row_number(row, spread->count ? spread->total / spread->count : 0);
	traza_row_number(row, traza_histogram_percentile(histogram, 50));
	traza_row_number(row, traza_histogram_percentile(histogram, 90));
	traza_row_number(row, traza_histogram_percentile(histogram, 99));
	traza_row_number(row, spread->max);
	traza_row_id(row, spread->count ? spread->worst : TRAZA_TIME_MIN);
}

void traza_row_case(struct traza_row *row, int64_t begin, int64_t end)
{
	traza_row_number(row, traza_time_between(begin, end));
	traza_row_id(row, begin);
}

struct traza_error *traza_gather_put(struct traza_gather *gather, size_t table,
				     const struct traza_row *row)
{
	TRAZA_NEED(!row->failed);
	return traza_results_add(&gather->report->tables[table].results, row->cells);
}

static size_t worst_count(const struct traza_gather *gather)
{
	return MIN(gather->spec->top ?: SIZE_MAX, TRAZA_REPORT_MAX_WORST);
}

void traza_gather_trim(struct traza_gather *gather, size_t table)
{
	struct traza_results *results = &gather->report->tables[table].results;

	if (results->row_count <= worst_count(gather))
		return;
	traza_results_order(results, 0);
	results->row_count = worst_count(gather);
	gather->floors[table] = traza_results_row(results, results->row_count - 1)->number;
}

struct traza_error *traza_gather_put_case(struct traza_gather *gather, size_t table,
					  const struct traza_row *row)
{
	TRAZA_TRY(traza_gather_put(gather, table, row));
	if (gather->report->tables[table].results.row_count >= 2 * worst_count(gather))
		traza_gather_trim(gather, table);
	return NULL;
}
