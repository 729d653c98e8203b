/* Bytes that no other recording will have, for ids. They need not be secret. */
#pragma once

#include <sys/random.h>

#include "pool/clock.h"

static inline void traza_random_fill(void *bytes, size_t size)
{
	if (getrandom(bytes, size, GRND_NONBLOCK) == (ssize_t)size)
		return;

	/* So early after boot that the kernel has no entropy. */
	uint64_t state = traza_clock_ns(CLOCK_REALTIME) ^ (uint64_t)getpid() << 40;

	for (size_t i = 0; i < size; i++) {
		state = state * UINT64_C(6364136223846793005) + 1;
		((uint8_t *)bytes)[i] = (uint8_t)(state >> 56);
	}
}
