/* Writes the events of a salvaged pool to a trace, none twice, and counts the rest exactly. */
#pragma once

#include "record/source.h"

struct traza_mending {
	uint64_t recovered; /* events that were written now */
	uint64_t elsewhere; /* that were saved before, to another trace than this */
	uint64_t removed;   /* with old pieces */
};

/*
 * Opens the trace that @source was being recorded to, in the recording's folder @home, and learns
 * from it what is saved. What is missing of the trace is made anew.
 */
struct traza_error *traza_mend_resume(struct traza_source *source, int home,
				      struct traza_mending *result);
/* After that: adds the rest of the pool to it. */
void traza_mend_complete(struct traza_source *source, struct traza_mending *result);
/*
 * Instead: closes that trace and writes the rest to the new @name in @home. If that trace was not
 * opened, the events that went to it count as lost in the new one.
 */
struct traza_error *traza_mend_divert(struct traza_source *source, int home, const char *name,
				      struct traza_mending *result);
