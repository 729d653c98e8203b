/* The inside of a traza_lock_names: the last statement of each recording, with names. */
#pragma once

#include "analysis/lock_fields.h"
#include "analysis/lock_names.h"

/* Exact, from the start of the recording. */
struct traza_lock_totals {
	uint64_t locks;
	uint64_t acquired;
	uint64_t contended;
	uint64_t timeouts;
	uint64_t try_failed;
	uint64_t owner_changes;
	uint64_t wait_ns;
	uint64_t wait_max_ns;
	uint64_t hold_ns;
	uint64_t hold_max_ns;
};

/* One thread's use of one lock: it holds it, or asks for it. */
struct traza_lock_use {
	const struct traza_lock *lock;
	const struct traza_stack *stack;
	const char *comm; /* may be "" */
	uint64_t id;	  /* of the single lock, within its recording */
	uint64_t address;
	uint64_t for_ns;
	union {
		struct {
			uint32_t pid;
			uint32_t tid;
		};
		uint64_t thread; /* both, to compare */
	};
	bool shared;
	bool timed;
	bool alive;
	bool broad; /* in an inversion: it stands for all the locks of its row */
};

/* A thread that holds one lock asks for another. */
struct traza_lock_step {
	struct traza_lock_use held;
	struct traza_lock_use wanted;
	uint64_t guard; /* the id of a lock that it always held too, or 0 */
};

struct traza_lock_realtime {
	struct traza_lock_use use;
	uint32_t policy;
	uint32_t priority;
};

/* What a recording could not keep, in the order of traza_lock_overflow_names. */
enum traza_lock_overflow {
	TRAZA_OVERFLOW_UNGROUPED,
	TRAZA_OVERFLOW_FORGOTTEN,
	TRAZA_OVERFLOW_DISPLACED,
	TRAZA_OVERFLOW_UNTRACKED,
	TRAZA_OVERFLOW_STACKS,
	TRAZA_OVERFLOW_MODULES,
	TRAZA_OVERFLOW_EDGES,
	TRAZA_OVERFLOW_STATES,
	TRAZA_OVERFLOW_UNSEEN,
	TRAZA_OVERFLOW_KINDS,
};

/* The fields of the summary event. */
extern const char *const traza_lock_overflow_names[TRAZA_OVERFLOW_KINDS];

struct traza_lock_statement {
	bool stated; /* false for waits whose statement is missing */
	bool order;  /* lock order was watched */
	bool futex;  /* it comes from the kernel, which sees only waits and wakers */
	uint64_t processes;
	uint64_t overflow[TRAZA_OVERFLOW_KINDS];
	const char *unseen_names; /* each with a slash after it; or NULL */

	struct traza_lock_group {
		const struct traza_lock *lock;
		struct traza_lock_totals totals;
	} * groups;
	struct traza_lock_realtime *realtime;
	struct traza_lock_step *steps;
	struct traza_lock_use *held;
	struct traza_lock_use *waiting;
	size_t group_count, realtime_count, step_count, held_count, waiting_count;
};

/* Modules, groups and locks are numbered within one of these. */
struct traza_lock_recording {
	uint64_t id;
	struct traza_lock_statement statement;
	struct traza_symbols *symbols;
	char modules, groups, raw_stacks; /* their addresses own keys in the table */
};

struct traza_lock_names {
	struct traza_reader *reader;
	struct traza_reader *source; /* of more saved symbols, or NULL */
	struct traza_arena *arena;
	struct traza_table table;
	struct traza_stacks stacks;
	struct traza_fields fields;

	struct traza_lock_recording **recordings;
	size_t recording_count;
	size_t lock_count;
	/* Each folder that has a statement, and whose it is. */
	struct traza_lock_folder {
		const struct traza_trace *trace;
		struct traza_lock_recording *recording;
	} * folders;
	size_t folder_count;
	/* By the index of a kind. */
	struct traza_lock_class {
		enum traza_lock_event event;
		struct traza_lock_recording *recording; /* NULL until an event has come */
	} * classes;
	size_t class_count;
};

/* In lock_statement.c. */
struct traza_error *traza_lock_statements_read(struct traza_lock_names *names);
struct traza_error *traza_lock_recording_find(struct traza_lock_names *names, uint64_t id,
					      struct traza_lock_recording **out);

/* In lock_naming.c. These work on the event in names->fields. */
struct traza_error *traza_lock_name_module(struct traza_lock_names *names,
					   struct traza_lock_recording *recording);
struct traza_error *traza_lock_name_stack(struct traza_lock_names *names,
					  struct traza_lock_recording *recording, const char *field,
					  const struct traza_stack **out);
/* For the event that describes a group. */
struct traza_error *traza_lock_name_group(struct traza_lock_names *names,
					  struct traza_lock_recording *recording,
					  const struct traza_lock **out);
/* Replaces *@lock, a semaphore, with the condition that stands for its use as a signal. */
struct traza_error *traza_lock_as_signal(struct traza_lock_names *names,
					 const struct traza_lock **lock);
/* The lock of the group @number. If that was never described, it is named by @address. */
struct traza_error *traza_lock_find_group(struct traza_lock_names *names,
					  struct traza_lock_recording *recording, uint64_t number,
					  uint64_t address, const struct traza_lock **out);
