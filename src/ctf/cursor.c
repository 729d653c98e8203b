#include "ctf/cursor.h"

#include "base/units.h"
#include "ctf/decode.h"
#include "ctf/plan.h"
#include "ctf/resync.h"
#include "ctf/trace.h"

#define ZEROS_AFTER_EVENT 32

/* The part of the packet's content that the window holds. */
struct view {
	const uint8_t *data;
	uint64_t origin; /* the byte of the packet at which @data starts */
	uint64_t end;	 /* bits from @data */
};

struct traza_error *traza_cursor_start(struct traza_cursor *cursor, struct traza_frame *frame)
{
	const struct traza_trace *trace = frame->packet.trace;

	if (!traza_array_reserve(&cursor->slots, &cursor->slot_capacity, trace->model->slot_count,
				 sizeof(*cursor->slots)))
		return traza_error_nomem();
	if (trace->packet_slots)
		memcpy(cursor->slots, frame->slots, trace->packet_slots * sizeof(*cursor->slots));
	cursor->frame = frame;
	cursor->position = frame->body_bit;
	cursor->end = frame->content_bits;
	cursor->clock = frame->clock;
	cursor->big_endian = frame->big_endian;
	cursor->broken = cursor->at_junk = false;
	cursor->tries = 0;
	cursor->ceiling = MIN(frame->has_end ? frame->packet.end_cycles : UINT64_MAX,
			      frame->layout->max_cycles);
	return NULL;
}

void traza_cursor_cleanup(struct traza_cursor *cursor)
{
	free(cursor->slots);
	*cursor = (struct traza_cursor){ 0 };
}

/* Sets the times of @events from their cycles, which are at most layout->max_cycles. */
static void set_times(const struct traza_layout *layout, struct traza_event *events, size_t count)
{
	int64_t offset = layout->offset_ns;
	double frequency = layout->frequency;

	if (frequency == 1e9) {
		for (size_t i = 0; i < count; i++)
			events[i].time = offset + (int64_t)events[i].cycles;
	} else if (frequency > 0) {
		for (size_t i = 0; i < count; i++)
			events[i].time =
				offset + (int64_t)traza_cycles_to_ns(events[i].cycles, frequency);
	} else {
		for (size_t i = 0; i < count; i++)
			events[i].time = TRAZA_TIME_MIN;
	}
}

/* Whether zeros, read as a timestamp of 24 bits or more, could have brought @clock to @cycles. */
TRAZA_INLINE bool may_be_zeros(uint64_t clock, uint64_t cycles)
{
	return TRAZA_UNLIKELY((cycles & 0xffffff) == 0) && (cycles || clock);
}

/* Where the loop over planned events is. */
struct stride {
	const uint8_t *data;
	uint64_t at; /* this and @end are bytes from @data */
	uint64_t end;
	uint64_t clock;
	uint64_t ceiling;
};

/*
 * Takes the events after @first that have its header, but for the time, and its fixed size. Where
 * each starts is known without waiting for the one before, so the processor runs far ahead.
 */
TRAZA_NOINLINE static struct traza_event *repeat(struct stride *stride, struct traza_event *first,
						 const struct traza_event *last,
						 const struct traza_header_shape *shape,
						 bool big_endian)
{
	const struct traza_header_field timestamp = shape->timestamp;
	const uint64_t mask = shape->identity;
	const uint64_t identity = traza_load64(first->data, false) & mask;
	const uint64_t ceiling = stride->ceiling;
	const size_t bytes = first->bits / 8;
	struct traza_event next = *first;
	struct traza_event *event = first + 1;

	last = event + MIN((size_t)(last - event), (stride->end - stride->at) / bytes);
	for (; event < last && (traza_load64(next.data + bytes, false) & mask) == identity;
	     event++) {
		uint64_t cycles = traza_clock_advance(
			next.cycles, traza_header_read(next.data + bytes, &timestamp, big_endian),
			timestamp.mask);

		if (cycles < next.cycles || cycles > ceiling || may_be_zeros(next.cycles, cycles))
			break;
		next.cycles = cycles;
		next.data += bytes;
		next.position += next.bits;
		*event = next;
	}
	stride->at = (uint64_t)(next.data - stride->data) + bytes;
	stride->clock = next.cycles;
	return event;
}

