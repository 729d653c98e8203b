/*
 * Gives names to the lock events of pool/lock_events.h: which lock a wait was for, and the stacks
 * of its waiter and its holder. Everything lasts as long as the traza_lock_names, and text may come
 * from the trace. One thread at a time.
 */
#pragma once

#include "analysis/stack.h"
#include "ctf/reader.h"

enum traza_lock_naming {
	TRAZA_NAMED_BY_VARIABLE,  /* "cache.shards[3].lock"; without symbols, "app+0x4040" */
	TRAZA_NAMED_BY_CREATION,  /* "created in queue_new (queue.c:42)" */
	TRAZA_NAMED_BY_FIRST_USE, /* "first used in Queue::push (queue.h:17)" */
	TRAZA_NAMED_BY_ADDRESS,	  /* "at 0x55d0c0de1230", where the trace tells no more */
};

/* What reports call a lock: a static one, or all those of one kind from one creation site. */
struct traza_lock {
	size_t index; /* dense: index your tables with it */
	const char *name;
	const char *kind; /* "mutex", "rwlock", "spinlock", "semaphore", "condition" or "futex" */
	enum traza_lock_naming naming;
	uint32_t flags;			  /* TRAZA_LOCK_FLAG_* */
	const struct traza_stack *origin; /* where one of them was created or first used */
	bool is_condition;
	/*
	 * A thread that waits for a semaphore that it holds itself is waiting for a signal, as in
	 * Python's Event.wait(). Such waits are for a condition, which has the semaphore here.
	 */
	const struct traza_lock *semaphore;
};

struct traza_lock_wait {
	const struct traza_lock *lock;
	uint64_t address;
	int64_t begin; /* it ended at the event's time */
	uint64_t wait_ns;
	bool shared;  /* a reader's */
	bool gave_up; /* it timed out, or was interrupted */
	int64_t pid;  /* these two are -1 where the trace does not say */
	int64_t tid;
	int64_t holder_tid; /* 0 if it is not known */
	/* Never NULL, but may be empty. Equal stacks have the same address. */
	const struct traza_stack *waiter;
	const struct traza_stack *holder;
};

struct traza_lock_names;

/*
 * Borrows @reader. It reads only the small part of it that describes locks, and nothing of a trace
 * that has none. A damaged file of symbols counts as damage in @reader.
 */
struct traza_error *traza_lock_names_new(struct traza_reader *reader,
					 struct traza_lock_names **out);
void traza_lock_names_free(struct traza_lock_names *names); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(lock_names)

/* Whether @event is a wait for a lock or a condition. It is cheap. */
bool traza_lock_names_is_wait(const struct traza_lock_names *names,
			      const struct traza_event *event);
/* Fills @out from such an event. */
struct traza_error *traza_lock_names_wait(struct traza_lock_names *names,
					  const struct traza_event *event,
					  struct traza_lock_wait *out);

/*
 * Saves the names that the trace at @path needs with it, so that it reads the same anywhere. Those
 * that @source has saved are used first; it may be NULL. A trace with no locks is left as it is.
 */
struct traza_error *traza_lock_names_save(const char *path, struct traza_reader *source);
