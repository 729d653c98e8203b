/* One thread's wait for a lock or a condition: its sums, and for a lock its event. */
#pragma once

#include "preload/directory.h"
#include "preload/intern.h"

struct traza_wait {
	enum traza_lock_kind kind;
	struct traza_ledger_lock *record; /* pinned; NULL if there was no room */
	struct traza_ledger_use use;
	uint64_t start;
	uint32_t state;
	uint32_t process;
	uint32_t holder; /* as the lock itself names it, for one that is in another program */
	bool own;	 /* a semaphore that this thread holds itself */
	bool blocked;	 /* it is counted among the process's */
	struct traza_stack stack;
};

/* All the work that can be done before the lock is had. Each of these keeps errno. */
void traza_wait_begin(struct traza_wait *wait, const struct traza_object *object,
		      enum traza_lock_mode mode, bool timed);
void traza_wait_end(struct traza_wait *wait, enum traza_lock_outcome outcome);
/* The call refused to wait, so nothing is counted. */
void traza_wait_drop(struct traza_wait *wait);