/* Takes events for as long as plans cover them, and nothing about them is odd. */
TRAZA_INLINE struct traza_event *run_plans(struct traza_cursor *cursor, const struct view *view,
					   struct traza_event *event,
					   const struct traza_event *last, bool big_endian)
{
	const struct traza_packet *packet = &cursor->frame->packet;
	const struct traza_layout *layout = cursor->frame->layout;
	const struct traza_kind *previous = NULL;
	const uint8_t *data = view->data;
	const uint64_t origin = view->origin;
	const uint64_t end = view->end / 8;
	uint64_t at = cursor->position / 8 - origin;
	uint64_t clock = cursor->clock;
	uint64_t floor = cursor->floor;

	while (event < last) {
		uint64_t start = at;

		if (TRAZA_UNLIKELY(layout->alignment > 1))
			start += -(origin + at) & (layout->alignment - 1);
		if (start >= end)
			break;

		const uint8_t *header = data + start;
		const struct traza_header_shape *shape =
			traza_header_shape(layout, header, big_endian);
		uint64_t id =
			shape ? traza_header_read(header, &shape->id, big_endian) : UINT64_MAX;

		if (id >= layout->route_count || !layout->routes[id].kind)
			break;

		const struct traza_route route = layout->routes[id];
		uint64_t body = start + shape->bytes;
		uint64_t next = route.bytes != TRAZA_SIZE_VARIES
					? body + route.bytes
					: traza_plan_run(route.kind->plan, data, origin, body, end,
							 cursor->slots);
		uint64_t cycles = traza_clock_advance(
			clock, traza_header_read(header, &shape->timestamp, big_endian),
			shape->timestamp.mask);

		if (next > end || next == at || cycles < floor || cycles > cursor->ceiling ||
		    may_be_zeros(clock, cycles))
			break;
		event->cycles = clock = floor = cycles;
		event->kind = route.kind;
		event->packet = packet;
		event->data = data + at;
		event->position = (origin + at) * 8;
		event->header_bits = (uint32_t)(body - at) * 8;
		event->bits = (uint32_t)(next - at) * 8;
		at = next;
		if (route.kind == previous && route.bytes != TRAZA_SIZE_VARIES && shape->identity) {
			struct stride stride = { data, at, end, clock, cursor->ceiling };

			event = repeat(&stride, event, last, shape, big_endian) - 1;
			at = stride.at;
			clock = floor = stride.clock;
		}
		previous = route.kind;
		event++;
	}
	cursor->position = (origin + at) * 8;
	cursor->clock = clock;
	cursor->floor = floor;
	return event;
}

static struct traza_event *take_planned(struct traza_cursor *cursor, const struct view *view,
					struct traza_event *event, const struct traza_event *last)
{
	const struct traza_layout *layout = cursor->frame->layout;

	if (!layout->shape_count || cursor->position % 8)
		return event;
	return layout->big_endian ? run_plans(cursor, view, event, last, true)
				  : run_plans(cursor, view, event, last, false);
}

static bool decode_body(struct traza_decoder *decoder, const struct traza_kind *kind)
{
	const struct traza_event_class *class = kind->class;

	if (kind->plan && decoder->position % 8 == 0) {
		uint64_t next =
			traza_plan_run(kind->plan, decoder->data, decoder->origin / 8,
				       decoder->position / 8, decoder->end / 8, decoder->slots);

		if (next <= decoder->end / 8) {
			decoder->position = next * 8;
			return true;
		}
	}
	return traza_decode(decoder, class->stream->common_context, NULL) &&
	       traza_decode(decoder, class->specific_context, NULL) &&
	       traza_decode(decoder, class->payload, NULL);
}

static bool decode_event(struct traza_decoder *decoder, const struct traza_packet *packet,
			 struct traza_event *event)
{
	const struct traza_stream_class *stream = packet->class;
	uint64_t start = decoder->position;

	*event = (struct traza_event){ .packet = packet,
				       .data = decoder->data + start / 8,
				       .position = decoder->origin + start };
	if (!traza_decode(decoder, stream->event_header, NULL))
		return false;

	uint64_t id = decoder->roles->event_class_id;
	const struct traza_event_class *class =
		!(decoder->roles->seen & TRAZA_ROLE_EVENT_CLASS_ID) && stream->event_count == 1
			? stream->events[0]
			: traza_stream_class_event(stream, id);

	if (!class)
		return traza_decoder_fail(decoder, TRAZA_FAULT_EVENT_CLASS, id);
	event->kind = &packet->trace->kinds[class->index];
	event->cycles = decoder->clock;
	event->header_bits = (uint32_t)(decoder->position - start);
	if (!decode_body(decoder, event->kind))
		return false;
	event->bits = (uint32_t)(decoder->position - start);
	return event->bits || traza_decoder_fail(decoder, TRAZA_FAULT_EMPTY_EVENT, 0);
}

