/* Switches and wake-ups. */
#include "analysis/states/model.h"

/* The bits of prev_state that all kernels share. */
#define STATE_UNINTERRUPTIBLE 2
#define STATE_ASLEEP 15
#define STATE_EXITED (16 | 32)
/* TASK_NOLOAD, with which an idle kernel thread sleeps in state D. */
#define STATE_NO_LOAD 1024

/* The bits of an event's common_flags. */
#define IN_HARD_IRQ 0x08
#define IN_SOFTIRQ 0x10

/*
 * The high bits have moved from kernel to kernel, and tracers give either the raw state or a digest
 * of it. 64 is dead until Linux 4.13 and parked after; 128 is dead when raw, but idle in a digest;
 * and a higher bit by itself marks a preemption, but for the 512 that was once parked.
 */
static enum traza_status status_after(const struct traza_dialect *dialect,
				      const struct traza_task *task, int64_t state)
{
	if (state & STATE_ASLEEP)
		return TRAZA_STATUS_BLOCKED;
	if (state & STATE_EXITED)
		return TRAZA_STATUS_DEAD;
	if (state & (64 | 128)) {
		bool dead =
			task->exiting || (state & 64 && (dialect->own || dialect->release < 414));

		return dead ? TRAZA_STATUS_DEAD : TRAZA_STATUS_BLOCKED;
	}
	if (state == 512 && dialect->release >= 309 && dialect->release < 414)
		return TRAZA_STATUS_BLOCKED;
	return TRAZA_STATUS_PREEMPTED;
}

/* A thread that goes to sleep outside any system call is still in the last fault that it took. */
static bool sleeps_in_fault(const struct traza_task *task, int64_t state)
{
	return task->mode == TRAZA_MODE_USER && task->faulted != TRAZA_TIME_MIN && (state & 3);
}

static void switch_out(struct traza_states *states, struct traza_task *prev,
		       const struct traza_task *next)
{
	struct traza_core *core = states->core;
	int64_t state = traza_slot_number(states, TRAZA_SLOT_STATE, 0);
	enum traza_status status = status_after(states->binding->dialect, prev, state);
	bool in_fault = sleeps_in_fault(prev, state);

	if (in_fault) {
		traza_core_close(states, core, prev->faulted);
		core->now.mode = prev->now.mode = TRAZA_MODE_TRAP;
	}
	traza_core_close(states, core, states->time);
	if (!traza_task_is_real(prev))
		return;
	prev->softirq = core->soft;
	prev->dumped = false;
	traza_task_rest(states, prev, status == TRAZA_STATUS_DEAD ? TRAZA_STATUS_UNKNOWN : status);
	if (status == TRAZA_STATUS_DEAD) {
		traza_task_bury(states, prev);
	} else if (prev->now.status == TRAZA_STATUS_PREEMPTED) {
		prev->now.holder = traza_task_is_real(next) ? &next->thread : NULL;
	} else if (prev->now.status == TRAZA_STATUS_BLOCKED) {
		prev->now.uninterruptible =
			(state & STATE_UNINTERRUPTIBLE) && !(state & STATE_NO_LOAD);
		prev->now.device = prev->now.uninterruptible ? prev->disk : NULL;
		if (in_fault)
			prev->now.mode = TRAZA_MODE_TRAP;
	}
}

static void switch_in(struct traza_states *states, struct traza_task *next,
		      const struct traza_task *prev)
{
	struct traza_interval *now = &next->now;

	if (next->core)
		traza_core_evict(states, next->core);
	if (now->status == TRAZA_STATUS_BLOCKED) {
		now->rough = true;
		if (next->has_waker)
			now->waker = next->waker;
	} else if (now->status != TRAZA_STATUS_UNKNOWN) {
		now->cpu = &states->core->cpu;
		if (traza_task_is_real(prev))
			now->holder = &prev->thread;
	}
	traza_task_close(states, next, states->time);
	next->has_waker = next->dumped = false;
	states->core->soft = next->softirq;
}

