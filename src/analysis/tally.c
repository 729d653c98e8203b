#include "analysis/tally.h"

#include "analysis/nesting.h"
#include "base/workers.h"
#include "ctf/scan.h"

#define CACHE_LINE 128
#define MAX_LEFTOVERS ((size_t)1 << 18)

/* What one thread counts with. */
struct counter {
	_Alignas(CACHE_LINE) struct traza_tally tally;
	struct traza_matcher matcher;
	const struct traza_span *roles; /* by kind */
	struct traza_nesting nesting;
};

struct gathering {
	const struct traza_query_spec *spec;
	struct traza_pairs *pairs;
	struct traza_span *roles;
	size_t kinds;
	size_t classes;
	bool has_scopes; /* that may be selected */
	bool needs_order;
	struct counter counters[TRAZA_MAX_WORKERS];
};

void traza_tally_cleanup(struct traza_tally *tally)
{
	for (size_t i = 0; i < tally->timing_count; i++)
		traza_histogram_cleanup(&tally->timings[i].durations);
	free(tally->timings);
	free(tally->counts);
	*tally = (struct traza_tally){ 0 };
}

static void clear_counters(struct gathering *gathering)
{
	for (size_t i = 0; i < TRAZA_MAX_WORKERS; i++) {
		traza_tally_cleanup(&gathering->counters[i].tally);
		traza_matcher_cleanup(&gathering->counters[i].matcher);
		traza_nesting_cleanup(&gathering->counters[i].nesting);
	}
}

static void traza_gathering_cleanup(struct gathering *gathering)
{
	clear_counters(gathering);
	free(gathering->roles);
}

static struct traza_error *survey_kinds(struct gathering *gathering)
{
	const struct traza_query_spec *spec = gathering->spec;

	gathering->kinds = traza_reader_kind_count(spec->reader);
	gathering->roles = calloc(gathering->kinds + 1, sizeof(*gathering->roles));
	if (!gathering->roles)
		return traza_error_nomem();
	gathering->needs_order = spec->limit != TRAZA_NO_LIMIT ||
				 (spec->rules->variables & (1 << TRAZA_VAR_DURATION));
	for (size_t i = 0; i < gathering->kinds; i++) {
		const struct traza_kind *kind = traza_reader_kind(spec->reader, i);
		struct traza_span *role = &gathering->roles[i];

		TRAZA_TRY(traza_pairs_classify(gathering->pairs, kind, role));
		if (!role->pairing)
			continue;
		gathering->classes = MAX(gathering->classes, (size_t)role->class + 1);
		if (traza_rules_may_take(spec->rules, kind)) {
			gathering->has_scopes = true;
			gathering->needs_order |= !traza_nesting_suits(kind);
		} else if (!traza_nesting_suits(kind)) {
			role->pairing = 0;
		}
	}
	return NULL;
}

/* The spare room after each array keeps two threads out of one cache line. */
static struct traza_error *set_up_counters(struct gathering *gathering, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct counter *counter = &gathering->counters[i];
		struct traza_tally *tally = &counter->tally;

		counter->matcher.rules = gathering->spec->rules;
		counter->roles = gathering->roles;
		counter->nesting.limit = MAX_LEFTOVERS / count;
		tally->first = TRAZA_TIME_MAX;
		tally->last = TRAZA_TIME_MIN;
		tally->counts = calloc(gathering->kinds + CACHE_LINE / 8, sizeof(*tally->counts));
		tally->timings = calloc(gathering->classes + 1, sizeof(*tally->timings));
		if (!tally->counts || !tally->timings)
			return traza_error_nomem();
		tally->timing_count = gathering->classes;
	}
	return NULL;
}

TRAZA_INLINE void note_time(struct traza_tally *tally, const struct traza_event *event)
{
	if (traza_event_has_time(event))
		tally->first = MIN(tally->first, event->time);
	tally->last = MAX(tally->last, event->time);
}

/* Counts a run of events that are all selected. */
TRAZA_INLINE void count_all(struct traza_tally *tally, const struct traza_event *events,
			    size_t count)
{
	uint64_t *counts = tally->counts;

	for (size_t i = 0; i < count; i++)
		counts[events[i].kind->index]++;
	note_time(tally, &events[0]);
	note_time(tally, &events[count - 1]);
}

TRAZA_INLINE struct traza_error *count_if_selected(struct counter *counter,
						   const struct traza_event *event,
						   int64_t duration, bool *selected)
{
	TRAZA_TRY(traza_matcher_test(&counter->matcher, event, duration, selected));
	if (*selected) {
		counter->tally.counts[event->kind->index]++;
		note_time(&counter->tally, event);
	}
	return NULL;
}

static struct traza_error *count_batch(void *worker, const struct traza_event *events, size_t count)
{
	struct counter *counter = worker;
	bool selected;

	if (!counter->matcher.rules->count) {
		count_all(&counter->tally, events, count);
		return NULL;
	}
	for (size_t i = 0; i < count; i++)
		TRAZA_TRY(count_if_selected(counter, &events[i], TRAZA_NO_DURATION, &selected));
	return NULL;
}

static struct traza_error *time_batch(void *worker, const struct traza_event *events, size_t count)
{
	struct counter *counter = worker;
	struct traza_nesting *nesting = &counter->nesting;
	bool takes_all = !counter->matcher.rules->count;

