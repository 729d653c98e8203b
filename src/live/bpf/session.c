#include "live/bpf/session.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <time.h>

#include "base/file.h"

#define FIRST_PID_NAMESPACE 0xeffffffcU /* the kernel's PROC_PID_INIT_INO */
#define KERNEL_MINOR_BITS 20

/* Processes */

static struct traza_error *find_namespace(const char *process, struct traza_bpf_namespace *out)
{
	struct stat status;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%s/ns/pid", process);
	/* A kernel without PID namespaces has no such file. */
	if (stat(path, &status) != 0)
		return errno == ENOENT ? NULL : traza_error_errno(errno, "cannot look at %s", path);
	if (status.st_ino != FIRST_PID_NAMESPACE)
		*out = (struct traza_bpf_namespace){
			(__u64)major(status.st_dev) << KERNEL_MINOR_BITS | minor(status.st_dev),
			status.st_ino
		};
	return NULL;
}

/* From inside a namespace, BPF can tell a process only by its number in its own. */
static struct traza_error *find_root(pid_t pid, struct traza_bpf_setup *setup, __u32 *root)
{
	TRAZA_AUTO(text) struct traza_text status = { 0 };
	char process[16], path[64];

	*root = (__u32)pid;
	if (!setup->own_namespace.inode)
		return NULL;
	snprintf(process, sizeof(process), "%d", (int)pid);
	snprintf(path, sizeof(path), "/proc/%s/status", process);
	TRAZA_TRY(find_namespace(process, &setup->root_namespace));
	traza_file_read(AT_FDCWD, path, 1 << 20, &status);

	const char *line = strstr(traza_text_string(&status), "\nNStgid:");

	for (line = line ? strchr(line, '\t') : NULL; line && *line == '\t';) {
		char *end;

		*root = (__u32)strtoul(line + 1, &end, 10);
		line = end;
	}
	return NULL;
}

/* So that the first wake-up of a thread counts, though the thread has not been seen to run. */
static struct traza_error *mark_threads(const struct traza_bpf_session *session)
{
	TRAZA_AUTO(heap) __u64 *words = calloc(TRAZA_BPF_TID_WORDS, sizeof(*words));
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task", (int)session->target->pid);

	TRAZA_AUTO(dir) DIR *tasks = opendir(path);

	if (!words)
		return traza_error_nomem();
	for (const struct dirent *entry; tasks && (entry = readdir(tasks));) {
		unsigned long tid = strtoul(entry->d_name, NULL, 10);

		words[tid / 64 % TRAZA_BPF_TID_WORDS] |= (__u64)(tid != 0) << tid % 64;
	}
	if (bpf_map_update_elem(session->tables.maps[TRAZA_BPF_TIDS].fd, &(__u32){ 0 }, words, 0))
		return traza_error_errno(errno, "cannot name the threads to BPF");
	return NULL;
}

static struct traza_error *control(const struct traza_bpf_session *session, bool running,
				   __u32 root)
{
	struct traza_bpf_control value = { running, root };

	if (bpf_map_update_elem(session->tables.maps[TRAZA_BPF_CONTROL].fd, &(__u32){ 0 }, &value,
				0))
		return traza_error_errno(errno, "cannot steer the BPF program");
	return NULL;
}

/* Programs */

enum {
	ON_FORK,
	ON_EXEC,
	ON_EXIT,
	ON_FREE,
	ON_NEW_TID,
	ON_FREE_TID,
	LIFE_HOOKS
};

static struct traza_error *load_life_event(struct traza_bpf_session *session, const char *group,
					   const char *name, struct traza_kevent **event,
					   __u16 *tid_at)
{
	TRAZA_TRY(traza_bpf_events_open_tracefs(&session->events));
	TRAZA_TRY(traza_kevent_load(session->events.tracefs, group, name, event));
	for (size_t i = 0; i < (*event)->field_count; i++) {
		if (strcmp((*event)->fields[i].source, "pid") == 0)
			*tid_at = (*event)->fields[i].offset;
	}
	return *tid_at ? NULL : traza_error_new(TRAZA_ERR_FAILED, "%s has no field pid", name);
}

