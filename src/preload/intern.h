/* Adds entries to the ledger's tables, each once, without a lock. All need an admitted thread. */
#pragma once

#include "preload/self.h"

#define TRAZA_INTERN_PROBES 256 /* far more than a half-full index needs */

struct traza_stack {
	uint32_t count;
	uint64_t frames[TRAZA_LOCK_FRAMES_MAX];
};

static inline uint64_t traza_intern_mix(uint64_t hash, uint64_t word)
{
	return (hash ^ word ^ hash >> 29) * UINT64_C(0x9e3779b97f4a7c15);
}

/* Takes @amount entries of a table of @limit. Returns the first, or 0 if there is no room. */
static inline uint32_t traza_intern_reserve(_Atomic uint32_t *used, uint32_t amount, uint32_t limit)
{
	if (atomic_load(used) >= limit - amount)
		return 0;

	uint32_t at = atomic_fetch_add(used, amount);

	return at >= limit - amount ? 0 : at + 1;
}

/* Finds the entry that @is the @wanted one, or calls @add for it. Returns 0 if there is no room. */
TRAZA_INLINE uint32_t traza_intern(_Atomic uint32_t *index, uint32_t size, uint64_t hash,
				   bool (*is)(uint32_t id, const void *wanted),
				   uint32_t (*add)(const void *wanted), const void *wanted)
{
	uint32_t mine = 0;

	for (uint32_t i = 0; i < TRAZA_INTERN_PROBES; i++) {
		_Atomic uint32_t *entry = &index[((uint32_t)(hash >> 32) + i) % size];
		/* Acquire, pairs with the swap below: the entry is whole. */
		uint32_t found = atomic_load_explicit(entry, memory_order_acquire);

		if (found == 0) {
			mine = mine ? mine : add(wanted);
			if (mine == 0 || atomic_compare_exchange_strong(entry, &found, mine))
				return mine;
		}
		if (is(found, wanted))
			return found;
	}
	return 0;
}

/* Returns 0, and counts that, if there is no room. */
uint32_t traza_intern_stack(const struct traza_stack *stack);

/* The group of a lock at @address that the calling thread is making. Never 0. */
uint32_t traza_intern_group(const void *address, enum traza_lock_kind kind, uint32_t flags,
			    uintptr_t pc);
