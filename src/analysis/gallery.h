/* A histogram of durations in which each bucket keeps its longest case, so that it can be shown. */
#pragma once

#include "base/bucket.h"
#include "base/util.h"

/* Buckets of base/bucket.h to one here, which leaves 16 to each power of two. */
#define TRAZA_GALLERY_GRAIN 4
#define TRAZA_GALLERY_BUCKETS (TRAZA_BUCKET_COUNT / TRAZA_GALLERY_GRAIN)

/* Its texts are borrowed. */
struct traza_specimen {
	int64_t begin;
	uint64_t ns;
	int64_t tid;	      /* or -1 */
	const char *name;     /* of the call, the lock, ... */
	const char *resource; /* the interrupt or the device; or NULL */
};

/* Start from zeros. */
struct traza_gallery {
	struct traza_gallery_bucket {
		uint64_t count;
		struct traza_specimen worst;
	} buckets[TRAZA_GALLERY_BUCKETS];
};

static inline void traza_gallery_add(struct traza_gallery *gallery, struct traza_specimen specimen)
{
	struct traza_gallery_bucket *bucket =
		&gallery->buckets[traza_bucket_of(specimen.ns) / TRAZA_GALLERY_GRAIN];

	if (!bucket->count++ || specimen.ns > bucket->worst.ns)
		bucket->worst = specimen;
}

/* The least duration in the bucket @index. Past the last, it wraps to 0. */
static inline uint64_t traza_gallery_low(unsigned int index)
{
	return traza_bucket_low(index * TRAZA_GALLERY_GRAIN);
}
