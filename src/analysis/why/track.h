/*
 * One watched thread: cuts its time into slices wherever its state or its scope changes, and gives
 * them to the windows that they lie in.
 */
#pragma once

#include "analysis/why/accounts.h"

/* The threads that had one CPU lately. */
#define TRAZA_TURNS_KEPT 1024

/* Start from { 0 }. */
struct traza_turns {
	uint64_t count; /* of all that there were; the latest are kept */
	struct traza_turn {
		int64_t begin, end;
		const struct traza_thread *thread;
		bool idle;
	} items[TRAZA_TURNS_KEPT];
};

/* Takes each interval of the CPU. */
void traza_turns_add(struct traza_turns *turns, const struct traza_interval *interval);

/* What all the tracks of a pass share. */
struct traza_tracking {
	struct traza_accounts *accounts;
	const struct traza_states *states;
	struct traza_turns **turns; /* by the index of a CPU; any may be NULL */
	size_t turns_capacity;
	bool has_switches;
	bool has_locks;
};

/* Start from zeros, the first three members, and a @cursor of TRAZA_TIME_MIN. */
struct traza_track {
	struct traza_tracking *tracking;
	const struct traza_window *windows; /* by their begins; there is at least one */
	size_t window_count;
	int64_t cursor; /* all time before this is in a slice */
	int64_t last;	/* the end of the windows */
	char name[64];	/* as its own events give it */

	size_t next_window; /* private, like the rest */
	size_t *active;	    /* the windows that have begun, and not ended */
	size_t active_count;
	size_t active_capacity;
	/* A wait for a lock is told when it ends, and then renames the slices that it covers. */
	struct traza_slice *pending;
	size_t pending_count;
	size_t pending_capacity;
	struct traza_entered {
		const char *name;
		int64_t time;
	} * scopes;
	size_t depth;
	size_t scope_capacity;
	const struct traza_cpu *cpu; /* on which it ran last */
	bool faulted;		     /* at the cursor */
	int64_t fault_time;	     /* of the latest, or 0 */
};

/* Takes an interval of the thread, which has ended. */
struct traza_error *traza_track_interval(struct traza_track *track,
					 const struct traza_interval *interval);
/* Accounts for all time until @time. Call it before each of the next four. */
struct traza_error *traza_track_advance(struct traza_track *track, int64_t time);
/* Scopes are the same if their names have the same address. */
struct traza_error *traza_track_enter(struct traza_track *track, const char *scope, int64_t time);
void traza_track_leave(struct traza_track *track, const char *scope);
struct traza_error *traza_track_wait(struct traza_track *track, const struct traza_lock_wait *wait);
struct traza_error *traza_track_finish(struct traza_track *track);
void traza_track_cleanup(struct traza_track *track);
