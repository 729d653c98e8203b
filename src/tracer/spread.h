/* Writes an event in every case: filters, several recordings, a new chunk, a signal handler. */
#pragma once

#include "tracer/class.h"

/*
 * @frame marks the event's place on the stack. For the end of a scope, @begun is what its begin
 * returned.
 */
struct traza_begun traza_spread(struct traza_class *class, const uint64_t *values, uintptr_t frame,
				struct traza_begun begun);
