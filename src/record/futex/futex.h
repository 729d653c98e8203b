/*
 * Records a target's waits for locks from outside it, by the kernel's futex events: for a process
 * that is already running, and for programs that take no preloaded library. It needs root.
 */
#pragma once

#include "record/watch.h"

struct traza_futex_spec {
	const char *output;
	bool force;
	uint64_t buffer_bytes; /* 0 for the default */
	uint64_t duration_ns;  /* UINT64_MAX for no limit */
	uint64_t patience_ms;  /* how long it goes on after a Ctrl-C that a command survives */
	const char *program;   /* of a command, if the watch has one */
	char **argv;
	void (*prepare)(void); /* in the command, before exec() */
};

struct traza_futex_recorder;

/*
 * Borrows @spec and the open @watch. The threads of its process are sampled from here on; or, if it
 * has neither a process nor a command, those of the whole system.
 */
struct traza_error *traza_futex_recorder_new(const struct traza_futex_spec *spec,
					     struct traza_watch *watch,
					     struct traza_futex_recorder **out);
/* An error's code is that of exec(). */
struct traza_error *traza_futex_recorder_start_command(struct traza_futex_recorder *recorder);
/* Returns when the trace is whole. A command may still be running. */
struct traza_error *traza_futex_recorder_run(struct traza_futex_recorder *recorder);
/* Accepts NULL. It removes the trace of a recorder that has not run. */
void traza_futex_recorder_free(struct traza_futex_recorder *recorder);
TRAZA_DEFINE_CLEANUP(futex_recorder)
