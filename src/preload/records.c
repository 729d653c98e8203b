#include "preload/records.h"

#include <string.h>

#define SEARCH_MAX 256
#define SEARCH_STARVED 4 /* after a search has failed, so that a full table costs little */
#define SEARCH_CHOOSY 32 /* for this many steps, a lock that is in use keeps its record */
#define IN_USE 4	 /* acquisitions since the hand last came by */

/* Each sum leaves the record before it reaches the group, so that no reader counts it twice. */
static void move(uint64_t *to, uint64_t *from)
{
	uint64_t amount = *from;

	atomic_store_explicit(traza_sum(from), 0, memory_order_relaxed);
	traza_sum_add(to, amount);
}

static void fold(struct traza_ledger_lock *record)
{
	struct traza_ledger_group *group = traza_group_at(record->group);

	move(&group->acquired, &record->acquired);
	move(&group->acquired, &record->acquired_beside);
	move(&group->hold, &record->hold);
	move(&group->hold, &record->hold_beside);
	move(&group->owner_changes, &record->owner_changes);
	move(&group->try_failed, &record->try_failed);
	traza_sum_raise(&group->hold_max, record->hold_max);
	record->hold_max = 0;
}

/* Returns true if the record, whose key was @key, is empty and the caller's. */
static bool claim(struct traza_ledger_lock *record, uint64_t key)
{
	if (!atomic_compare_exchange_strong(&record->key, &key, TRAZA_KEY_CLAIMED))
		return false;
	if (key == TRAZA_KEY_FREE)
		return true;
	if (atomic_load(&record->pins)) {
		atomic_store(&record->key, TRAZA_KEY_RETIRED);
		return false;
	}
	fold(record);
	return true;
}

static bool is_available(struct traza_ledger_lock *record, uint64_t key, bool choosy)
{
	if (key == TRAZA_KEY_FREE)
		return true;
	if (key == TRAZA_KEY_CLAIMED || (key & TRAZA_KEY_HELD) || atomic_load(&record->pins))
		return false;

	uint64_t acquired = record->acquired + record->acquired_beside;
	bool in_use = acquired - record->seen >= IN_USE;

	record->seen = acquired;
	return !(in_use && choosy);
}

static struct traza_ledger_lock *find_room(uint32_t preferred)
{
	if (preferred && claim(traza_record_at(preferred), TRAZA_KEY_FREE))
		return traza_record_at(preferred);
	for (unsigned int i = 0; i < (traza_taker.starved ? SEARCH_STARVED : SEARCH_MAX); i++) {
		struct traza_ledger_lock *record =
			traza_record_at((uint32_t)atomic_fetch_add(&traza_preload.ledger->hand, 1));
		uint64_t key = atomic_load(&record->key);

		if (record != traza_preload.locks && is_available(record, key, i < SEARCH_CHOOSY) &&
		    claim(record, key))
			return record;
	}
	return NULL;
}

struct traza_ledger_lock *traza_record_new(uintptr_t address, uint64_t id, uint32_t group,
					   uint32_t preferred)
{
	struct traza_ledger_lock *record = find_room(preferred);

	traza_taker.starved = !record;
	if (!record)
		return NULL;
	record->group = group;
	record->flags = traza_group_at(group)->origin.flags;
	record->id = id;
	record->address = address;
	record->process = traza_taker_process();
	record->pid = traza_taker.pid;
	record->owner = record->stack = 0;
	record->since = record->pc = record->named_pc = record->seen = 0;
	if (record->last_arrival) {
		record->first_arrival = record->last_arrival = 0;
		memset(record->blames, 0, sizeof(record->blames));
	}
	/* Release, pairs with whoever finds the key: the rest is set. */
	atomic_store_explicit(&record->key,
			      (address & ~(uintptr_t)TRAZA_KEY_HELD) +
				      (record->flags & TRAZA_LOCK_FLAG_PROCESS_SHARED
					       ? traza_preload_salt(traza_preload.family)
					       : traza_taker.salt),
			      memory_order_release);
	return record;
}

void traza_record_retire(struct traza_ledger_lock *record, uintptr_t address)
{
	uint64_t key = atomic_load(&record->key);

	if (traza_key_is_of(key, address) && claim(record, key))
		atomic_store_explicit(&record->key, TRAZA_KEY_FREE, memory_order_release);
}
