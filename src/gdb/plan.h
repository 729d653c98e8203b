/* What a recording must select for a set of tracepoints. */
#pragma once

#include "gdb/link.h"
#include "gdb/tracepoint.h"

/* Start from { 0 }. */
struct traza_run_plan {
	char **words; /* options of `traza start`; ends with NULL */
	size_t count;
	size_t capacity;
};

/*
 * Resolves the enabled @tracepoints, and tells the user on @link what each will record, and what it
 * cannot. @filter is for all events, or "".
 */
struct traza_error *traza_run_plan_make(struct traza_run_plan *plan,
					struct traza_gdb_tracepoints *tracepoints,
					struct traza_inferior *inferior, const char *filter,
					struct traza_link *link);
void traza_run_plan_cleanup(struct traza_run_plan *plan);
