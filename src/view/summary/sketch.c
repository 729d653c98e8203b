#include "view/summary/sketch.h"

#include "ctf/catalog.h"
#include "ctf/cursor.h"
#include "view/summary/format.h"

#define SAMPLES 4096
#define SAMPLES_FOR_A_WEIGHING 16
#define WEIGHED_EVENTS 128
#define USUAL_EVENT_BYTES 24

struct sampler {
	struct traza_sketch *sketch;
	int64_t first, last;
	uint64_t stride; /* bytes */
	struct traza_window window;
	struct traza_frame *frame;
	struct traza_cursor cursor;
	double weighed_bytes, weighed_events; /* in the present file */
};

static void traza_sampler_cleanup(struct sampler *sampler)
{
	traza_window_cleanup(&sampler->window);
	traza_cursor_cleanup(&sampler->cursor);
	traza_frame_cleanup(&sampler->frame);
}

/* Learns how large the first events of the present packet are. */
static struct traza_error *weigh(struct sampler *sampler)
{
	struct traza_event events[WEIGHED_EVENTS];
	size_t count;

	sampler->cursor.floor = 0;
	TRAZA_TRY(traza_cursor_start(&sampler->cursor, sampler->frame));
	sampler->cursor.trial = true;
	TRAZA_TRY(traza_cursor_fill(&sampler->cursor, &sampler->window, events, WEIGHED_EVENTS,
				    &count));
	for (size_t i = 0; i < count; i++)
		sampler->weighed_bytes += events[i].bits / 8.0;
	sampler->weighed_events += (double)count;
	return NULL;
}

/* The present packet stands for @bytes of its file. */
static struct traza_error *add_stroke(struct sampler *sampler, uint64_t bytes)
{
	const struct traza_frame *frame = sampler->frame;
	struct traza_sketch *sketch = sampler->sketch;
	double filled = (double)(frame->content_bits - MIN(frame->body_bit, frame->content_bits)) /
			8 / (double)frame->size;
	double size = sampler->weighed_bytes > 0 ? sampler->weighed_bytes / sampler->weighed_events
						 : USUAL_EVENT_BYTES;
	int64_t begin = MIN(MAX(frame->begin, sampler->first), sampler->last);

	if (!traza_array_reserve(&sketch->strokes, &sketch->capacity, sketch->count + 1,
				 sizeof(*sketch->strokes)))
		return traza_error_nomem();
	sketch->strokes[sketch->count++] =
		(struct traza_stroke){ begin, MAX(MIN(frame->end, sampler->last), begin),
				       (double)bytes * filled / size };
	return NULL;
}

static struct traza_error *sample_file(struct sampler *sampler, struct traza_file *file)
{
	struct traza_sketch *sketch = sampler->sketch;
	bool jumped = false;

	sampler->weighed_bytes = sampler->weighed_events = 0;
	for (uint64_t offset = file->first_offset, next, taken = 0; offset < file->size;
	     offset = next, taken++) {
		struct traza_frame *frame = sampler->frame;
		TRAZA_AUTO(error)
		struct traza_error *junk =
			traza_frame_read(frame, &sampler->window, file, offset, 0);

		next = junk ? offset : offset + MIN(frame->size, file->size - offset);
		if (!junk && jumped)
			sketch->strokes[sketch->count - 1].end =
				MAX(sketch->strokes[sketch->count - 1].begin,
				    MIN(frame->begin, sampler->last));
		if (!junk && (taken % SAMPLES_FOR_A_WEIGHING == 0 ||
			      sampler->weighed_events < WEIGHED_EVENTS))
			TRAZA_TRY(weigh(sampler));
		jumped = next - offset < sampler->stride;
		if (jumped)
			TRAZA_TRY(traza_packet_search(&sampler->window, file,
						      offset + sampler->stride, file->size, &next));
		jumped &= !junk;
		if (!junk && frame->size)
			TRAZA_TRY(add_stroke(sampler, MIN(next, file->size) - offset));
		if (jumped && next == TRAZA_NO_PACKET && frame->size < file->size - offset)
			sketch->strokes[sketch->count - 1].end = sampler->last;
	}
	return NULL;
}

struct traza_error *traza_sketch_make(struct traza_sketch *sketch, struct traza_reader *reader,
				      int64_t first, int64_t last)
{
	TRAZA_AUTO(sampler)
	struct sampler sampler = {
		sketch, first, last, reader->size / SAMPLES + 1, { TRAZA_WINDOW_MIN }
	};

	TRAZA_TRY(traza_frame_renew(&sampler.frame));
	for (size_t i = 0; i < reader->stream_count; i++) {
		for (size_t j = 0; j < reader->streams[i]->file_count; j++)
			TRAZA_TRY(sample_file(&sampler, reader->streams[i]->files[j]));
	}
	return NULL;
}

double traza_sketch_count(const struct traza_sketch *sketch, int64_t begin, int64_t end)
{
	double count = 0;

	for (size_t i = 0; i < sketch->count; i++) {
		const struct traza_stroke *stroke = &sketch->strokes[i];
		int64_t from = MAX(stroke->begin, begin);
		int64_t to = MIN(stroke->end, end);

		if (from <= to)
			count += stroke->events * ((double)traza_time_between(from, to) + 1) /
				 ((double)traza_time_between(stroke->begin, stroke->end) + 1);
	}
	return count;
}

void traza_sketch_cleanup(struct traza_sketch *sketch)
{
	free(sketch->strokes);
}
