/* Writes stripes to a summary file, as trees. Each thread needs its own quill. */
#pragma once

#include <pthread.h>

#include "base/error.h"
#include "view/summary/format.h"

#define TRAZA_CHUNK_STRIPES ((size_t)TRAZA_LEAF_STRIPES * TRAZA_KNOT_CHILDREN)

/* The file, in which each quill claims room. */
struct traza_sheet {
	int fd;
	pthread_mutex_t lock;
	uint64_t size;
};

/* Start from { .sheet = ... }. */
struct traza_quill {
	struct traza_sheet *sheet;
	uint8_t *slab; /* what it has claimed, until that is full */
	uint64_t offset;
	size_t used;
};

/* The knots that these two make and take have offsets from the start of the file. */

/* Takes from 1 to TRAZA_CHUNK_STRIPES stripes, which are in order. */
struct traza_error *traza_quill_write(struct traza_quill *quill, const struct traza_stripe *stripes,
				      size_t count, struct traza_knot *out);
/* Ties @count knots, at least 1, until the first stands for them all. */
struct traza_error *traza_quill_tie(struct traza_quill *quill, struct traza_knot *knots,
				    size_t count);
struct traza_error *traza_quill_flush(struct traza_quill *quill);
void traza_quill_cleanup(struct traza_quill *quill);

struct traza_error *traza_sheet_write(const struct traza_sheet *sheet, uint64_t offset,
				      const void *bytes, size_t length);