	traza_nesting_visit(nesting, events);
	if (takes_all)
		count_all(&counter->tally, events, count);
	for (const struct traza_event *event = events; event < events + count; event++) {
		const struct traza_span *role = &counter->roles[event->kind->index];
		const struct traza_open_scope *scope = NULL;
		bool selected = true;

		if (!takes_all)
			TRAZA_TRY(count_if_selected(counter, event, TRAZA_NO_DURATION, &selected));
		if (role->pairing & TRAZA_PAIRING_BEGIN)
			traza_nesting_begin(nesting, event, role->class, selected);
		else if (role->pairing)
			scope = traza_nesting_end(nesting, event, role->class, selected);
		if (scope && (selected || scope->selected) &&
		    !traza_histogram_add(&counter->tally.timings[role->class].durations,
					 (uint64_t)event->time - (uint64_t)scope->time))
			return traza_error_nomem();
	}
	return NULL;
}

TRAZA_INLINE struct traza_error *time_span(struct gathering *gathering,
					   const struct traza_span *span, bool selected)
{
	if (!span->pairing)
		return NULL;

	struct traza_timing *timing = &gathering->counters[0].tally.timings[span->class];

	if (span->pairing & TRAZA_PAIRING_BEGIN) {
		if (selected)
			traza_pairs_mark(gathering->pairs);
	} else if (span->duration < 0) {
		timing->unmatched_ends += selected;
	} else if ((selected || span->marked) &&
		   !traza_histogram_add(&timing->durations, (uint64_t)span->duration)) {
		return traza_error_nomem();
	}
	return NULL;
}

static struct traza_error *gather_in_order(struct gathering *gathering,
					   const struct traza_pass *pass)
{
	TRAZA_AUTO(merger) struct traza_merger *merger = NULL;
	struct counter *counter = &gathering->counters[0];
	bool takes_all = !gathering->spec->rules->count;
	uint64_t left = gathering->spec->limit;
	struct traza_pass widened = traza_pass_widen(pass, gathering->spec->rules);

	TRAZA_TRY(set_up_counters(gathering, 1));
	TRAZA_TRY(traza_merger_new(gathering->spec->reader, &widened, &merger));
	for (size_t count = 1; count && left;) {
		const struct traza_event *events;

		TRAZA_TRY(traza_merger_next_run(merger, &events, &count));
		if (takes_all && count)
			count_all(&counter->tally, events, (size_t)MIN(count, left));
		for (size_t i = 0; i < count && left; i++) {
			struct traza_span span;
			bool selected = true;

			TRAZA_TRY(traza_pairs_take(gathering->pairs, &events[i], &span));
			if (events[i].time < pass->begin)
				continue;
			if (!takes_all)
				TRAZA_TRY(count_if_selected(counter, &events[i], span.duration,
							    &selected));
			TRAZA_TRY(time_span(gathering, &span, selected));
			left -= selected;
		}
	}
	return NULL;
}

static struct traza_error *add_tally(struct traza_tally *sum, const struct traza_tally *part,
				     size_t kinds)
{
	sum->first = MIN(sum->first, part->first);
	sum->last = MAX(sum->last, part->last);
	for (size_t i = 0; i < kinds; i++)
		sum->counts[i] += part->counts[i];
	for (size_t i = 0; i < sum->timing_count; i++) {
		if (!traza_histogram_merge(&sum->timings[i].durations, &part->timings[i].durations))
			return traza_error_nomem();
	}
	return NULL;
}

static struct traza_error *pair_leftovers(struct gathering *gathering)
{
	struct traza_nesting *nesting = &gathering->counters[0].nesting;

	traza_nesting_sort(nesting);
	for (size_t i = 0; i < nesting->count; i++) {
		struct traza_span span;

		TRAZA_TRY(
			traza_pairs_take_leftover(gathering->pairs, &nesting->leftovers[i], &span));
		TRAZA_TRY(time_span(gathering, &span, nesting->leftovers[i].selected));
	}
	return NULL;
}

static struct traza_error *gather_on_all_cores(struct gathering *gathering)
{
	const struct traza_query_spec *spec = gathering->spec;
	struct counter *counters = gathering->counters;
	size_t workers = traza_scan_workers(spec->reader);

	TRAZA_TRY(set_up_counters(gathering, workers));
	TRAZA_TRY(traza_scan(spec->reader, &spec->pass,
			     gathering->has_scopes ? time_batch : count_batch, counters, workers,
			     sizeof(*counters)));
	for (size_t i = 0; i < workers; i++) {
		traza_nesting_join(&counters[0].nesting, &counters[i].nesting);
		if (i > 0)
			TRAZA_TRY(add_tally(&counters[0].tally, &counters[i].tally,
					    gathering->kinds));
	}
	if (!gathering->has_scopes ||
	    (!counters[0].nesting.overflowed && !traza_reader_damage(spec->reader, 0)))
		return pair_leftovers(gathering);

	/* Only time order tells which scopes span the damage. The losses are told already. */
	clear_counters(gathering);
	return gather_in_order(gathering, &(struct traza_pass){ spec->pass.begin, spec->pass.end });
}

struct traza_error *traza_tally_gather(const struct traza_query_spec *spec,
				       struct traza_pairs *pairs, struct traza_tally *tally)
{
	TRAZA_AUTO(gathering) struct gathering gathering = { .spec = spec, .pairs = pairs };

	TRAZA_TRY(survey_kinds(&gathering));
	TRAZA_TRY(gathering.needs_order ? gather_in_order(&gathering, &spec->pass)
					: gather_on_all_cores(&gathering));
	traza_pairs_finish(pairs);
	*tally = gathering.counters[0].tally;
	gathering.counters[0].tally = (struct traza_tally){ 0 };
	return NULL;
}
