/* The deadlocks that a recording ended in, and those that its order of locking allows. */
#pragma once

#include "analysis/lock_statement.h"

/* Each step asks for the lock that the next one holds, and the last for that of the first. */
struct traza_lock_cycle {
	struct traza_lock_step *steps;
	size_t count;
	bool timed; /* one of its waits has a deadline, which will break it */
};

/* A thread that was waiting at the end. */
struct traza_lock_waiter {
	const struct traza_lock_use *wait;
	const struct traza_lock_use **holders;
	size_t holder_count;
	bool in_cycle;
};

/* Start from { 0 }. Its memory belongs to the traza_lock_names. */
struct traza_deadlocks {
	struct traza_lock_cycle *stuck;
	struct traza_lock_cycle *inversions;
	struct traza_lock_waiter *waiters; /* for locks, not for conditions; longest first */
	size_t stuck_count, inversion_count, waiter_count;
	bool cut_short; /* there may be more cycles than these */
};

/* Each of these adds what it finds in @statement. */
struct traza_error *traza_deadlocks_find_stuck(struct traza_deadlocks *deadlocks,
					       struct traza_lock_names *names,
					       const struct traza_lock_statement *statement);
struct traza_error *traza_deadlocks_find_inversions(struct traza_deadlocks *deadlocks,
						    struct traza_lock_names *names,
						    const struct traza_lock_statement *statement);
