/* The way of an event into a pool of sums: it is counted, or opens a pair, or closes one. */
#pragma once

#include "pool/clock.h"
#include "tracer/role.h"

/* An event, and the route of its class to a pool of sums. */
struct traza_summand {
	const struct traza_class *class;
	const uint64_t *values;
	const struct traza_role *role;
	uint32_t key; /* of the route */
	unsigned int place;
	uint64_t time;	/* by the pool's clock, unless it only counts */
	uint64_t began; /* of the scope that it ends; else 0 */
	/* The class's word, if this pool alone takes it; @began is then exactly its begin's time.
	 */
	uint64_t summed;
	enum traza_clock_kind clock;
};

/*
 * Any thread may call it at any time, in a signal handler too. It keeps errno. Returns the event's
 * time, which it may have read again.
 */
uint64_t traza_sums_take(struct traza_summand *event);
