/* Writes an event in every case: filters, several recordings, a new chunk, a signal handler. */
#pragma once

#include "tracer/class.h"

/*
 * Who took the begin of a scope: the generation, over four bits for each recording that hold one
 * more than its channel.
 */
TRAZA_INLINE uint64_t traza_takers(uint32_t generation, unsigned int lane)
{
	unsigned int channel = lane % TRAZA_CHANNELS_MAX;

	return (uint64_t)generation << 32 | (channel + 1U) << (lane / TRAZA_CHANNELS_MAX * 4);
}

/*
 * @frame marks the event's place on the stack. For the end of a scope, @begun is what its begin
 * returned.
 */
struct traza_begun traza_spread(struct traza_class *class, const uint64_t *values, uintptr_t frame,
				struct traza_begun begun);
