/* Writes a small trace of the recorder's own events, all of one moment, with a pool's clock. */
#pragma once

#include "base/text.h"
#include "record/output.h"
#include "traza.h"

struct traza_scribe_field {
	const char *name;
	uint8_t type; /* TRAZA_TYPE_*; the only arrays are of 64 bits */
	const struct traza_label *labels;
	uint32_t label_count;
};

struct traza_scribe_class {
	const char *name;
	struct traza_scribe_field fields[TRAZA_FIELDS_MAX]; /* the rest have no name */
};

/* A number; or for a string, bytes or an array, its length and its start. */
struct traza_scribe_value {
	uint64_t number;
	const void *items;
};

/* Start from { 0 }. */
struct traza_scribe {
	struct traza_classes classes;
	struct traza_notes notes;
	struct traza_output *output;
	struct traza_text packet;
	uint32_t queued; /* events in the packet */
	uint64_t time;
};

/* Makes the trace @name in @parent. Returns 0 or an errno value. */
int traza_scribe_open(struct traza_scribe *scribe, int parent, const char *name,
		      const struct traza_notes *notes, uint64_t time,
		      const struct traza_scribe_class *table, size_t count);
void traza_scribe_add(struct traza_scribe *scribe, uint32_t id,
		      const struct traza_scribe_value *values);
/* Returns 0 or an errno value. What could not be written is counted as lost. */
int traza_scribe_finish(struct traza_scribe *scribe);
void traza_scribe_cleanup(struct traza_scribe *scribe);
