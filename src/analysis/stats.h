/* Counts events by name, and times scopes. */
#pragma once

#include "analysis/pairs.h"
#include "analysis/query.h"
#include "base/results.h"

/* Start from { 0 }. The tables borrow names from the reader. */
struct traza_stats {
	uint64_t events;
	int64_t first;		       /* the times of the first and last that were counted; */
	int64_t last;		       /* TRAZA_TIME_MIN if none has one */
	struct traza_results by_event; /* name, count, share, rate; the most frequent first */
	struct traza_results scopes;   /* the longest total first */

	struct traza_pairs *pairs; /* private */
};

/* A scope is timed if its begin or its end is selected, and both are in the range. */
struct traza_error *traza_stats_gather(const struct traza_query_spec *spec,
				       struct traza_stats *stats);
/* From the first event to the last, in nanoseconds. */
uint64_t traza_stats_duration(const struct traza_stats *stats);
/* @count over that duration, a second. NAN if it is 0. */
double traza_stats_rate(const struct traza_stats *stats, uint64_t count);
void traza_stats_cleanup(struct traza_stats *stats);
