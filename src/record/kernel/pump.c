#include "record/kernel/pump.h"

#define SWEEPS 8 /* how often all packets are closed while a ring turns once */

/* One lane's turn. */
struct turn {
	struct traza_kpump *pump;
	struct traza_klane *lane;
	struct traza_krecord_origin origin;
	uint64_t fired;
	bool unripe; /* the record needs one that the kernel has yet to write */
};

static int32_t pid_of(void *context, int32_t tid)
{
	struct turn *turn = context;

	return tid ? traza_kthreads_find(&turn->pump->watch->threads, tid)->pid : 0;
}

static const void *peek(void *context, bool first, size_t *size)
{
	struct turn *turn = context;
	struct traza_klane *lane = turn->lane;
	const void *record = traza_klane_peek(lane, first, size);

	turn->unripe |= !record && lane->peek_page == lane->state.page &&
			lane->ahead.time > turn->pump->ripe;
	return record;
}

/* Returns whether the record goes on to be converted. */
static TRAZA_NOINLINE bool consider(struct turn *turn, enum traza_kwatched kind, int32_t tid)
{
	const struct traza_klane *lane = turn->lane;
	struct traza_kpump *pump = turn->pump;

	if (lane->setting->class == TRAZA_KSTREAM_REQUESTS)
		return traza_kwatch_owns(pump->watch, kind, lane->record.data);
	if (kind != TRAZA_KWATCH_NONE)
		traza_kwatch_see(pump->watch, kind, tid, lane->record.data, lane->record.size);
	/* By that switch, other tools know which thread the first events are of. */
	return lane->ahead.time >= pump->begin ||
	       (kind == TRAZA_KWATCH_SWITCH && lane->setting->class == TRAZA_KSTREAM_EVENTS);
}

/* Returns whether the trigger is to be recorded here, since no channel has it. */
static TRAZA_NOINLINE bool fire(struct turn *turn)
{
	struct traza_kpump *pump = turn->pump;

	if (turn->lane->ahead.time >= pump->armed)
		turn->fired = turn->lane->ahead.time;
	else
		pump->missed++;
	for (size_t i = 0; i < TRAZA_KSTREAM_TRIGGERS; i++) {
		if (pump->plans[i] &&
		    traza_kplan_class_of(pump->plans[i], turn->lane->record.data) >= 0)
			return false;
	}
	return true;
}

/* Adds the lane's record to its packet, if it is wanted. */
TRAZA_INLINE void take(struct turn *turn, struct traza_klane *lane, struct traza_kwatch *watch,
		       enum traza_kstream_class class)
{
	struct traza_klane_state *state = &lane->state;
	uint16_t type;
	int32_t tid;

	memcpy(&type, lane->record.data + watch->type_offset, sizeof(type));
	memcpy(&tid, lane->record.data + watch->tid_offset, sizeof(tid));
	if (TRAZA_UNLIKELY(watch->kinds[type] || class == TRAZA_KSTREAM_REQUESTS ||
			   lane->ahead.time < turn->pump->begin) &&
	    !consider(turn, watch->kinds[type], tid))
		return;

	const struct traza_kthread *thread =
		tid ? traza_kthreads_find(&watch->threads, tid) : &lane->idle;
	uint64_t time = MAX(lane->ahead.time, state->end);
	uint32_t header = traza_kevent_header_size(time, state->events ? state->end : time);
	char *start = lane->packet + state->size;
	uint32_t prefix = header + thread->size;

	memcpy(start + header, thread->context, sizeof(thread->context));
	turn->origin.pid = thread->pid;
	turn->origin.comm = start + header + TRAZA_KTHREAD_COMM_AT;

	struct traza_kpayload payload = traza_kplan_convert(
		turn->pump->plans[class],
		class == TRAZA_KSTREAM_TRIGGERS ? 0 : lane->setting->channel, lane->record.data,
		lane->record.size, &turn->origin, start + prefix);

