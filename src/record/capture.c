#include "record/capture.h"

#include "record/home.h"
#include "record/kernel/saving.h"
#include "record/locks/statement.h"
#include "record/random.h"
#include "record/ring.h"
#include "record/stretch.h"

struct tail {
	const struct traza_classes *classes;
	struct traza_output *output;
	unsigned int channel;
	uint64_t until;
	uint64_t found;
};

static void copy_packets(void *context, const char *bytes, size_t size)
{
	struct tail *tail = context;
	struct traza_packet_header header;

	for (size_t step; size >= sizeof(header); bytes += step, size -= step) {
		memcpy(&header, bytes, sizeof(header));
		step = traza_packet_size(&header, size);
		if (step == 0)
			break;

		struct traza_stretch run = traza_stretch_of(&header, bytes + sizeof(header));
		struct traza_stretch head =
			traza_stretch_take(&run, tail->classes, UINT64_MAX, tail->until);

		tail->found += header.events;
		if (head.segment.events > 0)
			traza_output_add(tail->output, tail->channel, &head);
	}
	traza_output_flush(tail->output);
}

/* A channel that goes to disk gives its latest events, as many as its buffer would hold. */
static void copy_tail(struct traza_source *source, unsigned int channel,
		      struct traza_output *output, uint64_t until)
{
	const struct traza_channel_shape *shape = &source->buffer->shape.channels[channel];
	struct tail tail = { &source->drain->classes, output, channel, until };

	traza_streams_read_recent(&source->output->channels[channel].streams,
				  (uint64_t)shape->chunk_count * shape->chunk_size, until,
				  copy_packets, &tail);

	uint64_t lost = traza_source_accounted(source, channel) - tail.found;
	uint64_t dropped = source->drain->channels[channel].dropped;
	uint64_t dropped_before = atomic_load(&source->buffer->pool->hold.dropped[channel]);

	/* What was dropped after the snapshot's last moment is not missing from it. */
	lost -= MIN(dropped - MIN(dropped_before, dropped), lost);
	traza_losses_add(&output->channels[channel].losses, lost, 0, until);
}

static struct traza_error *copy_source(struct traza_source *source, int folder, uint64_t until,
				       struct traza_snapshot *result)
{
	TRAZA_AUTO(output) struct traza_output *output = NULL;
	struct traza_buffer *buffer = source->buffer;
	struct traza_output_spec spec =
		traza_source_output_spec(source, source->drain->notes.timebase.start.ticks);
	struct traza_hold *hold = &buffer->pool->hold;

	traza_random_fill(spec.uuid, sizeof(spec.uuid));
	TRAZA_TRY(traza_output_create(folder, source->drain->notes.trace, &spec, &output));
	for (unsigned int i = 0; i < buffer->shape.channel_count; i++) {
		uint64_t dropped = atomic_load(&hold->dropped[i]);

		if (!traza_buffer_is_ring(buffer, i))
			continue;
		traza_ring_save(
			source->drain, i,
			&(struct traza_ring_copy){ output, until, atomic_load(&hold->since) });
		if (traza_drain_plausible(source->drain, 0, dropped))
			traza_losses_add(&output->channels[i].losses, dropped, 0, until);
	}
	traza_drain_save_all(source->drain);
	for (unsigned int i = 0; i < buffer->shape.channel_count; i++) {
		if (!traza_buffer_is_ring(buffer, i))
			copy_tail(source, i, output, until);
		result->events += output->channels[i].events;
		result->lost += output->channels[i].losses.lost;
	}
	output->events_cut = source->output->events_cut;
	traza_output_finish(output, NULL);

	struct traza_statement_result locks = traza_statement_write(source->drain, output, until);

	result->events += locks.events;
	if (locks.failure)
		return traza_error_errno(locks.failure, "cannot write the totals of locks");
	if (output->failure)
		return traza_error_errno(
			output->failure,
			"cannot write all of it, and what is missing is counted as lost");
	return NULL;
}

struct traza_error *traza_capture_write(struct traza_sources *sources, const char *path, bool force,
					uint64_t until, struct traza_snapshot *result)
{
	TRAZA_AUTO(home) struct traza_home *home = NULL;
	struct traza_error *err = NULL;

	TRAZA_TRY(traza_home_open(path, force, &home));
	for (size_t i = 0; i < sources->count && !err; i++)
		err = copy_source(sources->items[i], home->folder, until, result);
	if (sources->kernel && !err)
		err = traza_ksaving_capture(sources->kernel, home->folder, until, &result->events,
					    &result->lost);
	if (err && result->events == 0)
		traza_home_undo(home);
	else
		result->path = TRAZA_MOVE(home->absolute);
	return err ? traza_error_wrap(err, "%s", home->path) : NULL;
}
