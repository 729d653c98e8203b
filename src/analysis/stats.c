#include "analysis/stats.h"

#include <math.h>
#include <string.h>

#include "analysis/tally.h"
#include "ctf/table.h"

enum {
	COLUMN_NAME,
	COLUMN_COUNT,
	COLUMN_SHARE,
	COLUMN_RATE,
	COLUMN_TOTAL = 2
};

static const struct traza_column event_columns[] = {
	{ "Event", "name", TRAZA_COLUMN_TEXT },
	{ "Count", "count", TRAZA_COLUMN_COUNT },
	{ "Share", "share", TRAZA_COLUMN_SHARE },
	{ "Rate", "rate", TRAZA_COLUMN_RATE },
};

static const struct traza_column scope_columns[] = {
	{ "Scope", "name", TRAZA_COLUMN_TEXT },
	{ "Count", "count", TRAZA_COLUMN_COUNT },
	{ "Total", "total_ns", TRAZA_COLUMN_DURATION },
	{ "Mean", "mean_ns", TRAZA_COLUMN_DURATION },
	{ "p50", "p50_ns", TRAZA_COLUMN_DURATION },
	{ "p99", "p99_ns", TRAZA_COLUMN_DURATION },
	{ "Max", "max_ns", TRAZA_COLUMN_DURATION },
	{ "No end", "unmatched_begins", TRAZA_COLUMN_COUNT, .shy = true },
	{ "No begin", "unmatched_ends", TRAZA_COLUMN_COUNT, .shy = true },
};

uint64_t traza_stats_duration(const struct traza_stats *stats)
{
	return (uint64_t)stats->last - (uint64_t)stats->first;
}

double traza_stats_rate(const struct traza_stats *stats, uint64_t count)
{
	uint64_t duration = traza_stats_duration(stats);

	return duration ? (double)count * 1e9 / (double)duration : NAN;
}

/* Adds @count to the row of @name, which several kinds may share. */
static struct traza_error *add_to_row(struct traza_results *results, struct traza_table *rows,
				      const char *name, uint64_t count)
{
	void **number = traza_table_put(rows, NULL, name, strlen(name));
	const union traza_cell row[TRAZA_COUNT(event_columns)] = { { .text = name } };

	if (!number)
		return traza_error_nomem();
	if (!*number) {
		TRAZA_TRY(traza_results_add(results, row));
		*number = (void *)(uintptr_t)results->row_count;
	}
	traza_results_row(results, (uintptr_t)*number - 1)[COLUMN_COUNT].number += count;
	return NULL;
}

static struct traza_error *tabulate_events(const struct traza_tally *tally,
					   const struct traza_reader *reader,
					   struct traza_stats *stats)
{
	TRAZA_AUTO(table) struct traza_table rows = { 0 };

	stats->first = MIN(tally->first, tally->last);
	stats->last = tally->last;
	for (size_t kind = 0; kind < traza_reader_kind_count(reader); kind++) {
		stats->events += tally->counts[kind];
		if (tally->counts[kind])
			TRAZA_TRY(add_to_row(&stats->by_event, &rows,
					     traza_reader_kind(reader, kind)->name,
					     tally->counts[kind]));
	}
	for (size_t i = 0; i < stats->by_event.row_count; i++) {
		union traza_cell *row = traza_results_row(&stats->by_event, i);

		row[COLUMN_SHARE].real = (double)row[COLUMN_COUNT].number / (double)stats->events;
		row[COLUMN_RATE].real = traza_stats_rate(stats, row[COLUMN_COUNT].number);
	}
	traza_results_sort(&stats->by_event, COLUMN_COUNT);
	return NULL;
}

static struct traza_error *tabulate_scopes(const struct traza_tally *tally,
					   struct traza_stats *stats)
{
	const struct traza_span_class *class;

	for (size_t i = 0; (class = traza_pairs_class(stats->pairs, i)); i++) {
		const struct traza_timing *timing = &tally->timings[i];
		const struct traza_histogram *durations = &timing->durations;
		const union traza_cell row[TRAZA_COUNT(scope_columns)] = {
			{ .text = class->name },
			{ .number = durations->count },
			{ .number = durations->total },
			{ .number = durations->total / MAX(durations->count, 1) },
			{ .number = traza_histogram_percentile(durations, 50) },
			{ .number = traza_histogram_percentile(durations, 99) },
			{ .number = durations->max },
			{ .number = class->unmatched_begins },
			{ .number = timing->unmatched_ends },
		};

		if (durations->count || class->unmatched_begins || timing->unmatched_ends)
			TRAZA_TRY(traza_results_add(&stats->scopes, row));
	}
	traza_results_sort(&stats->scopes, COLUMN_TOTAL);
	return NULL;
}

struct traza_error *traza_stats_gather(const struct traza_query_spec *spec,
				       struct traza_stats *stats)
{
	TRAZA_AUTO(tally) struct traza_tally tally = { 0 };

	stats->by_event = TRAZA_RESULTS(event_columns);
	stats->scopes = TRAZA_RESULTS(scope_columns);
	TRAZA_TRY(traza_pairs_new(&stats->pairs));
	TRAZA_TRY(traza_tally_gather(spec, stats->pairs, &tally));
	TRAZA_TRY(tabulate_scopes(&tally, stats));
	return tabulate_events(&tally, spec->reader, stats);
}

void traza_stats_cleanup(struct traza_stats *stats)
{
	traza_results_cleanup(&stats->by_event);
	traza_results_cleanup(&stats->scopes);
	traza_pairs_free(stats->pairs);
	*stats = (struct traza_stats){ 0 };
}
