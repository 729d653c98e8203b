/*
 * GDB's trace frames: the events of a trace that belong to a tracepoint, numbered in time order.
 * They stay on disk, so memory is bounded however many there are.
 */
#pragma once

#include "gdb/capture.h"
#include "gdb/tracepoint.h"

#define TRAZA_FRAMES_MAX INT32_MAX /* GDB counts them in an int */

struct traza_frames;

struct traza_frame {
	uint64_t number;
	struct traza_gdb_tracepoint *tracepoint; /* NULL if there is no such frame */
	const struct traza_catch *catch;
};

struct traza_frames_tally {
	uint64_t count;
	uint64_t events;    /* that were read, frames or not */
	int passed;	    /* the tracepoint whose pass count ended the frames, or 0 */
	const char *damage; /* the first that was found, or NULL */
};

/*
 * Borrows the resolved @tracepoints, and keeps their hits. A @live trace is still being written,
 * and its frames can only be counted.
 */
struct traza_error *traza_frames_open(const char *trace, struct traza_gdb_tracepoints *tracepoints,
				      bool live, struct traza_frames **out);
/* Counts those that are new. Call it once, before any seek, if the trace is not live. */
struct traza_error *traza_frames_count(struct traza_frames *frames, struct traza_pulse pulse,
				       struct traza_frames_tally *tally);
/* The next frame costs one step, and any other a few thousand. */
struct traza_error *traza_frames_seek(struct traza_frames *frames, uint64_t number,
				      struct traza_frame *out);
/* Adds the frame that the last seek found, as `traza print` shows it. */
struct traza_error *traza_frames_describe(struct traza_frames *frames, struct traza_text *out);
void traza_frames_free(struct traza_frames *frames); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(frames)
