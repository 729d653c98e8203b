#include "record/source.h"

#include "record/locks/statement.h"

struct traza_error *traza_source_new(struct traza_buffer *buffer, const struct traza_notes *notes,
				     struct traza_source **out)
{
	TRAZA_AUTO(source) struct traza_source *source = calloc(1, sizeof(*source));

	if (!source)
		return traza_error_nomem();
	source->buffer = buffer;
	TRAZA_TRY(traza_drain_new(buffer, notes, &source->drain));
	*out = TRAZA_MOVE(source);
	return NULL;
}

struct traza_output_spec traza_source_output_spec(const struct traza_source *source, uint64_t time)
{
	return (struct traza_output_spec){
		.notes = &source->drain->notes,
		.classes = &source->drain->classes,
		.channel_count = source->buffer->shape.channel_count,
		.time = time,
	};
}

struct traza_error *traza_source_make_output(const struct traza_source *source, int parent,
					     uint32_t piece, uint64_t time,
					     struct traza_output **out)
{
	struct traza_output_spec spec = traza_source_output_spec(source, time);

	traza_notes_uuid(spec.notes, piece, spec.uuid);
	return traza_output_create(parent, spec.notes->trace, &spec, out);
}

static struct traza_channel_totals written(const struct traza_source *source, unsigned int channel)
{
	struct traza_channel_totals totals = source->earlier[channel];

	if (source->output) {
		const struct traza_output_channel *present = &source->output->channels[channel];

		totals.events += present->events;
		totals.lost += present->losses.lost;
		totals.bytes += present->streams.bytes + present->losses.size;
	}
	return totals;
}

uint64_t traza_source_accounted(const struct traza_source *source, unsigned int channel)
{
	struct traza_channel_totals totals = written(source, channel);

	return totals.events + totals.lost;
}

void traza_source_complete(struct traza_source *source)
{
	struct traza_clock_sample latest = { 0 };
	bool is_live = !source->drain->stopped_at;

	/* A pool of the past may name a counter that this CPU lacks. */
	if (is_live)
		latest = traza_timebase_sample(&source->drain->notes.timebase);
	traza_statement_file(source->drain, source->output);
	traza_output_finish(source->output, is_live ? &latest : NULL);
}

void traza_source_switch_output(struct traza_source *source, struct traza_output *output,
				uint32_t piece)
{
	struct traza_reckoning *reckoning = traza_notes_reckoning(source->buffer->pool);

	if (source->output) {
		traza_source_complete(source);
		source->earlier_cut += source->output->events_cut;
		if (!source->earlier_failure)
			source->earlier_failure = source->output->failure;
	}
	for (unsigned int i = 0; i < source->buffer->shape.channel_count; i++) {
		source->earlier[i] = written(source, i);
		reckoning->accounted[piece & 1][i] =
			source->earlier[i].events + source->earlier[i].lost;
		reckoning->lost[piece & 1][i] = source->earlier[i].lost;
		if (source->output)
			memcpy(output->channels[i].gaps, source->output->channels[i].gaps,
			       sizeof(output->channels[i].gaps));
	}
	atomic_store(&reckoning->piece, piece);
	traza_output_free(source->output);
	source->output = source->drain->output = output;
}

void traza_source_add_totals(const struct traza_source *source, struct traza_totals *totals)
{
	const struct traza_drain *drain = source->drain;
	const struct traza_pool *pool = source->buffer->pool;

	totals->channel_count = MAX(totals->channel_count, source->buffer->shape.channel_count);
	for (unsigned int i = 0; i < source->buffer->shape.channel_count; i++) {
		struct traza_channel_totals channel = written(source, i);

		traza_drain_add_pending(drain, i, &channel);
		traza_totals_add(&totals->channels[i], &channel);
		traza_totals_add(&totals->all, &channel);
		memcpy(totals->channels[i].name, drain->notes.channel_names[i],
		       sizeof(channel.name));
		totals->channels[i].full = source->buffer->shape.channels[i].full;
	}
	totals->cut += source->earlier_cut + (source->output ? source->output->events_cut : 0);
	totals->processes += atomic_load(&pool->processes);
	totals->classes += drain->classes.known;
	totals->classes_refused += atomic_load(&pool->classes.refused);
	totals->too_deep += atomic_load(&pool->too_deep);
	totals->snapshots_missed += atomic_load(&pool->hold.missed);
	totals->spoilt |= drain->spoilt;
	if (!totals->failure)
		totals->failure = source->earlier_failure || !source->output
					  ? source->earlier_failure
					  : source->output->failure;
	traza_book_add_totals(source->buffer->book, totals);
}

void traza_source_free(struct traza_source *source)
{
	if (!source)
		return;
	traza_output_free(source->output);
	traza_drain_free(source->drain);
	if (source->owns_buffer)
		traza_buffer_free(source->buffer);
	free(source);
}
