#include "analysis/stats.h"

#include <math.h>
#include <string.h>

#include "base/histogram.h"
#include "base/workers.h"
#include "ctf/scan.h"
#include "ctf/table.h"

#define CACHE_LINE 128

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

/* What one thread has counted. */
struct tally {
	_Alignas(CACHE_LINE) struct traza_matcher matcher;
	uint64_t *counts; /* by kind */
	int64_t first;
	int64_t last;
};

struct timing {
	struct traza_histogram durations;
	uint64_t unmatched_ends;
};

struct gathering {
	struct tally tallies[TRAZA_MAX_WORKERS];
	size_t workers;
	struct timing *timings; /* by span class */
	size_t timing_capacity;
};

static void traza_gathering_cleanup(struct gathering *gathering)
{
	for (size_t i = 0; i < gathering->workers; i++) {
		traza_matcher_cleanup(&gathering->tallies[i].matcher);
		free(gathering->tallies[i].counts);
	}
	for (size_t i = 0; i < gathering->timing_capacity; i++)
		traza_histogram_cleanup(&gathering->timings[i].durations);
	free(gathering->timings);
}

TRAZA_INLINE void count_event(struct tally *tally, const struct traza_event *event)
{
	tally->counts[event->kind->index]++;
	if (traza_event_has_time(event))
		tally->first = MIN(tally->first, event->time);
	tally->last = MAX(tally->last, event->time);
}

static struct traza_error *count_batch(void *worker, const struct traza_event *events, size_t count)
{
	struct tally *tally = worker;

	if (!tally->matcher.rules->count) {
		uint64_t *counts = tally->counts;

		for (size_t i = 1; i + 1 < count; i++)
			counts[events[i].kind->index]++;
		count_event(tally, &events[0]);
		if (count > 1)
			count_event(tally, &events[count - 1]);
		return NULL;
	}
	for (size_t i = 0; i < count; i++) {
		bool selected;

		TRAZA_TRY(traza_matcher_test(&tally->matcher, &events[i], TRAZA_NO_DURATION,
					     &selected));
		if (selected)
			count_event(tally, &events[i]);
	}
	return NULL;
}

static struct traza_error *time_span(struct gathering *gathering, struct traza_pairs *pairs,
				     const struct traza_span *span, bool selected)
{
	if (!traza_array_reserve(&gathering->timings, &gathering->timing_capacity, span->class + 1,
				 sizeof(*gathering->timings)))
		return traza_error_nomem();

	struct timing *timing = &gathering->timings[span->class];

	if (span->pairing & TRAZA_PAIRING_BEGIN) {
		if (selected)
			traza_pairs_mark(pairs);
	} else if (span->duration < 0) {
		timing->unmatched_ends += selected;
	} else if ((selected || span->marked) &&
		   !traza_histogram_add(&timing->durations, (uint64_t)span->duration)) {
		return traza_error_nomem();
	}
	return NULL;
}

static struct traza_error *gather_in_order(struct gathering *gathering,
					   const struct traza_query_spec *spec,
					   struct traza_pairs *pairs)
{
	TRAZA_AUTO(merger) struct traza_merger *merger = NULL;
	struct tally *tally = &gathering->tallies[0];
	uint64_t left = spec->limit;

	TRAZA_TRY(traza_merger_new(spec->reader, &spec->pass, &merger));
	for (size_t count = 1; count && left;) {
		const struct traza_event *events;

		TRAZA_TRY(traza_merger_next_run(merger, &events, &count));
		for (size_t i = 0; i < count && left; i++) {
			struct traza_span span;
			bool selected;

			TRAZA_TRY(traza_pairs_take(pairs, &events[i], &span));
			TRAZA_TRY(traza_matcher_test(&tally->matcher, &events[i], span.duration,
						     &selected));
			if (span.pairing)
				TRAZA_TRY(time_span(gathering, pairs, &span, selected));
			if (selected)
				count_event(tally, &events[i]);
			left -= selected;
		}
	}
	traza_pairs_finish(pairs);
	return NULL;
}

