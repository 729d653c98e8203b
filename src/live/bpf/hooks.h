/* Attaches loaded programs to events, by descriptors alone, and holds those descriptors. */
#pragma once

#include "live/bpf/events.h"

/* Start from { 0 }. */
struct traza_bpf_hooks {
	struct traza_bpf_held {
		int fd;
		enum {
			TRAZA_BPF_PROGRAM,
			TRAZA_BPF_RAW_LINK,
			TRAZA_BPF_PERF_EVENT, /* or its link */
			TRAZA_BPF_SEMAPHORE,  /* the same, where it has raised one */
		} kind;
	} * held;
	size_t count;
	size_t capacity;
};

/* Takes @program, even on failure. */
struct traza_error *traza_bpf_hooks_hold(struct traza_bpf_hooks *hooks, int program);
struct traza_error *traza_bpf_hook_raw(struct traza_bpf_hooks *hooks, int program,
				       const char *tracepoint);
struct traza_error *traza_bpf_hook_tracepoint(struct traza_bpf_hooks *hooks, int program,
					      const struct traza_kevent *event, uint64_t cookie);
struct traza_error *traza_bpf_hook_probe(struct traza_bpf_hooks *hooks, int program,
					 const struct traza_bpf_event *event);

/* How often the kernel did not run a program, because it was running one already. */
uint64_t traza_bpf_hooks_missed(const struct traza_bpf_hooks *hooks);
/* Semaphores are down when it returns. The rest goes within moments. */
void traza_bpf_hooks_cleanup(struct traza_bpf_hooks *hooks);
