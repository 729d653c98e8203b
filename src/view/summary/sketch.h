/* A guess at where a trace's events are, from a few thousand packet headers. */
#pragma once

#include "ctf/reader.h"

/* Start from { 0 }. */
struct traza_sketch {
	struct traza_stroke {
		int64_t begin, end;
		double events;
	} * strokes; /* in no order */
	size_t count, capacity;
};

/* @first and @last are the times of the first and last event. */
struct traza_error *traza_sketch_make(struct traza_sketch *sketch, struct traza_reader *reader,
				      int64_t first, int64_t last);
/* About how many events are in the range. */
double traza_sketch_count(const struct traza_sketch *sketch, int64_t begin, int64_t end);
void traza_sketch_cleanup(struct traza_sketch *sketch);
