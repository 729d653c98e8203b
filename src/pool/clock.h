/* The clocks that events are stamped with. The recorder chooses one for each recording. */
#pragma once

#include <time.h>

#include "pool/counter.h"

enum traza_clock_kind {
	TRAZA_CLOCK_MONOTONIC,
	TRAZA_CLOCK_COUNTER, /* the CPU's own, where the kernel trusts it */
	TRAZA_CLOCK_KINDS,
};

TRAZA_INLINE uint64_t traza_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * TRAZA_NS_PER_SEC + (uint64_t)now.tv_nsec;
}

/* Whether a recorder may choose the counter, and the clock that the fast paths are built for. */
#define TRAZA_HAS_COUNTER (sizeof(TRAZA_COUNTER_SOURCE) > 1)
#define TRAZA_CLOCK_BEST (TRAZA_HAS_COUNTER ? TRAZA_CLOCK_COUNTER : TRAZA_CLOCK_MONOTONIC)

TRAZA_INLINE uint64_t traza_clock_read(enum traza_clock_kind kind)
{
	return TRAZA_COUNTER != TRAZA_COUNTER_NONE && kind == TRAZA_CLOCK_COUNTER
		       ? traza_counter_read()
		       : traza_clock_ns(CLOCK_MONOTONIC);
}

/* Shared memory names its clock by a code: 0, or an enum traza_counter with its era above it. */
#define TRAZA_CLOCK_CODE_ERA 256

static inline uint32_t traza_clock_code(enum traza_clock_kind kind)
{
	uint32_t code = TRAZA_COUNTER;

#ifdef TRAZA_COUNTER_ERA_SHIFT
	code += traza_counter_era * TRAZA_CLOCK_CODE_ERA;
#endif
	return kind == TRAZA_CLOCK_COUNTER ? code : 0;
}

static inline bool traza_clock_code_valid(uint32_t code)
{
	return code < TRAZA_COUNTERS || code % TRAZA_CLOCK_CODE_ERA == TRAZA_COUNTER_S390;
}

static inline enum traza_clock_kind traza_clock_kind_of(uint32_t code)
{
	return code ? TRAZA_CLOCK_COUNTER : TRAZA_CLOCK_MONOTONIC;
}

/* Whether this process can read that clock. It keeps the first era that it meets. */
static inline bool traza_clock_adopt(uint32_t code)
{
#ifdef TRAZA_COUNTER_ERA_SHIFT
	if (!traza_counter_era && code % TRAZA_CLOCK_CODE_ERA == TRAZA_COUNTER)
		traza_counter_era = code / TRAZA_CLOCK_CODE_ERA;
#endif
	return code == traza_clock_code(traza_clock_kind_of(code));
}
