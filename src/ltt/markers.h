/*
 * LTTng 0.x sorted its markers into channels by subsystem. These are the tracepoints that stand for
 * each of its sets, and the channels of a recording that take them.
 */
#pragma once

#include "kernel/tracepoints.h"

/* A recording has room for just these. */
enum traza_ltt_channel {
	TRAZA_LTT_PROCESSES,
	TRAZA_LTT_KERNEL,
	TRAZA_LTT_MM,
	TRAZA_LTT_FS,
	TRAZA_LTT_BLOCK,
	TRAZA_LTT_NET,
	TRAZA_LTT_LOCKDEP,
	TRAZA_LTT_USERSPACE,
	TRAZA_LTT_CHANNELS,
};

extern const char *const traza_ltt_channel_names[TRAZA_LTT_CHANNELS];

#define TRAZA_LTT_RING_PREFIX "flight-" /* of the name of a channel that overwrites */

/* What ltt-armall turns on. These bits are stored. */
enum traza_ltt_arming {
	TRAZA_LTT_USUAL = 1 << 0,
	TRAZA_LTT_LOCKING = 1 << 1,
	TRAZA_LTT_NETWORK = 1 << 2,
};

/* In a mask of sets, bit N is for row N. Masks are stored, so add rows at the end. */
struct traza_ltt_set {
	const char *name; /* its channel in LTTng 0.x */
	enum traza_ltt_channel channel;
	enum traza_ltt_arming arming;
	const char *selectors;
};

extern const struct traza_ltt_set traza_ltt_sets[]; /* ends with { 0 } */

/* The mask of the sets that are on with @armed. */
uint64_t traza_ltt_armed_sets(uint64_t armed);

/* Start from { 0 }, under TRAZA_AUTO(ltt_choice). */
struct traza_ltt_choice {
	struct traza_text selectors[TRAZA_LTT_CHANNELS]; /* lists, which may be empty */
	struct traza_tracepoints points;		 /* all that they select */
};

/* Takes those selectors of the mask @sets that the running kernel has. It needs root for any. */
struct traza_error *traza_ltt_choose(struct traza_ltt_choice *choice, uint64_t sets);
void traza_ltt_choice_cleanup(struct traza_ltt_choice *choice);

/* The channel that LTTng 0.x would have given to the kernel event @name, of any tracer. */
const char *traza_ltt_channel_of(const char *name);
