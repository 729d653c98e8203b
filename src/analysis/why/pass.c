#include "analysis/why/pass.h"

#include <string.h>

#include "analysis/idmap.h"
#include "analysis/why/track.h"
#include "ctf/fields.h"
#include "ctf/merger.h"

struct traza_why_pass {
	struct traza_why *why;
	struct traza_states *states;
	struct traza_tracking tracking;
	struct traza_track *tracks;
	size_t track_count;
	struct traza_idmap by_tid;
	struct traza_fields fields;
	uint64_t *gaps_seen; /* by stream: the serial of a packet */
	size_t gaps_capacity;
	int64_t begin, end; /* of all windows */
};

static void traza_why_pass_cleanup(struct traza_why_pass *pass)
{
	for (size_t i = 0; i < pass->track_count; i++)
		traza_track_cleanup(&pass->tracks[i]);
	for (size_t i = 0; i < pass->tracking.turns_capacity; i++)
		free(pass->tracking.turns[i]);
	free(pass->tracking.turns);
	free(pass->tracks);
	free(pass->gaps_seen);
	traza_idmap_cleanup(&pass->by_tid);
	traza_fields_cleanup(&pass->fields);
	traza_states_free(pass->states);
}

static struct traza_track *track_of(const struct traza_why_pass *pass, int64_t tid)
{
	return traza_idmap_get(&pass->by_tid, (uint64_t)tid);
}

static struct traza_error *on_thread(void *context, const struct traza_interval *interval)
{
	struct traza_track *track = track_of(context, interval->thread->tid);

	return track ? traza_track_interval(track, interval) : NULL;
}

static struct traza_error *on_cpu(void *context, const struct traza_interval *interval)
{
	struct traza_why_pass *pass = context;
	struct traza_tracking *tracking = &pass->tracking;
	size_t index = interval->cpu->index;

	if (interval->end <= pass->begin)
		return NULL;
	TRAZA_NEED(traza_array_reserve(&tracking->turns, &tracking->turns_capacity, index + 1,
				       sizeof(struct traza_turns *)));
	if (!tracking->turns[index])
		TRAZA_NEED(tracking->turns[index] = calloc(1, sizeof(struct traza_turns)));
	traza_turns_add(tracking->turns[index], interval);
	return NULL;
}

static struct traza_error *on_fault(void *context, const struct traza_thread *thread, int64_t time)
{
	struct traza_track *track = thread ? track_of(context, thread->tid) : NULL;

	if (track) {
		TRAZA_TRY(traza_track_advance(track, time));
		track->faulted = true;
		track->fault_time = time;
	}
	return NULL;
}

static void on_loss(void *context, const struct traza_loss *loss)
{
	traza_states_lose(((struct traza_why_pass *)context)->states, loss);
}

/* After a gap, nobody knows which scopes the thread has left. */
static struct traza_error *note_gap(struct traza_why_pass *pass, const struct traza_packet *packet)
{
	struct traza_track *track = track_of(pass, packet->origin.tid);

	TRAZA_NEED(traza_array_reserve(&pass->gaps_seen, &pass->gaps_capacity, packet->stream + 1,
				       sizeof(*pass->gaps_seen)));
	if (track && pass->gaps_seen[packet->stream] != packet->serial)
		track->depth = 0;
	pass->gaps_seen[packet->stream] = packet->serial;
	return NULL;
}

/* Sets *@out to the track of the thread that emitted @event, which was fed last; or to NULL. */
static struct traza_error *find_track(struct traza_why_pass *pass, const struct traza_event *event,
				      struct traza_track **out)
{
	struct traza_origin origin = event->packet->origin;

	if (traza_kind_has_origin(event->kind)) {
		TRAZA_TRY(traza_fields_decode(&pass->fields, event));
		origin = traza_event_origin(event, &pass->fields);
	}
	if (origin.tid < 0 && pass->why->has_kernel) {
		const struct traza_thread *thread = traza_states_emitter(pass->states).thread;

		origin.tid = thread ? thread->tid : -1;
	}

	struct traza_track *track = track_of(pass, traza_why_thread(origin.tid, origin.cpu));

	if (track && origin.comm && (event->time <= track->windows->begin || !track->name[0])) {
		size_t length = MIN(origin.comm_length, sizeof(track->name) - 1);

		*(char *)mempcpy(track->name, origin.comm, length) = '\0';
	}
	*out = track;
	return NULL;
}

static struct traza_error *take(struct traza_why_pass *pass, const struct traza_event *event)
{
	struct traza_why *why = pass->why;
	const struct traza_bracket *bracket = &why->brackets[event->kind->index];
	bool waited = !bracket->scope && traza_lock_names_is_wait(why->locks, event);
	struct traza_track *track = NULL;
	struct traza_lock_wait wait;

