#include "ctf/merger.h"

#include <string.h>

#include "base/workers.h"
#include "ctf/walk.h"

/* Shared out among the streams, so that memory stays bounded however many there are. */
#define WINDOW_BUDGET ((size_t)16 << 20)
#define EVENT_BUDGET ((size_t)64 << 10)
#define MIN_BATCH 8
#define MAX_BATCH 128

/* One stream, and the batch of its events that is being merged. */
struct lane {
	struct traza_event *next;
	struct traza_event *end;
	size_t rank;
	bool queued; /* it is in the heap */
	struct traza_walk walk;
	struct traza_window window;
	struct traza_frame *frame;
	struct traza_cursor cursor;    /* between packets it has no frame */
	const struct traza_file *file; /* of the last packet; see walk.h */
	size_t capacity;
	struct traza_event events[];
};

struct node {
	int64_t time;
	struct lane *lane;
};

struct traza_merger {
	struct traza_reader *reader;
	struct traza_pass pass;
	struct lane **lanes;
	size_t lane_count;
	size_t lane_capacity;
	struct node *heap; /* the lanes that have events, earliest first */
	size_t heap_count;
	size_t heap_capacity;
	bool top_taken; /* events of the first lane were given out, so its place is stale */
	int64_t hold_from;
	int64_t hold_until;
	const struct traza_event *run; /* what traza_merger_next() has left */
	size_t run_count;
};

static struct lane *new_lane(const struct traza_reader *reader, size_t index,
			     const struct traza_pass *pass)
{
	size_t capacity = MIN(MAX(EVENT_BUDGET / reader->stream_count, MIN_BATCH), MAX_BATCH);
	struct lane *lane = malloc(sizeof(*lane) + capacity * sizeof(lane->events[0]));
	size_t share = WINDOW_BUDGET / reader->stream_count;

	if (lane)
		*lane = (struct lane){
			.rank = reader->streams[index]->rank,
			.walk = { .stream = reader->streams[index], .pass = pass },
			.window.most = MIN(MAX(share, TRAZA_WINDOW_MIN / 4), TRAZA_WINDOW_MAX),
			.capacity = capacity,
		};
	return lane;
}

static void free_lane(struct lane *lane)
{
	if (!lane)
		return;
	traza_walk_cleanup(&lane->walk);
	traza_window_cleanup(&lane->window);
	traza_cursor_cleanup(&lane->cursor);
	traza_frame_cleanup(&lane->frame);
	free(lane);
}

static void traza_lane_cleanup(struct lane **lane)
{
	free_lane(*lane);
}

/* Reads the next batch of @lane, which is empty if the stream has no more. */
static struct traza_error *refill(struct lane *lane)
{
	const struct traza_pass *pass = lane->walk.pass;
	struct traza_cursor *cursor = &lane->cursor;
	size_t count = 0;

	lane->next = lane->end = lane->events;
	while (!count) {
		bool found = true;
		bool past = false;

		TRAZA_TRY(traza_workers_check());
		if (!cursor->frame) {
			TRAZA_TRY(traza_frame_renew(&lane->frame));
			TRAZA_TRY(traza_walk_next(&lane->walk, &lane->window, lane->frame, &found));
			if (!found) {
				traza_window_cleanup(&lane->window);
				return NULL;
			}
			if (lane->frame->file != lane->file)
				cursor->floor = 0;
			lane->file = lane->frame->file;
			TRAZA_TRY(traza_cursor_start(cursor, lane->frame));
		}
		TRAZA_TRY(traza_cursor_fill(cursor, &lane->window, lane->events, lane->capacity,
					    &count));
		found = count;
		count = traza_events_clip(lane->events, count, pass->begin, pass->end, &past);
		lane->walk.ended |= past && lane->walk.place_count == 1;
		if (!found || past) {
			traza_walk_carry(&lane->walk, cursor);
			cursor->frame = NULL;
		}
	}
	lane->end += count;
	return NULL;
}

