/*
 * The process and the name of each thread, of which a kernel record has only the id. It is a cache
 * of fixed size, with no pointers, that forks and renames keep true and /proc fills.
 */
#pragma once

#include "record/kernel/packet.h"

#define TRAZA_KTHREAD_SETS 4096
#define TRAZA_KTHREAD_WAYS 4
#define TRAZA_KTHREAD_COMM_AT 6

struct traza_kthread {
	int32_t tid;
	int32_t pid;  /* -1 if it was gone before it could be looked up */
	uint8_t size; /* of @context; 0 for a free entry */
	/* As each of its events has it: the pid and the tid in 24 bits each, and the name. */
	char context[23];
};

struct traza_kthreads {
	struct traza_kthread sets[TRAZA_KTHREAD_SETS][TRAZA_KTHREAD_WAYS];
};

/* @comm has at most @length bytes. */
void traza_kthread_init(struct traza_kthread *thread, int32_t tid, int32_t pid, const char *comm,
			size_t length);

/* What each returns is valid until the next call. */
const struct traza_kthread *traza_kthreads_put(struct traza_kthreads *threads,
					       const struct traza_kthread *thread);
/* Asks /proc afresh. */
const struct traza_kthread *traza_kthreads_load(struct traza_kthreads *threads, int32_t tid);

TRAZA_INLINE const struct traza_kthread *traza_kthreads_find(struct traza_kthreads *threads,
							     int32_t tid)
{
	const struct traza_kthread *set = threads->sets[(uint32_t)tid % TRAZA_KTHREAD_SETS];

	for (size_t way = 0; way < TRAZA_KTHREAD_WAYS; way++) {
		if (set[way].tid == tid && set[way].size)
			return &set[way];
	}
	return traza_kthreads_load(threads, tid);
}

static inline const char *traza_kthread_comm(const struct traza_kthread *thread)
{
	return thread->context + TRAZA_KTHREAD_COMM_AT;
}
