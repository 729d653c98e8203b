/*
 * The recording that a viewer makes. It runs `traza start` and `traza list`, with words of its own
 * choosing, and is otherwise a client of the control protocol. Any thread may call these.
 */
#pragma once

#include <pthread.h>

#include "control/protocol.h"

struct traza_studio {
	pthread_mutex_t lock;
	struct traza_runtime *runtime;
	unsigned int count; /* of recordings so far */
	char name[TRAZA_RECORDING_NAME_MAX + 1];
	bool ring;
	json_object *ending; /* the last status, once the recording is over */
};

/* A text is NULL or "" where there is none. */
struct traza_take {
	pid_t pid; /* 0 for all */
	const char *select, *exclude, *filter;
	bool kernel;
	bool ring;
};

/* Sets *@status, which the caller frees. */
struct traza_error *traza_studio_start(struct traza_studio *studio, const struct traza_take *take,
				       json_object **status);
/* The same for *@reply. STATUS and STOP give NULL if there was never a recording. */
struct traza_error *traza_studio_ask(struct traza_studio *studio,
				     enum traza_control_command command, json_object **reply);
/* Adds what `traza list --json` says of the process @pid or, for 0, of the kernel. */
struct traza_error *traza_studio_list(pid_t pid, struct traza_text *out);
void traza_studio_cleanup(struct traza_studio *studio);
