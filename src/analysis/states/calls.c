/* System calls and page faults. */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/states/model.h"
#include "base/syscall_names.h"

#define MAX_ERRNO 4095

static enum traza_mode mode_between_calls(const struct traza_states *states)
{
	return states->coverage.some_syscalls ? TRAZA_MODE_UNKNOWN : TRAZA_MODE_USER;
}

/* Closes the interval before a call's edge, which shows what an unknown mode had been. */
static void close_at_edge(struct traza_states *states, struct traza_task *task, enum traza_mode was)
{
	struct traza_core *core = states->core;

	if (core->now.mode == TRAZA_MODE_UNKNOWN)
		core->now.mode = task->now.mode = was;
	traza_core_close(states, core, states->time);
	core->hard.irq = core->soft.irq = NULL;
	core->completed = NULL;
	task->faulted = TRAZA_TIME_MIN;
	task->disk = NULL;
	task->requests = 0;
}

/* The thread that makes the call in hand, which the idle task cannot be. */
static struct traza_task *find_caller(struct traza_states *states)
{
	if (TRAZA_UNLIKELY(states->core->task == states->idle))
		traza_core_evict(states, states->core);
	return states->core->task;
}

static void start_call(const struct traza_states *states, struct traza_task *task,
		       const struct traza_call_sort *sort)
{
	task->sort = sort;
	task->call = (struct traza_system_call){
		.type = &sort->type,
		.thread = traza_task_is_real(task) ? &task->thread : NULL,
		.begin = states->time,
		.fd = -1,
	};
}

void traza_task_drop_call(struct traza_states *states, struct traza_task *task)
{
	if (!task->sort)
		return;
	task->sort = NULL;
	task->now.call = NULL;
	task->call.end = task->call.begin;
	task->call.blocked_ns = task->call.waited_ns = 0;
	TRAZA_TELL(states, on_call, &task->call);
}

void traza_take_call(struct traza_states *states)
{
	const struct traza_call_sort *sort = traza_call_sort_find(states);
	struct traza_task *task = find_caller(states);

	if (!sort)
		return;
	close_at_edge(states, task, mode_between_calls(states));
	traza_task_drop_call(states, task);
	start_call(states, task, sort);
	traza_files_enter(states, task);
	task->mode = TRAZA_MODE_SYSCALL;
	/* The return from a signal handler has no event of its own name. */
	if (sort->effect == TRAZA_EFFECT_SIGRETURN ||
	    !states->binding->dialect->has[TRAZA_PART_RETURN]) {
		traza_task_drop_call(states, task);
		task->mode = sort->effect == TRAZA_EFFECT_SIGRETURN ? mode_between_calls(states)
								    : TRAZA_MODE_UNKNOWN;
	}
	traza_core_open(states, states->core);
}

static const char *name_error(struct traza_states *states, int64_t code)
{
	const char *known = traza_idmap_get(&states->by_error, (uint64_t)code);

	if (known)
		return known;

	struct traza_kernel_name name =
		traza_machine_error(states->binding->dialect->machine, code);

	if (!name.text[0])
		snprintf(name.text, sizeof(name.text), "errno %" PRId64, code);
	known = traza_states_intern(states, name.text, strlen(name.text));
	traza_states_map(states, &states->by_error, (uint64_t)code, (void *)known);
	return known;
}

static void read_result(struct traza_states *states, struct traza_system_call *call)
{
	struct traza_value result = traza_slot_value(states, TRAZA_SLOT_RESULT);

	if (!result.class || !traza_field_is_integer(result.class))
		return;
	call->returned = true;
	call->result = result.i;
	/* Where a call returns an address, LTTng's field is unsigned. */
	if (result.class->bits == 32 && result.u >= (uint32_t)-MAX_ERRNO)
		call->result = (int32_t)result.u;
	if (call->result < 0 && call->result >= -MAX_ERRNO)
		call->error = name_error(states, -call->result);
}

void traza_take_return(struct traza_states *states)
{
	const struct traza_call_sort *sort = traza_call_sort_find(states);
	struct traza_task *task = find_caller(states);
	/* An exec returns in a program that may number its calls in another way. */
	bool whole = task->sort &&
		     (!sort || sort == task->sort || task->sort->effect == TRAZA_EFFECT_EXEC);
	/* A child returns from its parent's call, which is not to count twice. */
	bool newborn = task->newborn && !whole;

	close_at_edge(states, task, TRAZA_MODE_SYSCALL);
	task->newborn = false;
	if (!whole) {
		traza_task_drop_call(states, task);
		if (sort && !newborn && sort->effect != TRAZA_EFFECT_SIGRETURN)
			start_call(states, task, sort);
	}
	if (task->sort) {
		task->call.end = states->time;
		task->call.whole = whole;
		read_result(states, &task->call);
		if (task->sort->effect && task->call.returned)
			traza_files_return(states, task);
		TRAZA_TELL(states, on_call, &task->call);
		task->sort = NULL;
	}
	task->mode = states->binding->dialect->has[TRAZA_PART_CALL] ? mode_between_calls(states)
								    : TRAZA_MODE_UNKNOWN;
	traza_core_open(states, states->core);
}

void traza_take_fault(struct traza_states *states)
{
	struct traza_core *core = states->core;
	struct traza_task *task = core->task;

	if (!traza_task_is_real(task))
		return;
	TRAZA_TELL(states, on_fault, &task->thread, states->time);
	if (states->binding->part != TRAZA_PART_FAULT)
		return;
	if (task->mode == TRAZA_MODE_UNKNOWN && (states->coverage.declared & TRAZA_SAW_SYSCALLS) &&
	    !states->coverage.some_syscalls) {
		task->mode = TRAZA_MODE_USER;
		traza_core_open(states, core);
	}
	if (task->mode == TRAZA_MODE_USER && !states->binding->dialect->has[TRAZA_PART_TRAP_EXIT]) {
		task->faulted = states->time;
		task->disk = NULL;
		task->requests = 0;
	}
}

/* A fault within a system call is part of that call. */
void traza_take_trap(struct traza_states *states)
{
	struct traza_task *task = states->core->task;
	bool entry = states->binding->part == TRAZA_PART_TRAP_ENTRY;

	if (!traza_task_is_real(task) || task->sort ||
	    !states->binding->dialect->has[TRAZA_PART_TRAP_EXIT])
		return;
	if (entry == (task->mode == TRAZA_MODE_TRAP))
		return;
	close_at_edge(states, task, TRAZA_MODE_UNKNOWN);
	if (entry)
		task->mode_before_trap = task->mode;
	task->mode = entry ? TRAZA_MODE_TRAP : task->mode_before_trap;
	traza_core_open(states, states->core);
}