/* Attaches the programs that follow threads, before any other that has the same tracepoint. */
static struct traza_error *follow_lives(struct traza_bpf_session *session,
					struct traza_bpf_constants *constants)
{
	static const char *const tracepoints[] = { "task_newtask", "sched_process_exec",
						   "sched_process_exit", "sched_process_free" };
	struct traza_bpf_setup *setup = &constants->setup;
	bool everyone = setup->target == TRAZA_BPF_ALL;
	const char *names[LIFE_HOOKS] = {
		[ON_FORK] = !everyone ? "traza_fork" : NULL,
		[ON_EXEC] = !everyone || setup->exec_abandons ? "traza_exec" : NULL,
		[ON_EXIT] = setup->exit_abandons ? "traza_exit" : NULL,
		[ON_FREE] = session->design.has_threads ? "traza_free" : NULL,
		[ON_NEW_TID] = setup->knows_tids || setup->keyed_by_tid ? "traza_new_tid" : NULL,
		[ON_FREE_TID] = setup->keyed_by_tid ? "traza_free_tid" : NULL,
	};
	TRAZA_AUTO(kevent) struct traza_kevent *made = NULL;
	TRAZA_AUTO(kevent) struct traza_kevent *freed = NULL;
	struct traza_error *err = NULL;
	int fds[LIFE_HOOKS];

	if (!names[ON_FREE] && !names[ON_NEW_TID])
		return NULL;
	if (names[ON_NEW_TID])
		TRAZA_TRY(load_life_event(session, "task", tracepoints[ON_FORK], &made,
					  &setup->new_tid_at));
	if (names[ON_FREE_TID])
		TRAZA_TRY(load_life_event(session, "sched", tracepoints[ON_FREE], &freed,
					  &setup->freed_tid_at));
	TRAZA_TRY(traza_bpf_load(&session->tables, constants, names, LIFE_HOOKS, fds));
	for (size_t i = 0; i < LIFE_HOOKS; i++) {
		TRAZA_AUTO(fd) int fd = fds[i]; /* Its attachment keeps it. */

		if (fd >= 0 && !err)
			err = i < ON_NEW_TID
				      ? traza_bpf_hook_raw(&session->hooks, fd, tracepoints[i])
				      : traza_bpf_hook_tracepoint(&session->hooks, fd,
								  i == ON_NEW_TID ? made : freed,
								  0);
	}
	return err;
}

static struct traza_error *load_copy(struct traza_bpf_session *session,
				     const struct traza_bpf_constants *constants, int *program)
{
	static const char *const halves[][2] = { { "enter", "leave" },
						 { "push", "pop" },
						 { "open", "close" } };
	const struct traza_question *question = session->question;
	bool detailed = question->by_count || question->clause_count || question->sum.text ||
			question->hist.text;
	int pairing = question->key_count ? 2 : constants->setup.nests;
	char name[BPF_OBJ_NAME_LEN];

	snprintf(name, sizeof(name), "traza_%s%s",
		 constants->plan.role == TRAZA_BPF_COUNT ? "count"
							 : halves[pairing][constants->plan.role],
		 detailed ? "_x" : "");
	TRAZA_TRY(traza_bpf_load(&session->tables, constants, &(const char *){ name }, 1, program));
	return traza_bpf_hooks_hold(&session->hooks, *program);
}

static struct traza_error *hook_probe(struct traza_bpf_session *session, int program,
				      const struct traza_bpf_event *event)
{
	struct traza_error *err = traza_bpf_hook_probe(&session->hooks, program, event);
	int code = err ? traza_error_code(err) : 0;

	if (!code || !event->probe->by_pattern || code == EMFILE || code == ENOMEM ||
	    code == EPERM || code == EACCES)
		return err;
	traza_text_printf(&session->notes, "%s\n", traza_error_message(err));
	traza_error_free(err);
	return NULL;
}

/* Loads the copy for the plan @number, and attaches it to its events. */
static struct traza_error *install(struct traza_bpf_session *session,
				   struct traza_bpf_constants *constants, size_t number, bool late)
{
	const struct traza_bpf_event *events = session->events.items;
	const struct traza_bpf_event *end = events + session->events.count;
	struct traza_bpf_plan *plan = &constants->plan;
	int program;

	*plan = session->design.plans[number];
	if (late)
		plan->hook = TRAZA_BPF_CALL_LATE;
	memset(constants->calls, 0, sizeof(constants->calls));
	for (const struct traza_bpf_event *event = events; event < end; event++) {
		if (event->plan == number && traza_bpf_event_is_call(event))
			constants->calls[event->tag.call] = event->tag;
	}
	TRAZA_TRY(load_copy(session, constants, &program));
	if (plan->hook >= TRAZA_BPF_CALL_ENTRY)
		return traza_bpf_hook_raw(&session->hooks, program,
					  plan->hook == TRAZA_BPF_CALL_ENTRY ? "sys_enter"
									     : "sys_exit");
	for (const struct traza_bpf_event *event = events; event < end; event++) {
		if (event->plan == number && event->probe)
			TRAZA_TRY(hook_probe(session, program, event));
		else if (event->plan == number)
			TRAZA_TRY(traza_bpf_hook_tracepoint(&session->hooks, program, event->kevent,
							    event->tag.bits));
	}
	return NULL;
}

