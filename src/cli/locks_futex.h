/* `traza locks TARGET` by the kernel's futex events. */
#pragma once

#include "cli/command.h"
#include "record/futex/futex.h"

/* Start from { 0 }, under TRAZA_AUTO(locks_futex), and fill @spec but for its command. */
struct traza_locks_futex {
	struct traza_futex_spec spec;
	bool wait_all;
	bool all;

	char *program; /* private, like the rest */
	bool watching;
	struct traza_watch watch;
	struct traza_futex_recorder *recorder;
};

/* Records the command of @invocation, or else @pid or all. Returns when the trace is whole. */
struct traza_error *traza_locks_futex_record(struct traza_locks_futex *futex, uint64_t pid,
					     struct traza_invocation *invocation);
/* Waits for a command, and sets the exit status from it. */
void traza_locks_futex_finish(struct traza_locks_futex *futex, struct traza_invocation *invocation);
void traza_locks_futex_cleanup(struct traza_locks_futex *futex);
