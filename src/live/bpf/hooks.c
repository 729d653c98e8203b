#include "live/bpf/hooks.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/file.h"

/* Bits of perf_event_attr.config, as the format folder of both kinds of probe has them. */
#define CONFIG_RETURN 1
#define CONFIG_SEMAPHORE_SHIFT 32

/* Returns 0 or an errno value. @fd is the result of a call that has just set errno. */
static int hold(struct traza_bpf_hooks *hooks, int fd, int kind)
{
	if (fd < 0)
		return errno;
	if (!traza_array_reserve(&hooks->held, &hooks->capacity, hooks->count + 1,
				 sizeof(*hooks->held))) {
		close(fd);
		return ENOMEM;
	}
	hooks->held[hooks->count++] = (struct traza_bpf_held){ fd, kind };
	return 0;
}

struct traza_error *traza_bpf_hooks_hold(struct traza_bpf_hooks *hooks, int program)
{
	return hold(hooks, program, TRAZA_BPF_PROGRAM) ? traza_error_nomem() : NULL;
}

static struct traza_error *result_of(int code, const char *name)
{
	return code ? traza_error_errno(code, "BPF cannot attach to %s", name) : NULL;
}

struct traza_error *traza_bpf_hook_raw(struct traza_bpf_hooks *hooks, int program,
				       const char *tracepoint)
{
	return result_of(
		hold(hooks, bpf_raw_tracepoint_open(tracepoint, program), TRAZA_BPF_RAW_LINK),
		tracepoint);
}

/* A program runs on every CPU, whichever its perf event is on, and though that stays disabled. */
static int hook_perf(struct traza_bpf_hooks *hooks, int program, struct perf_event_attr *attr,
		     uint64_t cookie, int kind)
{
	attr->size = sizeof(*attr);
	attr->disabled = true;

	int fd = (int)syscall(SYS_perf_event_open, attr, -1, sched_getcpu(), -1,
			      PERF_FLAG_FD_CLOEXEC);
	int code = hold(hooks, fd, kind);

	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
	if (code)
		return code;
	return hold(hooks, bpf_link_create(program, fd, BPF_PERF_EVENT, &options), kind);
}

struct traza_error *traza_bpf_hook_tracepoint(struct traza_bpf_hooks *hooks, int program,
					      const struct traza_kevent *event, uint64_t cookie)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT, .config = event->id };

	return result_of(hook_perf(hooks, program, &attr, cookie, TRAZA_BPF_PERF_EVENT),
			 event->name);
}

struct traza_error *traza_bpf_hook_probe(struct traza_bpf_hooks *hooks, int program,
					 const struct traza_bpf_event *event)
{
	const struct traza_dynprobe *probe = event->probe;
	const char *kind = probe->path ? "uprobe" : "kprobe";
	TRAZA_AUTO(text) struct traza_text type = { 0 };
	char path[64];

	snprintf(path, sizeof(path), "/sys/bus/event_source/devices/%s/type", kind);
	if (traza_file_read(AT_FDCWD, path, sizeof(path), &type))
		return traza_error_new(TRAZA_ERR_FAILED, "this kernel offers BPF no %ss", kind);

	struct perf_event_attr attr = {
		.type = (__u32)strtoul(traza_text_string(&type), NULL, 10),
		.config = (traza_bpf_event_is_return(event) ? CONFIG_RETURN : 0) |
			  event->site->semaphore << CONFIG_SEMAPHORE_SHIFT,
		.config1 = (uintptr_t)(probe->path ?: probe->function),
		.config2 = event->site->offset,
	};

	return result_of(
		hook_perf(hooks, program, &attr, event->tag.bits,
			  event->site->semaphore ? TRAZA_BPF_SEMAPHORE : TRAZA_BPF_PERF_EVENT),
		event->name);
}

uint64_t traza_bpf_hooks_missed(const struct traza_bpf_hooks *hooks)
{
	uint64_t missed = 0;

	for (size_t i = 0; i < hooks->count; i++) {
		struct bpf_prog_info info = { 0 };
		__u32 size = sizeof(info);

		if (hooks->held[i].kind == TRAZA_BPF_PROGRAM &&
		    bpf_obj_get_info_by_fd(hooks->held[i].fd, &info, &size) == 0)
			missed += info.recursion_misses;
	}
	return missed;
}

/* In the heir: closes all but what @hooks holds and @keep, so as to hold no pipe open. */
static void close_others(const struct traza_bpf_hooks *hooks, int keep)
{
	int highest = keep;

	for (size_t i = 0; i < hooks->count; i++)
		highest = MAX(highest, hooks->held[i].fd);
	syscall(SYS_close_range, highest + 1, ~0U, 0);
	for (int fd = 0; fd < highest; fd++) {
		bool held = fd == keep;

		for (size_t i = 0; i < hooks->count; i++)
			held |= hooks->held[i].fd == fd;
		if (!held)
			close(fd);
	}
}

/*
 * Whoever closes a perf event or its link last waits for a grace period or two: a tenth of a
 * second for each. So a process is left to be that one. It ends once the returned descriptor is
 * closed, and since it sends no signal then, no wait() for a command sees it.
 */
static int leave_heir(const struct traza_bpf_hooks *hooks)
{
	int ends[2];
	char byte;

	if (pipe2(ends, O_CLOEXEC) != 0)
		return -1;
	if (syscall(SYS_clone, 0, 0, 0, 0, 0) == 0) {
		close_others(hooks, ends[0]);
		_exit(read(ends[0], &byte, 1) != 0);
	}
	close(ends[0]);
	return ends[1];
}

void traza_bpf_hooks_cleanup(struct traza_bpf_hooks *hooks)
{
	bool slow = false;

	for (size_t i = 0; i < hooks->count; i++) {
		if (hooks->held[i].kind == TRAZA_BPF_SEMAPHORE)
			close(traza_fd_move(&hooks->held[i].fd));
		slow |= hooks->held[i].kind == TRAZA_BPF_PERF_EVENT;
	}

	int heir = slow ? leave_heir(hooks) : -1;

	for (size_t i = 0; i < hooks->count; i++)
		traza_fd_cleanup(&hooks->held[i].fd);
	traza_fd_cleanup(&heir);
	free(hooks->held);
	*hooks = (struct traza_bpf_hooks){ 0 };
}
