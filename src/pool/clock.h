/* The clocks that events are stamped with. The recorder chooses one for each recording. */
#pragma once

#include <time.h>

#include "base/util.h"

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

#if defined(__x86_64__) || defined(__i386__)

/* The clock that this CPU reads fastest, and the kernel's name for it as a clock source. */
#define TRAZA_HAS_COUNTER true
#define TRAZA_CLOCK_BEST TRAZA_CLOCK_COUNTER
#define TRAZA_CLOCK_COUNTER_NAME "tsc"

TRAZA_INLINE uint64_t traza_clock_read(enum traza_clock_kind kind)
{
	return kind == TRAZA_CLOCK_COUNTER ? __builtin_ia32_rdtsc()
					   : traza_clock_ns(CLOCK_MONOTONIC);
}

#else

#define TRAZA_HAS_COUNTER false
#define TRAZA_CLOCK_BEST TRAZA_CLOCK_MONOTONIC
#define TRAZA_CLOCK_COUNTER_NAME ""

TRAZA_INLINE uint64_t traza_clock_read(TRAZA_UNUSED enum traza_clock_kind kind)
{
	return traza_clock_ns(CLOCK_MONOTONIC);
}

#endif