TRAZA_NOINLINE static bool wins_tie(const struct lane *a, const struct lane *b)
{
	if (a->rank != b->rank)
		return a->rank < b->rank;

	const struct traza_kind *x = a->next->kind;
	const struct traza_kind *y = b->next->kind;

	if (x->class->id != y->class->id)
		return x->class->id < y->class->id;

	int order = strcmp(x->name, y->name);

	return order ? order < 0 : a->walk.stream->index < b->walk.stream->index;
}

TRAZA_INLINE bool precedes(struct node a, struct node b)
{
	return TRAZA_UNLIKELY(a.time == b.time) ? wins_tie(a.lane, b.lane) : a.time < b.time;
}

/* Puts @node in the place of the first, and lets it sink. */
TRAZA_INLINE void sink(struct node *heap, size_t count, struct node node)
{
	size_t at = 0;

	for (size_t child = 1; child < count; child = at * 2 + 1) {
		if (child + 1 < count)
			child += precedes(heap[child + 1], heap[child]);
		if (!precedes(heap[child], node))
			break;
		heap[at] = heap[child];
		at = child;
	}
	heap[at] = node;
}

static void push(struct traza_merger *merger, struct lane *lane)
{
	struct node node = { lane->next->time, lane };
	size_t at = merger->heap_count++;

	for (; at > 0 && precedes(node, merger->heap[(at - 1) / 2]); at = (at - 1) / 2)
		merger->heap[at] = merger->heap[(at - 1) / 2];
	merger->heap[at] = node;
	lane->queued = true;
}

/* Moves the lane whose events were given out last to its new place. */
TRAZA_INLINE struct traza_error *settle(struct traza_merger *merger)
{
	if (!merger->top_taken)
		return NULL;

	struct lane *lane = merger->heap[0].lane;
	struct traza_error *err = lane->next == lane->end ? refill(lane) : NULL;

	merger->top_taken = false;
	lane->queued = lane->next != lane->end;
	if (lane->queued)
		sink(merger->heap, merger->heap_count, (struct node){ lane->next->time, lane });
	else if (--merger->heap_count)
		sink(merger->heap, merger->heap_count, merger->heap[merger->heap_count]);
	return err;
}

struct traza_error *traza_merger_resume(struct traza_merger *merger)
{
	struct traza_reader *reader = merger->reader;

	TRAZA_TRY(settle(merger));
	if (!traza_array_reserve(&merger->lanes, &merger->lane_capacity, reader->stream_count,
				 sizeof(struct lane *)) ||
	    !traza_array_reserve(&merger->heap, &merger->heap_capacity, reader->stream_count,
				 sizeof(*merger->heap)))
		return traza_error_nomem();
	for (; merger->lane_count < reader->stream_count; merger->lane_count++) {
		merger->lanes[merger->lane_count] =
			new_lane(reader, merger->lane_count, &merger->pass);
		if (!merger->lanes[merger->lane_count])
			return traza_error_nomem();
	}

	TRAZA_AUTO(window) struct traza_window window = { .most = TRAZA_WINDOW_MIN };

	for (size_t i = 0; i < merger->lane_count; i++) {
		struct lane *lane = merger->lanes[i];

		if ((merger->pass.wants && !merger->pass.wants(lane->walk.stream->trace)) ||
		    (merger->pass.only_stream && merger->pass.only_stream != i + 1))
			continue;
		TRAZA_TRY(traza_walk_prepare(&lane->walk, &window, merger->pass.begin));
		if (lane->queued)
			continue;
		TRAZA_TRY(refill(lane));
		if (lane->next != lane->end)
			push(merger, lane);
		else if (merger->pass.follow) /* Or rotation would free no room on the disk. */
			reader->spare_descriptors += traza_walk_close_deleted(&lane->walk);
	}
	return NULL;
}

struct traza_error *traza_merger_new(struct traza_reader *reader, const struct traza_pass *pass,
				     struct traza_merger **out)
{
	TRAZA_AUTO(merger) struct traza_merger *merger = calloc(1, sizeof(*merger));

