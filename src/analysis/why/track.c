#include "analysis/why/track.h"

#include <string.h>

#define MAX_PENDING 4096
#define MAX_SCOPES 4096 /* in each other; the outer half is then forgotten */

static struct traza_turn turn_of(const struct traza_interval *interval, int64_t end)
{
	return (struct traza_turn){ interval->begin, end, interval->thread,
				    interval->status == TRAZA_STATUS_IDLE };
}

void traza_turns_add(struct traza_turns *turns, const struct traza_interval *interval)
{
	struct traza_turn *last = &turns->items[(turns->count - 1) % TRAZA_TURNS_KEPT];
	struct traza_turn turn = turn_of(interval, interval->end);

	if (turns->count && last->thread == turn.thread && last->idle == turn.idle)
		last->end = turn.end;
	else
		turns->items[turns->count++ % TRAZA_TURNS_KEPT] = turn;
}

static struct traza_error *commit(struct traza_track *track, const struct traza_slice *slice)
{
	while (track->next_window < track->window_count &&
	       track->windows[track->next_window].begin < slice->end) {
		TRAZA_NEED(traza_array_reserve(&track->active, &track->active_capacity,
					       track->active_count + 1, sizeof(*track->active)));
		track->active[track->active_count++] = track->next_window++;
	}
	for (size_t i = track->active_count; i-- > 0;) {
		const struct traza_window *window = &track->windows[track->active[i]];

		TRAZA_TRY(traza_accounts_add(track->tracking->accounts, window, slice));
		if (window->end <= slice->end)
			track->active[i] = track->active[--track->active_count];
	}
	return NULL;
}

static struct traza_error *commit_pending(struct traza_track *track, size_t count)
{
	for (size_t i = 0; i < count; i++)
		TRAZA_TRY(commit(track, &track->pending[i]));
	track->pending_count -= count;
	if (count)
		memmove(track->pending, track->pending + count,
			track->pending_count * sizeof(*track->pending));
	return NULL;
}

/* Gives @slice the time from the cursor until @end, and the present scope. */
static struct traza_error *emit(struct traza_track *track, struct traza_slice slice, int64_t end)
{
	if (end <= track->cursor)
		return NULL;
	slice.begin = track->cursor;
	slice.end = track->cursor = end;
	slice.starts_with_fault = track->faulted;
	track->faulted = false;
	if (end <= track->windows[0].begin || slice.begin >= track->last)
		return NULL;
	if (track->depth) {
		slice.scope = track->scopes[track->depth - 1].name;
		slice.scope_begin = track->scopes[track->depth - 1].time;
	}
	if (!track->tracking->has_locks)
		return commit(track, &slice);
	if (track->pending_count == MAX_PENDING)
		TRAZA_TRY(commit_pending(track, MAX_PENDING / 2));
	TRAZA_NEED(traza_array_reserve(&track->pending, &track->pending_capacity,
				       track->pending_count + 1, sizeof(slice)));
	track->pending[track->pending_count++] = slice;
	return NULL;
}

static void set_thread(struct traza_slice *slice, enum traza_agent_kind kind,
		       const struct traza_thread *thread)
{
	slice->agent = thread ? kind : TRAZA_AGENT_NONE;
	slice->agent_thread = thread;
	slice->agent_tid = thread ? thread->tid : 0;
}

static void set_waker(struct traza_slice *slice, const struct traza_interval *interval)
{
	const struct traza_device *device = interval->device;

	if (device || interval->waker.irq) {
		slice->agent = device ? TRAZA_AGENT_DEVICE : TRAZA_AGENT_INTERRUPT;
		slice->agent_name = device ? device->name : interval->waker.irq->name;
	} else {
		set_thread(slice, TRAZA_AGENT_WAKER, interval->waker.thread);
	}
}

static struct traza_slice unseen(const struct traza_track *track)
{
	return (struct traza_slice){ .cause = track->tracking->has_switches ? TRAZA_CAUSE_UNKNOWN
									    : TRAZA_CAUSE_OWN };
}

/* For any status but those of a wait for a CPU. */
static struct traza_slice describe(const struct traza_track *track,
				   const struct traza_interval *interval)
{
	const struct traza_system_call *call = interval->call;
	struct traza_slice slice = unseen(track);

	slice.occasion = interval->begin;
	if (interval->status == TRAZA_STATUS_DEAD)
		return (struct traza_slice){ .cause = TRAZA_CAUSE_ABSENT };
	if (interval->status == TRAZA_STATUS_RUNNING) {
		slice.cause = TRAZA_CAUSE_RUNNING;
		slice.activity = TRAZA_ACTIVITY_RUNNING;
	} else if (interval->status == TRAZA_STATUS_BLOCKED) {
		slice.cause = TRAZA_CAUSE_BLOCKED;
		slice.activity = TRAZA_ACTIVITY_WAITING;
		set_waker(&slice, interval);
	}
	if (interval->irq) {
		slice.cause = TRAZA_CAUSE_INTERRUPT;
		slice.name = interval->irq->name;
	} else if (interval->mode == TRAZA_MODE_TRAP) {
		slice.cause = TRAZA_CAUSE_FAULT;
		slice.occasion = track->fault_time ?: slice.occasion;
	} else if (call) {
		slice.cause = TRAZA_CAUSE_SYSCALL;
		slice.name = call->type->name;
		slice.detail = call->file ? call->file->name : NULL;
		slice.occasion = call->begin;
	}
	return slice;
}

/* Where the trace does not show who had the CPU, the thread that gave it up stands in. */
static struct traza_error *emit_turn(struct traza_track *track, const struct traza_interval *wait,
				     struct traza_turn turn, int64_t end)
{
	struct traza_slice slice = { .cause = TRAZA_CAUSE_CPU,
				     .activity = TRAZA_ACTIVITY_WAITING,
				     .occasion = wait->begin };

