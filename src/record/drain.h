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
	uint64_t dropped;     /* as far as it is in the trace */
	uint64_t dropped_at;  /* when that was last looked at */
	uint64_t overwritten; /* likewise */
	uint64_t cut;
	uint32_t reached; /* chunks from this one on were never seen in use */
	uint32_t warm;	  /* chunks below this one have their pages ready */
};

/* A chunk as it stood at one moment. */
struct traza_drain_entry {
	uint64_t last;
	uint64_t fill;
	uint32_t index;
	bool ours; /* no writer is in it, so it can be freed */
};

/* Bounds the size of the trace. All NULL is no bound. */
struct traza_budget {
	/* The bytes that the trace may still take, when @wanted are to be written. */
	uint64_t (*room)(void *context, uint64_t wanted);
	/* Gives the drain a new trace, or returns false. */
	bool (*renew)(void *context);
	void *context;
	bool final; /* there will be no other trace */
};

struct traza_drain {
	struct traza_buffer *buffer; /* borrowed */
	struct traza_notes notes;
	struct traza_classes classes;
	struct traza_output *output; /* borrowed */
	struct traza_budget budget;
	uint64_t stopped_at; /* for a pool of the past: the time that stands in for now */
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
/* The same, and also the finished events of the chunks that writers are in. */
void traza_drain_save_all(struct traza_drain *drain);
/* Closes every chunk and saves all that is left. Programs must have been told to stop. */
void traza_drain_finish(struct traza_drain *drain);

uint64_t traza_drain_now(const struct traza_drain *drain);
/* Whether a counter in the pool can honestly have gone from @before to @after. */
bool traza_drain_plausible(struct traza_drain *drain, uint64_t before, uint64_t after);
/* Takes in new classes, and looks for scribbles. Fills that were read before it need no more. */
void traza_drain_inspect(struct traza_drain *drain);
/* Puts every chunk of @channel in the entries, the oldest first. */
void traza_drain_list_all(struct traza_drain *drain, unsigned int channel);
/* Notes in the pool that a chunk's events before @saved are done with, for recovery to see. */
void traza_drain_mark(struct traza_drain *drain, unsigned int channel, uint32_t index,
		      uint64_t saved);
/* Queues @run for the trace, within the budget. What is beyond that is counted as lost. */
void traza_drain_deliver(struct traza_drain *drain, unsigned int channel,
			 struct traza_stretch *run);

/* Starts to read chunk @index, whose bytes are at @data, up to @fill. */
struct traza_segments traza_drain_segments(const struct traza_drain *drain, unsigned int channel,
					   uint32_t index, const char *data, uint64_t fill);

/* Adds what a channel's chunks hold that is not in the trace yet. */
void traza_drain_add_pending(const struct traza_drain *drain, unsigned int channel,
			     struct traza_channel_totals *totals);
