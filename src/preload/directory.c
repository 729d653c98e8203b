#include "preload/directory.h"

#include "preload/intern.h"

#define BUCKET_BITS 15
#define WAYS 8
#define TRIES_MAX 8
#define FORKS_MASK 3
/*
 * From the top, a tag has a seal of the lock's address, which shows if it was copied from another;
 * a number that differs from the last tag's; and a record's index.
 */
#define TAG_STEP TRAZA_LEDGER_LOCKS_MAX
#define TAG_TURN (3 * TAG_STEP)
#define TAG_SEAL (~(TAG_TURN | (TAG_STEP - 1U)))

union facts {
	struct {
		uint32_t serial;
		uint16_t record;     /* that it had last, or would like to have */
		uint16_t group : 14; /* 0 once it is destroyed */
		uint16_t forks : 2;  /* as in the epoch, once this process has counted the lock */
	};
	uint64_t word;
};

_Static_assert(TRAZA_LEDGER_GROUPS <= 1 << 14, "a group's number must fit");

/* An entry is never emptied, so two threads that add one address meet at the same one. */
struct entry {
	_Alignas(16) _Atomic uint64_t facts;
	_Atomic uintptr_t address;
};

static _Alignas(128) struct entry table[1 << BUCKET_BITS][WAYS];
static _Atomic uint32_t serials;

static struct entry *bucket_of(uintptr_t address)
{
	return table[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
}

/* Never 0. */
static uint32_t seal_of(const void *address)
{
	uint32_t hash = (uint32_t)((uintptr_t)address * UINT64_C(0xc2b2ae3d27d4eb4f) >> 32);

	return hash & TAG_SEAL ?: TAG_SEAL;
}

static struct entry *look_up(uintptr_t address)
{
	struct entry *bucket = bucket_of(address);

	for (size_t i = 0; i < WAYS; i++) {
		if (atomic_load(&bucket[i].address) == address)
			return &bucket[i];
	}
	return NULL;
}

static union facts facts_of(const struct entry *entry)
{
	return (union facts){ .word = entry ? atomic_load(&entry->facts) : 0 };
}

/* What would be lost with an entry. */
static unsigned int worth(const struct entry *entry)
{
	union facts facts = facts_of(entry);
	struct traza_ledger_lock *record = traza_record_at(facts.record);
	uint64_t key = atomic_load(&record->key);

	if (!facts.group)
		return 0;
	if (traza_key_is_of(key, atomic_load(&entry->address)))
		return (key & TRAZA_KEY_HELD) || atomic_load(&record->pins) ? 4 : 3;
	return traza_group_at(facts.group)->origin.flags & TRAZA_LOCK_FLAG_FIRST_USE ? 1 : 2;
}

static struct entry *replace(struct entry *bucket, uintptr_t address)
{
	struct entry *victim = bucket;
	unsigned int least = worth(victim);

	for (size_t i = 1; i < WAYS && least > 1; i++) {
		unsigned int value = worth(&bucket[i]);

		if (value < least) {
			victim = &bucket[i];
			least = value;
		}
	}

	union facts old = { .word = atomic_exchange(&victim->facts, 0) };

	/* A lock with a tag shows that it was forgotten only if it is used again. */
	if (old.group && traza_group_at(old.group)->origin.kind > TRAZA_LOCK_RWLOCK)
		traza_preload_count(TRAZA_LEDGER_FORGOTTEN);
	atomic_store(&victim->address, address);
	return victim;
}

static struct entry *enter(uintptr_t address)
{
	struct entry *bucket = bucket_of(address);

