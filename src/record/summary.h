/* What a recording tells of itself: the status object of docs/control-protocol.md. */
#pragma once

#include "record/recorder.h"
#include "symbols/sites.h"

extern const char *const traza_full_mode_names[]; /* by enum traza_full_mode; ends with NULL */

/* Adds the counts, those of each channel too, to @status. */
void traza_summary_add_totals(json_object *status, const struct traza_totals *totals);
/* Adds to the array @warnings what the totals show to have gone wrong with the trace at @path. */
void traza_summary_warn_of_totals(json_object *warnings, const struct traza_totals *totals,
				  const char *path);
/* Tells the struct traza_audit at @audit of a class. */
void traza_summary_offer_class(void *audit, const struct traza_class_record *record);
/* Adds the selectors and fields of @rules that neither the recording nor @sites knows. */
void traza_summary_warn_of_names(json_object *warnings, struct traza_recorder *recorder,
				 const struct traza_rules *rules, const struct traza_sites *sites);
/* The same for all of the recording's rules. */
void traza_summary_warn_of_all_names(json_object *warnings, struct traza_recorder *recorder,
				     const struct traza_sites *sites);

/* Adds the commands to type next for the trace at @path. */
void traza_summary_add_next(struct traza_text *text, const char *path);

/* What the summary may use to explain a recording. */
struct traza_summary_context {
	const char *program;		 /* the file that was run, or NULL */
	const struct traza_sites *sites; /* the events that the target was found to offer */
	bool lingering;			 /* the command's descendants outlived the recording */
	bool absolute;			 /* it is read in another folder than the recorder's */
};

/* For a finished recording: adds "warnings", and the closing words as "summary". */
void traza_summary_add_ending(json_object *status, struct traza_recorder *recorder,
			      const struct traza_summary_context *context);

/* Whether any channel has a selector or a filter. */
bool traza_summary_selects(const struct traza_recorder_spec *spec);