	if (why->has_kernel)
		TRAZA_TRY(traza_states_feed(pass->states, event, 1));
	if (bracket->scope || (waited && event->time > pass->begin))
		TRAZA_TRY(find_track(pass, event, &track));
	if (!track)
		return NULL;
	TRAZA_TRY(traza_track_advance(track, event->time));
	if (waited) {
		TRAZA_TRY(traza_lock_names_wait(why->locks, event, &wait));
		return traza_track_wait(track, &wait);
	}
	if (bracket->opens)
		return traza_track_enter(track, bracket->scope, event->time);
	traza_track_leave(track, bracket->scope);
	return NULL;
}

/* Most of a trace of programs is in packets of threads that nobody watches. */
static bool is_irrelevant(const struct traza_why_pass *pass, const struct traza_packet *packet)
{
	return !pass->why->has_kernel && packet->origin.tid > 0 &&
	       !track_of(pass, packet->origin.tid);
}

static struct traza_error *read_events(struct traza_why_pass *pass)
{
	struct traza_pass range = { TRAZA_TIME_MIN, pass->end, .on_loss = on_loss,
				    .context = pass };
	TRAZA_AUTO(merger) struct traza_merger *merger = NULL;

	TRAZA_TRY(traza_merger_new(pass->why->reader, &range, &merger));
	for (;;) {
		const struct traza_event *events;
		size_t count;

		TRAZA_TRY(traza_merger_next_run(merger, &events, &count));
		if (!count)
			return NULL;
		if (is_irrelevant(pass, events->packet))
			continue;
		if (events->packet->after_gap || events->packet->after_damage)
			TRAZA_TRY(note_gap(pass, events->packet));
		for (size_t i = 0; i < count; i++) {
			if (events[i].kind->index < pass->why->kind_count)
				TRAZA_TRY(take(pass, &events[i]));
		}
	}
}

static int by_thread(const void *a, const void *b)
{
	const struct traza_window *left = a;
	const struct traza_window *right = b;

	return TRAZA_COMPARE(left->tid, right->tid) ?: TRAZA_COMPARE(left->begin, right->begin);
}

static struct traza_error *make_tracks(struct traza_why_pass *pass, struct traza_windows *windows)
{
	struct traza_track *track = NULL;
	size_t threads = 1;

	qsort(windows->items, windows->count, sizeof(*windows->items), by_thread);
	for (size_t i = 1; i < windows->count; i++)
		threads += windows->items[i].tid != windows->items[i - 1].tid;
	TRAZA_NEED(pass->tracks = calloc(threads, sizeof(*pass->tracks)));
	for (size_t i = 0; i < windows->count; i++) {
		const struct traza_window *window = &windows->items[i];

		if (!track || track->windows->tid != window->tid) {
			track = &pass->tracks[pass->track_count++];
			*track = (struct traza_track){ &pass->tracking, window, 0, TRAZA_TIME_MIN,
						       TRAZA_TIME_MIN };
			TRAZA_NEED(traza_idmap_put(&pass->by_tid, (uint64_t)window->tid, track));
		}
		track->window_count++;
		track->last = MAX(track->last, window->end);
		pass->begin = MIN(pass->begin, window->begin);
		pass->end = MAX(pass->end, window->end);
	}
	return NULL;
}

static struct traza_error *finish_track(struct traza_why_pass *pass, struct traza_track *track)
{
	const struct traza_thread *thread = traza_states_find(pass->states, track->windows->tid);
	const char *known = thread && thread->name[0] ? thread->name : track->name;
	const char *name = traza_arena_string(pass->why->arena, known, strlen(known));

	TRAZA_NEED(name);
	for (size_t i = 0; i < track->window_count; i++) {
		if (!(*track->windows[i].thread_name)[0])
			*track->windows[i].thread_name = name;
	}
	return traza_track_advance(track, track->last) ?: traza_track_finish(track);
}

struct traza_error *traza_why_pass(struct traza_why *why, struct traza_windows *windows,
				   struct traza_accounts *accounts)
{
	TRAZA_AUTO(why_pass)
	struct traza_why_pass pass = { why, .begin = TRAZA_TIME_MAX, .end = TRAZA_TIME_MIN };
	struct traza_observer observer = { &pass, on_thread, on_cpu, .on_fault = on_fault };

	TRAZA_TRY(traza_states_new(why->reader, &observer, &pass.states));
	pass.tracking = (struct traza_tracking){
		accounts, pass.states,
		.has_switches = traza_states_coverage(pass.states)->declared & TRAZA_SAW_SWITCHES,
		.has_locks = why->has_locks
	};
	TRAZA_TRY(make_tracks(&pass, windows));
	TRAZA_TRY(read_events(&pass));
	for (size_t i = 0; i < pass.track_count; i++)
		TRAZA_TRY(finish_track(&pass, &pass.tracks[i]));
	why->coverage = *traza_states_coverage(pass.states);
	return traza_accounts_close(accounts);
}
