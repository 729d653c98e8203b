#include "output/export/walk.h"

#include <string.h>

#include "analysis/cast.h"
#include "analysis/pairs.h"

#define HELD_BYTES_MAX (256 << 20) /* past this, open begins keep no fields */
#define NAMED_DEPTH_MAX 1024	   /* at this depth, the open pairs by name are given up */

/* A begin that waits for its end. */
struct held {
	struct traza_slice slice;
	struct traza_text fields;
	bool open;
};

struct walked_thread {
	struct held call;
	int64_t last_begin; /* of a scope */
	uint32_t ties;
	struct held *named; /* the pairs by name that are open, the innermost last */
	size_t depth, named_capacity;
	uint64_t losses; /* before they began */
};

/* What a sched_switch is read by. */
struct switch_paths {
	bool known;
	bool lttng; /* which takes 100 off a priority */
	struct traza_path *tids[2];
	struct traza_path *priorities[2];
};

struct walk {
	const struct traza_query_spec *spec;
	struct traza_sink *sink;
	uint64_t *count;
	struct traza_matcher matcher;
	struct traza_cast cast;
	struct traza_pairs *pairs;
	struct traza_states *states;
	struct traza_lock_names *locks;
	struct traza_fields fields;
	struct traza_error *loss_error; /* which its callback could not return */

	struct held *scopes; /* by the slot of their begin */
	size_t scope_capacity;
	struct walked_thread *threads;
	size_t thread_capacity;
	struct switch_paths *switches; /* by kind */
	size_t switch_capacity;
	size_t held_bytes;
	uint64_t losses;  /* so far, with the damaged places */
	uint64_t *breaks; /* by stream: the serial of the latest packet that followed one */
	size_t break_capacity;

	struct traza_export_event now; /* its number is 0 unless it is chosen */
};

static void walk_cleanup(struct walk *walk)
{
	for (size_t i = 0; i < walk->scope_capacity; i++)
		traza_text_cleanup(&walk->scopes[i].fields);
	for (size_t i = 0; i < walk->thread_capacity; i++) {
		struct walked_thread *thread = &walk->threads[i];

		traza_text_cleanup(&thread->call.fields);
		for (size_t j = 0; j < thread->named_capacity; j++)
			traza_text_cleanup(&thread->named[j].fields);
		free(thread->named);
	}
	for (size_t i = 0; i < 2 * walk->switch_capacity; i++) {
		traza_path_free(walk->switches[i / 2].tids[i % 2]);
		traza_path_free(walk->switches[i / 2].priorities[i % 2]);
	}
	free(walk->scopes);
	free(walk->threads);
	free(walk->switches);
	free(walk->breaks);
	traza_error_free(walk->loss_error);
	traza_fields_cleanup(&walk->fields);
	traza_lock_names_free(walk->locks);
	traza_states_free(walk->states);
	traza_pairs_free(walk->pairs);
	traza_cast_cleanup(&walk->cast);
	traza_matcher_cleanup(&walk->matcher);
}

static bool in_range(const struct walk *walk, int64_t time)
{
	return time >= walk->spec->pass.begin;
}

/* Where a trace does not say who emitted an event, the model may know. */
static struct traza_doer actor_of(const struct traza_thread *thread, struct traza_origin origin)
{
	if (!thread)
		return (struct traza_doer){ NULL, origin };
	if (origin.tid < 0)
		origin.tid = thread->tid;
	if (origin.pid < 0)
		origin.pid = traza_thread_pid(thread);
	if (!origin.comm && thread->name[0]) {
		origin.comm = thread->name;
		origin.comm_length = strlen(thread->name);
	}
	return (struct traza_doer){ thread->tid > 0 ? thread : NULL, origin };
}

static struct walked_thread *thread_of(struct walk *walk, const struct traza_thread *thread)
{
	size_t index = thread ? thread->index + 1 : 0;

	return traza_array_reserve(&walk->threads, &walk->thread_capacity, index + 1,
				   sizeof(*walk->threads))
		       ? &walk->threads[index]
		       : NULL;
}

