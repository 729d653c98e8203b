/* Saves what a channel that overwrites still holds, while writers go on. */
#pragma once

#include "record/drain.h"

struct traza_ring_copy {
	struct traza_output *output; /* a snapshot's; NULL for the drain's own */
	uint64_t until;		     /* later events are left out */
	uint64_t hold;		     /* the hold to lift from each chunk once it is copied, or 0 */
};

/* Writes the ring's events, and counts those that were overwritten as lost. */
void traza_ring_save(struct traza_drain *drain, unsigned int channel,
		     const struct traza_ring_copy *copy);

/* Of a chunk's count of events, those that it no longer holds. */
uint64_t traza_ring_overwritten(const struct traza_buffer *buffer, unsigned int channel,
				uint32_t index, uint64_t fill);

/* Wakes the writers that wait for chunks of @channel. */
void traza_ring_wake(struct traza_buffer *buffer, unsigned int channel);
