/*
 * Turns the records of all lanes into events, in the order of their times, so that each gets the
 * name that its thread had then, and a snapshot can end at a given moment. One thread at a time.
 */
#pragma once

#include "record/kernel/track.h"
#include "record/kernel/watch.h"

struct traza_kpump {
	/* Borrowed. */
	struct traza_ktrack *const *tracks;
	struct traza_kplan *const *plans;
	struct traza_kwatch *watch;

	uint64_t begin;	 /* before it, only a switch of threads is recorded */
	uint64_t ripe;	 /* after it, a record may be left until the name of its file has come */
	uint64_t armed;	 /* from when a trigger ends a run */
	uint64_t missed; /* triggers that came sooner */
	uint64_t records;
	bool stuck; /* a lane keeps a packet that could not be saved */

	struct traza_klane **heap; /* private */
	size_t capacity;
};

/* Deals with the records up to the time @until. Returns the time of a trigger that ended it, or 0.
 */
uint64_t traza_kpump_run(struct traza_kpump *pump, uint64_t until);
/* Closes every lane's packet. */
void traza_kpump_flush(struct traza_kpump *pump);
void traza_kpump_cleanup(struct traza_kpump *pump);
