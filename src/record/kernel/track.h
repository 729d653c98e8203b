/* One tracefs instance of a recording, with a lane for each CPU, and the file that they live in. */
#pragma once

#include "record/kernel/lane.h"
#include "record/kernel/shared.h"
#include "record/notes.h"

/* A track's index is its class of stream and its channel. */
#define TRAZA_KTRACKS_MAX (TRAZA_KPLANS * TRAZA_CHANNELS_MAX)

/* Where a recording's tracks are. The descriptors are borrowed. */
struct traza_ksite {
	int tracefs;
	int folder; /* the runtime folder */
	uint64_t id;
};

struct traza_ktrack_sizes {
	uint64_t ring; /* in the kernel, on each CPU */
	uint64_t log;  /* 0 unless the channel is a flight recorder */
	uint32_t packet;
};

struct traza_ktrack {
	struct traza_klane_setting setting; /* its owner sets @save and @context */
	struct traza_ktrack_sizes sizes;
	struct traza_kshared shared;
	struct traza_klane *lanes;
	size_t lane_count;
};

/* Makes an instance that is off, and has no events. Whatever it leaves, removal takes. */
struct traza_error *traza_ktrack_create(const struct traza_ksite *site, unsigned int index,
					const struct traza_notes *notes,
					const struct traza_ktrack_sizes *sizes,
					struct traza_ktrack **out);
/* Takes up a dead recorder's. Sets *@out to NULL if it has no such track. */
struct traza_error *traza_ktrack_open(const struct traza_ksite *site, unsigned int index,
				      const struct traza_notes *notes, struct traza_ktrack **out);
void traza_ktrack_free(struct traza_ktrack *track); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(ktrack)
/* Removes the instance and the file, if there are any. Nobody may have the track open. */
struct traza_error *traza_ktrack_remove(const struct traza_ksite *site, unsigned int index);
/* Whether the recording has instances, and its recorder has gone. */
bool traza_ktracks_are_abandoned(const struct traza_ksite *site);

/* The name in trace_clock of the recording's clock. */
const char *traza_ktrack_clock(const struct traza_timebase *timebase);

/* Goes over the lanes of the array @tracks, in which some are NULL. */
#define TRAZA_EACH_KLANE(lane, tracks)                                                          \
	for (size_t track_ = 0; track_ < TRAZA_KTRACKS_MAX; track_++)                           \
		for (struct traza_klane * (lane) = (tracks)[track_] ? (tracks)[track_]->lanes   \
								    : NULL;                     \
		     (lane) && (lane) < (tracks)[track_]->lanes + (tracks)[track_]->lane_count; \
		     (lane)++)
