/* Pairs futex calls into waits, and finds for each the call that woke it. */
#pragma once

#include "record/futex/spaces.h"

#define TRAZA_FUTEX_BUCKETS 4096

/* A futex word of one process, waited for in one way. */
struct traza_futex_group {
	uint64_t key[4];
	uint32_t number;
	uint64_t address;
	uint64_t place;			       /* as in lock_events.h */
	const struct traza_futex_stack *stack; /* of its first wait */
	uint32_t value;			       /* that its first wait expected */
	bool steady;			       /* every wait expected that */
	bool inherits;			       /* the kernel knows its owner */
	bool plain;			       /* its first wait was a FUTEX_WAIT */
	bool other;			       /* it stands for all that found no room */
};

struct traza_futex_wait {
	pid_t pid, tid;
	uint64_t address;
	uint64_t begin;
	bool timed;
	const struct traza_futex_group *group;
	const struct traza_futex_stack *stack;
	pid_t waker;				     /* or 0 */
	const struct traza_futex_stack *waker_stack; /* or NULL */

	/* Private. */
	struct traza_futex_wait *next_of_thread, *next_of_word;
	pid_t scope; /* its process, or 0 if its word may be shared */
	bool woken;
	uint64_t epoch;
};

/* Start from { .spaces, .ended, .context }, under TRAZA_AUTO(futex_waits). */
struct traza_futex_waits {
	struct traza_spaces *spaces; /* borrowed, with its arena */
	void (*ended)(void *context, const struct traza_futex_wait *wait, uint64_t time,
		      enum traza_lock_outcome outcome);
	void *context;

	struct traza_futex_group **groups; /* by number, from 1 */
	size_t group_count;
	uint64_t ungrouped; /* waits whose word found no room for a group of its own */
	uint64_t doubtful;  /* waits that were left out, since samples were lost meanwhile */
	struct traza_futex_wait *threads[TRAZA_FUTEX_BUCKETS]; /* chains of those in progress */

	struct traza_futex_wait *words[TRAZA_FUTEX_BUCKETS]; /* private, like the rest */
	struct traza_table table;
	uint64_t epoch;
};

/* Takes a sample of any kind. */
struct traza_error *traza_futex_waits_follow(struct traza_futex_waits *waits,
					     const struct traza_futex_sample *sample);
/* The wait in progress of @tid, or NULL. */
const struct traza_futex_wait *traza_futex_waits_find(struct traza_futex_waits *waits, pid_t tid);
void traza_futex_waits_cleanup(struct traza_futex_waits *waits);