	TRAZA_TRY(emit(track, slice, MIN(turn.begin, end)));
	set_thread(&slice, TRAZA_AGENT_RIVAL,
		   turn.thread && turn.thread != wait->thread ? turn.thread : wait->holder);
	if (turn.idle)
		slice = (struct traza_slice){ .cause = slice.cause,
					      .activity = slice.activity,
					      .occasion = slice.occasion,
					      .agent = TRAZA_AGENT_IDLE };
	return emit(track, slice, MIN(turn.end, end));
}

/* A thread that is preempted queues where it ran; one that wakes, where it then runs. */
static struct traza_error *emit_cpu_wait(struct traza_track *track,
					 const struct traza_interval *wait, int64_t end)
{
	const struct traza_tracking *tracking = track->tracking;
	const struct traza_cpu *cpu =
		wait->status == TRAZA_STATUS_PREEMPTED && track->cpu ? track->cpu : wait->cpu;
	const struct traza_turns *turns =
		cpu && cpu->index < tracking->turns_capacity ? tracking->turns[cpu->index] : NULL;
	uint64_t count = turns ? turns->count : 0;
	uint64_t first = count;

	while (first > 0 && count - first < TRAZA_TURNS_KEPT &&
	       turns->items[(first - 1) % TRAZA_TURNS_KEPT].end > track->cursor)
		first--;
	for (; first < count; first++)
		TRAZA_TRY(emit_turn(track, wait, turns->items[first % TRAZA_TURNS_KEPT], end));
	return emit_turn(track, wait,
			 cpu ? turn_of(cpu->now, end) : (struct traza_turn){ wait->begin, end },
			 end);
}

static struct traza_error *emit_interval(struct traza_track *track,
					 const struct traza_interval *interval, int64_t end)
{
	struct traza_slice before = unseen(track);

	if (interval->thread && interval->thread->born == interval->begin)
		before.cause = TRAZA_CAUSE_ABSENT;
	TRAZA_TRY(emit(track, before, MIN(interval->begin, end)));
	if (interval->status == TRAZA_STATUS_WOKEN || interval->status == TRAZA_STATUS_PREEMPTED)
		return emit_cpu_wait(track, interval, end);
	if (interval->status == TRAZA_STATUS_RUNNING)
		track->cpu = interval->cpu;
	return emit(track, describe(track, interval), end);
}

struct traza_error *traza_track_interval(struct traza_track *track,
					 const struct traza_interval *interval)
{
	return emit_interval(track, interval, interval->end);
}

struct traza_error *traza_track_advance(struct traza_track *track, int64_t time)
{
	const struct traza_thread *thread =
		traza_states_find(track->tracking->states, track->windows->tid);

	return thread ? emit_interval(track, thread->now, time) : emit(track, unseen(track), time);
}

struct traza_error *traza_track_enter(struct traza_track *track, const char *scope, int64_t time)
{
	if (track->depth == MAX_SCOPES) {
		track->depth /= 2;
		memcpy(track->scopes, track->scopes + track->depth,
		       track->depth * sizeof(*track->scopes));
	}
	TRAZA_NEED(traza_array_reserve(&track->scopes, &track->scope_capacity, track->depth + 1,
				       sizeof(*track->scopes)));
	track->scopes[track->depth++] = (struct traza_entered){ scope, time };
	return NULL;
}

/* Those inside it were left by a jump. */
void traza_track_leave(struct traza_track *track, const char *scope)
{
	for (size_t i = track->depth; i-- > 0;) {
		if (track->scopes[i].name == scope) {
			track->depth = i;
			return;
		}
	}
}

/* The holder is not to blame for a wait for a CPU. Without one, the thread that woke it stays. */
static void blame_lock(const struct traza_track *track, struct traza_slice *slice,
		       const struct traza_lock_wait *wait)
{
	if (slice->cause == TRAZA_CAUSE_CPU)
		return;
	slice->cause = TRAZA_CAUSE_LOCK;
	slice->activity = TRAZA_ACTIVITY_WAITING;
	slice->name = wait->lock->name;
	slice->detail = wait->lock->kind;
	slice->occasion = wait->begin;
	slice->wait = wait;
	if (wait->holder_tid > 0) {
		bool signals =
			wait->lock->is_condition || strcmp(wait->lock->kind, "semaphore") == 0;

		slice->agent = signals ? TRAZA_AGENT_WAKER : TRAZA_AGENT_HOLDER;
		slice->agent_tid = wait->holder_tid;
		slice->agent_thread = traza_states_find(track->tracking->states, wait->holder_tid);
		slice->agent_name = NULL;
	}
}

struct traza_error *traza_track_wait(struct traza_track *track, const struct traza_lock_wait *wait)
{
	for (size_t i = 0; i < track->pending_count; i++) {
		struct traza_slice *slice = &track->pending[i];

		if (slice->begin < wait->begin && slice->end > wait->begin) {
			struct traza_slice head = *slice;

			head.end = slice->begin = wait->begin;
			slice->starts_with_fault = false;
			TRAZA_TRY(commit(track, &head));
		}
		if (slice->end > wait->begin)
			blame_lock(track, slice, wait);
		TRAZA_TRY(commit(track, slice));
	}
	track->pending_count = 0;
	return NULL;
}

struct traza_error *traza_track_finish(struct traza_track *track)
{
	return commit_pending(track, track->pending_count);
}

void traza_track_cleanup(struct traza_track *track)
{
	free(track->active);
	free(track->pending);
	free(track->scopes);
}
