/*
 * What every command that reads traces shares: the TRACE operands, the options that choose events,
 * progress on a terminal, and the closing words on losses, damage and names that matched nothing.
 */
#pragma once

#include "analysis/query.h"
#include "cli/command.h"
#include "output/totals.h"
#include "select/selection.h"

/* Start from zeros. */
struct traza_read_args {
	struct traza_selection selection;
	const char *begin;
	const char *end;
	struct traza_read_limit {
		bool given;
		uint64_t count;
	} limit;
	bool clock_gmt;
	bool clock_cycles; /* set by print, so that times are taken as it shows them */
};

/* --begin, --end and --clock-gmt, for TRAZA_OPTION_GROUP(). */
extern const struct traza_option traza_range_options[];
/* Those, with -e, -x, --filter and -n. */
extern const struct traza_option traza_read_options[];

/* Start from { 0 }, under TRAZA_AUTO(reading). It must not move once it is open. */
struct traza_reading {
	/* For traza_query_new(). Its pass.on_loss is traza_reading_note_loss(). */
	struct traza_query_spec spec;
	struct traza_lost lost;
	char *newest;	    /* the trace that was taken for lack of an operand */
	bool quiet_losses;  /* set it if the command reports them itself */
	bool found_nothing; /* set it if so, and the finish looks for the reason */

	bool clock_gmt; /* private, like the rest */
	uint64_t losses_seen;
	size_t damage_told;
	struct traza_progress *progress;
};

/* Opens the operands or, if there are none, the newest trace-DATE-TIME folder here. */
struct traza_error *traza_reading_open(struct traza_reading *reading,
				       const struct traza_read_args *args,
				       const struct traza_invocation *invocation);
/* Shows progress if the job takes long, until the finish. Not for results sent to a terminal. */
void traza_reading_show_progress(struct traza_reading *reading);
void traza_reading_hide_progress(struct traza_reading *reading);
/* Counts @loss in the struct traza_reading at @context, and warns of it. */
void traza_reading_note_loss(void *context, const struct traza_loss *loss);
/* Warns of the damage that was found since the last call. */
void traza_reading_tell_damage(struct traza_reading *reading);
/* Gives the remaining warnings, and sets the exit status if there was damage. */
struct traza_error *traza_reading_finish(struct traza_reading *reading,
					 struct traza_invocation *invocation);
void traza_reading_cleanup(struct traza_reading *reading);
