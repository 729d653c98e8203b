/* Sums slices of time into parts and agents, and gathers the waits that are to be followed next. */
#pragma once

#include "analysis/states.h"
#include "analysis/why.h"
#include "ctf/arena.h"
#include "ctf/table.h"

/* A stretch in which a thread did one thing. Its texts are compared by address, and may be NULL. */
struct traza_slice {
	int64_t begin, end;
	enum traza_cause cause;
	enum traza_activity activity;
	const char *name;
	const char *detail;
	const char *scope;
	int64_t scope_begin;
	int64_t occasion; /* the same for all slices of one call or wait */
	bool starts_with_fault;

	enum traza_agent_kind agent;
	int64_t agent_tid;
	const struct traza_thread *agent_thread; /* may be NULL */
	const char *agent_name;			 /* of what is no thread */
	const struct traza_lock_wait *wait;	 /* of TRAZA_CAUSE_LOCK */
};

/* A stretch of a thread's time that is to be split. */
struct traza_window {
	int64_t tid;
	int64_t begin, end;
	int64_t children_after; /* a scope that began no later is no child */
	struct traza_why_split *split;
	const char **thread_name; /* is set if it is "" */
	uint64_t worth;		  /* a wait that takes less in all is not followed; 0 for none */
};

struct traza_windows {
	struct traza_window *items;
	size_t count;
	size_t capacity;
};

/* For one pass. Start from { .arena = ... }, in which it leaves the results. */
struct traza_accounts {
	struct traza_arena *arena;
	struct traza_table table;
	struct traza_why_agent **agents; /* all that this pass made */
	size_t agent_count;
	size_t agent_capacity;
	struct traza_windows next;
	uint64_t shortest; /* of the waits that @next still takes */
};

/* Adds the part of @slice that lies in @window. */
struct traza_error *traza_accounts_add(struct traza_accounts *accounts,
				       const struct traza_window *window,
				       const struct traza_slice *slice);
/* Leaves in accounts->next the waits that are worth following. */
struct traza_error *traza_accounts_close(struct traza_accounts *accounts);
void traza_accounts_cleanup(struct traza_accounts *accounts);