/*
 * An event on both sides must first end and then begin. A tracepoint runs its programs in the
 * order of their attachment, and a probe in the opposite one.
 */
static bool goes_first(const struct traza_bpf_plan *plan)
{
	return (plan->role == TRAZA_BPF_END) != (plan->hook == TRAZA_BPF_PROBE);
}

static struct traza_error *install_all(struct traza_bpf_session *session)
{
	const struct traza_bpf_design *design = &session->design;
	TRAZA_AUTO(heap) struct traza_bpf_constants *constants = calloc(1, sizeof(*constants));

	if (!constants)
		return traza_error_nomem();
	constants->setup = design->setup;
	constants->plan.role = TRAZA_BPF_FOLLOW;
	TRAZA_TRY(follow_lives(session, constants));
	for (size_t i = 0; i < design->plan_count; i++) {
		if (design->plans[i].needs_files)
			TRAZA_TRY(install(session, constants, i, true));
	}
	for (int first = 1; first >= 0; first--) {
		for (size_t i = 0; i < design->plan_count; i++) {
			const struct traza_bpf_plan *plan = &design->plans[i];
			bool counts_nothing = plan->role == TRAZA_BPF_COUNT && plan->failed;

			if (goes_first(plan) == first && !counts_nothing)
				TRAZA_TRY(install(session, constants, i, false));
		}
	}
	return NULL;
}

static int64_t nanoseconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * TRAZA_NS_PER_SEC + now.tv_nsec;
}

struct traza_error *traza_bpf_session_start(struct traza_bpf_session *session)
{
	static const enum traza_bpf_target targets[] = {
		[TRAZA_LIVE_COMMAND] = TRAZA_BPF_COMMAND,
		[TRAZA_LIVE_PROCESS] = TRAZA_BPF_PROCESS,
		[TRAZA_LIVE_ALL] = TRAZA_BPF_ALL,
	};
	struct traza_bpf_setup *setup = &session->design.setup;
	bool is_process = session->target->kind == TRAZA_LIVE_PROCESS;
	__u32 root = 0;

	TRAZA_TRY(traza_bpf_design_make(&session->design, session->question,
					targets[session->target->kind], &session->events));
	TRAZA_TRY(find_namespace("self", &setup->own_namespace));
	setup->own_pid = (__u32)getpid();
	setup->root_namespace = setup->own_namespace;
	if (is_process)
		TRAZA_TRY(find_root(session->target->pid, setup, &root));
	TRAZA_TRY(traza_bpf_tables_make(&session->tables, &session->design, session->question));
	if (is_process && setup->knows_tids && !setup->own_namespace.inode)
		TRAZA_TRY(mark_threads(session));
	TRAZA_TRY(control(session, false, root));
	TRAZA_TRY(install_all(session));
	session->epoch = nanoseconds(CLOCK_REALTIME) - nanoseconds(CLOCK_MONOTONIC);
	return control(session, true, root);
}

struct traza_error *traza_bpf_session_adopt(struct traza_bpf_session *session, pid_t child)
{
	if (session->target->kind != TRAZA_LIVE_COMMAND)
		return NULL;
	return control(session, true, (__u32)child);
}

struct traza_error *traza_bpf_session_stop(struct traza_bpf_session *session)
{
	TRAZA_TRY(control(session, false, 0));
	session->missed = traza_bpf_hooks_missed(&session->hooks);
	session->stopped = true;
	return NULL;
}

void traza_bpf_session_free(struct traza_bpf_session *session)
{
	if (!session)
		return;
	if (session->tables.count == TRAZA_BPF_MAP_COUNT && !session->stopped)
		traza_error_free(control(session, false, 0));
	traza_bpf_hooks_cleanup(&session->hooks);
	traza_bpf_tables_cleanup(&session->tables);
	traza_bpf_design_cleanup(&session->design);
	traza_bpf_events_cleanup(&session->events);
	traza_text_cleanup(&session->notes);
	free(session);
}
