/*
 * Makes tracepoints of resolved probes, in a tracefs group that is private to their owner, and
 * removes them. An owner is any text that tells one recording from every other.
 */
#pragma once

#include "kernel/dynprobe.h"

struct traza_dynevents_group {
	char text[32];
};

/* A probe's tracepoint is events/GROUP/TRACEPOINT. Its fields have the names of the probe's. */
struct traza_dynevents_group traza_dynevents_group(const char *owner);
/* Whether @group is that of some recording, and so no part of what the kernel offers. */
bool traza_dynevents_is_private(const char *group);

/*
 * Creates those of @probes that do not exist yet; they are off until an instance enables them.
 * @tracefs is its top folder. A probe that a pattern chose and that the kernel refuses is dropped
 * from @probes, with a note. After an error, those that this call created are gone again.
 */
struct traza_error *traza_dynevents_create(int tracefs, const char *owner,
					   struct traza_dynprobes *probes);
/* Removes all of @owner's, from any process. No instance may have them enabled any more. */
struct traza_error *traza_dynevents_remove(int tracefs, const char *owner);
/* The hits of the kernel probes that @owner selected, in any process, that the kernel skipped. */
uint64_t traza_dynevents_missed(int tracefs, const char *owner);

/* Says what is missing, and the cure, if the @kernel's functions, or else files, cannot be probed.
 */
struct traza_error *traza_dynevents_check(int tracefs, bool kernel);