static struct traza_error *tell_slice(struct walk *walk, const struct traza_slice *slice)
{
	if (!slice->begin_event && !slice->end_event)
		return NULL;
	return walk->sink->operations->slice(walk->sink, slice);
}

/* Tells of it as it stands: with its end if that was filled in, and else with no length. */
static struct traza_error *release(struct walk *walk, struct held *held)
{
	if (!held->open)
		return NULL;
	held->open = false;
	held->slice.begin_fields = &held->fields;
	return tell_slice(walk, &held->slice);
}

static struct traza_error *hold(struct walk *walk, struct held *held, struct traza_slice slice)
{
	const struct traza_origin *origin = &walk->now.actor.origin;

	TRAZA_TRY(release(walk, held));
	held->open = true;
	held->slice = slice;
	/* The name in the event's own context will have gone by the end. */
	held->slice.actor =
		actor_of(walk->now.actor.thread,
			 (struct traza_origin){ origin->pid, origin->tid, origin->cpu });
	held->slice.begin = held->slice.end = walk->now.time;
	held->slice.begin_event = walk->now.number;
	walk->held_bytes -= held->fields.capacity;
	traza_text_clear(&held->fields);
	if (walk->held_bytes < HELD_BYTES_MAX)
		walk->sink->operations->encode(walk->sink, &held->fields, &walk->fields);
	walk->held_bytes += held->fields.capacity;
	walk->now.covered = true;
	return held->fields.failed ? traza_error_nomem() : NULL;
}

static uint32_t count_ties(const struct walk *walk, struct walked_thread *thread)
{
	thread->ties = thread->last_begin == walk->now.time ? thread->ties + 1 : 0;
	thread->last_begin = walk->now.time;
	return thread->ties;
}

static struct traza_error *take_begin(struct walk *walk, const struct traza_span *span)
{
	struct walked_thread *thread = thread_of(walk, walk->now.actor.thread);
	bool keyed = span->pairing & TRAZA_PAIRING_KEYED;

	TRAZA_NEED(thread && traza_array_reserve(&walk->scopes, &walk->scope_capacity,
						 span->slot + 1, sizeof(*walk->scopes)));
	traza_pairs_mark(walk->pairs);
	return hold(walk, &walk->scopes[span->slot],
		    (struct traza_slice){ keyed ? TRAZA_SLICE_KEYED : TRAZA_SLICE_SCOPE,
					  traza_pairs_class(walk->pairs, span->class)->name,
					  .ties = keyed ? 0 : count_ties(walk, thread),
					  .lane = span->slot });
}

static struct traza_error *take_end(struct walk *walk, struct held *held)
{
	held->slice.end = walk->now.time;
	held->slice.whole = true;
	held->slice.end_event = walk->now.number;
	held->slice.end_fields = &walk->fields;
	walk->now.covered = true;
	return release(walk, held);
}

static struct traza_error *unwind(struct walk *walk, struct walked_thread *thread, size_t depth)
{
	while (thread->depth > depth)
		TRAZA_TRY(release(walk, &thread->named[--thread->depth]));
	return NULL;
}

static struct traza_error *enter(struct walk *walk, struct walked_thread *thread, const char *name)
{
	if (thread->depth == NAMED_DEPTH_MAX)
		TRAZA_TRY(unwind(walk, thread, 0));
	TRAZA_NEED(traza_array_reserve(&thread->named, &thread->named_capacity, thread->depth + 1,
				       sizeof(*thread->named)));
	return hold(
		walk, &thread->named[thread->depth++],
		(struct traza_slice){ TRAZA_SLICE_NAMED, name, .ties = count_ties(walk, thread) });
}

/* Ends the innermost that has @name, if there is one. Those inside it have no end. */
static struct traza_error *leave(struct walk *walk, struct walked_thread *thread, const char *name)
{
	size_t depth = thread->depth;

	while (depth && strcmp(thread->named[depth - 1].slice.name, name) != 0)
		depth--;
	if (!depth)
		return NULL;
	TRAZA_TRY(unwind(walk, thread, depth));
	return take_end(walk, &thread->named[--thread->depth]);
}

