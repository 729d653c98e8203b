#include "ctf/walk.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "ctf/plan.h"
#include "ctf/seek.h"
#include "ctf/trace.h"

#define SERIALS_AT_ONCE 1024 /* so that threads seldom meet at the ledger */
/* An event every 10 ns would take 22 years to lose this many. */
#define IMPOSSIBLE_LOSS (UINT64_C(1) << 56)

static bool comes_before(const struct traza_walk *walk, size_t left, size_t right)
{
	const struct traza_place *a = &walk->places[left];
	const struct traza_place *b = &walk->places[right];

	if (a->time != b->time)
		return a->time < b->time;
	return a->sequence_number != b->sequence_number ? a->sequence_number < b->sequence_number
							: left < right;
}

static void sink(struct traza_walk *walk, size_t at)
{
	size_t *queue = walk->queue;
	size_t index = queue[at];

	for (size_t child = at * 2 + 1; child < walk->queue_count; child = at * 2 + 1) {
		if (child + 1 < walk->queue_count)
			child += comes_before(walk, queue[child + 1], queue[child]);
		if (!comes_before(walk, queue[child], index))
			break;
		queue[at] = queue[child];
		at = child;
	}
	queue[at] = index;
}

struct traza_error *traza_walk_prepare(struct traza_walk *walk, struct traza_window *window,
				       int64_t time)
{
	const struct traza_stream *stream = walk->stream;

	if (!traza_array_reserve(&walk->places, &walk->place_capacity, stream->file_count,
				 sizeof(*walk->places)) ||
	    !traza_array_reserve(&walk->queue, &walk->queue_capacity, stream->file_count,
				 sizeof(*walk->queue)))
		return traza_error_nomem();
	for (; walk->place_count < stream->file_count; walk->place_count++) {
		struct traza_file *file = stream->files[walk->place_count];
		uint64_t offset = file->first_offset;

		if (file->first_time < time)
			TRAZA_TRY(traza_seek(file, window, time, &offset));
		walk->jumped |= offset != file->first_offset;
		walk->places[walk->place_count] =
			(struct traza_place){ offset, offset + 1, file->first_time };
	}
	walk->queue_count = walk->place_count;
	for (size_t i = walk->place_count; i-- > 0;) {
		walk->places[i].waiting = false;
		walk->queue[i] = i;
		sink(walk, i);
	}
	return NULL;
}

static bool is_open(const struct traza_walk *walk, size_t index)
{
	const struct traza_place *place = &walk->places[index];

	return !place->waiting && place->offset < walk->stream->files[index]->size;
}

/* The file whose next packet may be the earliest, or SIZE_MAX. Only the last choice has moved. */
static size_t choose_file(struct traza_walk *walk)
{
	for (; walk->queue_count; walk->queue[0] = walk->queue[--walk->queue_count]) {
		sink(walk, 0);
		if (is_open(walk, walk->queue[0]))
			return walk->queue[0];
	}
	return SIZE_MAX;
}

/* Takes @err, which is why there is no packet at @place, and moves that to the next good one. */
static struct traza_error *pass_junk(struct traza_walk *walk, struct traza_window *window,
				     struct traza_file *file, struct traza_place *place,
				     struct traza_error *err)
{
	uint64_t failed = place->offset;

	walk->damaged = true;
	TRAZA_TRY(traza_file_damage(file, failed, err));
	/* If bytes went missing, the next packet starts inside what the last one claimed. */
	TRAZA_TRY(traza_packet_search(window, file, MIN(place->unscanned, failed + 1), file->size,
				      &place->offset));
	if (place->offset == failed)
		TRAZA_TRY(
			traza_packet_search(window, file, failed + 1, file->size, &place->offset));
	place->offset = MIN(place->offset, file->size);
	place->unscanned = MAX(failed, place->offset) + 1;
	return NULL;
}

/* Moves @place past a packet that claims more than its file has. A wrong size may be the cause. */
static struct traza_error *pass_cut(struct traza_window *window, struct traza_frame *frame,
				    struct traza_place *place)
{
	struct traza_file *file = frame->file;
	uint64_t offset = frame->packet.offset;

	place->offset = file->size;
	if (traza_file_is_growing(file))
		return NULL;
	TRAZA_TRY(traza_packet_search(window, file, offset + (frame->body_bit + 7) / 8, file->size,
				      &place->offset));
	place->offset = MIN(place->offset, file->size);
	frame->content_bits = MIN(frame->content_bits, (place->offset - offset) * 8);
	return traza_file_damage(file, place->offset,
				 traza_error_new(TRAZA_ERR_CORRUPT,
						 "the packet at byte %" PRIu64
						 " is cut short, to %" PRIu64 " of its %" PRIu64
						 " bytes",
						 offset, place->offset - offset, frame->size));
}

/* Overlapping snapshots, and copies, hold some packets twice. */
static bool is_repeat(const struct traza_last_packet *last, const struct traza_frame *frame)
{
	const struct traza_packet *packet = &frame->packet;

	return last->file && last->file != frame->file && last->size == frame->size &&
	       last->begin_cycles == packet->begin_cycles &&
	       last->end_cycles == packet->end_cycles &&
	       last->sequence_number == packet->sequence_number;
}

