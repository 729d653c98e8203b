/* A recorder, as recorder.c and recorder_kernel.c see it. */
#pragma once

#include "record/home.h"
#include "record/kernel/half.h"
#include "record/outposts.h"

struct traza_recorder {
	struct traza_recorder_spec spec;
	struct traza_entry *entry;
	struct traza_outposts outposts;
	struct traza_home *home;
	struct traza_sources sources;
	struct traza_pieces pieces;
	struct traza_snapshots snapshots;
	struct traza_crew crew;
	struct traza_khalf *kernel; /* it is among the sources once it has a trace */
	char *program;		    /* the spec's, from any folder */
	pid_t child;
	int alarm;
	uint64_t began_ns;
	uint64_t next_rotation_ns;
	bool finished;
	struct traza_totals last; /* once it is finished */
};

/* Sets up the kernel half, if the rules need one. No trace is touched yet. */
struct traza_error *traza_recorder_plan_kernel(struct traza_recorder *recorder);
/* Gives it its trace. Unless it waits for the command, it then records. */
struct traza_error *traza_recorder_open_kernel(struct traza_recorder *recorder);
/* Under the lock: takes its events, and with @fully those of the last moment too. */
void traza_recorder_follow_kernel(struct traza_recorder *recorder, bool fully);
struct traza_error *traza_recorder_pause_kernel(struct traza_recorder *recorder, bool paused,
						bool resumes);
/* Gives it the rules of @next, and makes it first if they are the first to need one. */
struct traza_error *traza_recorder_select_kernel(struct traza_recorder *recorder,
						 const struct traza_recorder_spec *next);
