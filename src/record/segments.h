/* Finds the runs of events in a chunk, trusting nothing that it holds. */
#pragma once

#include "record/buffer.h"
#include "record/classes.h"
#include "record/packet.h"

struct traza_segments {
	const struct traza_classes *classes;
	const char *data;
	uint64_t fill; /* checked against the chunk's size */
	uint16_t chunk;
	uint64_t saved;	   /* events before this count are passed over */
	uint64_t earliest; /* no honest event is before this, or after @latest */
	uint64_t latest;
	bool careful; /* check each event, even where a segment's header vouches for them */

	uint32_t at;
	bool spoilt; /* something could not be read */
};

/* Gives the next run, which has at least one event. Returns false at the end. */
bool traza_segments_next(struct traza_segments *segments, struct traza_stretch *run);

/*
 * Copies a chunk that writers may be using to @copy, which is as large, and returns its fill.
 * If a writer empties it meanwhile, the fill has no bytes.
 */
uint64_t traza_segments_copy(const struct traza_buffer *buffer, unsigned int channel,
			     uint32_t index, char *copy);
