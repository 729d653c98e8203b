/* A kernel half, as the files of this folder see it. */
#pragma once

#include <sys/resource.h>

#include "record/kernel/choice.h"
#include "record/kernel/half.h"
#include "record/kernel/pump.h"
#include "record/kernel/waker.h"

/* Raised with any change to the files in the runtime folder, which only this version recovers. */
#define TRAZA_KCOMMON_VERSION 3

/* The file that all its tracks have in common. It is made first and removed last. */
struct traza_kcommon {
	uint32_t version;
	bool filtered;	/* the target is some processes */
	uint32_t piece; /* that is being written */
	uint64_t boot;
	_Atomic uint64_t begin;	  /* the time from which it records; 0 until it does */
	uint64_t state_events[2]; /* in earlier pieces, for an even and an odd piece */
	uint64_t skipped;	  /* hits of its probes, as far as they are counted as lost */
	struct traza_notes notes;
	struct traza_kwatch watch;
};

struct traza_khalf {
	struct traza_ksite site; /* it owns the tracefs */
	struct traza_kshared shared;
	struct traza_kcommon *common;
	struct traza_kchoice choice;
	struct traza_ktrack *tracks[TRAZA_KTRACKS_MAX];
	struct traza_kpump pump;

	struct traza_koutput *output;
	uint32_t piece;
	struct traza_budget budget;
	int earlier_failure;

	struct traza_error *damage; /* why a recovery cannot save its events */
	bool diverted;		    /* a recovery writes to a trace other than its own */

	/* A recovery has none of the rest. */
	struct traza_khalf_spec spec;
	struct traza_channel_spec channels[TRAZA_CHANNELS_MAX];
	struct traza_crew *crew;
	struct traza_kwaker waker;
	pid_t child;
	bool held; /* it has not run the command yet */
	bool paused;
	bool arranged; /* for the rules of @channels */
	bool dismantled;
	struct rlimit files; /* as the command is to have it */
};

/* Opens tracefs. */
struct traza_error *traza_khalf_allocate(int folder, uint64_t id, struct traza_khalf **out);
/* Takes @track. */
void traza_khalf_add_track(struct traza_khalf *half, unsigned int index,
			   struct traza_ktrack *track);
struct traza_error *traza_khalf_turn(const struct traza_khalf *half, bool on);

/*
 * Plans for the @channels' rules, makes the tracks that are missing, and enables their events. It
 * takes the lock itself, and never for a step in which the kernel makes it wait.
 */
struct traza_error *traza_khalf_arrange(struct traza_khalf *half,
					const struct traza_channel_spec *channels);

/* Confines @track to the target; with -a, it keeps the recorder out, but for its interrupts. */
struct traza_error *traza_khalf_aim(struct traza_khalf *half, const struct traza_ktrack *track);
/* A server's workers are often its children, and whoever names it expects them. */
void traza_khalf_warn_of_older_children(struct traza_khalf *half);
/* Reads them ahead, since a thread may have gone by the time that its events are converted. */
void traza_khalf_learn_names(struct traza_khalf *half);

/* Gives a trace the streams that it lacks. Returns 0 or an errno value. */
int traza_ksaving_add_streams(struct traza_khalf *half, struct traza_koutput *output,
			      uint32_t piece);
/* The same, and writes its metadata. */
int traza_ksaving_describe(struct traza_khalf *half, struct traza_koutput *output, uint32_t piece);
/* A lane's @save. */
bool traza_ksaving_save(void *context, struct traza_kpacket *packet);
/* Appends a state dump to @packets, with all its events at @time, unless that is 0. */
void traza_ksaving_take_dump(const struct traza_khalf *half, uint64_t time,
			     struct traza_text *packets);
void traza_ksaving_write_dump(struct traza_khalf *half, struct traza_text *packets);
