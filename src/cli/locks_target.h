/* The recording behind `traza locks TARGET`, which leaves a trace for the report to read. */
#pragma once

#include "cli/locks_futex.h"
#include "cli/record_options.h"

struct traza_locks_target_args {
	uint64_t pid;
	uint64_t duration_ns;
	uint64_t buffer;
	const char *save;
	bool all;
	bool wait_all;
	bool futex;
	bool order; /* these two are options of the report too, and are not in the table */
	bool force;
};

#define TRAZA_LOCKS_TARGET_DEFAULTS \
	.pid = TRAZA_UNSET, .duration_ns = TRAZA_UNSET, .buffer = TRAZA_UNSET

/* For TRAZA_OPTION_GROUP(). */
extern const struct traza_option traza_locks_target_options[];

/* Start from { 0 }, under TRAZA_AUTO(locks_target). It must not move. */
struct traza_locks_target {
	char *path; /* of the trace */
	bool temporary;

	struct traza_record_plan plan; /* private, like the rest */
	struct traza_session *session;
	struct traza_locks_futex futex;
};

/* Refuses the options that need a target, for a report from traces. */
struct traza_error *traza_locks_target_refuse(const struct traza_locks_target_args *args);
/* Returns when the trace is whole. A command may still be running. */
struct traza_error *traza_locks_target_record(struct traza_locks_target *target,
					      const struct traza_locks_target_args *args,
					      struct traza_invocation *invocation);
/* Removes a temporary trace, waits for a command, and sets the exit status from it. */
void traza_locks_target_finish(struct traza_locks_target *target,
			       struct traza_invocation *invocation);
void traza_locks_target_cleanup(struct traza_locks_target *target);