	if (payload.class < 0 || turn->unripe || (class == TRAZA_KSTREAM_TRIGGERS && !fire(turn)))
		return;
	traza_kevent_header_put(start, header, (uint16_t)payload.class, time);
	if (state->events++ == 0)
		state->begin = time;
	state->end = time;
	state->size += prefix + payload.size;
	state->position++;
}

/* Else a quiet CPU's old events would outlive the newer ones that a ring has lost. */
static TRAZA_NOINLINE bool close_full(const struct traza_kpump *pump, struct traza_klane *full)
{
	const struct traza_klog *log = full->setting->log;
	uint64_t before = log ? log->next : 0;

	if (!traza_klane_close(full))
		return false;
	if (!log || before / (log->size / SWEEPS) == log->next / (log->size / SWEEPS))
		return true;
	TRAZA_EACH_KLANE(lane, pump->tracks) {
		if (lane->setting == full->setting)
			traza_klane_close(lane);
	}
	return true;
}

/* Takes the lane's record, and those after it up to @limit. Returns whether it has one more. */
static bool run_lane(struct turn *turn, struct traza_klane *lane, uint64_t limit)
{
	struct traza_kpump *pump = turn->pump;
	struct traza_kwatch *watch = pump->watch;
	enum traza_kstream_class class = lane->setting->class;
	uint32_t packet_size = lane->setting->packet_size;

	turn->lane = lane;
	turn->unripe = false;
	turn->origin.cpu = (int32_t)lane->key.cpu;
	do {
		take(turn, lane, watch, class);
		if (TRAZA_UNLIKELY(turn->unripe))
			return false;
		lane->state.cursor = lane->ahead;
		pump->records++;
		if ((lane->state.size >= packet_size && !close_full(pump, lane)) ||
		    !traza_klane_look(lane)) {
			pump->stuck |= lane->state.closing;
			return false;
		}
	} while (lane->ahead.time <= limit && !turn->fired);
	return true;
}

/* Of equal times, a trigger is the last, so that its snapshot has the channel's copy of it. */
static bool precedes(const struct traza_klane *a, const struct traza_klane *b)
{
	return a->ahead.time != b->ahead.time ? a->ahead.time < b->ahead.time
					      : a->key.id < b->key.id;
}

static void sift_down(struct traza_klane **heap, size_t count, size_t at)
{
	struct traza_klane *lane = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && precedes(heap[child + 1], heap[child]);
		if (!precedes(heap[child], lane))
			break;
		heap[at] = heap[child];
	}
	heap[at] = lane;
}

/* Returns how many lanes have a record. */
static size_t fill_heap(struct traza_kpump *pump)
{
	size_t count = 0;

	TRAZA_EACH_KLANE(lane, pump->tracks) {
		/* One that was closing when its recorder was killed does just that again. */
		bool open = !lane->state.closing || traza_klane_close(lane);

		if (open && traza_klane_look(lane) &&
		    traza_array_reserve(&pump->heap, &pump->capacity, count + 1,
					sizeof(struct traza_klane *)))
			pump->heap[count++] = lane;
		pump->stuck |= lane->state.closing;
	}
	for (size_t at = count / 2; at-- > 0;)
		sift_down(pump->heap, count, at);
	return count;
}

uint64_t traza_kpump_run(struct traza_kpump *pump, uint64_t until)
{
	struct turn turn = { pump, .origin = { .pid_of = pid_of, .peek = peek, .context = &turn } };
	size_t count = fill_heap(pump);
	struct traza_klane **heap = pump->heap;

	while (count > 0 && heap[0]->ahead.time <= until && !turn.fired && !pump->stuck) {
		uint64_t limit = until;

		for (size_t next = 1; next < MIN(count, 3); next++)
			limit = MIN(limit, heap[next]->ahead.time);
		if (!run_lane(&turn, heap[0], limit))
			heap[0] = heap[--count];
		sift_down(heap, count, 0);
	}
	return turn.fired;
}

void traza_kpump_flush(struct traza_kpump *pump)
{
	TRAZA_EACH_KLANE(lane, pump->tracks)
		pump->stuck |= !traza_klane_close(lane);
}

void traza_kpump_cleanup(struct traza_kpump *pump)
{
	free(pump->heap);
}