/* Reads the next packet of the file @index. *@found is false if another try is needed. */
static struct traza_error *try_file(struct traza_walk *walk, struct traza_window *window,
				    size_t index, struct traza_frame *frame, bool *found)
{
	struct traza_file *file = walk->stream->files[index];
	struct traza_place *place = &walk->places[index];
	struct traza_error *err = traza_frame_read(frame, window, file, place->offset, walk->clock);
	bool may_grow = walk->pass->follow && !file->archived && !traza_trace_is_own(file->trace);

	if (frame->cut && (err || walk->pass->follow) &&
	    (may_grow || traza_file_is_growing(file))) {
		traza_error_free(err);
		place->waiting = true;
		return NULL;
	}
	if (err)
		return pass_junk(walk, window, file, place, err);
	place->time = frame->begin;
	place->sequence_number = frame->packet.sequence_number;
	if (walk->place_count > 1 && choose_file(walk) != index)
		return NULL;
	place->unscanned = MAX(place->unscanned, place->offset + 1);
	if (frame->cut)
		TRAZA_TRY(pass_cut(window, frame, place));
	else
		place->offset += frame->size;
	*found = !is_repeat(&walk->last, frame);
	return NULL;
}

static void report(const struct traza_walk *walk, const struct traza_loss *loss)
{
	const struct traza_pass *pass = walk->pass;

	if (pass->on_loss && (loss->events || loss->packets) && loss->end >= pass->begin &&
	    loss->begin <= pass->end)
		pass->on_loss(pass->context, loss);
}

/* What a counter of the bits @mask has risen by. One that fell was reset, not wrapped. */
static uint64_t rise(uint64_t from, uint64_t to, uint64_t mask)
{
	return mask == UINT64_MAX && to < from ? 0 : (to - from) & mask;
}

static void report_losses(const struct traza_walk *walk, const struct traza_frame *frame)
{
	const struct traza_last_packet *last = &walk->last;
	const struct traza_packet *packet = &frame->packet;
	struct traza_loss loss = { .begin = frame->begin, .end = frame->end, .packet = packet };

	if (!last->file) {
		loss.events = walk->jumped ? 0 : packet->discarded;
		loss.maybe_earlier = packet->sequence_number > 0;
		report(walk, &loss);
		return;
	}
	loss.begin = last->end;
	loss.events = rise(last->discarded, packet->discarded, frame->discarded_mask);
	report(walk, &loss);
	/* Packets that damage hides were not lost by the producer, and are reported as damage. */
	if (packet->sequence_number > last->sequence_number && !walk->damaged) {
		loss.events = 0;
		loss.packets = packet->sequence_number - last->sequence_number - 1;
		loss.end = frame->begin == TRAZA_TIME_MIN ? frame->end : frame->begin;
		report(walk, &loss);
	}
}

/* Junk in a packet's counter must not be told as a loss. */
static struct traza_error *check_counter(const struct traza_walk *walk, struct traza_frame *frame)
{
	struct traza_packet *packet = &frame->packet;
	uint64_t claimed = packet->discarded;

	if (claimed < IMPOSSIBLE_LOSS)
		return NULL;
	packet->discarded = walk->last.discarded;
	return traza_file_damage(
		frame->file, packet->offset,
		traza_error_new(TRAZA_ERR_CORRUPT,
				"a packet's count of lost events, %" PRIu64 ", is junk", claimed));
}

static void admit(struct traza_walk *walk, struct traza_frame *frame)
{
	struct traza_ledger *ledger = frame->file->ledger;
	struct traza_packet *packet = &frame->packet;

	if (walk->serial % SERIALS_AT_ONCE == 0)
		walk->serial = traza_ledger_count(ledger, &ledger->serial, SERIALS_AT_ONCE) -
			       SERIALS_AT_ONCE;
	packet->serial = ++walk->serial;
	packet->stream = walk->stream->index;
	packet->stream_id = frame->has_stream_id ? packet->stream_id : walk->stream->id;
	packet->after_damage = walk->damaged;
	report_losses(walk, frame);
	walk->damaged = frame->cut;
	walk->last = (struct traza_last_packet){
		.file = frame->file,
		.size = frame->size,
		.begin_cycles = packet->begin_cycles,
		.end_cycles = packet->end_cycles,
		.discarded = packet->discarded,
		.sequence_number = packet->sequence_number,
		.end = frame->end == TRAZA_TIME_MAX ? frame->begin : frame->end,
	};
	/* This one is still read: some producers put a packet's first event before its begin. */
	walk->ended = frame->begin > walk->pass->end;
}

struct traza_error *traza_walk_next(struct traza_walk *walk, struct traza_window *window,
				    struct traza_frame *frame, bool *found)
{
	for (*found = false; !*found && !walk->ended;) {
		size_t index = choose_file(walk);

		if (index == SIZE_MAX)
			break;
		TRAZA_TRY(try_file(walk, window, index, frame, found));
		if (!*found)
			continue;
		TRAZA_TRY(check_counter(walk, frame));
		admit(walk, frame);
		if (frame->has_end && frame->layout->self_timed && frame->end < walk->pass->begin)
			*found = false;
	}
	return NULL;
}

void traza_walk_carry(struct traza_walk *walk, const struct traza_cursor *cursor)
{
	const struct traza_frame *frame = cursor->frame;

	walk->damaged |= cursor->broken;
	walk->clock = cursor->clock;
	if (frame->end != TRAZA_TIME_MAX)
		walk->clock = MAX(walk->clock, frame->packet.end_cycles);
}

size_t traza_walk_close_deleted(struct traza_walk *walk)
{
	size_t count = 0;

	for (size_t i = 0; i < walk->place_count; i++) {
		struct traza_file *file = walk->stream->files[i];
		struct stat status;

		if (file->fd < 0 || file->archived || walk->places[i].offset < file->size ||
		    fstat(file->fd, &status) != 0 || status.st_nlink)
			continue;
		close(file->fd);
		file->fd = -1;
		count++;
	}
	return count;
}

void traza_walk_cleanup(struct traza_walk *walk)
{
	free(TRAZA_MOVE(walk->places));
	free(TRAZA_MOVE(walk->queue));
}
