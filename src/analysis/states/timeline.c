/* Opens and closes the intervals of threads and CPUs, and forgets what a loss puts in doubt. */
#include "analysis/states/model.h"

static bool is_blind(const struct traza_states *states)
{
	return states->next_sight != TRAZA_TIME_MAX;
}

void traza_task_close(struct traza_states *states, struct traza_task *task, int64_t time)
{
	struct traza_interval *now = &task->now;

	if (time <= now->begin)
		return;
	now->end = time;
	if (now->status == TRAZA_STATUS_BLOCKED)
		task->call.blocked_ns += (uint64_t)time - (uint64_t)now->begin;
	else if (now->status == TRAZA_STATUS_WOKEN || now->status == TRAZA_STATUS_PREEMPTED)
		task->call.waited_ns += (uint64_t)time - (uint64_t)now->begin;
	if (task->thread.traced && now->begin != TRAZA_TIME_MIN && now->status != TRAZA_STATUS_DEAD)
		TRAZA_TELL(states, on_thread, now);
	now->begin = time;
}

void traza_core_close(struct traza_states *states, struct traza_core *core, int64_t time)
{
	if (traza_task_is_real(core->task))
		traza_task_close(states, core->task, time);
	if (time <= core->now.begin)
		return;
	core->now.end = time;
	TRAZA_TELL(states, on_cpu, &core->now);
	core->now.begin = time;
}

static enum traza_status status_on(const struct traza_states *states, const struct traza_task *task)
{
	/* With no switches, a thread in a system call may as well be asleep. */
	if (!(states->coverage.declared & TRAZA_SAW_SWITCHES))
		return TRAZA_STATUS_UNKNOWN;
	if (task == states->idle)
		return states->coverage.targeted ? TRAZA_STATUS_UNKNOWN : TRAZA_STATUS_IDLE;
	return task->thread.traced ? TRAZA_STATUS_RUNNING : TRAZA_STATUS_UNKNOWN;
}

void traza_core_open(struct traza_states *states, struct traza_core *core)
{
	struct traza_task *task = core->task;
	struct traza_interval *now = &core->now;
	bool real = traza_task_is_real(task);

	now->status = status_on(states, task);
	now->irq = core->hard.irq ?: core->soft.irq;
	if (now->irq)
		now->mode = now->irq->soft ? TRAZA_MODE_SOFTIRQ : TRAZA_MODE_IRQ;
	else
		now->mode = task == states->idle ? TRAZA_MODE_UNKNOWN : task->mode;
	now->thread = real ? &task->thread : NULL;
	now->call = task->sort ? &task->call : NULL;
	now->rough = false;
	if (real) {
		task->now.status = now->status;
		task->now.mode = now->mode;
		task->now.irq = now->irq;
		task->now.call = now->call;
	}
}

static void remember(struct traza_states *states, struct traza_task *task)
{
	if (!task->listed)
		task->listed = traza_states_list(states, &states->known, task);
}

/* A call in progress is not told of: its return may yet come, and it would count twice. */
static void forget_mode(struct traza_task *task)
{
	task->sort = NULL;
	task->mode = task->thread.kernel ? TRAZA_MODE_KERNEL : TRAZA_MODE_UNKNOWN;
	task->faulted = TRAZA_TIME_MIN;
	task->softirq.irq = NULL;
	task->has_waker = false;
}

void traza_task_rest(struct traza_states *states, struct traza_task *task, enum traza_status status)
{
	/* It may run unseen on a CPU that is losing events. */
	if (is_blind(states) && status != TRAZA_STATUS_DEAD) {
		forget_mode(task);
		status = TRAZA_STATUS_UNKNOWN;
	}
	if (!task->thread.traced && status != TRAZA_STATUS_DEAD)
		status = TRAZA_STATUS_UNKNOWN;
	task->core = NULL;
	task->now = (struct traza_interval){
		.begin = task->now.begin,
		.status = status,
		.mode = task->mode,
		.thread = &task->thread,
		.cpu = task->now.cpu,
		.call = task->sort ? &task->call : NULL,
	};
	remember(states, task);
}

void traza_core_give(struct traza_states *states, struct traza_core *core, struct traza_task *task)
{
	core->task = task;
	if (traza_task_is_real(task)) {
		task->core = core;
		task->now = (struct traza_interval){ .begin = task->now.begin,
						     .thread = &task->thread,
						     .cpu = &core->cpu };
		remember(states, task);
	}
	traza_core_open(states, core);
}

void traza_core_evict(struct traza_states *states, struct traza_core *core)
{
	struct traza_task *task = core->task;

	core->now.rough = true;
	task->now.rough = true;
	traza_core_close(states, core, core->last);
	if (traza_task_is_real(task))
		traza_task_rest(states, task, TRAZA_STATUS_UNKNOWN);
	forget_mode(&core->nobody);
	core->hard.irq = core->soft.irq = NULL;
	core->completed = NULL;
	core->in_timer = false;
	traza_core_forget_raises(core);
	traza_core_give(states, core, &core->nobody);
}

/* perf does not say that it followed one program, but then it never sees the idle task's events. */
static void narrow_to_speakers(struct traza_states *states)
{
	states->coverage.targeted = true;
	for (size_t i = 0; i < states->tasks.count; i++) {
		struct traza_task *task = states->tasks.items[i];

		task->thread.traced = task->spoke;
		if (!task->spoke && task->now.status != TRAZA_STATUS_DEAD)
			task->now.status = TRAZA_STATUS_UNKNOWN;
	}
	for (size_t i = 0; i < states->cores.count; i++)
		traza_core_open(states, states->cores.items[i]);
}

