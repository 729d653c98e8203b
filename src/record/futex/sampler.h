/*
 * Samples the futex calls of some threads, and of all that they start, with perf_event_open(). An
 * entry comes with a copy of the stack. Samples of all CPUs are handed out in the order of time.
 */
#pragma once

#include <poll.h>
#include <sys/types.h>

#include "symbols/unwind.h"

#define TRAZA_FUTEX_STACK_BYTES 8192

struct traza_futex_call {
	uint64_t address, address2, timeout;
	uint32_t op, value;
	struct traza_stack_copy stack;
};

/* Code that a process has mapped. */
struct traza_futex_mapping {
	uint64_t start, end, offset;
	uint64_t device, inode;
	const char *path;
};

struct traza_futex_sample {
	enum {
		TRAZA_FUTEX_ENTRY,  /* call */
		TRAZA_FUTEX_RETURN, /* result */
		TRAZA_FUTEX_MAP,    /* mapping */
		TRAZA_FUTEX_FORK,   /* a process, from parent */
		TRAZA_FUTEX_EXEC,
		TRAZA_FUTEX_EXIT, /* of a thread */
		TRAZA_FUTEX_LOSS, /* of lost samples */
	} kind;
	uint64_t time; /* CLOCK_MONOTONIC */
	pid_t pid, tid;
	union {
		struct traza_futex_call call;
		struct traza_futex_mapping mapping;
		int64_t result;
		pid_t parent;
		uint64_t lost;
	};
};

struct traza_sampler;

/* @buffer_bytes is for all CPUs together; 0 selects the default. */
struct traza_error *traza_sampler_new(uint64_t buffer_bytes, struct traza_sampler **out);
void traza_sampler_free(struct traza_sampler *sampler); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(sampler)

/* Takes the children that this thread forks from here on, each from its exec(). */
struct traza_error *traza_sampler_take_children(struct traza_sampler *sampler);
/* Takes every thread of the system. */
struct traza_error *traza_sampler_take_all(struct traza_sampler *sampler);
/* Takes all the threads of @pid. */
struct traza_error *traza_sampler_take_process(struct traza_sampler *sampler, pid_t pid);

/* Sleeps until a buffer fills, one of the @count (at most 2) @others is ready, or @ms have passed.
 */
void traza_sampler_wait(struct traza_sampler *sampler, struct pollfd *others, size_t count, int ms);
/* The next sample from before @limit, valid until the next call; or NULL. */
const struct traza_futex_sample *traza_sampler_next(struct traza_sampler *sampler, uint64_t limit);
/* Stops sampling. Returns how many entries and returns there have been, lost or not. */
uint64_t traza_sampler_stop(struct traza_sampler *sampler);
