/* One run of the tracepoints, from `tstart` until the next. It speaks to the user on its link. */
#pragma once

#include "gdb/frames.h"
#include "gdb/link.h"

#define TRAZA_RUN_SIZE_MIN (UINT64_C(64) << 10)
#define TRAZA_RUN_DISK_DEFAULT (UINT64_C(1) << 30)
#define TRAZA_RUN_RING_DEFAULT (UINT64_C(32) << 20)

/* What the user has set for the next run. Start from { 0 }. */
struct traza_run_settings {
	uint64_t size; /* 0 for the default */
	bool circular;
	struct traza_text filter;
	struct traza_text output;
	struct traza_text user;
	struct traza_text notes;
};

void traza_run_settings_cleanup(struct traza_run_settings *settings);

enum traza_run_state {
	TRAZA_RUN_NOT_STARTED,
	TRAZA_RUN_RECORDING,
	TRAZA_RUN_STOPPED,
	TRAZA_RUN_FULL,
	TRAZA_RUN_FAILED, /* @reason says how */
};

/* Start from { inferior, link }. */
struct traza_run {
	struct traza_inferior *inferior;
	struct traza_link *link;
	struct traza_gdb_tracepoints tracepoints;
	enum traza_run_state state;
	struct traza_text reason; /* for a `tstop`, the user's note */
	uint64_t size;
	bool circular;
	bool kept;
	uint64_t start_us; /* on the wall clock */
	uint64_t stop_us;
	struct traza_capture *capture;
	struct traza_capture_progress progress;
	struct traza_frames *frames; /* NULL while there are none to count */
	struct traza_frames_tally tally;
	uint64_t watched_ns;
};

struct traza_error *traza_run_start(struct traza_run *run,
				    const struct traza_run_settings *settings);
/* Brings the counts up to date if that is due, or asked for @now, and stops the run if it must. */
void traza_run_watch(struct traza_run *run, bool now);
void traza_run_stop(struct traza_run *run);
/* Adds "12 events were lost", or nothing if the frames are all there. */
void traza_run_describe_losses(const struct traza_run *run, struct traza_text *out);
struct traza_pulse traza_run_pulse(struct traza_run *run);
/* Stops it, and forgets its tracepoints and frames. It can be used again. */
void traza_run_cleanup(struct traza_run *run);
