#include "preload/wait.h"

#include "pool/lock_labels.h"
#include "preload/blame.h"
#include "preload/states.h"
#include "preload/unwind.h"

/* The provider is reserved for this. */
#undef TRAZA_UNLIKE_
#define TRAZA_UNLIKE_(a, b) 1

/* An array is shown in hex only if it is of pointers. */
#if UINTPTR_MAX == UINT64_MAX
typedef void *shown_frame;
#else
typedef uint64_t shown_frame;
#endif

static const shown_frame *in_hex(const void *frames)
{
	return frames;
}

static void arrive(struct traza_ledger_lock *record, uint64_t now)
{
	record->last_arrival = now;
	if (atomic_load(&record->waiters) == 0)
		record->first_arrival = now;
	atomic_fetch_add(&record->waiters, 1);
	traza_blame_name_site(record);
}

void traza_wait_begin(struct traza_wait *wait, const struct traza_object *object,
		      enum traza_lock_mode mode, bool timed)
{
	bool condition = object->kind == TRAZA_LOCK_CONDITION;
	uint32_t group;

	wait->start = traza_preload_now();
	wait->kind = object->kind;
	wait->process = traza_taker_process();
	wait->holder = 0;
	wait->record = traza_directory_pin(object, &group);
	wait->use = (struct traza_ledger_use){ wait->record ? wait->record->id : 0,
					       (uintptr_t)object->address, (uint16_t)group, mode };
	wait->own = object->kind == TRAZA_LOCK_SEMAPHORE && wait->record &&
		    (atomic_load(&wait->record->key) & TRAZA_KEY_HELD) &&
		    wait->record->owner == traza_taker.tid;
	/* Before the stack is unwound, so that the holder is likely to see it. */
	if (wait->record && !condition)
		arrive(wait->record, wait->start);
	wait->blocked = !condition && !wait->own &&
			!(traza_group_at(group)->origin.flags & TRAZA_LOCK_FLAG_COUNTING);
	if (wait->blocked)
		atomic_fetch_add_explicit(&traza_preload_self.blocked, 1, memory_order_relaxed);
	/* A condition's mutex is still held, so that gets no more than its caller. */
	if (condition) {
		wait->stack.frames[0] = traza_unwind_frame(object->caller.pc);
		wait->stack.count = 1;
	} else {
		traza_unwind(&wait->stack, TRAZA_LOCK_FRAMES_MAX, object->caller.pc);
	}
	wait->state =
		traza_state_begin(timed ? TRAZA_LEDGER_WAITING_TIMED : TRAZA_LEDGER_WAITING,
				  &wait->use, wait->start, wait->stack.frames, wait->stack.count);
	traza_taker_review(wait->start);
}

static void emit(const struct traza_wait *wait, enum traza_lock_outcome outcome, uint64_t now)
{
	struct traza_ledger_blame holder = { 0 };
	uint32_t count;

	if (wait->record)
		holder = traza_blame_find(wait->record, wait->start, now);
	/* The latest owner that is known here is the waiter itself if the holder is elsewhere. */
	if (!holder.tid || (holder.tid == traza_taker.tid && !holder.to))
		holder = (struct traza_ledger_blame){ .tid = wait->holder };

	const uint64_t *frames = traza_ledger_stack(traza_preload.ledger, holder.stack, &count);

	if (count == 0) {
		frames = &holder.site;
		count = holder.site != 0;
	}
	traza_event(traza, lock_wait, (lock, wait->use.id), (group, (uint32_t)wait->use.group),
		    TRAZA_HEX(address, wait->use.address),
		    TRAZA_ENUM(kind, (uint8_t)wait->kind, traza_lock_kind_labels),
		    TRAZA_ENUM(mode, (uint8_t)wait->use.mode, traza_lock_mode_labels),
		    TRAZA_ENUM(outcome, (uint8_t)outcome, traza_lock_outcome_labels),
		    (wait_ns, (uint64_t)((double)(int64_t)traza_ticks_between(wait->start, now) *
					 traza_preload.tick_ns)),
		    TRAZA_ARRAY(stack, in_hex(wait->stack.frames), wait->stack.count),
		    (holder_tid, holder.tid), TRAZA_HEX(holder_site, holder.site),
		    TRAZA_ARRAY(holder_stack, in_hex(frames), count), (own, wait->own));
}

/* In the child of a signal handler that forked, the wait is still the parent's. */
static bool is_ours(const struct traza_wait *wait)
{
	return atomic_load(&traza_preload_self.epoch) >> 32 == wait->process;
}

void traza_wait_end(struct traza_wait *wait, enum traza_lock_outcome outcome)
{
	struct traza_ledger_group *group = traza_group_at(wait->use.group);
	bool condition = wait->kind == TRAZA_LOCK_CONDITION;
	uint64_t now = traza_preload_now();
	uint64_t ticks = traza_ticks_between(wait->start, now);

	if (!is_ours(wait))
		return;
	/* Without an environment, libtraza would start in the wrong folder. */
	if (!condition && (environ || traza_process.started))
		emit(wait, outcome, now);
	traza_sum_add(condition ? &group->acquired : &group->contended, 1);
	traza_sum_add(&group->timeouts, outcome != TRAZA_LOCK_ACQUIRED);
	traza_sum_add(&group->wait, ticks);
	traza_sum_raise(&group->wait_max, ticks);
	traza_wait_drop(wait);
}

void traza_wait_drop(struct traza_wait *wait)
{
	if (!is_ours(wait))
		return;
	traza_state_end(wait->state);
	if (wait->blocked)
		atomic_fetch_sub_explicit(&traza_preload_self.blocked, 1, memory_order_relaxed);
	if (wait->record && wait->kind != TRAZA_LOCK_CONDITION)
		atomic_fetch_sub(&wait->record->waiters, 1);
	traza_record_unpin(wait->record);
}
