/* Reads traces while they are being recorded: print --follow. */
#pragma once

#include "cli/reading.h"
#include "output/spool.h"

/* Start from { .reading = ... }, which is borrowed. It must not move once it is open. */
struct traza_follower {
	struct traza_reading *reading;
	/* The last word from a rotating recorder: the pieces before this one had so many events. */
	unsigned long oldest_piece;
	uint64_t removed_events;
};

/* As traza_reading_open(), but gives a recording that is just starting a moment to appear. */
struct traza_error *traza_follower_open(struct traza_follower *follower,
					const struct traza_read_args *args,
					const struct traza_invocation *invocation);
/* Prints until the recording ends, @fd is closed at its other end, or SIGINT comes. */
struct traza_error *traza_follower_run(struct traza_follower *follower, struct traza_query *query,
				       struct traza_spool *spool, int fd);

/* Set by the first SIGINT, which is held back so that the closing warnings can be given. */
const atomic_bool *traza_follower_interrupted(void);
/* Dies of that signal, if it came. */
void traza_follower_pass_on_interrupt(void);
