/*
 * Counts of 64-bit values in buckets that grow with them: 64 to each power of two, so that any
 * percentile is within 0.8%. It takes 512 bytes for each power of two that has a value.
 */
#pragma once

#include "base/bucket.h"
#include "base/util.h"

#define TRAZA_HISTOGRAM_GROUPS (TRAZA_BUCKET_COUNT / TRAZA_BUCKET_STEPS)

/* Start from { 0 }. The first four are exact; @total saturates. */
struct traza_histogram {
	uint64_t count;
	uint64_t total;
	uint64_t min;
	uint64_t max;
	uint64_t *groups[TRAZA_HISTOGRAM_GROUPS];
};

/* Returns false, and changes nothing, when memory runs out. */
bool traza_histogram_add(struct traza_histogram *histogram, uint64_t value);
/*
 * For values that were counted elsewhere. First tell the least, the greatest and the total of a
 * batch that is not empty, and then add each of its buckets: false when memory runs out.
 */
void traza_histogram_add_range(struct traza_histogram *histogram, uint64_t min, uint64_t max,
			       uint64_t total);
bool traza_histogram_add_bucket(struct traza_histogram *histogram, unsigned int bucket,
				uint64_t count);
/* How many values lie in @bucket. */
uint64_t traza_histogram_bucket(const struct traza_histogram *histogram, unsigned int bucket);
/* Adds every value of @other. Returns false when memory runs out. */
bool traza_histogram_merge(struct traza_histogram *histogram, const struct traza_histogram *other);
/* The least value that @percent of all are at or below. 0 if there are none. */
uint64_t traza_histogram_percentile(const struct traza_histogram *histogram, double percent);
void traza_histogram_cleanup(struct traza_histogram *histogram);
