#include "view/summary/format.h"

#include <string.h>

#define MIN_CELLS (UINT32_C(1) << 10)
#define MAX_CELLS (UINT32_C(1) << 19)
#define BYTES_FOR_A_CELL 512

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash << 29 | hash >> 35;
}

uint64_t traza_summary_hash(uint64_t seed, const void *bytes, size_t length)
{
	/* Four chains, which the CPU works on at once. */
	uint64_t chains[4] = { seed, ~seed, length, 1 };
	uint64_t words[4];
	const char *at = bytes;

	for (; length >= sizeof(words); at += sizeof(words), length -= sizeof(words)) {
		memcpy(words, at, sizeof(words));
		for (size_t i = 0; i < 4; i++)
			chains[i] = mix(chains[i], words[i]);
	}
	memset(words, 0, sizeof(words));
	if (length)
		memcpy(words, at, length);
	for (size_t i = 0; i < 4; i++)
		seed = mix(seed, mix(chains[i], words[i]));
	return seed ^ seed >> 32;
}

struct traza_ruling traza_ruling_make(int64_t first, int64_t last, uint64_t bytes)
{
	uint64_t most = MIN(MAX(bytes / BYTES_FOR_A_CELL, MIN_CELLS), MAX_CELLS);
	struct traza_ruling ruling = { first, MAX(first, last) };
	uint64_t length = traza_time_between(ruling.first, ruling.last);

	while (length >> ruling.shift >= most)
		ruling.shift++;
	ruling.count = (uint32_t)(length >> ruling.shift) + 1;
	return ruling;
}

bool traza_gap_absorb(struct traza_summary_gap *gap, const struct traza_summary_gap *next,
		      uint64_t near)
{
	if (next->begin > gap->end && traza_time_between(gap->end, next->begin) > near)
		return false;
	gap->end = MAX(gap->end, next->end);
	gap->events += MIN(next->events, ~gap->events);
	gap->packets += MIN(next->packets, ~gap->packets);
	return true;
}
