/* Threads and processes: their births, names, kinship and deaths. */
#include "analysis/states/model.h"

#define NAME_BYTES 15 /* that the kernel keeps */
#define CLONE_THREAD_FLAG 0x10000
#define DUMPED_KERNEL_THREAD 1

enum {
	DUMPED_ZOMBIE = 4,
	DUMPED_WAIT = 5,
	DUMPED_DEAD = 7
};

struct traza_task *traza_task_new(struct traza_states *states, int64_t tid)
{
	struct traza_task *task = traza_states_alloc(states, sizeof(*task));

	if (!task)
		return states->idle;
	task->thread = (struct traza_thread){
		.index = states->tasks.count,
		.tid = tid,
		.name = "",
		.born = TRAZA_TIME_MIN,
		.died = TRAZA_TIME_MAX,
		.traced = !states->coverage.targeted,
		.now = &task->now,
	};
	task->now = (struct traza_interval){ .begin = states->time, .thread = &task->thread };
	task->faulted = TRAZA_TIME_MIN;
	if (!traza_states_list(states, &states->tasks, task) ||
	    !traza_states_map(states, &states->by_tid, (uint64_t)tid, task))
		return states->idle;
	return task;
}

struct traza_task *traza_task_get_any(struct traza_states *states, int64_t tid)
{
	if (tid <= 0)
		return states->idle;
	return traza_idmap_get(&states->by_tid, (uint64_t)tid) ?: traza_task_new(states, tid);
}

struct traza_task *traza_task_get(struct traza_states *states, int64_t tid)
{
	struct traza_task *task = traza_task_get_any(states, tid);

	return task->now.status == TRAZA_STATUS_DEAD ? traza_task_new(states, tid) : task;
}

void traza_task_rename(struct traza_states *states, struct traza_task *task, const char *name,
		       size_t length)
{
	if (!length || !traza_task_is_real(task) ||
	    (length == task->name_length && memcmp(name, task->thread.name, length) == 0))
		return;
	task->thread.name = traza_states_intern(states, name, length);
	task->name_length = strlen(task->thread.name);
	TRAZA_TELL(states, on_name, &task->thread, states->time);
}

void traza_task_rename_from(struct traza_states *states, struct traza_task *task, unsigned int slot)
{
	struct traza_value name = traza_slot_text(states, slot);

	traza_task_rename(states, task, name.text, name.count);
}

void traza_task_join(struct traza_states *states, struct traza_task *task, int64_t pid)
{
	if (task->thread.process || pid <= 0 || !traza_task_is_real(task))
		return;

	struct traza_task *process =
		pid == task->thread.tid ? task : traza_task_get_any(states, pid);

	if (process != task) {
		traza_task_join(states, process, pid);
		if (!process->files.count)
			traza_files_inherit(states, process, task, false);
		traza_idmap_cleanup(&task->files);
		task->thread.parent = NULL;
	}
	task->thread.process = &process->thread;
	process->members += task->now.status != TRAZA_STATUS_DEAD;
}

void traza_task_speak(struct traza_states *states, struct traza_task *task)
{
	task->spoke = true;
	if (task->thread.traced || !traza_task_is_real(task))
		return;
	task->thread.traced = true;
	if (task->core)
		traza_core_open(states, task->core);
	else
		task->now.begin = states->time;
}

void traza_task_bury(struct traza_states *states, struct traza_task *task)
{
	struct traza_task *process = traza_task_of(task->thread.process);

	if (task->now.status == TRAZA_STATUS_DEAD || !traza_task_is_real(task))
		return;
	if (task->core)
		traza_core_evict(states, task->core);
	task->now.rough = true;
	traza_task_close(states, task, states->time);
	traza_task_drop_call(states, task);
	traza_task_rest(states, task, TRAZA_STATUS_DEAD);
	task->thread.died = states->time;
	if (!process || --process->members == 0)
		traza_idmap_cleanup(&(process ?: task)->files);
}

/* The process of a child that the event gives no pid for, as far as the parent's call tells. */
static int64_t guess_pid(const struct traza_task *parent, int64_t tid)
{
	if (parent->thread.kernel || (parent->sort && parent->sort->effect == TRAZA_EFFECT_FORK))
		return tid;
	if (!parent->sort || parent->sort->effect != TRAZA_EFFECT_CLONE)
		return -1;
	return parent->call_flags & CLONE_THREAD_FLAG ? traza_thread_pid(&parent->thread) : tid;
}

void traza_take_fork(struct traza_states *states)
{
	int64_t tid = traza_slot_number(states, TRAZA_SLOT_TID, -1);
	int64_t pid = traza_slot_number(states, TRAZA_SLOT_PID, -1);
	struct traza_task *parent =
		traza_task_get(states, traza_slot_number(states, TRAZA_SLOT_OLD_TID, -1));
	struct traza_task *former = traza_idmap_get(&states->by_tid, (uint64_t)tid);

	if (tid <= 0 || former == parent)
		return;
	if (states->core->task == &states->core->nobody)
		traza_core_correct(states, parent);
	traza_task_rename_from(states, parent, TRAZA_SLOT_OLD_NAME);
	traza_task_join(states, parent, traza_slot_number(states, TRAZA_SLOT_OLD_PID, -1));
	if (former)
		traza_task_bury(states, former);

	struct traza_task *child = traza_task_new(states, tid);

	if (!traza_task_is_real(child))
		return;
	child->thread.born = states->time;
	child->thread.kernel = parent->thread.kernel;
	child->thread.parent = parent->thread.process ?: &parent->thread;
	child->thread.traced = parent->thread.traced;
	child->spoke = parent->spoke;
	child->newborn = true;
	if (parent->mode != TRAZA_MODE_UNKNOWN && !states->coverage.some_syscalls)
		child->mode = child->thread.kernel ? TRAZA_MODE_KERNEL : TRAZA_MODE_USER;
	traza_task_rename_from(states, child, TRAZA_SLOT_NAME);
	traza_task_join(states, child, pid > 0 ? pid : guess_pid(parent, tid));
	if (!child->thread.process || child->thread.process == &child->thread)
		traza_files_inherit(states, child, parent, false);
	traza_task_rest(states, child, TRAZA_STATUS_BLOCKED);
}

