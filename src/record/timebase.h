/* Chooses a recording's clock, and ties it to the time of day. */
#pragma once

#include "pool/clock.h"

/* Three clocks at one moment. */
struct traza_clock_sample {
	uint64_t ticks;
	uint64_t monotonic_ns;
	uint64_t realtime_ns;
};

struct traza_timebase {
	uint32_t kind; /* enum traza_clock_kind */
	uint32_t zero;
	uint64_t frequency; /* in Hz */
	struct traza_clock_sample start;
};

/*
 * The counter's frequency is measured between these two calls, so other set-up should go between
 * them. The second waits until there has been time enough. TRAZA_CLOCK=monotonic rules out the
 * counter.
 */
void traza_timebase_begin(struct traza_timebase *timebase);
void traza_timebase_settle(struct traza_timebase *timebase);

struct traza_clock_sample traza_timebase_sample(const struct traza_timebase *timebase);

static inline uint64_t traza_timebase_now(const struct traza_timebase *timebase)
{
	return traza_clock_read((enum traza_clock_kind)timebase->kind);
}

/* Both round down. */
uint64_t traza_timebase_ticks(const struct traza_timebase *timebase, uint64_t ns);
uint64_t traza_timebase_ns(const struct traza_timebase *timebase, uint64_t ticks);
