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
#include "pool/clock.h"

#define FIRST_PID_NAMESPACE 0xeffffffcU /* the kernel's PROC_PID_INIT_INO */
#define KERNEL_MINOR_BITS 20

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
	/* There $tid is not the number that the kernel's records have. */
	if (setup->own_namespace.inode &&
	    session->design.plans[0].keys[0].source == TRAZA_BPF_FROM_TID)
		setup->keyed_by_tid = false;
	if (is_process)
		TRAZA_TRY(find_root(session->target->pid, setup, &root));
	TRAZA_TRY(traza_bpf_tables_make(&session->tables, &session->design, session->question));
	if (is_process && setup->knows_tids && !setup->own_namespace.inode)
		TRAZA_TRY(mark_threads(session));
	TRAZA_TRY(control(session, false, root));
	TRAZA_TRY(traza_bpf_session_install(session));
	session->epoch =
		(int64_t)(traza_clock_ns(CLOCK_REALTIME) - traza_clock_ns(CLOCK_MONOTONIC));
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
