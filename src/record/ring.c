#include "record/ring.h"

#include "pool/system.h"
#include "record/stretch.h"

#define SEEN_BITS (1 << 22)
#define SWEEP_CHUNKS 8 /* other channels are served after this many */

struct pass {
	struct traza_drain *drain;
	unsigned int channel;
	const struct traza_ring_copy *copy;
	/* The segments that are in the ring. One whose predecessor is not follows a gap. */
	uint8_t *seen;
	uint64_t lost;
	uint64_t oldest; /* the first event that is kept: about when the overwritten ones end */
};

static uint32_t bit_of(uint32_t tid, uint16_t sequence)
{
	return (tid * 2654435761U + sequence) % SEEN_BITS;
}

static void note_segments(struct pass *pass, const struct traza_drain_entry *entry)
{
	const char *data = traza_buffer_data(pass->drain->buffer, pass->channel, entry->index);
	struct traza_segments segments =
		traza_drain_segments(pass->drain, pass->channel, entry->index, data, entry->fill);
	struct traza_stretch run;

	while (pass->seen && traza_segments_next(&segments, &run)) {
		uint32_t bit = bit_of(run.segment.tid, run.segment.sequence);

		pass->seen[bit / 8] |= (uint8_t)(1U << bit % 8);
	}
}

static bool follows_gap(const struct pass *pass, const struct traza_segment *segment)
{
	uint32_t bit = bit_of(segment->tid, (uint16_t)(segment->sequence - 1));

	return !pass->seen || !(pass->seen[bit / 8] & (1U << bit % 8));
}

static uint64_t size_as_packets(const struct pass *pass, const struct traza_drain_entry *entry)
{
	const char *data = traza_buffer_data(pass->drain->buffer, pass->channel, entry->index);
	struct traza_segments segments =
		traza_drain_segments(pass->drain, pass->channel, entry->index, data, entry->fill);
	struct traza_stretch run;
	uint64_t size = 0;

	while (traza_segments_next(&segments, &run))
		size += sizeof(struct traza_packet_header) + run.segment.size;
	return size;
}

/* Of a ring that is too large for the trace, leaves out the oldest of the @count listed chunks. */
static void shed_oldest(struct pass *pass, uint32_t count)
{
	struct traza_drain *drain = pass->drain;
	uint64_t room = drain->budget.room(drain->budget.context, 0);
	uint64_t size = size_as_packets(pass, &drain->entries[--count]);

	for (; count > 0; count--) {
		size += size_as_packets(pass, &drain->entries[count - 1]);
		if (size > room)
			break;
	}
	for (uint32_t i = 0; i < count; i++) {
		uint64_t *saved =
			&drain->channels[pass->channel].chunks[drain->entries[i].index].saved;
		uint64_t events = traza_fill_events(drain->entries[i].fill);

		if (traza_drain_plausible(drain, *saved, events))
			pass->lost += events - *saved;
		*saved = events;
	}
}

void traza_ring_wake(struct traza_buffer *buffer, unsigned int channel)
{
	struct traza_channel_state *state = &buffer->pool->channels[channel];

	atomic_fetch_add(&state->freed, 1);
	traza_futex_wake(&state->freed, INT32_MAX);
}

static void lift_hold(const struct pass *pass, uint32_t index)
{
	struct traza_buffer *buffer = pass->drain->buffer;

	atomic_store(&traza_buffer_chunk(buffer, pass->channel, index)->copied, pass->copy->hold);
	atomic_store(&buffer->pool->hold.expires,
		     traza_drain_now(pass->drain) + TRAZA_HOLD_SECONDS * buffer->shape.frequency);
	traza_ring_wake(buffer, pass->channel);
}

static void save_chunk(struct pass *pass, uint32_t index)
{
	struct traza_drain *drain = pass->drain;
	struct traza_output *snapshot = pass->copy->output;
	uint64_t *saved = &drain->channels[pass->channel].chunks[index].saved;
	uint64_t fill = traza_segments_copy(drain->buffer, pass->channel, index, drain->copy);
	struct traza_segments segments =
		traza_drain_segments(drain, pass->channel, index, drain->copy, fill);
	uint64_t found = *saved;
	struct traza_stretch run;

	if (pass->copy->hold)
		lift_hold(pass, index);
	traza_drain_inspect(drain);
	while (traza_segments_next(&segments, &run)) {
		found += run.segment.events;
		run.segment.gap |= follows_gap(pass, &run.segment);

		struct traza_stretch head =
			traza_stretch_take(&run, &drain->classes, UINT64_MAX, pass->copy->until);

		pass->oldest = MIN(pass->oldest, head.segment.begin);
		if (head.segment.events > 0 && snapshot)
			traza_output_add(snapshot, pass->channel, &head);
		else if (head.segment.events > 0)
			traza_drain_deliver(drain, pass->channel, &head);
	}
	traza_output_flush(snapshot ? snapshot : drain->output);
	drain->spoilt |= segments.spoilt;
	if (segments.spoilt)
		traza_output_break(snapshot ? snapshot : drain->output, pass->channel);
	if (traza_drain_plausible(drain, found, traza_fill_events(fill)))
		pass->lost += traza_fill_events(fill) - found;
	if (snapshot)
		return;
	*saved = traza_fill_events(fill);
	traza_drain_mark(drain, pass->channel, index, *saved);
}

void traza_ring_save(struct traza_drain *drain, unsigned int channel,
		     const struct traza_ring_copy *copy)
{
	uint32_t count = drain->buffer->shape.channels[channel].chunk_count;
	/* With no memory for these, the order is the table's and every packet follows a gap. */
	TRAZA_AUTO(heap) uint32_t *order = calloc(count, sizeof(*order));
	TRAZA_AUTO(heap) uint8_t *seen = calloc(SEEN_BITS / 8, 1);
	struct pass pass = { drain, channel, copy, seen,
			     .oldest = MIN(copy->until, traza_drain_now(drain)) };

	/* From here on, a chunk that went uncopied would leave a hole. */
	if (copy->hold)
		atomic_store(&drain->buffer->pool->hold.yielded[channel], UINT16_MAX);
	/* Oldest first, which is the order in which writers want them back. */
	traza_drain_list_all(drain, channel);
	if (!copy->output && drain->budget.final)
		shed_oldest(&pass, count);
	for (uint32_t i = 0; order && i < count; i++) {
		order[i] = drain->entries[i].index;
		note_segments(&pass, &drain->entries[i]);
	}
	for (uint32_t i = 0; i < count; i++) {
		save_chunk(&pass, order ? order[i] : i);
		if (copy->output && i % SWEEP_CHUNKS == SWEEP_CHUNKS - 1)
			traza_drain_sweep(drain, false);
	}

	struct traza_output *output = copy->output ? copy->output : drain->output;

	traza_losses_add(&output->channels[channel].losses, pass.lost, 0, pass.oldest);
	if (!copy->output)
		drain->channels[channel].overwritten += pass.lost;
}

uint64_t traza_ring_overwritten(const struct traza_buffer *buffer, unsigned int channel,
				uint32_t index, uint64_t fill)
{
	uint64_t first;

	if (traza_fill_bytes(fill) == 0)
		return traza_fill_events(fill);
	memcpy(&first,
	       traza_buffer_data(buffer, channel, index) + offsetof(struct traza_segment, first),
	       sizeof(first));
	return MIN(first, traza_fill_events(fill));
}