	for (size_t i = 0; i < WAYS; i++) {
		uintptr_t found = atomic_load(&bucket[i].address);

		if (!found && atomic_compare_exchange_strong(&bucket[i].address, &found, address))
			return &bucket[i];
		if (found == address)
			return &bucket[i];
	}
	return replace(bucket, address);
}

static union facts new_life(const struct traza_object *object, uint32_t flags)
{
	return (union facts){
		.serial = atomic_fetch_add(&serials, 1) + 1,
		.group = traza_intern_group(object->address, object->kind, object->flags | flags,
					    object->caller.pc),
		.forks = (traza_taker.epoch - 1) & FORKS_MASK,
	};
}

/* Not if another thread has given that record to the next lock at this address already. */
static void retire(union facts facts, uintptr_t address)
{
	if ((uint32_t)traza_record_at(facts.record)->id == facts.serial)
		traza_record_retire(traza_record_at(facts.record), address);
}

static bool is_shared(union facts facts)
{
	return traza_group_at(facts.group)->origin.flags & TRAZA_LOCK_FLAG_PROCESS_SHARED;
}

static struct traza_ledger_lock *give_record(union facts *facts, uintptr_t address,
					     uint32_t preferred)
{
	uint64_t process = is_shared(*facts) ? traza_preload.family : traza_taker_process();
	struct traza_ledger_lock *record =
		traza_record_new(address, process << 32 | facts->serial, facts->group, preferred);

	facts->record = record ? (uint16_t)traza_record_index(record) : 0;
	facts->forks = traza_taker.epoch & FORKS_MASK;
	return record;
}

static void count_lock(uint32_t id, uintptr_t address)
{
	struct traza_ledger_group *group = traza_group_at(id);

	if (atomic_fetch_add(traza_sum(&group->locks), 1) == 0)
		group->address = address;
}

void traza_directory_add(const struct traza_object *object)
{
	uintptr_t address = (uintptr_t)object->address;
	union facts facts = new_life(object, 0);
	struct entry *entry = enter(address);
	union facts old = facts_of(entry);

	retire(old, address);
	/* It will ask for the same record, which keeps short-lived locks in a few cache lines. */
	facts.record = old.record;
	/* The children that will share it are to share its record too. */
	if (is_shared(facts)) {
		give_record(&facts, address, old.record);
		count_lock(facts.group, address);
	}
	atomic_store(&entry->facts, facts.word);
	if (object->tag)
		*object->tag = seal_of(object->address);
}

void traza_directory_remove(const void *address)
{
	struct entry *entry = look_up((uintptr_t)address);
	union facts facts = facts_of(entry);

	if (!facts.group)
		return;
	facts.group = 0;
	atomic_store(&entry->facts, facts.word);
	retire(facts, (uintptr_t)address);
}

static struct traza_ledger_lock *if_its_own(uint32_t index, const struct traza_object *object)
{
	struct traza_ledger_lock *record = traza_record_at(index);

	return traza_key_is_of(atomic_load(&record->key), (uintptr_t)object->address) ? record
										      : NULL;
}

uint32_t traza_directory_search(const void *address)
{
	return traza_taker.last_record = facts_of(look_up((uintptr_t)address)).record;
}

struct traza_ledger_lock *traza_directory_look(const struct traza_object *object)
{
	if (object->tag)
		return if_its_own(__atomic_load_n(object->tag, __ATOMIC_ACQUIRE), object);
	return if_its_own(traza_directory_search(object->address), object);
}

/* Of threads that give a lock a record at once, the one that changes its tag or its entry wins. */
static bool publish(const struct traza_object *object, uint32_t tag, struct entry *entry,
		    union facts before, union facts after)
{
	uint32_t next = seal_of(object->address) | ((tag + TAG_STEP) & TAG_TURN) | after.record;

	if (!object->tag)
		return atomic_compare_exchange_strong(&entry->facts, &before.word, after.word);
	if (!__atomic_compare_exchange_n(object->tag, &tag, next, false, __ATOMIC_ACQ_REL,
					 __ATOMIC_RELAXED))
		return false;
	atomic_store(&entry->facts, after.word);
	return true;
}

static TRAZA_NOINLINE struct traza_ledger_lock *adopt(const struct traza_object *object,
						      uint32_t *group)
{
	uintptr_t address = (uintptr_t)object->address;
	struct entry *entry = enter(address);
	/* Before the tag, so that without a seal this is of an earlier life. */
	union facts before = facts_of(entry);
	uint32_t tag = object->tag ? __atomic_load_n(object->tag, __ATOMIC_ACQUIRE) : 0;
	struct traza_ledger_lock *record = if_its_own(object->tag ? tag : before.record, object);

	if (record)
		return record;

	bool sealed = object->tag && (tag & TAG_SEAL) == seal_of(object->address);
	bool known = (sealed || !object->tag) && before.group;
	union facts after = known ? before : new_life(object, TRAZA_LOCK_FLAG_FIRST_USE);
	bool counted =
		known && (after.forks == (traza_taker.epoch & FORKS_MASK) || is_shared(after));

	if (!known)
		retire(before, address);
	record = give_record(&after, address, counted ? 0 : before.record);
	*group = after.group;
	if (!publish(object, tag, entry, before, after)) {
		if (record)
			traza_record_retire(record, address);
		return NULL;
	}
	if (!counted)
		count_lock(after.group, address);
	else if (record)
		traza_preload_count(TRAZA_LEDGER_DISPLACED);
	if (sealed && !known)
		traza_preload_count(TRAZA_LEDGER_FORGOTTEN);
	return record;
}

struct traza_ledger_lock *traza_directory_find(const struct traza_object *object, uint32_t *group)
{
	struct traza_ledger_lock *record = traza_directory_look(object);

	for (int i = 0; i < 2 && !record; i++)
		record = adopt(object, group);
	return record;
}

struct traza_ledger_lock *traza_directory_pin(const struct traza_object *object, uint32_t *group)
{
	*group = 1 + object->kind;
	for (int i = 0; i < TRIES_MAX; i++) {
		struct traza_ledger_lock *record = traza_directory_find(object, group);

		if (!record)
			break;
		if (traza_record_pin(record, (uintptr_t)object->address)) {
			*group = record->group;
			return record;
		}
	}
	return NULL;
}
