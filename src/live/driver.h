/*
 * Answers a question about a running target: picks a way, runs the command, and minds the signals
 * and the timers. One a process, since it takes over the signals.
 */
#pragma once

#include "live/way.h"

struct traza_driver;

struct traza_driver_spec {
	const struct traza_question *question;
	struct traza_live_target target;
	const char *way;      /* the name of the only one to try; or NULL */
	uint64_t duration_ns; /* UINT64_MAX for no limit */
	bool wait_all;
	void (*prepare)(void); /* between fork() and exec() */
	bool (*signal_was_ignored)(int number);
};

/* Borrows @spec. Adds to @declined why a better way was not taken, if there is anything to say. */
struct traza_error *traza_driver_new(const struct traza_driver_spec *spec,
				     struct traza_text *declined, struct traza_driver **out);
/* Runs the command, if there is one. *@cannot_run tells whether an error is the command's own. */
struct traza_error *traza_driver_start(struct traza_driver *driver, bool *cannot_run);
const struct traza_way *traza_driver_way(const struct traza_driver *driver);
/* The nanoseconds since the start, until the end. */
uint64_t traza_driver_elapsed(const struct traza_driver *driver);

/* Serves until that time is @until_ns. If the end comes first, it stops the way and sets *@over. */
struct traza_error *traza_driver_run(struct traza_driver *driver, uint64_t until_ns, bool *over);
/* Fills the empty @answer with the totals so far. */
struct traza_error *traza_driver_read(struct traza_driver *driver, struct traza_answer *answer);

bool traza_driver_command_runs(const struct traza_driver *driver);
/* Closes the way, and waits for the command, passing signals on. Returns as from wait(). */
int traza_driver_wait(struct traza_driver *driver);

void traza_driver_free(struct traza_driver *driver); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(driver)
