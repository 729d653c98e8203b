/*
 * What ends the tracing of a target: its exit, or a signal. Signals go to a command while it runs.
 * One a process, since it takes over the signals.
 */
#pragma once

#include <poll.h>

#include "record/child.h"

#define TRAZA_WATCH_FDS 2

/* Start from TRAZA_WATCH(), and start any command in @child. */
struct traza_watch {
	bool (*signal_was_ignored)(int number);
	bool has_command;
	bool wait_all; /* the command's descendants are waited for too */
	pid_t process; /* that of -p, or 0 */
	struct traza_child child;
	bool over;	  /* a signal, or the exit of @process, has ended it */
	bool interrupted; /* a signal to end has come, if only for the command */

	int signals; /* private, like the next */
	int target;  /* readable when @process has exited, or -1 */
};

#define TRAZA_WATCH(...) ((struct traza_watch){ .signals = -1, .target = -1, __VA_ARGS__ })

/* Blocks the signals that it minds, so call it before any thread is started. */
struct traza_error *traza_watch_open(struct traza_watch *watch);
void traza_watch_cleanup(struct traza_watch *watch);

bool traza_watch_goes_on(const struct traza_watch *watch);
/* Fills TRAZA_WATCH_FDS of @fds. Returns @ms, or less if it cannot be left for that long. */
int traza_watch_prepare(const struct traza_watch *watch, struct pollfd *fds, uint64_t ms);
/* After poll(). */
void traza_watch_serve(struct traza_watch *watch, const struct pollfd *fds);

static inline bool traza_watch_command_runs(const struct traza_watch *watch)
{
	return watch->has_command && !watch->child.exited;
}

/* Waits for the command, passing signals on. Returns its status, as from wait(). */
int traza_watch_wait(struct traza_watch *watch);