/* The thread that was nobody until now takes over the call that it is in. */
static void unmask(struct traza_states *states, struct traza_task *nobody, struct traza_task *task)
{
	if (nobody->mode != TRAZA_MODE_UNKNOWN && traza_task_is_real(task)) {
		traza_task_drop_call(states, task);
		task->mode = nobody->mode;
		task->call = nobody->call;
		task->call.thread = &task->thread;
		task->sort = TRAZA_MOVE(nobody->sort);
		task->call_detail = nobody->call_detail;
		task->call_flags = nobody->call_flags;
	}
	forget_mode(nobody);
}

void traza_core_correct(struct traza_states *states, struct traza_task *task)
{
	struct traza_core *core = states->core;

	if (task->now.status != TRAZA_STATUS_UNKNOWN && !task->dumped &&
	    (states->coverage.declared & TRAZA_SAW_SWITCHES)) {
		states->coverage.jumps++;
		if (states->binding->dialect->perf && !states->idle->spoke &&
		    !states->coverage.targeted)
			narrow_to_speakers(states);
	}
	if (task->core)
		traza_core_evict(states, task->core);
	/* An untraced thread stays on record as the one that had the CPU first. */
	if (core->task != &core->nobody && core->task->thread.traced)
		traza_core_evict(states, core);
	traza_core_close(states, core, states->time);
	if (traza_task_is_real(core->task))
		traza_task_rest(states, core->task, TRAZA_STATUS_UNKNOWN);
	if (traza_task_is_real(task)) {
		/* It may have run for a while, unless it is only now coming back from its sleep. */
		if (task->now.status != TRAZA_STATUS_BLOCKED ||
		    states->binding->part != TRAZA_PART_RETURN)
			traza_task_rest(states, task, TRAZA_STATUS_UNKNOWN);
		task->now.rough = true;
		traza_task_close(states, task, states->time);
	}
	unmask(states, &core->nobody, task);
	traza_core_give(states, core, task);
}

/* Only a thread that is running on a CPU that still sees cannot have run unseen. */
static void forget_the_resting(struct traza_states *states)
{
	size_t kept = 0;

	states->gaps++;
	traza_disks_forget(states);
	for (size_t i = 0; i < states->known.count; i++) {
		struct traza_task *task = states->known.items[i];

		if (task->core && !(states->coverage.declared & TRAZA_SAW_SWITCHES))
			traza_core_evict(states, task->core);
		if (task->core) {
			states->known.items[kept++] = task;
			continue;
		}
		if (task->now.status != TRAZA_STATUS_DEAD) {
			task->now.rough = true;
			traza_task_close(states, task, states->time);
			forget_mode(task);
			traza_task_rest(states, task, TRAZA_STATUS_UNKNOWN);
		}
		task->listed = false;
	}
	states->known.count = kept;
}

void traza_states_forget(struct traza_states *states)
{
	for (size_t i = 0; i < states->cores.count; i++)
		traza_core_evict(states, states->cores.items[i]);
	forget_the_resting(states);
}

void traza_core_blind(struct traza_states *states, struct traza_core *core, int64_t until)
{
	core->blind_until = MAX(core->blind_until, MAX(until, TRAZA_TIME_MIN + 1));
	states->next_sight = MIN(states->next_sight, MIN(core->blind_until, TRAZA_TIME_MAX - 1));
	traza_core_evict(states, core);
	forget_the_resting(states);
}

void traza_states_regain_sight(struct traza_states *states, int64_t time)
{
	int64_t next = TRAZA_TIME_MAX;

	for (size_t i = 0; i < states->cores.count; i++) {
		struct traza_core *core = states->cores.items[i];

		if (core->blind_until >= time) {
			next = MIN(next, MIN(core->blind_until, TRAZA_TIME_MAX - 1));
		} else if (core->blind_until != TRAZA_TIME_MIN) {
			core->blind_until = TRAZA_TIME_MIN;
			traza_core_evict(states, core);
			traza_disks_forget(states);
			states->gaps++;
		}
	}
	states->next_sight = next;
}

void traza_states_begin(struct traza_states *states, int64_t time)
{
	states->coverage.first = states->time = time;
	for (size_t i = 0; i < states->cores.count; i++) {
		struct traza_core *core = states->cores.items[i];

		core->now.begin = core->last = time;
	}
}

struct traza_error *traza_states_finish(struct traza_states *states, int64_t time)
{
	if (states->coverage.first == TRAZA_TIME_MIN)
		return TRAZA_MOVE(states->error);
	states->time = states->coverage.last = MAX(states->time, time);
	for (size_t i = 0; i < states->cores.count; i++) {
		struct traza_core *core = states->cores.items[i];

		if (core->blind_until != TRAZA_TIME_MIN)
			traza_core_evict(states, core);
		core->now.rough = core->task->now.rough = true;
		traza_core_close(states, core, states->time);
		traza_task_drop_call(states, &core->nobody);
	}
	for (size_t i = 1; i < states->tasks.count; i++) {
		struct traza_task *task = states->tasks.items[i];

		task->now.rough = true;
		traza_task_close(states, task, states->time);
		traza_task_drop_call(states, task);
	}
	return TRAZA_MOVE(states->error);
}