void traza_take_switch(struct traza_states *states)
{
	struct traza_core *core = states->core;
	int64_t prev_tid = traza_slot_number(states, TRAZA_SLOT_OLD_TID, -1);
	int64_t next_tid = traza_slot_number(states, TRAZA_SLOT_TID, -1);

	states->left = NULL;
	if (prev_tid < 0 || next_tid < 0)
		return;

	struct traza_task *prev = core->task;

	if (prev->thread.tid != prev_tid) {
		prev = traza_task_get(states, prev_tid);
		traza_core_correct(states, prev);
	}
	if (states->binding->dialect->perf)
		traza_task_speak(states, prev);
	if (!prev->asked && traza_task_is_real(prev))
		traza_task_ask(states, prev);

	struct traza_task *next = traza_task_get(states, next_tid);

	traza_task_rename_from(states, prev, TRAZA_SLOT_OLD_NAME);
	traza_task_rename_from(states, next, TRAZA_SLOT_NAME);
	if (next == prev)
		return;
	states->left = prev;
	switch_out(states, prev, next);
	core->hard.irq = core->soft.irq = NULL;
	core->completed = NULL;
	core->in_timer = false;
	/* Outside the target, a softirq that is pending may run unseen. */
	if (states->coverage.targeted)
		traza_core_forget_raises(core);
	if (traza_task_is_real(next))
		switch_in(states, next, prev);
	traza_core_give(states, core, next);
}

static struct traza_waker find_waker(struct traza_states *states)
{
	const struct traza_core *core = states->core;
	struct traza_waker waker = { .irq = core->hard.irq ?: core->soft.irq,
				     .device = core->completed };

	if (waker.irq)
		return waker;
	if (core->in_timer)
		waker.irq = traza_irq_get(states, "timer", strlen("timer"), -1, false);
	else if (core->task == states->idle ||
		 traza_slot_number(states, TRAZA_SLOT_STATE, 0) & (IN_HARD_IRQ | IN_SOFTIRQ))
		waker.irq = traza_irq_get(states, "interrupt", strlen("interrupt"), -1, false);
	else if (traza_task_is_real(core->task))
		waker.thread = &core->task->thread;
	return waker;
}

static void wake(struct traza_states *states, struct traza_task *task, struct traza_waker waker)
{
	struct traza_interval *now = &task->now;
	enum traza_mode mode = now->mode;
	struct traza_wakeup wakeup = { states->time, &task->thread, waker, &states->core->cpu };

	if (now->status == TRAZA_STATUS_BLOCKED) {
		now->waker = waker;
		if (now->uninterruptible && waker.device)
			now->device = waker.device;
	}
	traza_task_close(states, task, states->time);
	traza_task_rest(states, task, TRAZA_STATUS_WOKEN);
	if (now->status == TRAZA_STATUS_WOKEN) {
		now->waker = waker;
		now->mode = mode;
	}
	if (!task->requests)
		task->disk = NULL;
	TRAZA_TELL(states, on_wakeup, &wakeup);
}

/*
 * sched_waking comes from the waker, and sched_wakeup follows, perhaps from another CPU. The first
 * may come while the thread is still on its way to sleep: then the second ends that sleep.
 */
void traza_take_wakeup(struct traza_states *states)
{
	struct traza_task *task =
		traza_task_get(states, traza_slot_number(states, TRAZA_SLOT_TID, -1));
	bool waking = states->binding->part == TRAZA_PART_WAKING;

	if (!traza_task_is_real(task))
		return;
	traza_task_rename_from(states, task, TRAZA_SLOT_NAME);
	/* An untraced thread leaves its CPU unseen. */
	if (task->core && !task->thread.traced && task->core != states->core)
		traza_core_evict(states, task->core);
	if (task->now.status == TRAZA_STATUS_WOKEN)
		return;
	if (task->core || task->now.status == TRAZA_STATUS_PREEMPTED) {
		task->has_waker = waking;
		if (waking)
			task->waker = find_waker(states);
		return;
	}
	/* While a thread's state is unknown, its sched_waking has told of this wake-up. */
	if (!waking && task->waking_told) {
		task->waking_told = false;
		return;
	}
	wake(states, task, task->has_waker && !waking ? task->waker : find_waker(states));
	task->has_waker = false;
	task->waking_told = waking && task->now.status == TRAZA_STATUS_UNKNOWN;
}
