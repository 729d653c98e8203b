/* Which locks were contended, who waited for them, and who held them meanwhile. */
#pragma once

#include "analysis/deadlocks.h"
#include "analysis/gallery.h"
#include "analysis/query.h"
#include "base/results.h"

/* The waits that have one stack for their waiter, or one for their holder. */
struct traza_lock_share {
	const struct traza_stack *stack;
	uint64_t count;
	uint64_t wait_ns;
	uint64_t wait_max_ns;
};

struct traza_lock_shares {
	struct traza_lock_share **items; /* longest wait first */
	size_t count;
	uint64_t unknown_ns; /* the waits that have no stack */
};

/* The waits for one of the locks of a row. */
struct traza_lock_instance {
	struct traza_lock_place {
		uint64_t address;
		int64_t pid; /* -1 for a lock that processes share, or if the trace does not say */
	} place;
	uint64_t count;
	uint64_t wait_ns;
};

struct traza_lock_row {
	const struct traza_lock *lock;
	/*
	 * For a condition, @contended counts its waits. Unless @counted, they are summed from the
	 * waits that were read, and acquisitions, failed tries, owner changes and holds are
	 * unknown.
	 */
	struct traza_lock_totals totals;
	bool counted;
	uint64_t seen; /* the waits that were read, from which the rest comes */
	uint64_t seen_ns;
	struct traza_lock_wait worst; /* if @seen */
	struct traza_lock_shares waiters;
	struct traza_lock_shares holders;
	const struct traza_lock_instance *hottest; /* NULL for a variable */
	uint64_t instances_seen;		   /* the addresses that were waited for */
};

struct traza_lock_rows {
	struct traza_lock_row **items;
	size_t count;
	uint64_t wait_ns;	       /* of all */
	struct traza_gallery *gallery; /* of the waits that were read; NULL if there were none */
};

enum traza_lock_sort {
	TRAZA_SORT_WAIT,
	TRAZA_SORT_MAX_WAIT,
	TRAZA_SORT_CONTENDED,
	TRAZA_SORT_ACQUIRED,
	TRAZA_SORT_CHANGES,
	TRAZA_SORT_HOLD,
	TRAZA_SORT_MAX_HOLD,
};

extern const char *const traza_lock_sort_names[]; /* ends with NULL */

/* Start from { 0 }, under TRAZA_AUTO(locks). */
struct traza_locks {
	struct traza_lock_rows locks; /* longest total wait first */
	struct traza_lock_rows conditions;
	struct traza_deadlocks deadlocks;
	const struct traza_lock_realtime **realtime; /* one for each lock */
	size_t realtime_count;

	bool recorded; /* the trace has lock events at all */
	bool partial;  /* a range, a filter or a limit chose among the waits */
	bool unstated; /* some waits lack their recording's totals and names */
	bool order;
	bool futex;
	uint64_t processes;
	uint64_t waits_missing; /* that are in the totals, but not in the trace */
	uint64_t overflow[TRAZA_OVERFLOW_KINDS];
	const char **unseen_names; /* of some of the programs that did not load the library */
	size_t unseen_name_count;

	struct traza_lock_names *names; /* owns all of the above */
};

/* Reads the waits that @spec selects. Totals are exact only if that is all of them. */
struct traza_error *traza_locks_gather(const struct traza_query_spec *spec,
				       struct traza_locks *out);
void traza_locks_sort(struct traza_locks *locks, enum traza_lock_sort key);
/* Makes a table of the first @most of @rows, with the time of each one's longest wait. */
struct traza_error *traza_locks_tabulate(const struct traza_lock_rows *rows, size_t most,
					 struct traza_results *out);
void traza_locks_cleanup(struct traza_locks *locks);
