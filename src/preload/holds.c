#include "preload/holds.h"

#include "preload/states.h"
#include "preload/unwind.h"

#define TRIES_MAX 8

static bool has_ended(const struct traza_taker_hold *hold)
{
	const struct traza_ledger_lock *record = traza_record_at(hold->record);

	return !hold->since && (record->id != hold->use.id || record->owner != traza_taker.tid ||
				!(atomic_load(&record->key) & TRAZA_KEY_HELD));
}

static void remove_hold(uint32_t place)
{
	for (uint32_t i = place + 1; i < MIN(traza_taker.hold_count, TRAZA_HOLDS_MAX); i++)
		traza_taker.holds[i - 1] = traza_taker.holds[i];
	traza_taker.hold_count--;
}

void traza_holds_prune(void)
{
	for (uint32_t i = traza_taker.hold_count; i-- > 0;) {
		if (has_ended(&traza_taker.holds[i]))
			remove_hold(i);
	}
}

/* Returns NULL if the list is full. */
static struct traza_taker_hold *add_hold(const struct traza_ledger_lock *record,
					 enum traza_lock_mode mode, uint32_t stack)
{
	uint32_t place = traza_taker.hold_count;

	if (place >= TRAZA_HOLDS_MAX)
		return NULL;
	/* The place is taken first, so that a signal handler's lock goes above it. */
	traza_taker.hold_count = place + 1;
	atomic_signal_fence(memory_order_seq_cst);
	traza_taker.holds[place] = (struct traza_taker_hold){
		.use = { record->id, record->address, (uint16_t)record->group, mode, stack },
		.record = traza_record_index(record),
	};
	return &traza_taker.holds[place];
}

static bool take_hold_off(const void *address, struct traza_taker_hold *out)
{
	for (uint32_t i = traza_taker.hold_count; i-- > 0;) {
		if (traza_taker.holds[i].use.address == (uintptr_t)address) {
			*out = traza_taker.holds[i];
			remove_hold(i);
			return true;
		}
	}
	return false;
}

static void note_realtime(const struct traza_object *object, uint32_t id)
{
	struct traza_ledger_group *group = traza_group_at(id);
	uint32_t none = 0;
	struct traza_stack stack;

	if ((object->flags & TRAZA_LOCK_FLAG_INHERIT) ||
	    (group->origin.flags & TRAZA_LOCK_FLAG_COUNTING) || atomic_load(&group->realtime.tid) ||
	    !atomic_compare_exchange_strong(&group->realtime.tid, &none, traza_taker.tid))
		return;
	traza_unwind(&stack, TRAZA_LOCK_FRAMES_MAX, object->caller.pc);
	group->realtime.pid = traza_taker.pid;
	group->realtime.stack = traza_intern_stack(&stack);
	group->realtime.priority = traza_taker.priority;
	atomic_store(&group->realtime.policy, traza_taker.policy);
}

static void count_untracked(uint32_t group)
{
	traza_sum_add(&traza_group_at(group)->acquired, 1);
	traza_preload_count(TRAZA_LEDGER_UNTRACKED);
}

/* What only the slow way notes of the key's holder. */
static void describe(struct traza_ledger_lock *record, enum traza_lock_mode mode, uint32_t stack)
{
	if (record->process != traza_taker_process()) {
		record->process = traza_taker_process();
		record->pid = traza_taker.pid;
	}
	if (traza_record_has_waiters(record))
		traza_blame_name_site(record);
	if (!traza_preload.order)
		return;
	record->stack = stack;
	if (!add_hold(record, mode, stack))
		traza_preload_count(TRAZA_LEDGER_EDGES_LOST);
}

/* The record stays pinned for as long as the hold is on the thread's list. */
static void read_beside(struct traza_ledger_lock *record, struct traza_caller caller,
			uint32_t stack)
{
	struct traza_taker_hold *hold = add_hold(record, TRAZA_LOCK_SHARED, stack);
	uint64_t site = traza_unwind_frame(caller.pc);

	if (!hold) {
		traza_preload_count(TRAZA_LEDGER_UNTRACKED);
		traza_record_unpin(record);
		return;
	}
	hold->since = traza_preload_now();
	hold->took = caller;
	hold->state = traza_state_begin(TRAZA_LEDGER_READING, &hold->use, hold->since, &site, 1);
}

/* For a lock that several threads may have at once. This and the next return its group. */
static uint32_t take_beside(const struct traza_object *object, enum traza_lock_mode mode,
			    uint32_t stack)
{
	uint32_t group;
	struct traza_ledger_lock *record = traza_directory_pin(object, &group);

	if (!record) {
		count_untracked(group);
		return group;
	}
	traza_sum_add(&record->acquired_beside, 1);
	if (mode == TRAZA_LOCK_SHARED)
		read_beside(record, object->caller, stack);
	else
		traza_record_unpin(record);
	return group;
}

