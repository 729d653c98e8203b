/* Counts the selected events of each kind and times their scopes, on every core where it can. */
#pragma once

#include "analysis/pairs.h"
#include "analysis/query.h"
#include "base/histogram.h"

struct traza_timing {
	struct traza_histogram durations;
	uint64_t unmatched_ends;
};

/* Start from { 0 }. */
struct traza_tally {
	uint64_t *counts; /* by kind */
	int64_t first;	  /* above @last if no event had a time */
	int64_t last;
	struct traza_timing *timings; /* by class of the pairs */
	size_t timing_count;
};

/* @pairs is new, and is left with the names of the scopes and their unmatched begins. */
struct traza_error *traza_tally_gather(const struct traza_query_spec *spec,
				       struct traza_pairs *pairs, struct traza_tally *tally);
void traza_tally_cleanup(struct traza_tally *tally);
