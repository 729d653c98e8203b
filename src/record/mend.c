#include "record/mend.h"

#include <errno.h>
#include <fcntl.h>

#include "record/pieces.h"
#include "record/place.h"
#include "record/random.h"
#include "record/ring.h"

static void note_packet(void *context, const struct traza_packet_header *packet)
{
	struct traza_drain *drain = context;
	const struct traza_pool_shape *shape = &drain->buffer->shape;

	if (packet->channel >= shape->channel_count ||
	    packet->chunk >= shape->channels[packet->channel].chunk_count)
		return;

	uint64_t *saved = &drain->channels[packet->channel].chunks[packet->chunk].saved;

	*saved = MAX(*saved, packet->first + packet->events);
}

/*
 * An empty chunk has nothing to save. For one with events, the pool's own mark is believed only
 * where the disk cannot tell: after a machine's crash, the mark may be ahead of the disk.
 */
static void settle_chunks(struct traza_drain *drain, bool believe_marks)
{
	const struct traza_buffer *buffer = drain->buffer;

	for (unsigned int channel = 0; channel < buffer->shape.channel_count; channel++) {
		for (uint32_t i = 0; i < buffer->shape.channels[channel].chunk_count; i++) {
			const struct traza_chunk *chunk = traza_buffer_chunk(buffer, channel, i);
			uint64_t *saved = &drain->channels[channel].chunks[i].saved;
			uint64_t fill = atomic_load(&chunk->fill);

			if (believe_marks)
				*saved = MAX(*saved, atomic_load(&chunk->saved));
			if (!traza_buffer_is_ring(buffer, channel))
				*saved = MAX(*saved,
					     MIN(traza_ring_overwritten(buffer, channel, i, fill),
						 atomic_load(&chunk->saved)));
			*saved = MIN(*saved, traza_fill_events(fill));
		}
	}
}

static int open_or_create(int parent, const char *name)
{
	int fd = traza_place_open(parent, name, O_RDONLY | O_DIRECTORY);

	return fd < 0 && errno == ENOENT ? traza_place_create_folder(parent, name) : fd;
}

struct traza_error *traza_mend_resume(struct traza_source *source, int home)
{
	struct traza_drain *drain = source->drain;
	const struct traza_reckoning *reckoning = traza_notes_reckoning(source->buffer->pool);
	uint32_t piece = atomic_load(&reckoning->piece);
	struct traza_output_spec spec =
		traza_source_output_spec(source, drain->notes.timebase.start.ticks);
	TRAZA_AUTO(fd) int parent = open_or_create(home, traza_piece_name(piece).text);
	int folder = parent < 0 ? -1 : open_or_create(parent, drain->notes.trace);

	if (folder < 0)
		return traza_error_errno(errno, "cannot write there");
	traza_notes_uuid(&drain->notes, piece, spec.uuid);
	TRAZA_TRY(traza_output_resume(folder, &spec, note_packet, drain, &source->output));
	drain->output = source->output;
	settle_chunks(drain, piece > 1);
	for (unsigned int i = 0; piece > 1 && i < source->buffer->shape.channel_count; i++) {
		if (traza_drain_plausible(drain, 0, reckoning->accounted[piece & 1][i]))
			source->unseen[i] = reckoning->accounted[piece & 1][i];
	}
	return NULL;
}

/* Of a channel: the events that were emitted, and those that its chunks count as saved. */
static uint64_t emitted(const struct traza_drain *drain, unsigned int channel, uint64_t *saved)
{
	uint64_t count = traza_buffer_dropped(drain->buffer, channel);

	for (uint32_t i = 0; i < drain->buffer->shape.channels[channel].chunk_count; i++) {
		count += traza_fill_events(
			atomic_load(&traza_buffer_chunk(drain->buffer, channel, i)->fill));
		*saved += drain->channels[channel].chunks[i].saved;
	}
	return count;
}

static uint64_t events_in(const struct traza_output *output)
{
	uint64_t events = 0;

	for (unsigned int i = 0; i < output->channel_count; i++)
		events += output->channels[i].events;
	return events;
}

/* Whatever was emitted and is nowhere was lost, however that came about. */
void traza_mend_complete(struct traza_source *source, struct traza_mending *result)
{
	struct traza_drain *drain = source->drain;
	uint64_t before = events_in(source->output);

	for (unsigned int i = 0; i < source->buffer->shape.channel_count; i++)
		drain->channels[i].dropped = traza_buffer_dropped(source->buffer, i);
	traza_drain_finish(drain);
	for (unsigned int i = 0; i < source->buffer->shape.channel_count; i++) {
		uint64_t accounted = source->unseen[i] + traza_source_accounted(source, i);
		uint64_t total = emitted(drain, i, &(uint64_t){ 0 });

		if (total > accounted && traza_drain_plausible(drain, accounted, total))
			traza_losses_add(&source->output->channels[i].losses, total - accounted, 0,
					 traza_drain_now(drain));
	}
	traza_source_complete(source);
	result->recovered += events_in(source->output) - before;
}

struct traza_error *traza_mend_divert(struct traza_source *source, int home, const char *name,
				      struct traza_mending *result)
{
	struct traza_output_spec spec =
		traza_source_output_spec(source, source->drain->notes.timebase.start.ticks);
	bool resumed = source->output != NULL;

	if (!resumed)
		settle_chunks(source->drain, false);
	for (unsigned int i = 0; i < source->buffer->shape.channel_count; i++) {
		if (resumed)
			source->unseen[i] += traza_source_accounted(source, i);
		else
			emitted(source->drain, i, &source->unseen[i]);
		result->elsewhere += source->unseen[i];
	}
	if (resumed)
		traza_source_complete(source);
	traza_output_free(TRAZA_MOVE(source->output));
	traza_random_fill(spec.uuid, sizeof(spec.uuid));
	TRAZA_TRY(traza_output_create(home, name, &spec, &source->output));
	source->drain->output = source->output;
	traza_mend_complete(source, result);
	return NULL;
}
