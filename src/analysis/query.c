#include "analysis/query.h"

#include "analysis/pairs.h"

struct traza_query {
	struct traza_merger *merger;
	struct traza_matcher matcher;
	struct traza_pairs *pairs; /* NULL unless a filter uses $duration */
	void (*on_gap)(void *context, const struct traza_packet *packet);
	void *context;
	int64_t begin;
	uint64_t limit;
	uint64_t left;			/* of the limit */
	const struct traza_event *next; /* the rest of the merger's run */
	const struct traza_event *end;
};

struct traza_pass traza_pass_widen(const struct traza_pass *pass, const struct traza_rules *rules)
{
	struct traza_pass widened = *pass;

	if (rules->variables & (1 << TRAZA_VAR_DURATION))
		widened.begin = TRAZA_TIME_MIN;
	return widened;
}

struct traza_error *traza_query_new(const struct traza_query_spec *spec, struct traza_query **out)
{
	TRAZA_AUTO(query) struct traza_query *query = calloc(1, sizeof(*query));
	struct traza_pass pass = traza_pass_widen(&spec->pass, spec->rules);

	if (!query)
		return traza_error_nomem();
	query->matcher.rules = spec->rules;
	query->on_gap = spec->on_gap;
	query->context = pass.context;
	query->begin = spec->pass.begin;
	query->limit = query->left = spec->limit;
	if (spec->rules->variables & (1 << TRAZA_VAR_DURATION))
		TRAZA_TRY(traza_pairs_new(&query->pairs));
	TRAZA_TRY(traza_merger_new(spec->reader, &pass, &query->merger));
	*out = TRAZA_MOVE(query);
	return NULL;
}

/* Finds the next selected event of the merger's run, pairing all on the way. */
static struct traza_error *select_timed(struct traza_query *query, struct traza_run *run)
{
	while (!run->count && query->next < query->end) {
		const struct traza_event *event = query->next++;
		struct traza_span span;
		bool selected = false;

		TRAZA_TRY(traza_pairs_take(query->pairs, event, &span));
		if (event->time >= query->begin)
			TRAZA_TRY(traza_matcher_test(&query->matcher, event, span.duration,
						     &selected));
		*run = (struct traza_run){ event, selected, span.duration };
	}
	return NULL;
}

/* Finds the next selected events in a row. */
static struct traza_error *select_plain(struct traza_query *query, struct traza_run *run)
{
	while (query->next < query->end) {
		const struct traza_event *event = query->next++;
		bool selected;

		TRAZA_TRY(traza_matcher_test(&query->matcher, event, TRAZA_NO_DURATION, &selected));
		if (!selected && run->count)
			break;
		if (selected && !run->count++)
			run->events = event;
	}
	return NULL;
}

struct traza_error *traza_query_next(struct traza_query *query, struct traza_run *run)
{
	*run = (struct traza_run){ .duration = TRAZA_NO_DURATION };
	while (!run->count && query->left) {
		if (query->next == query->end) {
			size_t count;

			TRAZA_TRY(traza_merger_next_run(query->merger, &query->next, &count));
			if (!count)
				return NULL;
			query->end = query->next + count;
			if (query->on_gap && query->next->packet->after_gap)
				query->on_gap(query->context, query->next->packet);
		}
		if (!query->matcher.rules->count) {
			run->events = query->next;
			run->count = (size_t)(query->end - query->next);
			query->next = query->end;
		} else {
			TRAZA_TRY(query->pairs ? select_timed(query, run)
					       : select_plain(query, run));
		}
	}
	run->count = (size_t)MIN(run->count, query->left);
	query->left -= run->count;
	return NULL;
}

uint64_t traza_query_count(const struct traza_query *query)
{
	return query->limit - query->left;
}

struct traza_merger *traza_query_merger(struct traza_query *query)
{
	return query->merger;
}

void traza_query_free(struct traza_query *query)
{
	if (!query)
		return;
	traza_merger_free(query->merger);
	traza_matcher_cleanup(&query->matcher);
	traza_pairs_free(query->pairs);
	free(query);
}
