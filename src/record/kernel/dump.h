/* A state dump as packets: taken in memory, which may be slow, and then written at once. */
#pragma once

#include <sys/types.h>

#include "record/kernel/output.h"
#include "record/timebase.h"
#include "select/rules.h"

#define TRAZA_KDUMP_STREAM 0
/* Its class follows those of a dump, and has no fields. */
#define TRAZA_KDUMP_RESUME "traza_resume"

struct traza_kdump_spec {
	const struct traza_timebase *timebase;
	pid_t root;			 /* with its descendants; 0 for every process */
	uint64_t time;			 /* of all its events; 0 gives each its own */
	const struct traza_rules *rules; /* what they exclude is left out */
};

/* Appends to @packets. */
void traza_kdump_take(struct traza_text *packets, const struct traza_kdump_spec *spec);
/* Appends the event that marks the end of a pause. */
void traza_kdump_add_resume(struct traza_text *packets, const struct traza_timebase *timebase);
/* Writes those of @packets that fit in @room bytes. The rest are counted as lost. */
void traza_kdump_write(struct traza_text *packets, struct traza_koutput *output, uint64_t room);
/* The stream of the dumps in @output, or NULL. */
struct traza_kstream *traza_kdump_stream(struct traza_koutput *output);
