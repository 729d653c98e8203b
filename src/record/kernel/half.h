/*
 * The kernel half of a recording: its probes and instances, and what it tells of them. saving.h
 * moves its events. But for the calls that say otherwise, the crew's lock must be held.
 */
#pragma once

#include "control/json.h"
#include "record/crew.h"
#include "select/audit.h"

struct traza_khalf;

struct traza_khalf_spec {
	uint64_t id; /* of the recording */
	int folder;  /* the runtime folder; borrowed, as is every pointer */
	const struct traza_channel_spec *channels;
	unsigned int channel_count;
	const struct traza_rules *trigger; /* may be NULL */
	uint64_t piece_bytes;		   /* the least limit on a trace's size, or 0 */

	/* Neither of these two is everyone. */
	const char *command;
	pid_t process;
	uint64_t since; /* the children that it started from then on are in the target */
};

/* Whether a recording with these @channels, and a @trigger that may be NULL, needs one. */
bool traza_khalf_is_wanted(const struct traza_channel_spec *channels, unsigned int count,
			   const struct traza_rules *trigger);
/* Whether @rules can take any event of an instrumented program. */
bool traza_khalf_leaves_any(const struct traza_rules *rules);

/*
 * Sets up all that @spec's rules need, but records nothing yet. If tracefs lacks the clock of
 * @timebase, it changes that, unless the recording @runs. On failure it leaves nothing.
 */
struct traza_error *traza_khalf_new(const struct traza_khalf_spec *spec,
				    struct traza_timebase *timebase, bool runs,
				    struct traza_khalf **out);
/* Takes the recording's whole @notes. */
void traza_khalf_set_notes(struct traza_khalf *half, const struct traza_notes *notes);

/*
 * Starts to record, once it has a trace. Of a command, @child is the process: with @held, that has
 * not run it yet, and calls traza_khalf_release() just before it does. It takes the lock itself.
 * From then on a thread calls the @crew's work, with no source, whenever a ring has filled a
 * little.
 */
struct traza_error *traza_khalf_start(struct traza_khalf *half, struct traza_crew *crew,
				      pid_t child, bool held);
/* Safe between fork() and exec(). */
void traza_khalf_release(struct traza_khalf *half);

/* It takes the lock itself. What the rings still hold is judged by the new rules too. */
struct traza_error *traza_khalf_select(struct traza_khalf *half,
				       const struct traza_channel_spec *channels);
struct traza_error *traza_khalf_pause(struct traza_khalf *half, bool paused);
/* Writes a state dump. It takes the lock itself, when it has read /proc. */
void traza_khalf_dump(struct traza_khalf *half);

void traza_khalf_add_totals(const struct traza_khalf *half, struct traza_totals *totals);
void traza_khalf_add_warnings(const struct traza_khalf *half, json_object *warnings);
/* Only those that the last selection gave. Needs no lock in the thread that selects. */
void traza_khalf_add_news(const struct traza_khalf *half, json_object *warnings);
/* Offers its classes to @audit. Needs no lock in the thread that selects. */
void traza_khalf_offer(const struct traza_khalf *half, struct traza_audit *audit);

/* Turns the instances off, and ends the thread. The lock must not be held. */
void traza_khalf_stop(struct traza_khalf *half);
/* Removes its instances, probes and files. What goes wrong is added to its warnings. */
void traza_khalf_dismantle(struct traza_khalf *half);
/* Removes those if they are still there, and frees it. Accepts NULL. */
struct traza_error *traza_khalf_remove(struct traza_khalf *half);
/* Frees it, and leaves those. Accepts NULL. */
void traza_khalf_free(struct traza_khalf *half);
TRAZA_DEFINE_CLEANUP(khalf)
