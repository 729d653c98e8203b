/* How a recording stands, or how it ended. */
#pragma once

#include "pool/gate.h"
#include "record/notes.h"

struct traza_channel_totals {
	char name[TRAZA_CHANNEL_NAME_MAX + 1];
	enum traza_full_mode full;
	uint64_t events; /* on disk, or in the buffer */
	uint64_t lost;
	uint64_t dropped;     /* of those lost: by writers that found no room */
	uint64_t overwritten; /* and in a ring */
	uint64_t bytes;	      /* on disk */
	uint64_t buffer_size;
	uint64_t buffer_used;
};

static inline void traza_totals_add(struct traza_channel_totals *sum,
				    const struct traza_channel_totals *part)
{
	sum->events += part->events;
	sum->lost += part->lost;
	sum->dropped += part->dropped;
	sum->overwritten += part->overwritten;
	sum->bytes += part->bytes;
	sum->buffer_size += part->buffer_size;
	sum->buffer_used += part->buffer_used;
}

struct traza_totals {
	struct traza_channel_totals all;
	struct traza_channel_totals channels[TRAZA_CHANNELS_MAX];
	unsigned int channel_count;

	bool has_kernel;
	struct traza_channel_totals kernel[TRAZA_CHANNELS_MAX]; /* that half's part of @channels */
	uint64_t kernel_advice[TRAZA_CHANNELS_MAX]; /* a buffer that might have dropped none */
	uint64_t state_events;			    /* of state dumps, among the events */

	uint64_t elapsed_ns;
	uint64_t cut;
	uint64_t too_deep;
	uint64_t processes; /* that joined */
	uint64_t classes;
	uint64_t classes_refused;
	uint64_t refused[TRAZA_REFUSAL_KINDS];
	int refused_errno;
	int failure; /* the errno value of the first write that failed */
	bool spoilt;
	bool exhausted; /* it has reached its largest size */
	uint64_t snapshots;
	uint64_t snapshots_missed;
	uint64_t pieces;
	uint64_t pieces_removed;
	uint64_t events_removed; /* with them; these are among the lost */
};
