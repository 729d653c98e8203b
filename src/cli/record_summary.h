/* What a recording says while it runs and when it has ended. */
#pragma once

#include "record/recorder.h"

/* What the summary may use to explain a recording. */
struct traza_record_context {
	const struct traza_recorder_spec *spec;
	const char *program; /* the file that was run, or NULL */
	bool lingering;	     /* its descendants outlived the recording */
};

/* Redraws the live line. @before is from the last call, for the rate, and is updated. */
void traza_record_show_progress(const struct traza_totals *now, struct traza_totals *before);

/* For a finished recording: the warnings, the totals, and the command to type next. */
void traza_record_summarise(struct traza_recorder *recorder,
			    const struct traza_record_context *context);
