/* The events that selectors, filters, a time range and a limit leave, in time order. */
#pragma once

#include "analysis/matcher.h"
#include "ctf/merger.h"

#define TRAZA_NO_LIMIT UINT64_MAX

struct traza_query_spec {
	struct traza_reader *reader;
	const struct traza_rules *rules;
	struct traza_pass pass;
	uint64_t limit; /* or TRAZA_NO_LIMIT */
	/* May be NULL. Gets pass.context and each packet with @after_gap, perhaps more than once.
	 */
	void (*on_gap)(void *context, const struct traza_packet *packet);
};

/* Some events in a row, which share a packet. They are valid until the next call. */
struct traza_run {
	const struct traza_event *events;
	size_t count; /* 0 at the end */
	/* Where a filter uses $duration, the end of a scope comes alone, and this is its length. */
	int64_t duration;
};

/* What to read for @pass: $duration needs the begin of a scope, however long before the range. */
struct traza_pass traza_pass_widen(const struct traza_pass *pass, const struct traza_rules *rules);

struct traza_query;

/* Borrows what @spec points to. One thread at a time per query. */
struct traza_error *traza_query_new(const struct traza_query_spec *spec, struct traza_query **out);
struct traza_error *traza_query_next(struct traza_query *query, struct traza_run *run);
/* How many events it has given. */
uint64_t traza_query_count(const struct traza_query *query);
/* The merger below, to resume or hold it while following. */
struct traza_merger *traza_query_merger(struct traza_query *query);
void traza_query_free(struct traza_query *query); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(query)
