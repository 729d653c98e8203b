/* Counts acquisitions and times holds. Each is called while the program's lock is held. */
#pragma once

#include "preload/blame.h"
#include "preload/directory.h"

/* The record's key is held. */
TRAZA_INLINE void traza_hold_begin(struct traza_ledger_lock *record, enum traza_lock_mode mode,
				   struct traza_caller caller, uint64_t now)
{
	uint32_t tid = traza_taker.tid;

	record->since = now;
	record->acquired++;
	if (TRAZA_UNLIKELY(record->owner != tid)) {
		record->owner_changes += record->owner != 0;
		record->owner = tid;
	}
	record->pc = caller.pc;
	record->sp = (uint16_t)(caller.sp | mode);
}

TRAZA_INLINE void traza_hold_end(struct traza_ledger_lock *record, uint64_t key, uint64_t now)
{
	uint64_t ticks = traza_ticks_between(record->since, now);

	record->hold += ticks;
	if (TRAZA_UNLIKELY(ticks > record->hold_max))
		record->hold_max = ticks;
	/* Release, pairs with the swap of whoever takes the record next, or retires it. */
	atomic_store_explicit(&record->key, key, memory_order_release);
}

TRAZA_INLINE bool traza_record_has_waiters(const struct traza_ledger_lock *record)
{
	return TRAZA_UNLIKELY(atomic_load_explicit(&record->waiters, memory_order_relaxed));
}

/* The usual acquisition, by a fast thread, of a lock with a @tag. False if it was not counted. */
TRAZA_INLINE bool traza_hold_take_fast(const void *address, uint32_t tag, enum traza_lock_mode mode,
				       struct traza_caller caller)
{
	/* The clock is read first, and the CPU does the rest while it waits for that. */
	uint64_t now = traza_preload_now();
	struct traza_ledger_lock *record = traza_record_at(tag);
	uint64_t key = (uintptr_t)address + traza_taker.salt;

	if (TRAZA_UNLIKELY(!atomic_compare_exchange_strong_explicit(
		    &record->key, &key, key | TRAZA_KEY_HELD, memory_order_acquire,
		    memory_order_relaxed)))
		return false;
	traza_hold_begin(record, mode, caller, now);
	if (traza_record_has_waiters(record) && record->named_pc != caller.pc)
		traza_blame_name_site(record);
	return true;
}

/* Likewise the usual release: by the owner, with no blame to leave. */
TRAZA_INLINE bool traza_hold_release_fast(const void *address, uint32_t tag)
{
	uint64_t now = traza_preload_now();
	struct traza_ledger_lock *record = traza_record_at(tag);
	uint64_t key = (uintptr_t)address + traza_taker.salt;

	if (TRAZA_UNLIKELY(atomic_load_explicit(&record->key, memory_order_relaxed) !=
				   (key | TRAZA_KEY_HELD) ||
			   record->owner != traza_taker.tid) ||
	    (traza_record_has_waiters(record) && !traza_blame_is_outweighed(record, now)))
		return false;
	traza_hold_end(record, key, now);
	return true;
}

/* The rest need an admitted thread. @stack is the acquisition's, where order is watched. */
void traza_hold_take(const struct traza_object *object, enum traza_lock_mode mode, uint32_t stack);

/* The same, where the fast way has failed. It admits the thread itself. */
void traza_hold_take_after_all(struct traza_object object, enum traza_lock_mode mode);

/* A recursive mutex was taken again by its owner. */
void traza_hold_nest(const struct traza_object *object);
/* A call that does not wait found the lock taken. This one alone is called without it. */
void traza_hold_miss(const struct traza_object *object);

/* With @anyone, a thread may release what another took. Returns whether a hold has ended. */
bool traza_hold_release(const struct traza_object *object, bool anyone);

/* Drops from the thread's list the holds that another thread has ended. */
void traza_holds_prune(void);
