/*
 * Annotates the pieces and the snapshots that a recording completes by itself, so that they can be
 * moved away while it goes on. It is for the session's thread, since those that drain have no time.
 */
#pragma once

#include "record/recorder.h"

/* Start from { 0 }. */
struct traza_annotator {
	uint64_t pieces; /* the number of the last that was done, as is the next */
	uint64_t snapshots;
	uint64_t due_ns;
};

/*
 * Calls @annotate, which may be NULL, for what has been completed, if it is time to. Its errors are
 * dropped. Returns the milliseconds until the next time, or UINT64_MAX.
 */
uint64_t traza_annotator_tick(struct traza_annotator *annotator, struct traza_recorder *recorder,
			      struct traza_error *(*annotate)(const char *path));