static bool needs_order(const struct traza_query_spec *spec)
{
	for (size_t i = 0; i < traza_reader_kind_count(spec->reader); i++) {
		const struct traza_kind *kind = traza_reader_kind(spec->reader, i);

		if (traza_kind_pairing(kind) && traza_rules_may_take(spec->rules, kind))
			return true;
	}
	return spec->limit != TRAZA_NO_LIMIT;
}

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

static struct traza_error *tabulate_events(const struct gathering *gathering,
					   const struct traza_reader *reader,
					   struct traza_stats *stats)
{
	TRAZA_AUTO(table) struct traza_table rows = { 0 };

	stats->first = TRAZA_TIME_MAX;
	stats->last = TRAZA_TIME_MIN;
	for (size_t i = 0; i < gathering->workers; i++) {
		const struct tally *tally = &gathering->tallies[i];

		stats->first = MIN(stats->first, tally->first);
		stats->last = MAX(stats->last, tally->last);
		for (size_t kind = 0; kind < traza_reader_kind_count(reader); kind++) {
			stats->events += tally->counts[kind];
			if (tally->counts[kind])
				TRAZA_TRY(add_to_row(&stats->by_event, &rows,
						     traza_reader_kind(reader, kind)->name,
						     tally->counts[kind]));
		}
	}
	stats->first = MIN(stats->first, stats->last);
	for (size_t i = 0; i < stats->by_event.row_count; i++) {
		union traza_cell *row = traza_results_row(&stats->by_event, i);

		row[COLUMN_SHARE].real = (double)row[COLUMN_COUNT].number / (double)stats->events;
		row[COLUMN_RATE].real = traza_stats_rate(stats, row[COLUMN_COUNT].number);
	}
	traza_results_sort(&stats->by_event, COLUMN_COUNT);
	return NULL;
}

static struct traza_error *tabulate_scopes(const struct gathering *gathering,
					   struct traza_stats *stats)
{
	const struct traza_span_class *class;

	for (size_t i = 0; (class = traza_pairs_class(stats->pairs, i)); i++) {
		const struct timing *timing = &gathering->timings[i];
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
	TRAZA_AUTO(gathering) struct gathering gathering = { 0 };
	bool in_order = needs_order(spec);
	/* The spare room keeps the counts of two threads out of one cache line. */
	size_t kinds = traza_reader_kind_count(spec->reader) + CACHE_LINE / sizeof(uint64_t);

	stats->by_event = TRAZA_RESULTS(event_columns);
	stats->scopes = TRAZA_RESULTS(scope_columns);
	gathering.workers = in_order ? 1 : traza_scan_workers(spec->reader);
	for (size_t i = 0; i < gathering.workers; i++) {
		gathering.tallies[i] = (struct tally){ { .rules = spec->rules },
						       calloc(kinds, sizeof(uint64_t)),
						       TRAZA_TIME_MAX,
						       TRAZA_TIME_MIN };
		if (!gathering.tallies[i].counts)
			return traza_error_nomem();
	}
	if (in_order) {
		TRAZA_TRY(traza_pairs_new(&stats->pairs));
		TRAZA_TRY(gather_in_order(&gathering, spec, stats->pairs));
		TRAZA_TRY(tabulate_scopes(&gathering, stats));
	} else {
		TRAZA_TRY(traza_scan(spec->reader, &spec->pass, count_batch, gathering.tallies,
				     gathering.workers, sizeof(gathering.tallies[0])));
	}
	return tabulate_events(&gathering, spec->reader, stats);
}

void traza_stats_cleanup(struct traza_stats *stats)
{
	traza_results_cleanup(&stats->by_event);
	traza_results_cleanup(&stats->scopes);
	traza_pairs_free(stats->pairs);
	*stats = (struct traza_stats){ 0 };
}
