/*
 * A recording, from its first file to its finished trace. Threads of its own save the events and
 * take the snapshots that events set off; one other thread at a time calls these.
 */
#pragma once

#include "control/registry.h"
#include "record/pieces.h"
#include "record/snapshot.h"
#include "select/audit.h"

struct traza_recorder;

enum traza_target {
	TRAZA_TARGET_COMMAND, /* what this process starts from now on */
	TRAZA_TARGET_PROCESS,
	TRAZA_TARGET_EVERYONE,
};

struct traza_recorder_spec {
	enum traza_target target;
	pid_t pid;
	const char *program;	 /* the command's file */
	bool children;		 /* the process need not be instrumented itself */
	const char *description; /* of the target, as it was typed */
	const char *output;	 /* NULL for a new trace-DATE-TIME */
	bool force;
	bool paused;	      /* at its start */
	bool without_standin; /* the command is to look for its libraries as it would untraced */
	bool programs_only;   /* it refuses to enable kernel events later */
	bool locks;	      /* for a command: preload the lock library */
	bool order;	      /* and have it watch the order of locks */
	struct traza_channel_spec channels[TRAZA_CHANNELS_MAX];
	unsigned int channel_count;
	struct traza_piece_rules pieces;
	struct traza_snapshot_rules snapshots;
};

/*
 * Starts to record, and writes to @entry what recovery would need. For a command, it names the
 * recording in the environment. Signals that the caller wants must be blocked already. Borrows
 * @entry and what @spec points to. On failure it leaves nothing.
 */
struct traza_error *traza_recorder_new(const struct traza_recorder_spec *spec,
				       struct traza_entry *entry, struct traza_recorder **out);

/* Takes the process that is to run the command, and waits to. */
struct traza_error *traza_recorder_adopt(struct traza_recorder *recorder, pid_t child);
/* For that process to call, as the last thing before its exec. */
void traza_recorder_release(struct traza_recorder *recorder);

/* Becomes readable when the recording has reached its largest size. */
int traza_recorder_alarm(const struct traza_recorder *recorder);
/* Does what is due by the clock. Returns the milliseconds until it is to be called again. */
uint64_t traza_recorder_tick(struct traza_recorder *recorder);
/* While it is @held, nothing is saved, and the only call that may be made is the one to end that.
 */
void traza_recorder_hold(struct traza_recorder *recorder, bool held);

/* Each holds from the first event after it returns. */
struct traza_error *traza_recorder_pause(struct traza_recorder *recorder, bool paused);
/* @rules has an entry for each channel, and they are borrowed on success. */
struct traza_error *traza_recorder_select(struct traza_recorder *recorder,
					  const struct traza_rules *const *rules);

struct traza_error *traza_recorder_snapshot(struct traza_recorder *recorder, const char *path,
					    bool force, struct traza_snapshot *out);

/* With its present rules. */
const struct traza_recorder_spec *traza_recorder_spec(const struct traza_recorder *recorder);
const char *traza_recorder_path(const struct traza_recorder *recorder, bool absolute);
bool traza_recorder_is_paused(const struct traza_recorder *recorder);
struct traza_totals traza_recorder_totals(struct traza_recorder *recorder);
/* Calls @visit for each class that programs have shown. */
void traza_recorder_each_class(struct traza_recorder *recorder,
			       void (*visit)(void *context,
					     const struct traza_class_record *record),
			       void *context);
/* Tells @audit of the classes of kernel events. */
void traza_recorder_offer_kernel(const struct traza_recorder *recorder, struct traza_audit *audit);
/* Adds what the last change of its rules had to warn of to the array @warnings. */
void traza_recorder_add_news(const struct traza_recorder *recorder, json_object *warnings);
/* Adds what has gone wrong without ending the recording to the array @warnings. */
void traza_recorder_add_warnings(struct traza_recorder *recorder, json_object *warnings);

/* Ends the recording. The trace is whole when it returns. */
void traza_recorder_finish(struct traza_recorder *recorder);
/* If it was not finished, removes its trace too. Accepts NULL. */
void traza_recorder_free(struct traza_recorder *recorder);
TRAZA_DEFINE_CLEANUP(recorder)
