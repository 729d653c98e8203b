/*
 * The background recording behind one run of GDB's tracepoints. However this process ends, the
 * recording is stopped, and a temporary trace is removed.
 */
#pragma once

#include "base/error.h"

struct traza_capture;

struct traza_capture_spec {
	pid_t pid;
	char *const *selection; /* -e and --filter options; ends with NULL */
	const char *output;	/* NULL for a temporary folder */
	uint64_t size;		/* of the trace, or of the ring */
	bool ring; /* keep the newest events in memory; else the recording ends at its size */
};

struct traza_capture_progress {
	uint64_t events; /* on disk or in memory */
	uint64_t lost;
	uint64_t overwritten;
	uint64_t bytes; /* of the trace on disk */
	bool full;
};

/* Called every now and then while a function below waits. */
struct traza_pulse {
	void (*beat)(void *context);
	void *context;
};

/* Returns once the program's events are recorded. */
struct traza_error *traza_capture_start(const struct traza_capture_spec *spec,
					struct traza_pulse pulse, struct traza_capture **out);
const char *traza_capture_trace(const struct traza_capture *capture);
/* Fails if the recording has ended by itself. */
struct traza_error *traza_capture_poll(struct traza_capture *capture,
				       struct traza_capture_progress *progress);
/* Returns when the trace is whole. */
struct traza_error *traza_capture_stop(struct traza_capture *capture, struct traza_pulse pulse,
				       struct traza_capture_progress *progress);
/* Copies the trace of a stopped recording to the new folder @path. */
struct traza_error *traza_capture_save(struct traza_capture *capture, const char *path,
				       struct traza_pulse pulse);
void traza_capture_free(struct traza_capture *capture); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(capture)
