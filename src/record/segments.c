#include "record/segments.h"

#define ZEROS_AFTER_EVENT 32

static bool spoil(struct traza_segments *segments)
{
	segments->spoilt = true;
	segments->at = UINT32_MAX;
	return false;
}

/* Pages that a crash wiped would read as events of the first class. One alone may be chance. */
static bool is_hole(const char *at, size_t event_size, const char *end)
{
	size_t size = event_size + ZEROS_AFTER_EVENT;

	return at[0] == 0 && size <= (size_t)(end - at) && memcmp(at, at + 1, size - 1) == 0;
}

/* Narrows @run to its sound events that are not saved yet, by reading each. */
static void walk(struct traza_segments *segments, struct traza_stretch *run, uint64_t count)
{
	struct traza_segment *segment = &run->segment;
	const char *at = run->bytes;
	const char *end = at + segment->size;
	uint64_t number = segment->first;
	uint64_t time = segment->begin;

	segment->events = 0;
	segment->size = 0;
	for (; at < end && count > 0; number++, count--) {
		uint64_t previous = time;
		size_t size =
			traza_classes_measure(segments->classes, at, (size_t)(end - at), &time);

		if (size == 0 || time < previous || time > segments->latest ||
		    is_hole(at, size, end))
			break;

		if (number < segments->saved) {
			segment->gap = false;
		} else {
			if (segment->events++ == 0) {
				run->bytes = at;
				segment->first = number;
				segment->begin = time;
			}
			segment->size += (uint32_t)size;
			segment->end = time;
		}
		at += size;
	}
	segments->spoilt |= at < end || count > 0;
}

/* Whether the first event agrees with the header, which a wiped chunk's does not. */
static bool starts_well(const struct traza_segments *segments, const struct traza_stretch *run)
{
	uint64_t time = run->segment.begin;

	return traza_classes_measure(segments->classes, run->bytes, run->segment.size, &time) &&
	       time == run->segment.begin;
}

/* Returns false at the end. The run may have no events. */
static bool read_segment(struct traza_segments *segments, struct traza_stretch *run)
{
	struct traza_segment *segment = &run->segment;
	uint32_t used = traza_fill_bytes(segments->fill);

	if (segments->at >= used)
		return false;
	if (used - segments->at < sizeof(*segment))
		return spoil(segments);
	memcpy(segment, segments->data + segments->at, sizeof(*segment));
	run->bytes = segments->data + segments->at + sizeof(*segment);
	run->chunk = segments->chunk;

	uint32_t room = used - segments->at - (uint32_t)sizeof(*segment);
	/* One that was closed after we read the fill is still open to us. */
	bool closed = segment->check == traza_segment_check(segment) && segment->size <= room;
	uint64_t total = traza_fill_events(segments->fill);
	uint64_t count = closed ? segment->events : total - segment->first;

	if (!closed)
		segment->size = room;
	/* Of one that is cut short, the walk finds the events that are left. */
	if (segment->begin < segments->earliest || segment->begin > segments->latest ||
	    segment->first > total || count > total - segment->first ||
	    (count > segment->size / 4 && (closed || !segments->careful)))
		return spoil(segments);
	segments->at += TRAZA_ALIGN_UP((uint32_t)sizeof(*segment) + segment->size, 8);
	if (closed && segment->first + count <= segments->saved)
		segment->events = 0;
	else if (!closed || segments->careful || segment->first < segments->saved ||
		 segment->end < segment->begin || segment->end > segments->latest ||
		 !starts_well(segments, run))
		walk(segments, run, count);
	return true;
}

bool traza_segments_next(struct traza_segments *segments, struct traza_stretch *run)
{
	while (read_segment(segments, run)) {
		if (run->segment.events > 0)
			return true;
	}
	return false;
}

uint64_t traza_segments_copy(const struct traza_buffer *buffer, unsigned int channel,
			     uint32_t index, char *copy)
{
	struct traza_chunk *chunk = traza_buffer_chunk(buffer, channel, index);
	uint32_t lap = atomic_load(&chunk->lap);
	/* Acquire, pairs with the writer's release: the events that it covers are whole. */
	uint64_t fill = atomic_load_explicit(&chunk->fill, memory_order_acquire);
	uint32_t used = MIN(traza_fill_bytes(fill), buffer->shape.channels[channel].chunk_size);

	memcpy(copy, traza_buffer_data(buffer, channel, index), used);
	/* A writer raises the lap before it overwrites anything. */
	atomic_thread_fence(memory_order_acquire);
	return traza_fill_with_bytes(fill, atomic_load(&chunk->lap) == lap ? used : 0);
}