	if (!merger)
		return traza_error_nomem();
	merger->reader = reader;
	merger->pass = *pass;
	traza_merger_hold(merger, TRAZA_TIME_MAX, TRAZA_TIME_MIN);
	TRAZA_TRY(traza_merger_resume(merger));
	*out = TRAZA_MOVE(merger);
	return NULL;
}

void traza_merger_hold(struct traza_merger *merger, int64_t from, int64_t until)
{
	merger->hold_from = from;
	merger->hold_until = until;
}

struct traza_error *traza_merger_next_run(struct traza_merger *merger,
					  const struct traza_event **events, size_t *count)
{
	*count = 0;
	TRAZA_TRY(settle(merger));

	const struct node *heap = merger->heap;
	int64_t bound = merger->hold_from;

	if (!merger->heap_count || (heap[0].time >= bound && heap[0].time <= merger->hold_until))
		return NULL;
	if (merger->heap_count > 1)
		bound = MIN(bound, heap[1].time);
	if (merger->heap_count > 2)
		bound = MIN(bound, heap[2].time);

	struct lane *lane = heap[0].lane;
	struct traza_event *next = lane->next + 1;

	while (next < lane->end && next->time < bound)
		next++;
	*events = lane->next;
	*count = (size_t)(next - lane->next);
	lane->next = next;
	merger->top_taken = true;
	return NULL;
}

struct traza_error *traza_merger_next(struct traza_merger *merger, const struct traza_event **out)
{
	*out = NULL;
	if (!merger->run_count)
		TRAZA_TRY(traza_merger_next_run(merger, &merger->run, &merger->run_count));
	if (merger->run_count) {
		merger->run_count--;
		*out = merger->run++;
	}
	return NULL;
}

void traza_merger_free(struct traza_merger *merger)
{
	if (!merger)
		return;
	for (size_t i = 0; i < merger->lane_count; i++)
		free_lane(merger->lanes[i]);
	free(merger->lanes);
	free(merger->heap);
	free(merger);
}

/* The time of the first event of the stream @index, or of its last, read from about @from on. */
static struct traza_error *edge_of_stream(struct traza_reader *reader, size_t index, int64_t from,
					  bool last, int64_t *time)
{
	const struct traza_pass pass = TRAZA_PASS_ALL;
	TRAZA_AUTO(lane) struct lane *lane = new_lane(reader, index, &pass);

	if (!lane)
		return traza_error_nomem();
	*time = TRAZA_TIME_MIN;
	lane->capacity = last ? lane->capacity : 1;
	TRAZA_TRY(traza_walk_prepare(&lane->walk, &lane->window, from));
	do {
		TRAZA_TRY(refill(lane));
		if (lane->next != lane->end)
			*time = lane->end[-1].time;
	} while (last && lane->next != lane->end && *time != TRAZA_TIME_MIN);
	return NULL;
}

struct traza_error *traza_reader_first_time(struct traza_reader *reader, int64_t *time)
{
	*time = TRAZA_TIME_MIN;
	for (size_t i = 0; i < reader->stream_count; i++) {
		int64_t first;

		TRAZA_TRY(edge_of_stream(reader, i, TRAZA_TIME_MIN, false, &first));
		if (first != TRAZA_TIME_MIN && (*time == TRAZA_TIME_MIN || first < *time))
			*time = first;
	}
	return NULL;
}

struct traza_error *traza_reader_last_time(struct traza_reader *reader, int64_t *time)
{
	*time = TRAZA_TIME_MIN;
	for (size_t i = 0; i < reader->stream_count; i++) {
		int64_t last;

		TRAZA_TRY(edge_of_stream(reader, i, TRAZA_TIME_MAX, true, &last));
		/* The packets at the end may all be empty. */
		if (last == TRAZA_TIME_MIN)
			TRAZA_TRY(edge_of_stream(reader, i, TRAZA_TIME_MIN, true, &last));
		*time = MAX(*time, last);
	}
	return NULL;
}
