/* Runs one function on several threads at once, and stops work that nobody waits for. */
#pragma once

#include "base/error.h"

#define TRAZA_MAX_WORKERS 16

/* The CPUs that this process may use: from 1 to TRAZA_MAX_WORKERS. */
size_t traza_workers_available(void);

/*
 * Calls @work with each index below @count, that of 0 on this thread, and returns the first error.
 * Calls for which no thread can be started are left out, so each must be able to do the whole job.
 */
struct traza_error *traza_workers_run(size_t count,
				      struct traza_error *(*work)(void *context, size_t index),
				      void *context);

/* Whoever waits for a thread's work. Any of its workers may call @has_left, and at once. */
struct traza_patron {
	bool (*has_left)(void *context);
	void *context;
};

/* From here on this thread, and the workers that it runs, work for @patron, which may be NULL. */
void traza_workers_serve(const struct traza_patron *patron);
/* For long loops: it is cheap, and soon after the patron has left gives an error of ECANCELED. */
struct traza_error *traza_workers_check(void);
