/* One pool of a recording, with the trace that it goes to. One thread at a time. */
#pragma once

#include "record/drain.h"
#include "record/totals.h"

#define TRAZA_SOURCES_MAX 64

struct traza_source {
	struct traza_buffer *buffer;
	bool owns_buffer;
	struct traza_drain *drain;
	struct traza_output *output;
	struct traza_channel_totals earlier[TRAZA_CHANNELS_MAX]; /* in pieces that have ended */
	uint64_t unseen[TRAZA_CHANNELS_MAX]; /* in recovery: accounted for by another trace */
	uint64_t earlier_cut;
	int earlier_failure;
};

/* A recording has one for each runtime folder that its target uses. */
struct traza_sources {
	struct traza_source *items[TRAZA_SOURCES_MAX];
	size_t count;
	struct traza_khalf *kernel; /* NULL unless it records the kernel too */
};

/* Borrows @buffer. It has no trace yet. */
struct traza_error *traza_source_new(struct traza_buffer *buffer, const struct traza_notes *notes,
				     struct traza_source **out);

/* For a trace of this pool whose losses count from @time. Its UUID is left to the caller. */
struct traza_output_spec traza_source_output_spec(const struct traza_source *source, uint64_t time);
/* Makes the trace for @piece, in the folder @parent. */
struct traza_error *traza_source_make_output(const struct traza_source *source, int parent,
					     uint32_t piece, uint64_t time,
					     struct traza_output **out);
/* Takes @output, and completes the trace that it follows, if there is one. */
void traza_source_switch_output(struct traza_source *source, struct traza_output *output,
				uint32_t piece);

/* The events of a channel that its traces hold or count as lost. */
uint64_t traza_source_accounted(const struct traza_source *source, unsigned int channel);
void traza_source_add_totals(const struct traza_source *source, struct traza_totals *totals);

/* Marks its trace as complete. */
void traza_source_complete(struct traza_source *source);
void traza_source_free(struct traza_source *source); /* Leaves the pool's file. Accepts NULL. */
TRAZA_DEFINE_CLEANUP(source)
