/* One pool of a recording, with the trace that it goes to. One thread at a time. */
#pragma once

#include "record/drain.h"
#include "record/totals.h"

struct traza_source {
	struct traza_runtime *runtime; /* borrowed */
	struct traza_buffer *buffer;
	struct traza_drain *drain;
	struct traza_output *output;
};

/* Gives it a trace in the new folder @name, whose losses count from @time. */
struct traza_error *traza_source_open_output(struct traza_source *source, int parent,
					     const char *name, uint64_t time);
/* Saves all that is left, and completes the trace. Programs must have been told to stop. */
void traza_source_finish(struct traza_source *source);
void traza_source_add_totals(const struct traza_source *source, struct traza_totals *totals);
/* Removes the pool, if it has one, and frees the rest. */
void traza_source_cleanup(struct traza_source *source);
