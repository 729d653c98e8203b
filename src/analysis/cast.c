#include "analysis/cast.h"

#include <string.h>

#include "analysis/lock_fields.h"
#include "analysis/nesting.h"
#include "analysis/question.h"
#include "analysis/states.h"
#include "ctf/table.h"
#include "ctf/trace.h"

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

bool traza_trace_needs_order(const struct traza_trace *trace)
{
	for (size_t i = 0; !trace->kernel && i < trace->model->event_count; i++) {
		if (traza_kind_has_origin(&trace->kinds[i]) ||
		    !traza_nesting_suits(&trace->kinds[i]))
			return true;
	}
	return trace->kernel || traza_trace_has_lock_waits(trace);
}

const char *traza_kind_entered_call(const struct traza_kind *kind)
{
	static const char entry[] = "syscall_entry_";

	return kind->trace->kernel && starts_with(kind->name, entry) ? kind->name + strlen(entry)
								     : NULL;
}

/* Whether the lanes of states, calls, interrupts or requests show it already. */
static bool is_drawn_otherwise(const struct traza_kind *kind)
{
	static const char *const starts[] = {
		"sched_switch",	   "sched_wak", "sched_stat_",	    "syscall_",
		"compat_syscall_", "sys_",	"exit_syscall",	    "irq_",
		"softirq_",	   "block_rq_", "lttng_statedump_", "local_timer_",
	};
	const char *colon = strchr(kind->name, ':'); /* perf puts the group before it */

	for (size_t i = 0; i < TRAZA_COUNT(starts); i++) {
		if (starts_with(kind->name, starts[i]) ||
		    (colon && !strstr(kind->name, "probe:") && starts_with(colon + 1, starts[i])))
			return true;
	}
	return false;
}

/* Takes it for a half if its name looks like one. */
static struct traza_error *cast_kind(struct traza_cast *cast, const struct traza_kind *kind)
{
	struct traza_actor *actor = &cast->actors[kind->index];
	enum traza_lock_event lock_event = traza_lock_event_of(kind);
	TRAZA_AUTO(text) struct traza_text whole = { 0 };
	bool kernel = kind->trace->kernel;
	enum traza_half half;

	actor->name = kind->name;
	if (!kind->class->stream->clock || (kernel && is_drawn_otherwise(kind)))
		return NULL;
	if (lock_event) {
		cast->has_locks = true;
		actor->part = lock_event == TRAZA_LOCK_EVENT_WAIT ? TRAZA_PLAYS_WAIT
								  : TRAZA_PLAYS_NOTHING;
		return NULL;
	}
	actor->part = TRAZA_PLAYS_SINGLE;
	/* The kernel's own pairs of events need not nest, nor stay on a thread. */
	if ((kernel && !strstr(kind->name, "probe:") && !starts_with(kind->name, "usdt:")) ||
	    !traza_half_of_name(kind->name, &half, &whole))
		return NULL;
	actor->part = half == TRAZA_HALF_BEGIN ? TRAZA_PLAYS_ENTER : TRAZA_PLAYS_LEAVE;
	if (traza_kind_pairing(kind) & TRAZA_PAIRING_KEYED)
		actor->part = TRAZA_PLAYS_KEYED;
	actor->name = traza_arena_string(cast->arena, traza_text_string(&whole), whole.length);
	TRAZA_NEED(actor->name && !whole.failed);
	return NULL;
}

static bool is_half(const struct traza_actor *actor)
{
	return actor->part == TRAZA_PLAYS_ENTER || actor->part == TRAZA_PLAYS_LEAVE;
}

/* A half whose partner is not declared is a single event after all. */
static struct traza_error *dismiss_lone_halves(struct traza_cast *cast,
					       const struct traza_reader *reader)
{
	static const char sides[2];
	TRAZA_AUTO(table) struct traza_table halves = { 0 };

	for (struct traza_actor *actor = cast->actors; actor < cast->actors + cast->count;
	     actor++) {
		if (!is_half(actor))
			continue;

		void **place = traza_table_put(&halves, &sides[actor->part == TRAZA_PLAYS_ENTER],
					       actor->name, strlen(actor->name));

		TRAZA_NEED(place);
		*place = actor;
	}
	for (size_t i = 0; i < cast->count; i++) {
		const struct traza_kind *kind = traza_reader_kind(reader, i);
		struct traza_actor *actor = &cast->actors[i];

		if (is_half(actor) &&
		    !traza_table_get(&halves, &sides[actor->part != TRAZA_PLAYS_ENTER], actor->name,
				     strlen(actor->name))) {
			actor->part = TRAZA_PLAYS_SINGLE;
			actor->name = kind->name;
		}
		cast->has_scopes |= is_half(actor) || actor->part == TRAZA_PLAYS_KEYED;
	}
	return NULL;
}

/* Traza's events always name their threads. Those of another tracer may need the kernel's for that.
 */
static bool may_lack_threads(const struct traza_reader *reader)
{
	const struct traza_trace *trace;

	for (size_t i = 0; (trace = traza_reader_trace(reader, i)); i++) {
		if (!trace->kernel && !traza_trace_is_own(trace))
			return true;
	}
	return false;
}

struct traza_error *traza_cast_make(struct traza_cast *cast, const struct traza_reader *reader)
{
	TRAZA_AUTO(states) struct traza_states *states = NULL;
	const struct traza_trace *trace;

	cast->count = traza_reader_kind_count(reader);
	cast->actors = calloc(cast->count + 1, sizeof(*cast->actors));
	cast->arena = traza_arena_new();
	TRAZA_NEED(cast->actors && cast->arena);
	TRAZA_TRY(traza_states_new(reader, NULL, &states));
	cast->declared = traza_states_coverage(states)->declared;

	bool all_in_order = cast->declared & TRAZA_SAW_SWITCHES && may_lack_threads(reader);

	for (size_t i = 0; (trace = traza_reader_trace(reader, i)); i++) {
		bool in_order = all_in_order || traza_trace_needs_order(trace);

		for (size_t j = 0; j < trace->model->event_count; j++) {
			cast->actors[trace->kinds[j].index].in_order = in_order;
			TRAZA_TRY(cast_kind(cast, &trace->kinds[j]));
		}
	}
	return dismiss_lone_halves(cast, reader);
}

void traza_cast_cleanup(struct traza_cast *cast)
{
	free(cast->actors);
	traza_arena_free(cast->arena);
}
