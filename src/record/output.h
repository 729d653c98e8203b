/*
 * One CTF trace that is being written from one pool. It is valid at every moment: metadata goes
 * before the data that needs it, and what cannot be written is counted as lost.
 */
#pragma once

#include "base/error.h"
#include "record/classes.h"
#include "record/losses.h"
#include "record/remains.h"

#define TRAZA_STREAM_FILES_MAX 512 /* in a finished trace */
/* Threads whose ids leave the same remainder share what is known of them. */
#define TRAZA_OUTPUT_THREADS 16384

struct traza_output_channel {
	struct traza_streams streams;
	struct traza_losses losses;
	uint64_t events;			/* on disk */
	uint8_t gaps[TRAZA_OUTPUT_THREADS / 8]; /* threads whose last run could not be written */
};

struct traza_output {
	int folder;
	const struct traza_notes *notes; /* borrowed, as is the next */
	const struct traza_classes *classes;
	uint8_t uuid[TRAZA_UUID_SIZE];
	size_t declared; /* the classes in the metadata on disk */
	uint64_t metadata_bytes;
	uint64_t events_cut;
	int failure; /* the errno value of the first write that failed */
	unsigned int channel_count;
	struct traza_output_channel channels[TRAZA_CHANNELS_MAX];

	/* Runs that wait to be written together. */
	struct traza_stretch runs[TRAZA_RUNS_MAX];
	size_t run_count;
	uint64_t queued_bytes;
	uint64_t queued_events;
	unsigned int run_channel;
};

struct traza_output_spec {
	const struct traza_notes *notes;
	const struct traza_classes *classes;
	unsigned int channel_count;
	uint8_t uuid[TRAZA_UUID_SIZE]; /* random bytes */
	uint64_t time;		       /* from which its losses count */
};

/* Makes a trace with no events in the new folder @name. On failure it leaves nothing. */
struct traza_error *traza_output_create(int parent, const char *name,
					const struct traza_output_spec *spec,
					struct traza_output **out);

/*
 * Takes up the trace that a dead recorder left in the open @folder, which it takes too. Files are
 * cut back to whole packets. @visit is told of every packet that has events.
 */
struct traza_error *traza_output_resume(int folder, const struct traza_output_spec *spec,
					traza_packet_fn *visit, void *context,
					struct traza_output **out);

/* Queues @run, whose bytes must stay until traza_output_flush(). */
void traza_output_add(struct traza_output *output, unsigned int channel,
		      const struct traza_stretch *run);
void traza_output_flush(struct traza_output *output);
/* Events of unknown threads are missing, so the next packet of each follows a gap. */
void traza_output_break(struct traza_output *output, unsigned int channel);
/* Counts @run as lost, and takes no room on disk for that. */
void traza_output_forgo(struct traza_output *output, unsigned int channel,
			const struct traza_stretch *run);

/* On disk and queued. */
uint64_t traza_output_bytes(const struct traza_output *output);

/* Marks the trace as complete. @latest is a last sample of its clock, or NULL. */
void traza_output_finish(struct traza_output *output, const struct traza_clock_sample *latest);
void traza_output_free(struct traza_output *output); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(output)
