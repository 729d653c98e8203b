#include "record/kernel/watch.h"

#include <errno.h>
#include <sched.h>

#include "kernel/compat.h"

/* Fields by their names in tracefs. Those of threads come first. */
static const struct {
	const char *group;
	const char *event;
	const char *fields[3];
} watched[TRAZA_KWATCH_KINDS] = {
	[TRAZA_KWATCH_BIRTH] = { "task", "task_newtask", { "pid", "comm", "clone_flags" } },
	[TRAZA_KWATCH_EXEC] = { "sched", "sched_process_exec", { "pid", "filename" } },
	[TRAZA_KWATCH_RENAME] = { "task", "task_rename", { "pid", "newcomm" } },
	[TRAZA_KWATCH_SWITCH] = { "sched", "sched_switch", { "prev_pid", "prev_comm" } },
	[TRAZA_KWATCH_NEW_REQUEST] = { "block", "block_getrq", { "dev", "sector" } },
	[TRAZA_KWATCH_FRONT_MERGE] = { "block", "block_bio_frontmerge", { "dev", "sector" } },
	[TRAZA_KWATCH_INSERT] = { "block", "block_rq_insert", { "dev", "sector" } },
	[TRAZA_KWATCH_ISSUE] = { "block", "block_rq_issue", { "dev", "sector" } },
	[TRAZA_KWATCH_REQUEUE] = { "block", "block_rq_requeue", { "dev", "sector" } },
	[TRAZA_KWATCH_COMPLETE] = { "block", "block_rq_complete", { "dev", "sector" } },
};

const char *const *traza_kwatch_needs(bool requests)
{
	static const char *const paths[] = {
		"block/block_getrq", "block/block_bio_frontmerge", "task/task_newtask",
		"task/task_rename",  "sched/sched_process_exec",   NULL
	};

	return requests ? paths : paths + 2;
}

static struct traza_error *load(struct traza_kwatch *watch, int tracefs, enum traza_kwatched kind)
{
	TRAZA_AUTO(kevent) struct traza_kevent *event = NULL;

	TRAZA_TRY(traza_kevent_load(tracefs, watched[kind].group, watched[kind].event, &event));
	for (size_t i = 0; i < TRAZA_COUNT(watched[kind].fields) && watched[kind].fields[i]; i++) {
		for (size_t field = event->field_count; field-- > 0;) {
			if (strcmp(event->fields[field].source, watched[kind].fields[i]) == 0)
				watch->fields[kind][i] = event->fields[field];
		}
	}
	watch->type_offset = event->type_offset;
	watch->tid_offset = event->tid_offset;
	watch->kinds[(uint16_t)event->id] = (uint8_t)kind;
	return NULL;
}

struct traza_error *traza_kwatch_prepare(struct traza_kwatch *watch, int tracefs, bool requests)
{
	enum traza_kwatched end = requests ? TRAZA_KWATCH_KINDS : TRAZA_KWATCH_NEW_REQUEST;

	for (enum traza_kwatched kind = TRAZA_KWATCH_BIRTH; kind < end; kind++) {
		if (!watch->fields[kind][1].name[0])
			TRAZA_TRY(load(watch, tracefs, kind));
	}
	return NULL;
}

static int64_t number_or(const struct traza_kfield *field, const char *record, int64_t otherwise)
{
	return field->name[0] ? traza_kfield_integer(field, record) : otherwise;
}

/* Each of these records has a thread's id and its name. @tid is who wrote it. */
static void see_thread(struct traza_kwatch *watch, enum traza_kwatched kind, int32_t tid,
		       const char *record, size_t size)
{
	const struct traza_kfield *fields = watch->fields[kind];
	int32_t subject = (int32_t)number_or(&fields[0], record, tid);
	struct traza_kfield_bytes comm = traza_kfield_bytes(&fields[1], record, size);
	int32_t pid = subject;
	struct traza_kthread thread;

	if (subject == 0)
		return;
	if (kind != TRAZA_KWATCH_BIRTH) {
		const struct traza_kthread *known = traza_kthreads_find(&watch->threads, subject);

		if (known->size == TRAZA_KTHREAD_COMM_AT + comm.length + 1 &&
		    memcmp(traza_kthread_comm(known), comm.start, comm.length) == 0)
			return;
		pid = known->pid;
	} else if (number_or(&fields[2], record, 0) & CLONE_THREAD) {
		pid = traza_kthreads_find(&watch->threads, tid)->pid;
	}
	traza_kthread_init(&thread, subject, pid, comm.start, comm.length);
	traza_kthreads_put(&watch->threads, &thread);
}

void traza_kwatch_check_program(struct traza_kwatch *watch, int32_t pid, const char *path)
{
	if (watch->compat.size == 0 && traza_is_compat_program(pid, path))
		watch->compat = *traza_kthreads_find(&watch->threads, pid);
}

static void see_exec(struct traza_kwatch *watch, int32_t tid, const char *record, size_t size)
{
	struct traza_kfield_bytes name =
		traza_kfield_bytes(&watch->fields[TRAZA_KWATCH_EXEC][1], record, size);
	TRAZA_AUTO(heap) char *path = strndup(name.start, name.length);

	traza_kwatch_check_program(watch, tid, path);
}

/* Never 0. A flush has no sector, which kernels write as 0 or as all ones. */
static uint64_t key_of(const struct traza_kwatch *watch, enum traza_kwatched kind,
		       const char *record)
{
	int64_t sector = number_or(&watch->fields[kind][1], record, 0);
	uint64_t device = (uint64_t)number_or(&watch->fields[kind][0], record, 0);

	return (device * UINT64_C(0xC2B2AE3D27D4EB4F) + (uint64_t)MAX(sector, 0)) ?: 1;
}

static uint64_t *set_of(struct traza_kwatch *watch, uint64_t key)
{
	return watch->requests[(key * UINT64_C(0x9E3779B97F4A7C15) >> 40) % TRAZA_KWATCH_REQUESTS];
}

void traza_kwatch_see(struct traza_kwatch *watch, enum traza_kwatched kind, int32_t tid,
		      const char *record, size_t size)
{
	if (kind == TRAZA_KWATCH_EXEC) {
		see_exec(watch, tid, record, size);
	} else if (kind < TRAZA_KWATCH_NEW_REQUEST) {
		see_thread(watch, kind, tid, record, size);
	} else if (kind <= TRAZA_KWATCH_FRONT_MERGE) {
		/* These two fire in the thread that asks, and give the request's first sector. */
		uint64_t key = key_of(watch, kind, record);
		uint64_t *set = set_of(watch, key);

		if (set[0] && set[0] != key)
			set[1] = set[0];
		set[0] = key;
	}
}

bool traza_kwatch_owns(struct traza_kwatch *watch, enum traza_kwatched kind, const char *record)
{
	if (kind < TRAZA_KWATCH_INSERT)
		return false;

	uint64_t key = key_of(watch, kind, record);
	uint64_t *set = set_of(watch, key);
	bool owned = set[0] == key || set[1] == key;

	for (size_t way = 0; way < 2 && kind == TRAZA_KWATCH_COMPLETE; way++)
		set[way] = set[way] == key ? 0 : set[way];
	return owned;
}
