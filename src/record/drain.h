/*
 * Moves events from a pool to a trace, and accounts for those that did not make it. It trusts
 * nothing in the pool, and never waits for a writer. One thread at a time.
 */
#pragma once

#include "record/output.h"
#include "record/segments.h"
#include "record/totals.h"

/* What the recorder itself knows of a chunk. */
struct traza_drain_chunk {
	uint64_t saved; /* the count of events up to which it is accounted for */
	uint64_t fill;	/* as it was at the last flush, if it was busy then */
};

struct traza_drain_channel {
	struct traza_drain_chunk *chunks;
	uint64_t dropped;    /* as far as it is in the trace */
	uint64_t dropped_at; /* when that was last looked at */
	uint64_t cut;
	uint32_t reached; /* chunks from this one on were never seen in use */
	uint32_t warm;	  /* chunks below this one have their pages ready */
};

struct traza_drain {
	struct traza_buffer *buffer; /* borrowed */
	struct traza_notes notes;
	struct traza_classes classes;
	struct traza_output *output; /* borrowed */
	struct traza_drain_channel channels[TRAZA_CHANNELS_MAX];
	struct traza_drain_entry *entries; /* room for a channel's chunks, to sort them */
	char *copy;			   /* room for one chunk */
	bool spoilt; /* a program scribbled on the pool, so each event is checked from then on */
};

struct traza_error *traza_drain_new(struct traza_buffer *buffer, const struct traza_notes *notes,
				    struct traza_drain **out);
void traza_drain_free(struct traza_drain *drain); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(drain)

/* Saves and frees the full chunks; with @flush, the part-filled ones too. Rings are left alone. */
void traza_drain_sweep(struct traza_drain *drain, bool flush);
/* Closes every chunk and saves all that is left. Programs must have been told to stop. */
void traza_drain_finish(struct traza_drain *drain);

/* Starts to read chunk @index, whose bytes are at @data, up to @fill. */
struct traza_segments traza_drain_segments(const struct traza_drain *drain, unsigned int channel,
					   uint32_t index, const char *data, uint64_t fill);

/* Adds what a channel's chunks hold that is not in the trace yet. */
void traza_drain_add_pending(const struct traza_drain *drain, unsigned int channel,
			     struct traza_channel_totals *totals);
