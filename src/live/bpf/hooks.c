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
	return result_of(hold(hooks, bpf_raw_tracepoint_open(tracepoint, program), TRAZA_BPF_LINK),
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
	return hold(hooks, bpf_link_create(program, fd, BPF_PERF_EVENT, &options), TRAZA_BPF_LINK);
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

/*
 * Whoever closes a perf event last waits for several grace periods: tens of milliseconds each. A
 * map of perf events lets go of its own in a kernel thread, so they are left to such a map.
 * Closing the link of a perf event waits too, unless the event is gone...
 */
void traza_bpf_hooks_cleanup(struct traza_bpf_hooks *hooks)
{
	TRAZA_AUTO(fd) int heir = -1;

	for (__u32 i = 0; i < hooks->count; i++) {
		if (hooks->held[i].kind == TRAZA_BPF_PERF_EVENT && heir < 0)
			heir = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "traza_heir",
					      sizeof(i), sizeof(int), (__u32)hooks->count, NULL);
		if (hooks->held[i].kind == TRAZA_BPF_PERF_EVENT)
			bpf_map_update_elem(heir, &i, &hooks->held[i].fd, BPF_ANY);
		close(hooks->held[i].fd);
	}
	free(hooks->held);
	*hooks = (struct traza_bpf_hooks){ 0 };
}
