#include "record/source.h"

struct traza_error *traza_source_open_output(struct traza_source *source, int parent,
					     const char *name, uint64_t time)
{
	struct traza_output_spec spec = {
		.notes = &source->drain->notes,
		.classes = &source->drain->classes,
		.channel_count = source->buffer->shape.channel_count,
		.time = time,
	};

	TRAZA_TRY(traza_output_create(parent, name, &spec, &source->output));
	source->drain->output = source->output;
	return NULL;
}

void traza_source_finish(struct traza_source *source)
{
	struct traza_clock_sample latest = traza_timebase_sample(&source->drain->notes.timebase);

	traza_drain_finish(source->drain);
	traza_output_finish(source->output, &latest);
}

static void add_channel(struct traza_channel_totals *sum, const struct traza_channel_totals *part)
{
	sum->events += part->events;
	sum->lost += part->lost;
	sum->dropped += part->dropped;
	sum->bytes += part->bytes;
	sum->buffer_size += part->buffer_size;
	sum->buffer_used += part->buffer_used;
}

void traza_source_add_totals(const struct traza_source *source, struct traza_totals *totals)
{
	const struct traza_drain *drain = source->drain;
	const struct traza_pool *pool = source->buffer->pool;

	for (unsigned int i = 0; i < source->buffer->shape.channel_count; i++) {
		const struct traza_channel_shape *shape = &source->buffer->shape.channels[i];
		const struct traza_output_channel *written = &source->output->channels[i];
		struct traza_channel_totals channel = {
			.events = written->events,
			.lost = written->losses.lost,
			.dropped = MIN(drain->channels[i].dropped, written->losses.lost),
			.bytes = written->streams.bytes + written->losses.size,
			.buffer_size = (uint64_t)shape->chunk_count * shape->chunk_size,
		};

		traza_drain_add_pending(drain, i, &channel);
		add_channel(&totals->channels[i], &channel);
		add_channel(&totals->all, &channel);
	}
	totals->cut += source->output->events_cut;
	totals->processes += atomic_load(&pool->processes);
	totals->classes += drain->classes.known;
	totals->classes_refused += atomic_load(&pool->classes.refused);
	totals->spoilt |= drain->spoilt;
	if (!totals->failure)
		totals->failure = source->output->failure;
}

void traza_source_cleanup(struct traza_source *source)
{
	traza_output_free(source->output);
	traza_drain_free(source->drain);
	if (source->buffer)
		traza_buffer_remove(source->buffer, source->runtime);
	traza_buffer_free(source->buffer);
	*source = (struct traza_source){ 0 };
}
