/*
 * A recorder's whole life: its name, its socket, its command, and the signals and timers that end
 * it. One a process, since it takes over the signals.
 */
#pragma once

#include "record/recorder.h"

struct traza_session;

struct traza_session_spec {
	const char *name; /* NULL for a recording in the foreground, which gets one made up */
	struct traza_recorder_spec recorder;
	uint64_t duration_ns; /* UINT64_MAX for no limit */
	bool wait_all;
	/* Unless 0, the recording ends this long after a signal to end that the command outlives.
	 */
	uint64_t patience_ms;

	/* For a command: the file, its arguments, and what to call between fork() and exec(). */
	const char *program;
	char **argv;
	void (*prepare)(void);

	bool (*signal_was_ignored)(int number);
	/* If set, is called for the finished trace and for each snapshot. An error is a warning. */
	struct traza_error *(*annotate)(const char *path);
	/* If set, is called four times a second. */
	void (*show_progress)(const struct traza_totals *now, struct traza_totals *before);
};

/* Returns once it records. Borrows @spec. On failure it leaves nothing. */
struct traza_error *traza_session_new(const struct traza_session_spec *spec,
				      struct traza_session **out);
/* Runs the command. On failure the session is to be freed, which removes the trace. */
struct traza_error *traza_session_start_command(struct traza_session *session);
/* After that has failed: whether the command is at fault, and not Traza. */
bool traza_session_command_is_unrunnable(const struct traza_session *session);

/* The status, with "warnings" of the names that the target does not have. The caller frees it. */
json_object *traza_session_opening(struct traza_session *session);
/* Serves until the recording has ended and its trace is whole. Lends its last status. */
json_object *traza_session_run(struct traza_session *session);

bool traza_session_command_runs(const struct traza_session *session);
/* Waits for the command, passing signals on. Returns its status, as from wait(). */
int traza_session_wait(struct traza_session *session);

void traza_session_free(struct traza_session *session); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(session)
