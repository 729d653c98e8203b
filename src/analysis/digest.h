/* An answer made ready to show: its total, its groups in order, and the spread of their values. */
#pragma once

#include "analysis/answer.h"

enum traza_order_by {
	TRAZA_SORT_TOTAL, /* of the durations or of --sum; else the count */
	TRAZA_SORT_COUNT,
	TRAZA_SORT_MEAN,
	TRAZA_SORT_P50,
	TRAZA_SORT_P99,
	TRAZA_SORT_MAX,
	TRAZA_SORT_KEY,
};

/* Start from { 0 }. It borrows from its answer. */
struct traza_digest {
	const struct traza_answer *answer;
	struct traza_group *total; /* with no key */
	const struct traza_group **groups;
	size_t group_count;
	/* What came since an earlier total, or NULL. Its least and greatest are within 1%. */
	struct traza_group *recent;

	/* The caller sets the rest. */
	const char *way;   /* "trace", or a live way's name */
	const char *label; /* the same for people; may be NULL */
	uint64_t elapsed_ns;
	uint64_t recent_ns;
	size_t top; /* how many groups to show */
	bool final; /* no end will come for the begins that are open */
};

/* @earlier may be NULL. */
struct traza_error *traza_digest_make(struct traza_digest *digest,
				      const struct traza_answer *answer, enum traza_order_by order,
				      const struct traza_group *earlier);
void traza_digest_cleanup(struct traza_digest *digest);

static inline uint64_t traza_digest_unmatched(const struct traza_digest *digest)
{
	const struct traza_answer *answer = digest->answer;

	return answer->unmatched_begins + answer->unmatched_ends +
	       (digest->final ? answer->open : 0);
}

/* A whole number of either sign and up to 64 bits. */
struct traza_whole {
	uint64_t size;
	bool negative;
};

static inline double traza_whole_real(struct traza_whole whole)
{
	return whole.negative ? -(double)whole.size : (double)whole.size;
}

/* How many values the histograms of @group hold. Each below is 0 if there are none. */
static inline uint64_t traza_group_values(const struct traza_group *group)
{
	return group->values.count + group->negatives.count;
}

/* 0 is the least, and 100 the greatest. */
struct traza_whole traza_group_percentile(const struct traza_group *group, double percent);
double traza_group_mean(const struct traza_group *group);

struct traza_bin {
	struct traza_whole low; /* both are included */
	struct traza_whole high;
	struct traza_whole middle; /* what percentiles take its values for */
	uint64_t count;
};

/* Each bucket that is not empty, from the lowest. Start with *@place at 0. */
bool traza_group_next_bin(const struct traza_group *group, unsigned int *place,
			  struct traza_bin *bin);
