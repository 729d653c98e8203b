/* Finished summaries, mapped for reading. Any number of threads may read at once. */
#pragma once

#include "base/error.h"
#include "view/summary/format.h"

struct traza_atlas {
	const struct traza_summary_index *index;
	const struct traza_summary_row *rows;
	const struct traza_summary_lane *lanes;
	const struct traza_summary_label *labels;
	const struct traza_summary_gap *gaps;
	const struct traza_summary_note *notes;
	const uint32_t *cells;
	const char *text;
	uint32_t *order; /* the rows that have something to show: threads by process, then the
			    others */
	size_t order_count;

	const uint8_t *map; /* private, like the rest */
	size_t size;
};

/* TRAZA_ERR_CORRUPT if the file is not whole, or has another key. It does not keep @fd. */
struct traza_error *traza_atlas_open(int fd, const struct traza_summary_key *key,
				     struct traza_atlas **out);
void traza_atlas_free(struct traza_atlas *atlas); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(atlas)

struct traza_lane_walk {
	int64_t begin, end; /* both are included */
	uint64_t grain;	    /* stripes that together are shorter than this may come as one knot */
	/* A stripe comes as a knot with a count of 1. */
	void (*visit)(void *context, const struct traza_knot *knot);
	void *context;
};

/* Visits what touches the range, in order. TRAZA_ERR_CORRUPT if a check fails. */
struct traza_error *traza_atlas_walk(const struct traza_atlas *atlas,
				     const struct traza_summary_lane *lane,
				     const struct traza_lane_walk *walk);
/* The stripe that has @time, or else the nearest. Its count is 0 if none is @within nanoseconds. */
struct traza_error *traza_atlas_nearest(const struct traza_atlas *atlas,
					const struct traza_summary_lane *lane, int64_t time,
					uint64_t within, struct traza_knot *out);

/* The events in the cells that touch the range. */
uint64_t traza_atlas_count(const struct traza_atlas *atlas, int64_t begin, int64_t end);