static uint32_t take(const struct traza_object *object, enum traza_lock_mode mode, uint32_t stack)
{
	bool excludes = mode == TRAZA_LOCK_EXCLUSIVE && object->kind != TRAZA_LOCK_SEMAPHORE;
	uint32_t group = 1 + object->kind;

	for (int i = 0; i < TRIES_MAX; i++) {
		struct traza_ledger_lock *record = traza_directory_find(object, &group);
		uint64_t key = record ? atomic_load(&record->key) : 0;

		if (!record)
			break;
		if (!excludes &&
		    ((key & TRAZA_KEY_HELD) || (record->flags & TRAZA_LOCK_FLAG_COUNTING)))
			return take_beside(object, mode, stack);
		if (!traza_key_is_of(key, (uintptr_t)object->address) ||
		    !atomic_compare_exchange_strong(&record->key, &key, key | TRAZA_KEY_HELD))
			continue;
		/* Its owner died, or let go in a way that was not seen. */
		if (key & TRAZA_KEY_HELD)
			traza_preload_count(TRAZA_LEDGER_UNTRACKED);
		traza_hold_begin(record, mode, object->caller, traza_preload_now());
		describe(record, mode, stack);
		return record->group;
	}
	if (!excludes)
		return take_beside(object, mode, stack);
	count_untracked(group);
	return group;
}

void traza_hold_take(const struct traza_object *object, enum traza_lock_mode mode, uint32_t stack)
{
	uint32_t group = take(object, mode, stack);

	if (TRAZA_UNLIKELY(traza_taker.policy))
		note_realtime(object, group);
}

void traza_hold_take_after_all(struct traza_object object, enum traza_lock_mode mode)
{
	if (traza_taker_admit())
		traza_hold_take(&object, mode, 0);
}

void traza_hold_nest(const struct traza_object *object)
{
	struct traza_ledger_lock *record = traza_directory_look(object);

	if (record && (atomic_load(&record->key) & TRAZA_KEY_HELD))
		record->acquired++;
	else
		traza_hold_take(object, TRAZA_LOCK_EXCLUSIVE, 0);
}

void traza_hold_miss(const struct traza_object *object)
{
	uint32_t group;
	struct traza_ledger_lock *record = traza_directory_pin(object, &group);

	traza_sum_add(record ? &record->try_failed : &traza_group_at(group)->try_failed, 1);
	traza_record_unpin(record);
}

static void add_time(struct traza_ledger_lock *record, uint64_t from, uint64_t to)
{
	traza_sum_add(&record->hold_beside, traza_ticks_between(from, to));
	traza_sum_raise(&traza_group_at(record->group)->hold_max, traza_ticks_between(from, to));
}

static struct traza_caller taker_of(const struct traza_ledger_lock *record)
{
	if (record->owner != traza_taker.tid)
		return (struct traza_caller){ 0 };
	return (struct traza_caller){ (uintptr_t)record->pc, record->sp & ~1U };
}

static void release_beside(const struct traza_object *object, const struct traza_taker_hold *hold)
{
	struct traza_ledger_lock *record = traza_record_at(hold->record);
	uint64_t now = traza_preload_now();

	if (traza_record_has_waiters(record))
		traza_blame_leave(record, hold->since, now, object->caller, hold->took);
	add_time(record, hold->since, now);
	traza_state_end(hold->state);
	traza_record_unpin(record);
}

/* Whoever posts answers for the wait. It was a hold only if that thread had taken it, too. */
static void release_semaphore(const struct traza_object *object, struct traza_ledger_lock *record)
{
	uint64_t now = traza_preload_now();
	uint64_t key = atomic_load(&record->key);
	uint64_t since = record->since;
	bool held = (key & TRAZA_KEY_HELD) &&
		    atomic_compare_exchange_strong(&record->key, &key, key - TRAZA_KEY_HELD);
	struct traza_caller took = held ? taker_of(record) : (struct traza_caller){ 0 };

	if (traza_record_has_waiters(record))
		traza_blame_leave(record, took.pc ? since : record->first_arrival, now,
				  object->caller, took);
	if (took.pc)
		add_time(record, since, now);
	traza_record_unpin(record);
}

bool traza_hold_release(const struct traza_object *object, bool anyone)
{
	struct traza_taker_hold hold;

	if (take_hold_off(object->address, &hold) && hold.since) {
		release_beside(object, &hold);
		return true;
	}

	struct traza_ledger_lock *record = traza_directory_look(object);

	if (record && object->kind == TRAZA_LOCK_SEMAPHORE) {
		if (((atomic_load(&record->key) & TRAZA_KEY_HELD) ||
		     traza_record_has_waiters(record)) &&
		    traza_record_pin(record, (uintptr_t)object->address))
			release_semaphore(object, record);
		return true;
	}

	uint64_t key = record ? atomic_load(&record->key) : 0;

	if (!(key & TRAZA_KEY_HELD) || !traza_key_is_of(key, (uintptr_t)object->address) ||
	    (!anyone && record->owner != traza_taker.tid))
		return false;

	uint64_t now = traza_preload_now();

	if (traza_record_has_waiters(record))
		traza_blame_leave(record, record->since, now, object->caller, taker_of(record));
	traza_hold_end(record, key - TRAZA_KEY_HELD, now);
	return true;
}
