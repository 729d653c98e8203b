/*
 * The ledger's records of single locks, which are a cache in front of their groups: when there is
 * no room, an idle lock's sums go to its group and its record to another lock.
 */
#pragma once

#include "preload/self.h"

/* For the plain 64-bit sums, where several threads may be at them. */
static inline _Atomic uint64_t *traza_sum(uint64_t *sum)
{
	return (_Atomic uint64_t *)sum;
}

static inline void traza_sum_add(uint64_t *sum, uint64_t amount)
{
	if (amount)
		atomic_fetch_add_explicit(traza_sum(sum), amount, memory_order_relaxed);
}

static inline void traza_sum_raise(uint64_t *most, uint64_t value)
{
	uint64_t seen = atomic_load_explicit(traza_sum(most), memory_order_relaxed);

	while (seen < value && !atomic_compare_exchange_weak(traza_sum(most), &seen, value))
		;
}

TRAZA_INLINE struct traza_ledger_lock *traza_record_at(uint32_t index)
{
	return &traza_preload.locks[index & traza_preload.lock_mask];
}

static inline uint32_t traza_record_index(const struct traza_ledger_lock *record)
{
	return (uint32_t)(record - traza_preload.locks);
}

static inline struct traza_ledger_group *traza_group_at(uint32_t id)
{
	return traza_ledger_group(traza_preload.ledger, id);
}

/* Whether @key, held or not, is that of this process's lock at @address. */
TRAZA_INLINE bool traza_key_is_of(uint64_t key, uintptr_t address)
{
	uint64_t salt = (key & ~(uint64_t)TRAZA_KEY_HELD) - (address & ~(uintptr_t)TRAZA_KEY_HELD);

	return salt == traza_taker.salt || salt == traza_preload_salt(traza_preload.family);
}

/* An empty record with its key set, at @preferred if that is free. NULL if there is no room. */
struct traza_ledger_lock *traza_record_new(uintptr_t address, uint64_t id, uint32_t group,
					   uint32_t preferred);

/* If @record is that of the lock at @address, whose life is over, gives its sums to its group. */
void traza_record_retire(struct traza_ledger_lock *record, uintptr_t address);

/* Keeps @record that of the lock at @address, if it still is. */
static inline bool traza_record_pin(struct traza_ledger_lock *record, uintptr_t address)
{
	/* Both sequentially consistent, against the opposite order of whoever retires it. */
	atomic_fetch_add(&record->pins, 1);
	if (traza_key_is_of(atomic_load(&record->key), address))
		return true;
	atomic_fetch_sub(&record->pins, 1);
	return false;
}

static inline void traza_record_unpin(struct traza_ledger_lock *record)
{
	if (record)
		atomic_fetch_sub(&record->pins, 1);
}