/* Takes @err, the damage at the cursor. */
static struct traza_error *note(const struct traza_cursor *cursor, struct traza_error *err)
{
	const struct traza_frame *frame = cursor->frame;

	if (!cursor->trial)
		return traza_file_damage(frame->file, frame->packet.offset + cursor->position / 8,
					 err);
	traza_error_free(err);
	return NULL;
}

/* Gives up the rest of the packet. @err is NULL if its damage is already known. */
static struct traza_error *abandon(struct traza_cursor *cursor, struct traza_error *err)
{
	cursor->broken = true;
	cursor->end = cursor->position;
	return err ? note(cursor, err) : NULL;
}

struct traza_error *traza_time_ran_backward(const struct traza_clock_class *clock, uint64_t floor,
					    uint64_t cycles)
{
	uint64_t step = clock ? (uint64_t)traza_clock_time(clock, floor) -
					(uint64_t)traza_clock_time(clock, cycles)
			      : floor - cycles;

	return traza_error_new(TRAZA_ERR_CORRUPT, "time runs backward by %s",
			       traza_duration_format(step).text);
}

/* Whether the rest of the packet, from the cursor on, is events that fill it exactly. */
static struct traza_error *rest_decodes(const struct traza_cursor *cursor, bool *clean)
{
	TRAZA_AUTO(window) struct traza_window window = { .most = TRAZA_WINDOW_MAX };
	struct traza_cursor trial = *cursor;
	struct traza_event events[16];

	trial.trial = true;
	trial.ceiling = cursor->frame->layout->max_cycles;
	for (size_t count = 1; count;)
		TRAZA_TRY(traza_cursor_fill(&trial, &window, events, TRAZA_COUNT(events), &count));
	*clean = !trial.broken;
	return NULL;
}

/* Whether @event and the @more bytes after it are in @view, and all zeros. */
static bool is_all_zeros(const struct traza_event *event, const struct view *view, size_t more)
{
	size_t size = traza_event_size(event) + more;

	return (size_t)(event->data - view->data) + size <= (view->end + 7) / 8 &&
	       event->data[0] == 0 && memcmp(event->data, event->data + 1, size - 1) == 0;
}

/*
 * A time that is out of place is either a wrong clock, which leaves the events whole, or junk that
 * happens to decode. What follows tells them apart: junk seldom ends where the packet does.
 */
static struct traza_error *judge_time(struct traza_cursor *cursor, const struct view *view,
				      const struct traza_event *event)
{
	const struct traza_frame *frame = cursor->frame;
	const enum traza_error_kind corrupt = TRAZA_ERR_CORRUPT;
	bool in_place = event->cycles >= cursor->floor && event->cycles <= cursor->ceiling;
	bool whole = false;

	/*
	 * A crash leaves holes in files. One event of zeros may be chance, but not a run of them,
	 * nor one that takes the clock back to 0.
	 */
	if (TRAZA_LIKELY(in_place) &&
	    !(may_be_zeros(cursor->clock, event->cycles) &&
	      is_all_zeros(event, view, event->cycles ? ZEROS_AFTER_EVENT : 0)))
		return NULL;
	if (event->cycles != cursor->clock && is_all_zeros(event, view, 0))
		return abandon(cursor,
			       traza_error_new(corrupt, "there are zeros in place of events"));
	if (event->cycles > frame->layout->max_cycles)
		return abandon(cursor,
			       traza_error_new(corrupt, "an event's time is past the year 2262"));
	if (event->cycles < cursor->floor)
		return note(cursor, traza_time_ran_backward(frame->packet.class->clock,
							    cursor->floor, event->cycles));
	TRAZA_TRY(rest_decodes(cursor, &whole));
	if (!whole)
		return abandon(cursor,
			       traza_error_new(corrupt, "there is junk in place of events"));
	cursor->ceiling = frame->layout->max_cycles;
	return note(cursor, traza_error_new(corrupt, "an event is later than its packet's end"));
}

/* Handles a fault. Sets *@want to the bytes to load if it is only that the view is too short. */
static struct traza_error *judge_fault(struct traza_cursor *cursor,
				       const struct traza_decoder *decoder,
				       const struct traza_event *event, size_t *want)
{
	const struct traza_frame *frame = cursor->frame;
	uint64_t start = cursor->position - decoder->origin;
	struct traza_error *err;

	if (decoder->fault != TRAZA_FAULT_SHORT ||
	    decoder->detail > cursor->end - decoder->origin) {
		if (decoder->fault == TRAZA_FAULT_SHORT &&
		    (frame->cut || (!frame->sized && traza_file_is_growing(frame->file))))
			return abandon(cursor, NULL);
		err = traza_decoder_error(decoder, frame->sized ? "packet" : "file");
		cursor->at_junk =
			!frame->sized && !cursor->trial && decoder->fault != TRAZA_FAULT_SHORT;
	} else if (decoder->detail - start / 8 * 8 > (uint64_t)TRAZA_MAX_EVENT_BYTES * 8) {
		err = traza_decoder_error(decoder, "256 MiB that an event may take");
	} else {
		*want = (size_t)((decoder->detail + 7) / 8 - start / 8);
		return NULL;
	}
	return abandon(cursor,
		       event->kind ? traza_error_wrap(err, "event '%s'", event->kind->name) : err);
}

