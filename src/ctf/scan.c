#include "ctf/scan.h"

#include <string.h>

#include "base/workers.h"
#include "ctf/plan.h"
#include "ctf/walk.h"

#define BYTES_FOR_A_WORKER (UINT64_C(1) << 20)
#define BATCH 128
/* Below this, two workers on one stream would mostly wait for each other. */
#define SHARED_PACKET_BYTES 16384

/* The first and last event of a packet, by which time is checked from one packet to the next. */
struct edges {
	uint64_t number; /* of the packet, in its stream */
	bool has_events;
	uint64_t first;
	uint64_t last;
	uint64_t offset; /* of the first, in @file */
	struct traza_file *file;
	const struct traza_clock_class *clock;
};

/* A stream, whose packets any worker may take. */
struct feed {
	pthread_mutex_t lock;
	struct traza_walk walk;
	bool prepared;
	uint64_t taken;		       /* packets */
	uint64_t checked;	       /* of those, in order */
	uint64_t floor;		       /* the cycles of the last event in those */
	const struct traza_file *file; /* that has that event */
	struct edges *pending;	       /* of packets that were finished before an earlier one */
	size_t pending_count;
	size_t pending_capacity;
};

struct scan {
	struct traza_pass pass;
	const struct traza_pass *callers_pass;
	traza_visit_fn *visit;
	char *states;
	size_t state_size;
	struct feed *feeds;
	size_t feed_count;

	pthread_mutex_t lock; /* for what follows, and for reporting losses */
	size_t unclaimed;     /* the first feed that no worker has started */
};

struct worker {
	struct scan *scan;
	void *state;
	struct traza_window window;
	struct traza_frame *frame;
	struct traza_cursor cursor;
	struct traza_event events[BATCH];
};

static void traza_worker_cleanup(struct worker *worker)
{
	traza_window_cleanup(&worker->window);
	traza_frame_cleanup(&worker->frame);
	traza_cursor_cleanup(&worker->cursor);
}

size_t traza_scan_workers(const struct traza_reader *reader)
{
	return (size_t)MIN(traza_workers_available(), reader->size / BYTES_FOR_A_WORKER + 1);
}

static void relay_loss(void *context, const struct traza_loss *loss)
{
	struct scan *scan = context;

	pthread_mutex_lock(&scan->lock);
	scan->callers_pass->on_loss(scan->callers_pass->context, loss);
	pthread_mutex_unlock(&scan->lock);
}

static struct traza_error *check_edges(struct feed *feed, const struct edges *edges)
{
	uint64_t floor = edges->file == feed->file ? feed->floor : 0;

	feed->checked++;
	if (!edges->has_events)
		return NULL;
	feed->floor = edges->last;
	feed->file = edges->file;
	if (edges->first >= floor)
		return NULL;
	return traza_file_damage(edges->file, edges->offset,
				 traza_time_ran_backward(edges->clock, floor, edges->first));
}

static struct traza_error *hand_in(struct feed *feed, const struct edges *edges)
{
	if (edges->number != feed->checked) {
		size_t at = feed->pending_count;

		if (!traza_array_reserve(&feed->pending, &feed->pending_capacity, at + 1,
					 sizeof(*edges)))
			return traza_error_nomem();
		for (; at > 0 && feed->pending[at - 1].number > edges->number; at--)
			feed->pending[at] = feed->pending[at - 1];
		feed->pending[at] = *edges;
		feed->pending_count++;
		return NULL;
	}

	size_t done = 0;

	TRAZA_TRY(check_edges(feed, edges));
	for (; done < feed->pending_count && feed->pending[done].number == feed->checked; done++)
		TRAZA_TRY(check_edges(feed, &feed->pending[done]));
	feed->pending_count -= done;
	if (done)
		memmove(feed->pending, feed->pending + done, feed->pending_count * sizeof(*edges));
	return NULL;
}

static struct traza_error *read_packet(struct worker *worker, struct edges *edges)
{
	const struct traza_pass *pass = &worker->scan->pass;
	const struct traza_packet *packet = &worker->frame->packet;
	struct traza_event *events = worker->events;
	bool past = false;
	size_t count;

	worker->cursor.floor = 0;
	TRAZA_TRY(traza_cursor_start(&worker->cursor, worker->frame));
	edges->file = worker->frame->file;
	edges->clock = packet->class->clock;
	while (!past) {
		TRAZA_TRY(traza_workers_check());
		TRAZA_TRY(
			traza_cursor_fill(&worker->cursor, &worker->window, events, BATCH, &count));
		if (!count)
			break;
		if (!edges->has_events) {
			edges->has_events = true;
			edges->first = events[0].cycles;
			edges->offset = packet->offset + events[0].position / 8;
		}
		edges->last = events[count - 1].cycles;
		count = traza_events_clip(events, count, pass->begin, pass->end, &past);
		if (count)
			TRAZA_TRY(worker->scan->visit(worker->state, events, count));
	}
	return NULL;
}