static struct traza_error *take_half(struct walk *walk, const struct traza_actor *half)
{
	struct walked_thread *thread = thread_of(walk, walk->now.actor.thread);

	TRAZA_NEED(thread);
	if (thread->losses != walk->losses)
		TRAZA_TRY(unwind(walk, thread, 0));
	thread->losses = walk->losses;
	return (half->part == TRAZA_PLAYS_ENTER ? enter : leave)(walk, thread, half->name);
}

static struct traza_error *on_call(void *context, const struct traza_system_call *call)
{
	struct walk *walk = context;
	struct walked_thread *thread = thread_of(walk, call->thread);

	TRAZA_NEED(thread);

	struct held *held = &thread->call;

	if (!call->whole || !in_range(walk, call->begin))
		return release(walk, held);
	/* At a trace's start, a call may begin before it is known whose it is. */
	if (!held->open || held->slice.begin != call->begin) {
		TRAZA_TRY(release(walk, held));
		traza_text_clear(&held->fields);
		held->open = true;
		held->slice = (struct traza_slice){
			TRAZA_SLICE_CALL, call->type->name,
			actor_of(call->thread, (struct traza_origin){ -1, -1, -1 }), call->begin
		};
	}
	held->slice.end = call->end;
	held->slice.whole = true;
	held->slice.call = call;
	if (call->returned) {
		held->slice.end_event = walk->now.number;
		walk->now.covered = true;
	}
	return release(walk, held);
}

/* The model has been fed, so the thread is inside the call if this event is its entry. */
static struct traza_error *take_entry(struct walk *walk)
{
	const struct traza_thread *thread = walk->now.actor.thread;
	const struct traza_system_call *call = thread ? thread->now->call : NULL;

	if (!call || call->begin != walk->now.time)
		return NULL;

	struct walked_thread *walked = thread_of(walk, thread);

	TRAZA_NEED(walked);
	if (walked->call.open && walked->call.slice.begin == call->begin)
		return NULL;
	return hold(walk, &walked->call,
		    (struct traza_slice){ TRAZA_SLICE_CALL, call->type->name });
}

static struct traza_error *take_wait(struct walk *walk)
{
	struct traza_lock_wait wait;

	TRAZA_TRY(traza_lock_names_wait(walk->locks, walk->now.event, &wait));
	walk->now.covered = true;
	return tell_slice(walk,
			  &(struct traza_slice){ TRAZA_SLICE_WAIT, wait.lock->name, walk->now.actor,
						 wait.begin, walk->now.time, true,
						 .end_event = walk->now.number, .wait = &wait });
}

static struct traza_error *learn_switch(struct switch_paths *paths, const struct traza_kind *kind)
{
	static const char *const names[][3] = { { "prev_tid", "prev_pid", "prev_prio" },
						{ "next_tid", "next_pid", "next_prio" } };
	const char *colon = strrchr(kind->name, ':');

	paths->known = true;
	for (size_t i = 0; i < 2 && strcmp(colon ? colon + 1 : kind->name, "sched_switch") == 0;
	     i++) {
		TRAZA_TRY(traza_path_new(kind, names[i][0], &paths->tids[i]));
		paths->lttng = paths->tids[i] != NULL;
		if (!paths->lttng)
			TRAZA_TRY(traza_path_new(kind, names[i][1], &paths->tids[i]));
		TRAZA_TRY(traza_path_new(kind, names[i][2], &paths->priorities[i]));
	}
	return NULL;
}

static int64_t number_at(const struct walk *walk, const struct traza_path *path, int64_t otherwise)
{
	struct traza_value value =
		path ? traza_path_get(path, &walk->fields) : (struct traza_value){ 0 };

	return value.class && traza_field_is_integer(value.class) ? value.i : otherwise;
}

static struct traza_error *take_switch(struct walk *walk)
{
	const struct traza_kind *kind = walk->now.event->kind;
	struct traza_handover handover = { walk->now.time, walk->now.actor.origin.cpu };

	TRAZA_NEED(traza_array_reserve(&walk->switches, &walk->switch_capacity, kind->index + 1,
				       sizeof(*walk->switches)));