/* Takes one event the general way. It is there if the cursor has moved. */
static struct traza_error *take_general(struct traza_cursor *cursor, const struct view *view,
					struct traza_event *event, size_t *want)
{
	struct traza_role_values roles;
	struct traza_decoder decoder = {
		.data = view->data,
		.origin = view->origin * 8,
		.position = cursor->position - view->origin * 8,
		.end = view->end,
		.slots = cursor->slots,
		.big_endian = cursor->big_endian,
		.roles = &roles,
		.clock = cursor->clock,
	};

	roles.seen = 0;
	roles.event_class_id = 0;
	if (!decode_event(&decoder, &cursor->frame->packet, event))
		return judge_fault(cursor, &decoder, event, want);
	TRAZA_TRY(judge_time(cursor, view, event));
	if (cursor->broken)
		return NULL;
	cursor->position += event->bits;
	cursor->clock = decoder.clock;
	cursor->floor = event->cycles;
	cursor->big_endian = decoder.big_endian;
	return NULL;
}

/* Sets @view to at least @need bytes from the cursor, or abandons the packet if they are gone. */
static struct traza_error *load_view(struct traza_cursor *cursor, struct traza_window *window,
				     size_t need, struct view *view)
{
	struct traza_frame *frame = cursor->frame;
	uint64_t offset = frame->packet.offset + cursor->position / 8;
	size_t held = traza_window_holds(window, frame->file, offset);

	/* Doubling keeps a long string, whose length is found only by looking, to linear time. */
	if (held < need)
		TRAZA_TRY(traza_window_load(window, frame->file, offset,
					    MAX(need, MIN(held * 2, TRAZA_MAX_EVENT_BYTES)),
					    &held));
	if (held < need)
		return abandon(cursor, NULL);
	view->data = traza_window_at(window, offset);
	view->origin = cursor->position / 8;
	view->end =
		MIN((uint64_t)MIN(held, TRAZA_MAX_EVENT_BYTES) * 8, cursor->end - view->origin * 8);
	return NULL;
}

/* Takes up a packet that was abandoned at junk, if its events go on after that. */
static struct traza_error *pass_junk(struct traza_cursor *cursor)
{
	bool found;

	cursor->at_junk = false;
	cursor->end = cursor->frame->content_bits;
	cursor->broken = false;
	TRAZA_TRY(traza_cursor_resync(cursor, &found));
	return found ? NULL : abandon(cursor, NULL);
}

struct traza_error *traza_cursor_fill(struct traza_cursor *cursor, struct traza_window *window,
				      struct traza_event *events, size_t capacity, size_t *count)
{
	const struct traza_event *last = events + capacity;
	struct traza_event *next = events;

	for (size_t want = 1; next == events;) {
		struct view view = { 0 };

		if (TRAZA_UNLIKELY(cursor->at_junk))
			TRAZA_TRY(pass_junk(cursor));
		if (cursor->position >= cursor->end)
			break;
		TRAZA_TRY(load_view(cursor, window, MAX(want, 1), &view));
		for (want = 0; !want && next < last && cursor->position < cursor->end;) {
			next = take_planned(cursor, &view, next, last);
			if (next == last || cursor->position == cursor->end)
				break;

			uint64_t position = cursor->position;

			TRAZA_TRY(take_general(cursor, &view, next, &want));
			next += cursor->position != position;
		}
	}
	*count = (size_t)(next - events);
	if (*count)
		set_times(cursor->frame->layout, events, *count);
	return NULL;
}

size_t traza_events_clip(struct traza_event *events, size_t count, int64_t begin, int64_t end,
			 bool *past)
{
	size_t kept = 0;

	if (!count || (begin == TRAZA_TIME_MIN && end == TRAZA_TIME_MAX))
		return count;
	*past = events[count - 1].time > end;
	for (size_t i = 0; i < count; i++) {
		if (events[i].time < begin || events[i].time > end)
			continue;
		if (kept != i)
			events[kept] = events[i];
		kept++;
	}
	return kept;
}
