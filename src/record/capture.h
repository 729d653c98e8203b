/* Writes one snapshot: what a recording's buffers hold, as a trace of its own. */
#pragma once

#include "record/source.h"

struct traza_snapshot {
	char *path; /* absolute; the caller frees it */
	uint64_t events;
	uint64_t lost;
};

/*
 * Writes the events up to the time @until to the folder @path. The rings must be held. If only a
 * part could be written, that is kept, and @result has its path although there is an error.
 */
struct traza_error *traza_capture_write(struct traza_sources *sources, const char *path, bool force,
					uint64_t until, struct traza_snapshot *result);