	struct switch_paths *paths = &walk->switches[kind->index];

	if (!paths->known)
		TRAZA_TRY(learn_switch(paths, kind));
	if (!paths->tids[0] || !paths->tids[1] || handover.cpu < 0)
		return NULL;
	for (size_t i = 0; i < 2; i++) {
		const struct traza_thread *thread =
			traza_states_find(walk->states, number_at(walk, paths->tids[i], 0));
		int64_t shift = paths->lttng ? 100 : 0;

		handover.threads[i] = thread && thread->tid > 0 && thread->traced ? thread : NULL;
		handover.priorities[i] =
			(int32_t)number_at(walk, paths->priorities[i], 120 - shift) + shift;
	}
	walk->now.covered = true;
	return walk->sink->operations->handover
		       ? walk->sink->operations->handover(walk->sink, &handover)
		       : NULL;
}

static struct traza_error *on_wakeup(void *context, const struct traza_wakeup *wakeup)
{
	struct walk *walk = context;

	if (!walk->sink->operations->wakeup || !in_range(walk, wakeup->time) ||
	    !wakeup->thread->traced)
		return NULL;
	walk->now.covered = true;
	return walk->sink->operations->wakeup(walk->sink, wakeup);
}

static struct traza_error *tell_interval(struct walk *walk, const struct traza_interval *interval,
					 struct traza_error *(*tell)(struct traza_sink *,
								     const struct traza_interval *))
{
	struct traza_interval part = *interval;

	part.begin = MAX(part.begin, walk->spec->pass.begin);
	return tell && part.begin < part.end && part.status != TRAZA_STATUS_UNKNOWN
		       ? tell(walk->sink, &part)
		       : NULL;
}

static struct traza_error *on_thread(void *context, const struct traza_interval *interval)
{
	struct walk *walk = context;

	return tell_interval(walk, interval, walk->sink->operations->thread_state);
}

static struct traza_error *on_cpu(void *context, const struct traza_interval *interval)
{
	struct walk *walk = context;

	return tell_interval(walk, interval, walk->sink->operations->cpu_state);
}

static void on_loss(void *context, const struct traza_loss *loss)
{
	struct walk *walk = context;
	const struct traza_pass *pass = &walk->spec->pass;

	traza_states_lose(walk->states, loss);
	walk->losses++;
	if (!in_range(walk, loss->end))
		return;
	if (pass->on_loss)
		pass->on_loss(pass->context, loss);
	if (!walk->loss_error)
		walk->loss_error = walk->sink->operations->loss(walk->sink, loss);
}

/* For an event in the range, which the model has been fed. */
static struct traza_error *take_in_range(struct walk *walk, const struct traza_span *span)
{
	const struct traza_event *event = walk->now.event;
	struct traza_emitter emitter = traza_states_emitter(walk->states);
	const struct traza_actor *half = &walk->cast.actors[event->kind->index];

	TRAZA_TRY(traza_fields_decode(&walk->fields, event));
	walk->now.actor = actor_of(emitter.thread, traza_event_origin(event, &walk->fields));
	if (span->pairing & TRAZA_PAIRING_BEGIN)
		return take_begin(walk, span);
	if (span->pairing)
		return span->marked ? take_end(walk, &walk->scopes[span->slot]) : NULL;
	if (traza_lock_names_is_wait(walk->locks, event))
		return walk->now.number ? take_wait(walk) : NULL;
	if (walk->now.actor.thread &&
	    (half->part == TRAZA_PLAYS_ENTER || half->part == TRAZA_PLAYS_LEAVE))
		return take_half(walk, half);
	TRAZA_TRY(take_switch(walk));
	return walk->now.covered ? NULL : take_entry(walk);
}

/* Something is missing just before @packet. */
static struct traza_error *note_break(struct walk *walk, const struct traza_packet *packet)
{
	TRAZA_NEED(traza_array_reserve(&walk->breaks, &walk->break_capacity, packet->stream + 1,
				       sizeof(*walk->breaks)));
	walk->losses += walk->breaks[packet->stream] != packet->serial;
	walk->breaks[packet->stream] = packet->serial;
	return NULL;
}

