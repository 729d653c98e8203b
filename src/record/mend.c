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

/* The recorder may have died as it made the next piece, or as it removed the oldest. */
static void settle_pieces(const struct traza_drain *drain, int home, uint32_t piece,
			  struct traza_mending *result)
{
	const struct traza_reckoning *reckoning = traza_notes_reckoning(drain->buffer->pool);
	uint32_t removed = atomic_load(&reckoning->removed);
	struct traza_removal removal = reckoning->removals[removed & 1];
	struct traza_piece_name name = traza_piece_name(MIN(piece, UINT32_MAX - 1) + 1);
	TRAZA_AUTO(fd) int next = traza_place_open(home, name.text, O_RDONLY | O_DIRECTORY);

	traza_remains_remove_empty(next, drain->notes.trace);
	unlinkat(home, name.text, AT_REMOVEDIR);
	if (removed == 0 || removed >= piece || strcmp(drain->notes.trace, "user") != 0)
		return;
	traza_piece_remove(home, &drain->notes, removed, &removal);
	result->removed = removal.events;
}

struct traza_error *traza_mend_resume(struct traza_source *source, int home,
				      struct traza_mending *result)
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
	settle_pieces(drain, home, piece, result);
	for (unsigned int i = 0; piece > 1 && i < source->buffer->shape.channel_count; i++) {
		uint64_t accounted = reckoning->accounted[piece & 1][i];
		uint64_t lost = MIN(reckoning->lost[piece & 1][i], accounted);

		if (traza_drain_plausible(drain, 0, accounted))
			source->earlier[i] =
				(struct traza_channel_totals){ .events = accounted - lost,
							       .lost = lost };
	}
	return NULL;
}

static uint64_t emitted(const struct traza_drain *drain, unsigned int channel)
{
	uint64_t count = traza_buffer_dropped(drain->buffer, channel);

	for (uint32_t i = 0; i < drain->buffer->shape.channels[channel].chunk_count; i++)
		count += traza_fill_events(
			atomic_load(&traza_buffer_chunk(drain->buffer, channel, i)->fill));
	return count;
}

static uint64_t events_in(const struct traza_output *output)
{
	uint64_t events = 0;

	for (unsigned int i = 0; i < output->channel_count; i++)
		events += output->channels[i].events;
	return events;
}

/*
 * Whatever was emitted and is nowhere was lost, however that came about. That may be less than the
 * trace @counted before: its recorder may have given up on events that the pool still had. A copy
 * of a pool may be out of date, so it is not believed in that.
 */
static void reckon(struct traza_source *source, unsigned int channel, uint64_t counted)
{
	struct traza_drain *drain = source->drain;
	struct traza_losses *losses = &source->output->channels[channel].losses;
	uint64_t placed =
		source->unseen[channel] + traza_source_accounted(source, channel) - losses->lost;
	uint64_t total = emitted(drain, channel);

	if (!traza_drain_plausible(drain, 0, total))
		return;

	uint64_t lost = total - MIN(placed, total);

	if (source->buffer->fd < 0 || drain->spoilt)
		lost = MAX(lost, counted);
	traza_losses_settle(losses, lost, traza_drain_now(drain));
}

/* With @retry, a trace that cannot take it all is left unfinished, for another attempt. */
static void fill_in(struct traza_source *source, bool retry, struct traza_mending *result)
{
	struct traza_output *output = source->output;
	uint64_t counted[TRAZA_CHANNELS_MAX] = { 0 };
	uint64_t before = events_in(output);

	for (unsigned int i = 0; i < output->channel_count; i++) {
		counted[i] = output->channels[i].losses.lost;
		source->drain->channels[i].dropped = traza_buffer_dropped(source->buffer, i);
	}
	traza_drain_finish(source->drain);
	result->recovered += events_in(output) - before;
	for (unsigned int i = 0; i < output->channel_count; i++) {
		if (retry && output->failure)
			traza_losses_settle(&output->channels[i].losses, counted[i], 0);
		else
			reckon(source, i, counted[i]);
	}
	if (!retry || !output->failure)
		traza_source_complete(source);
}

void traza_mend_complete(struct traza_source *source, struct traza_mending *result)
{
	fill_in(source, source->buffer->fd >= 0, result);
}

struct traza_error *traza_mend_divert(struct traza_source *source, int home, const char *name,
				      struct traza_mending *result)
{
	struct traza_output_spec spec =
		traza_source_output_spec(source, source->drain->notes.timebase.start.ticks);

	for (unsigned int i = 0; source->output && i < source->output->channel_count; i++) {
		source->unseen[i] = traza_source_accounted(source, i);
		source->earlier[i] = (struct traza_channel_totals){ 0 };
		result->elsewhere += source->unseen[i];
	}
	result->removed = 0;
	if (source->output)
		traza_source_complete(source);
	else
		settle_chunks(source->drain, false);
	traza_output_free(TRAZA_MOVE(source->output));
	traza_random_fill(spec.uuid, sizeof(spec.uuid));
	TRAZA_TRY(traza_output_create(home, name, &spec, &source->output));
	source->drain->output = source->output;
	fill_in(source, false, result);
	return NULL;
}