/* A thread that is not the main one takes over the process, and its tid, when it calls exec. */
static void usurp(struct traza_states *states, struct traza_task *task, int64_t tid)
{
	struct traza_task *leader = traza_task_get_any(states, tid);
	struct traza_idmap files;

	traza_task_join(states, task, tid);
	files = leader->files;
	leader->files = (struct traza_idmap){ 0 };
	traza_task_bury(states, leader);
	traza_idmap_take(&states->by_tid, (uint64_t)task->thread.tid);
	traza_states_map(states, &states->by_tid, (uint64_t)tid, task);
	traza_idmap_cleanup(&task->files);
	task->files = files;
	task->files_gaps = leader->files_gaps;
	task->members = 1;
	task->thread.tid = tid;
	task->thread.process = &task->thread;
	task->thread.parent = leader->thread.parent;
}

void traza_take_exec(struct traza_states *states)
{
	int64_t tid = traza_slot_number(states, TRAZA_SLOT_TID, -1);
	struct traza_task *task =
		traza_task_get(states, traza_slot_number(states, TRAZA_SLOT_OLD_TID, tid));
	struct traza_value path = traza_slot_text(states, TRAZA_SLOT_NAME);
	const char *slash = memrchr(path.text, '/', path.count);
	const char *name = slash ? slash + 1 : path.text;

	if (tid <= 0 || !traza_task_is_real(task))
		return;
	if (task->thread.tid != tid)
		usurp(states, task, tid);
	if (states->core->task != task)
		traza_core_correct(states, task);
	traza_task_speak(states, task);
	traza_task_join(states, task, tid);
	task->thread.kernel = false;
	traza_task_rename(states, task, name,
			  MIN((size_t)(path.text + path.count - name), NAME_BYTES));
	traza_files_inherit(states, task, task, true);
}

void traza_take_exit(struct traza_states *states)
{
	struct traza_task *task =
		traza_task_get(states, traza_slot_number(states, TRAZA_SLOT_TID, -1));

	if (!traza_task_is_real(task))
		return;
	if (states->core->task != task)
		traza_core_correct(states, task);
	traza_task_rename_from(states, task, TRAZA_SLOT_NAME);
	task->exiting = true;
	if (task->mode == TRAZA_MODE_USER) {
		traza_core_close(states, states->core, states->time);
		task->mode = TRAZA_MODE_KERNEL;
		traza_core_open(states, states->core);
	}
}

void traza_take_rename(struct traza_states *states)
{
	int64_t tid = traza_slot_number(states, TRAZA_SLOT_TID, -1);

	traza_task_rename_from(states, tid > 0 ? traza_task_get(states, tid) : states->core->task,
			       TRAZA_SLOT_NAME);
}

void traza_take_dumped_thread(struct traza_states *states)
{
	struct traza_task *task =
		traza_task_get_any(states, traza_slot_number(states, TRAZA_SLOT_TID, -1));
	int64_t status = traza_slot_number(states, TRAZA_SLOT_STATE, 0);
	int64_t ppid = traza_slot_number(states, TRAZA_SLOT_OLD_PID, -1);
	int64_t table = traza_slot_number(states, TRAZA_SLOT_TABLE, 0);

	if (!traza_task_is_real(task))
		return;
	traza_task_rename_from(states, task, TRAZA_SLOT_NAME);
	traza_task_join(states, task, traza_slot_number(states, TRAZA_SLOT_PID, -1));
	traza_task_speak(states, task);
	if (table)
		traza_states_map(states, &states->by_file_table, (uint64_t)table, task);
	if (ppid > 0 && task->thread.process == &task->thread && !task->thread.parent)
		task->thread.parent = &traza_task_get_any(states, ppid)->thread;
	/* LTTng calls a zombie a kernel thread too: neither has memory. */
	if (status == DUMPED_ZOMBIE || status == DUMPED_DEAD || task->exiting)
		return;
	if (traza_slot_number(states, TRAZA_SLOT_OLD_TID, 0) == DUMPED_KERNEL_THREAD) {
		task->thread.kernel = true;
		task->mode = TRAZA_MODE_KERNEL;
	}
	if (status == DUMPED_WAIT && task->now.status == TRAZA_STATUS_UNKNOWN && !task->core &&
	    (states->coverage.declared & TRAZA_SAW_SWITCHES)) {
		traza_task_close(states, task, states->time);
		traza_task_rest(states, task, TRAZA_STATUS_BLOCKED);
		task->dumped = true;
	}
}