/* Hands in the packet that @edges describes, if it has a file, and takes the next. */
static struct traza_error *exchange(struct worker *worker, struct feed *feed, struct edges *edges,
				    bool *found)
{
	if (edges->file) {
		traza_walk_carry(&feed->walk, &worker->cursor);
		TRAZA_TRY(hand_in(feed, edges));
	}
	if (!feed->prepared) {
		feed->prepared = true;
		TRAZA_TRY(
			traza_walk_prepare(&feed->walk, &worker->window, worker->scan->pass.begin));
	}
	TRAZA_TRY(traza_frame_renew(&worker->frame));
	TRAZA_TRY(traza_walk_next(&feed->walk, &worker->window, worker->frame, found));
	*edges = (struct edges){ .number = feed->taken };
	feed->taken += *found;
	return NULL;
}

static struct traza_error *drain(struct worker *worker, struct feed *feed)
{
	struct edges edges = { 0 };

	for (;;) {
		bool found = false;

		pthread_mutex_lock(&feed->lock);

		struct traza_error *err = exchange(worker, feed, &edges, &found);

		pthread_mutex_unlock(&feed->lock);
		if (err || !found)
			return err;
		TRAZA_TRY(read_packet(worker, &edges));
	}
}

static bool can_share(const struct traza_stream *stream)
{
	const struct traza_trace *trace = stream->trace;
	const struct traza_stream_class *class = traza_model_stream(trace->model, stream->class_id);

	return trace->layouts[class->index].self_timed;
}

static bool is_worth_joining(struct feed *feed)
{
	pthread_mutex_lock(&feed->lock);

	const struct traza_walk *walk = &feed->walk;
	bool worth = !walk->last.file || walk->last.size >= SHARED_PACKET_BYTES ||
		     walk->last.file->size / (feed->taken + 1) >= SHARED_PACKET_BYTES;

	pthread_mutex_unlock(&feed->lock);
	return worth && can_share(walk->stream);
}

static struct feed *claim(struct scan *scan)
{
	pthread_mutex_lock(&scan->lock);

	struct feed *feed =
		scan->unclaimed < scan->feed_count ? &scan->feeds[scan->unclaimed++] : NULL;

	pthread_mutex_unlock(&scan->lock);
	return feed;
}

/* Takes whole streams while there are any, and then helps with those that others are on. */
static struct traza_error *work(void *context, size_t index)
{
	struct scan *scan = context;
	TRAZA_AUTO(worker)
	struct worker worker = {
		.scan = scan,
		.state = scan->states + index * scan->state_size,
		.window.most = TRAZA_WINDOW_MAX,
	};

	for (struct feed *feed = claim(scan); feed; feed = claim(scan))
		TRAZA_TRY(drain(&worker, feed));
	for (size_t i = 0; i < scan->feed_count; i++) {
		if (is_worth_joining(&scan->feeds[i]))
			TRAZA_TRY(drain(&worker, &scan->feeds[i]));
	}
	return NULL;
}

struct traza_error *traza_scan(struct traza_reader *reader, const struct traza_pass *pass,
			       traza_visit_fn *visit, void *workers, size_t count, size_t size)
{
	TRAZA_AUTO(heap) struct feed *feeds = calloc(reader->stream_count + 1, sizeof(*feeds));
	struct scan scan = {
		.pass = { pass->begin, pass->end, .on_loss = pass->on_loss ? relay_loss : NULL,
			  .context = &scan },
		.callers_pass = pass,
		.visit = visit,
		.states = workers,
		.state_size = size,
		.feeds = feeds,
		.feed_count = reader->stream_count,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};

	if (!feeds)
		return traza_error_nomem();
	for (size_t i = 0; i < scan.feed_count; i++)
		feeds[i] = (struct feed){ .lock = PTHREAD_MUTEX_INITIALIZER,
					  .walk = { .stream = reader->streams[i],
						    .pass = &scan.pass } };

	struct traza_error *err = traza_workers_run(count, work, &scan);

	for (size_t i = 0; i < scan.feed_count; i++) {
		traza_walk_cleanup(&feeds[i].walk);
		free(feeds[i].pending);
	}
	return err;
}
