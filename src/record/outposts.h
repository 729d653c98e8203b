/*
 * What a recording has in each runtime folder that its target uses: a slot in the gate, and in most
 * a pool with a trace of its own. Only the recorder's controlling thread calls these.
 */
#pragma once

#include "record/crew.h"
#include "record/reach.h"
#include "record/recorder.h"

#define TRAZA_NEW_USERS_PERIOD_MS 250

struct traza_outpost {
	struct traza_buffer *buffer;
	struct traza_source *source;
	bool tried;
};

struct traza_outposts {
	/* Borrowed from the recorder. */
	const struct traza_recorder_spec *spec;
	struct traza_entry *entry;
	struct traza_sources *sources;
	struct traza_pieces *pieces;
	struct traza_crew *crew;
	const char *path; /* of the trace, for messages */

	uint64_t id;
	struct traza_gate_slot target;
	struct traza_notes notes; /* what all pools have in common */
	bool paused;
	bool kernel_too; /* so a process need not be instrumented */
	struct traza_reach reach;
	struct traza_outpost items[TRAZA_REACH_MAX]; /* one for each folder of @reach */
	json_object *warnings;
};

/* Draws the recording's id, and finds the target and its folders. */
struct traza_error *traza_outposts_find(struct traza_outposts *outposts);
/* Makes the commands that this process starts members, wherever they end up. */
struct traza_error *traza_outposts_name_in_environment(const struct traza_outposts *outposts);
/* Makes one folder's pool ahead of the rest, if it needs one. */
struct traza_error *traza_outposts_make_pool(struct traza_outposts *outposts, size_t index);
/* Starts to record in each folder that has not been tried yet. The notes must be whole. */
struct traza_error *traza_outposts_open(struct traza_outposts *outposts);
/* The same for the users who have made a folder since. */
void traza_outposts_admit_new_users(struct traza_outposts *outposts);

/* The steps of those two, for pools that no trace is made of. */
struct traza_error *traza_outposts_post(struct traza_outposts *outposts, size_t index);
/* Returns @err; but with -a, a folder of someone else's that cannot be used is only warned of. */
struct traza_error *traza_outposts_tolerate(struct traza_outposts *outposts, size_t index,
					    struct traza_error *err);
void traza_outposts_warn_of_newcomer(struct traza_outposts *outposts, size_t index);

/* Adds the processes that could not join to @totals. */
void traza_outposts_add_refusals(struct traza_outposts *outposts, struct traza_totals *totals);

/* They hold from the first event after it returns. */
struct traza_error *traza_outposts_publish_rules(struct traza_outposts *outposts,
						 const struct traza_channel_spec *channels,
						 bool paused);
/* Tells the programs that the recording has ended. */
void traza_outposts_withdraw(struct traza_outposts *outposts);
/* Removes the pools. The crew must have stopped. */
void traza_outposts_cleanup(struct traza_outposts *outposts);
