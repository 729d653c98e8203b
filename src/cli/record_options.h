/* The options that record and start share, and the recording that they describe. */
#pragma once

#include "cli/command.h"
#include "record/reselect.h"
#include "record/session.h"

#define TRAZA_UNSET UINT64_MAX

/* -e, -k, -x, --filter, -c and --snapshot-on, whose meaning depends on their order. */
struct traza_ordered_options {
	struct traza_ordered_option {
		char letter; /* 'e', 'k', 'x', 'f', 'c' or 's' */
		const char *value;
	} * items;
	size_t count;
	size_t capacity;
};

struct traza_record_args {
	const char *output;
	bool force;
	uint64_t pid;
	bool children;
	bool all;
	struct traza_ordered_options ordered;
	uint64_t buffer;
	int full;
	bool flight;
	uint64_t duration_ns;
	bool paused;
	bool wait_all;
	bool locks;
	bool order;
	uint64_t snapshot_keep;
	uint64_t snapshot_interval_ns;
	uint64_t max_size;
	const char *rotate;
	uint64_t keep;
};

extern const struct traza_option traza_record_options[];
extern const struct traza_record_args traza_record_defaults;

/* A session's spec, and all that it borrows. Start from { 0 }. */
struct traza_record_plan {
	struct traza_session_spec session;
	struct traza_reselection rules;
	struct traza_selection trigger;
	struct traza_text description;
	char *program;
};

/* With no target, @all_by_default makes it -a. It may set the exit status for a command. */
struct traza_error *traza_record_plan_make(struct traza_record_plan *plan,
					   const struct traza_record_args *args,
					   struct traza_invocation *invocation,
					   bool all_by_default);
void traza_record_plan_cleanup(struct traza_record_plan *plan);

/* Sets the exit status for a command that could not be run. Returns @err. */
struct traza_error *traza_record_cannot_run(struct traza_error *err,
					    struct traza_invocation *invocation);
/* Runs @session's command, and sets that status if the command is at fault. */
struct traza_error *traza_record_start_command(struct traza_session *session,
					       struct traza_invocation *invocation);
/* Waits for @command, and gives its status; or Traza's own if that is 0 and Traza has @failed. */
int traza_record_exit_status(struct traza_session *session, const char *command, bool failed);
/* The same from @status, as wait() gave it. */
int traza_command_exit_status(int status, bool failed);
