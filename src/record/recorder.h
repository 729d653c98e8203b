/*
 * A recording, from its first file to its finished trace. A thread of its own saves the events;
 * one other thread at a time calls these.
 */
#pragma once

#include "pool/class.h"
#include "record/buffer.h"
#include "record/totals.h"
#include "select/audit.h"

struct traza_recorder;

struct traza_recorder_spec {
	const char *output; /* NULL for a new trace-DATE-TIME */
	bool force;
	struct traza_channel_spec channels[TRAZA_CHANNELS_MAX];
	unsigned int channel_count;
};

/*
 * Sets up a recording of what this process starts from now on, and names it in the environment.
 * Borrows what @spec points to. On failure it leaves nothing.
 */
struct traza_error *traza_recorder_new(const struct traza_recorder_spec *spec,
				       struct traza_recorder **out);
/* Starts to save events. Signals that the caller wants must be blocked already. */
struct traza_error *traza_recorder_run(struct traza_recorder *recorder);

const char *traza_recorder_path(const struct traza_recorder *recorder);
struct traza_totals traza_recorder_totals(struct traza_recorder *recorder);
/* Offers @audit the classes that programs have shown. */
void traza_recorder_offer_classes(struct traza_recorder *recorder, struct traza_audit *audit);
/* Offers it one class. */
void traza_recorder_offer_class(struct traza_audit *audit, const struct traza_class_record *record);

/* Ends the recording. The trace is whole when it returns. */
void traza_recorder_finish(struct traza_recorder *recorder);
/* If it was not finished, removes its trace too. Accepts NULL. */
void traza_recorder_free(struct traza_recorder *recorder);
TRAZA_DEFINE_CLEANUP(recorder)