static struct traza_error *take(struct walk *walk, const struct traza_event *event)
{
	struct traza_span span;
	bool timed = traza_event_has_time(event);
	bool inside = !timed || in_range(walk, event->time);
	bool chosen = false;

	if (event->packet->after_damage || event->packet->after_gap)
		TRAZA_TRY(note_break(walk, event->packet));
	TRAZA_TRY(traza_pairs_take(walk->pairs, event, &span));
	if (inside)
		TRAZA_TRY(traza_matcher_test(&walk->matcher, event, span.duration, &chosen));
	walk->now = (struct traza_export_event){ event, &walk->fields,
						 .number = chosen ? ++*walk->count : 0 };
	walk->now.time = timed ? event->time : walk->sink->first_time + (int64_t)walk->now.number;
	TRAZA_TRY(traza_states_feed(walk->states, event, 1));
	if (inside)
		TRAZA_TRY(take_in_range(walk, &span));
	return chosen ? walk->sink->operations->event(walk->sink, &walk->now) : NULL;
}

static struct traza_error *finish(struct walk *walk)
{
	int64_t last = TRAZA_TIME_MIN;

	/* States last until the end of a range that the trace goes on past. */
	if (walk->spec->pass.end != TRAZA_TIME_MAX && *walk->count < walk->spec->limit)
		TRAZA_TRY(traza_reader_last_time(walk->spec->reader, &last));
	walk->now.number = 0;
	TRAZA_TRY(traza_states_finish(walk->states, MIN(last, walk->spec->pass.end)));
	for (size_t i = 0; i < walk->scope_capacity; i++)
		TRAZA_TRY(release(walk, &walk->scopes[i]));
	for (size_t i = 0; i < walk->thread_capacity; i++) {
		TRAZA_TRY(release(walk, &walk->threads[i].call));
		TRAZA_TRY(unwind(walk, &walk->threads[i], 0));
	}
	return walk->sink->operations->finish(walk->sink, walk->states);
}

/* A thread's state in the range depends on all that came before it. */
static struct traza_pass pass_of(struct walk *walk)
{
	struct traza_pass pass = traza_pass_widen(&walk->spec->pass, walk->spec->rules);
	const struct traza_trace *trace;

	for (size_t i = 0; (trace = traza_reader_trace(walk->spec->reader, i)); i++) {
		if (trace->kernel)
			pass.begin = TRAZA_TIME_MIN;
	}
	pass.on_loss = on_loss;
	pass.context = walk;
	return pass;
}

struct traza_error *traza_walk_export(const struct traza_query_spec *spec, struct traza_sink *sink,
				      struct traza_error *(*check)(void), uint64_t *count)
{
	__attribute__((
		cleanup(walk_cleanup))) struct walk walk = { spec, sink, count, { spec->rules } };
	struct traza_observer observer = { &walk, on_thread, on_cpu, on_call, on_wakeup };
	struct traza_pass pass = pass_of(&walk);
	TRAZA_AUTO(merger) struct traza_merger *merger = NULL;
	const struct traza_event *events;

	TRAZA_TRY(traza_reader_first_time(spec->reader, &sink->first_time));
	if (sink->first_time == TRAZA_TIME_MIN)
		sink->first_time = 0;
	TRAZA_TRY(traza_cast_make(&walk.cast, spec->reader));
	TRAZA_TRY(traza_pairs_new(&walk.pairs));
	TRAZA_TRY(traza_states_new(spec->reader, &observer, &walk.states));
	TRAZA_TRY(traza_lock_names_new(spec->reader, &walk.locks));
	TRAZA_TRY(traza_merger_new(spec->reader, &pass, &merger));
	for (size_t run = 1; run && *count < spec->limit;) {
		TRAZA_TRY(traza_merger_next_run(merger, &events, &run));
		TRAZA_TRY(TRAZA_MOVE(walk.loss_error) ?: check());
		for (size_t i = 0; i < run && *count < spec->limit; i++)
			TRAZA_TRY(take(&walk, &events[i]));
	}
	return finish(&walk);
}
