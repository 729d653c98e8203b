#include "record/drain.h"

#include <sys/mman.h>

#include "pool/system.h"
#include "record/mapping.h"
#include "record/ring.h"
#include "record/stretch.h"

/* No process has the number 0. */
#define OWNER_RECORDER TRAZA_OWNER_BUSY

#define SPINS 256		/* an event takes less time than this many looks */
#define FINISH_PATIENCE_US 5000 /* for events in progress; a stopped thread never ends its own */
#define WARM_BYTES (8 << 20)
#define WRITERS_MAX 4096 /* bounds the rate at which honest programs can count */
#define COUNT_MAX (UINT64_C(1) << 54)

enum depth {
	FULL_CHUNKS,
	IDLE_CHUNKS,
	BUSY_CHUNKS
};

struct traza_error *traza_drain_new(struct traza_buffer *buffer, const struct traza_notes *notes,
				    struct traza_drain **out)
{
	TRAZA_AUTO(drain) struct traza_drain *drain = calloc(1, sizeof(*drain));
	uint32_t most_chunks = TRAZA_CHUNKS_MIN;
	uint32_t largest_chunk = TRAZA_CHUNK_SIZE_MIN;

	if (!drain)
		return traza_error_nomem();
	drain->buffer = buffer;
	drain->notes = *notes;
	for (unsigned int i = 0; i < buffer->shape.channel_count; i++) {
		const struct traza_channel_shape *shape = &buffer->shape.channels[i];

		drain->channels[i].dropped_at = notes->timebase.start.ticks;
		drain->channels[i].chunks =
			calloc(shape->chunk_count, sizeof(struct traza_drain_chunk));
		if (!drain->channels[i].chunks)
			return traza_error_nomem();
		most_chunks = MAX(most_chunks, shape->chunk_count);
		largest_chunk = MAX(largest_chunk, shape->chunk_size);
	}
	drain->entries = calloc(most_chunks, sizeof(*drain->entries));
	drain->copy = malloc(largest_chunk);
	if (!drain->entries || !drain->copy)
		return traza_error_nomem();
	*out = TRAZA_MOVE(drain);
	return NULL;
}

void traza_drain_free(struct traza_drain *drain)
{
	if (!drain)
		return;
	for (size_t i = 0; i < TRAZA_CHANNELS_MAX; i++)
		free(drain->channels[i].chunks);
	traza_classes_cleanup(&drain->classes);
	free(drain->entries);
	free(drain->copy);
	free(drain);
}

uint64_t traza_drain_now(const struct traza_drain *drain)
{
	return drain->stopped_at ? drain->stopped_at : traza_timebase_now(&drain->notes.timebase);
}

struct traza_segments traza_drain_segments(const struct traza_drain *drain, unsigned int channel,
					   uint32_t index, const char *data, uint64_t fill)
{
	const struct traza_timebase *timebase = &drain->notes.timebase;
	uint32_t size = drain->buffer->shape.channels[channel].chunk_size;

	return (struct traza_segments){
		.classes = &drain->classes,
		.data = data,
		.fill = traza_fill_with_bytes(fill, MIN(traza_fill_bytes(fill), size)),
		.chunk = (uint16_t)index,
		.saved = drain->channels[channel].chunks[index].saved,
		.earliest = timebase->start.ticks,
		.latest = traza_drain_now(drain) + timebase->frequency,
		.careful = drain->spoilt || drain->stopped_at,
	};
}

bool traza_drain_plausible(struct traza_drain *drain, uint64_t before, uint64_t after)
{
	uint64_t ticks = traza_drain_now(drain) - drain->notes.timebase.start.ticks;
	/* A pool of the past does not tell for how long its writers went on dropping. */
	uint64_t most = drain->stopped_at ? COUNT_MAX / WRITERS_MAX : ticks / 64;
	bool honest = after >= before && (after - before) / WRITERS_MAX <= most;

	drain->spoilt |= !honest;
	return honest;
}

/* A recovery that fails may be tried again, so it leaves the marks as it found them. */
void traza_drain_mark(struct traza_drain *drain, unsigned int channel, uint32_t index,
		      uint64_t saved)
{
	if (!drain->stopped_at)
		atomic_store(&traza_buffer_chunk(drain->buffer, channel, index)->saved, saved);
}

void traza_drain_deliver(struct traza_drain *drain, unsigned int channel, struct traza_stretch *run)
{
	const struct traza_budget *budget = &drain->budget;
	uint64_t header = sizeof(struct traza_packet_header);

	for (;;) {
		uint64_t room = budget->room
					? budget->room(budget->context, header + run->segment.size)
					: UINT64_MAX;
		struct traza_stretch head = traza_stretch_take(
			run, &drain->classes, room - MIN(header, room), UINT64_MAX);

		if (head.segment.events > 0)
			traza_output_add(drain->output, channel, &head);
		if (run->segment.events == 0)
			return;
		traza_output_flush(drain->output);
		traza_drain_mark(drain, channel, run->chunk, run->segment.first);
		if (!budget->renew || !budget->renew(budget->context))
			break;
	}
	traza_output_forgo(drain->output, channel, run);
}

/* Writes what is new in a chunk, and counts what cannot be read as lost. */
static void save(struct traza_drain *drain, unsigned int channel,
		 const struct traza_drain_entry *entry)
{
	struct traza_drain_chunk *known = &drain->channels[channel].chunks[entry->index];
	const char *data = traza_buffer_data(drain->buffer, channel, entry->index);
	struct traza_segments segments =
		traza_drain_segments(drain, channel, entry->index, data, entry->fill);
	uint64_t fresh = traza_fill_events(entry->fill) - known->saved;
	uint64_t found = 0;
	struct traza_stretch run;

	if (drain->spoilt)
		segments.data = memcpy(drain->copy, data, traza_fill_bytes(segments.fill));
	while (traza_segments_next(&segments, &run)) {
		found += run.segment.events;
		traza_drain_deliver(drain, channel, &run);
	}
	traza_output_flush(drain->output);
	drain->spoilt |= segments.spoilt || found != fresh;
	if (found < fresh)
		traza_output_break(drain->output, channel);
	if (fresh > found && fresh <= drain->buffer->shape.channels[channel].chunk_size / 4)
		traza_losses_add(&drain->output->channels[channel].losses, fresh - found, 0,
				 traza_drain_now(drain));
	known->saved = traza_fill_events(entry->fill);
	traza_drain_mark(drain, channel, entry->index, known->saved);
}

static void release(struct traza_drain *drain, unsigned int channel,
		    const struct traza_drain_entry *entry)
{
	struct traza_chunk *chunk = traza_buffer_chunk(drain->buffer, channel, entry->index);
	struct traza_channel_state *state = &drain->buffer->pool->channels[channel];

	atomic_store(&chunk->fill, traza_fill_with_bytes(entry->fill, 0));
	/* Release, pairs with the writer's swap: we have read all of it. */
	atomic_store_explicit(&chunk->owner, TRAZA_OWNER_FREE, memory_order_release);
	atomic_fetch_add(&state->freed, 1);
	if (drain->buffer->shape.channels[channel].full == TRAZA_FULL_WAIT)
		traza_futex_wake(&state->freed, 1);
}

static bool owner_died(const struct traza_drain *drain, unsigned int channel, uint32_t index,
		       uint64_t owner)
{
	uint32_t at = atomic_load(&traza_buffer_chunk(drain->buffer, channel, index)->segment);
	struct traza_segment latest = { 0 };

	if (at <= drain->buffer->shape.channels[channel].chunk_size - sizeof(latest))
		memcpy(&latest, traza_buffer_data(drain->buffer, channel, index) + at,
		       sizeof(latest));
	return !traza_buffer_process_lives(drain->buffer, traza_owner_process(owner), latest.pid);
}

/* Takes a chunk, unless a living writer is in the middle of an event there. */
static bool seize(struct traza_drain *drain, unsigned int channel, uint32_t index, uint64_t as)
{
	struct traza_chunk *chunk = traza_buffer_chunk(drain->buffer, channel, index);
	uint64_t owner = 0;

	for (int i = 0; i < SPINS; i++) {
		owner = atomic_load(&chunk->owner);
		if ((owner & TRAZA_OWNER_STATE) == TRAZA_OWNER_BUSY ||
		    !atomic_compare_exchange_strong(&chunk->owner, &owner, as))
			continue;
		if ((owner & TRAZA_OWNER_STATE) == TRAZA_OWNER_IDLE)
			traza_chunk_close_segment(
				chunk, traza_buffer_data(drain->buffer, channel, index),
				drain->buffer->shape.channels[channel].chunk_size);
		return true;
	}
	return (owner & TRAZA_OWNER_STATE) == TRAZA_OWNER_BUSY &&
	       owner_died(drain, channel, index, owner) &&
	       atomic_compare_exchange_strong(&chunk->owner, &owner, as);
}

/* No writer takes a busy chunk, so a ring would shrink with each process that died in an event. */
static void reclaim(struct traza_drain *drain, unsigned int channel, enum depth depth)
{
	bool jammed = atomic_exchange(&drain->buffer->pool->channels[channel].waiting, 0);

	if (!jammed && depth == FULL_CHUNKS)
		return;
	for (uint32_t i = 0; i < drain->buffer->shape.channels[channel].chunk_count; i++) {
		struct traza_chunk *chunk = traza_buffer_chunk(drain->buffer, channel, i);
		uint64_t owner = atomic_load(&chunk->owner);

		if ((owner & TRAZA_OWNER_STATE) == TRAZA_OWNER_BUSY &&
		    owner_died(drain, channel, i, owner) &&
		    atomic_compare_exchange_strong(&chunk->owner, &owner, TRAZA_OWNER_SEALED))
			traza_ring_wake(drain->buffer, channel);
	}
}

static struct traza_drain_entry entry_of(const struct traza_drain *drain, unsigned int channel,
					 uint32_t index, bool ours)
{
	struct traza_chunk *chunk = traza_buffer_chunk(drain->buffer, channel, index);

	return (struct traza_drain_entry){
		/* Acquire, pairs with the writer's release: the events that it covers are whole. */
		.fill = atomic_load_explicit(&chunk->fill, memory_order_acquire),
		.last = atomic_load_explicit(&chunk->last, memory_order_relaxed),
		.index = index,
		.ours = ours,
	};
}

static size_t collect(struct traza_drain *drain, unsigned int channel, enum depth depth)
{
	bool flush = depth != FULL_CHUNKS;
	struct traza_drain_channel *known = &drain->channels[channel];
	bool starving = atomic_exchange(&drain->buffer->pool->channels[channel].waiting, 0);
	size_t count = 0;

	for (uint32_t i = 0; i < drain->buffer->shape.channels[channel].chunk_count; i++) {
		uint64_t owner = atomic_load(&traza_buffer_chunk(drain->buffer, channel, i)->owner);
		uint64_t state = owner & TRAZA_OWNER_STATE;
		bool ours = state == TRAZA_OWNER_SEALED;

		if (state == TRAZA_OWNER_FREE)
			continue;
		known->reached = MAX(known->reached, i + 1);
		if (!ours && (flush || (starving && state != TRAZA_OWNER_IDLE && count == 0)))
			ours = seize(drain, channel, i, OWNER_RECORDER);
		if (!ours && !flush)
			continue;

		struct traza_drain_entry entry = entry_of(drain, channel, i, ours);

		/* A thread that is stopped in an event keeps its chunk, but not the events before.
		 */
		if (ours || depth == BUSY_CHUNKS || entry.fill == known->chunks[i].fill)
			drain->entries[count++] = entry;
		known->chunks[i].fill = entry.fill;
	}
	return count;
}

static int by_last(const void *a, const void *b)
{
	uint64_t left = ((const struct traza_drain_entry *)a)->last;
	uint64_t right = ((const struct traza_drain_entry *)b)->last;

	return (left > right) - (left < right);
}

void traza_drain_inspect(struct traza_drain *drain)
{
	struct traza_buffer *buffer = drain->buffer;

	drain->spoilt |= !traza_classes_update(&drain->classes, &buffer->pool->classes);
	drain->spoilt |= drain->classes.spoilt || traza_mapping_is_lost(buffer->pool) ||
			 memcmp(&buffer->pool->shape, &buffer->shape, sizeof(buffer->shape)) != 0;
}

static void prepare(struct traza_drain *drain, size_t count)
{
	qsort(drain->entries, count, sizeof(*drain->entries), by_last);
	traza_drain_inspect(drain);
}

void traza_drain_list_all(struct traza_drain *drain, unsigned int channel)
{
	uint32_t count = drain->buffer->shape.channels[channel].chunk_count;

	for (uint32_t i = 0; i < count; i++)
		drain->entries[i] = entry_of(drain, channel, i, false);
	prepare(drain, count);
}

static void count_drops(struct traza_drain *drain, unsigned int channel)
{
	struct traza_drain_channel *known = &drain->channels[channel];
	uint64_t dropped = traza_buffer_dropped(drain->buffer, channel);
	uint64_t cut = atomic_load(&drain->buffer->pool->channels[channel].cut);
	uint64_t now = traza_drain_now(drain);

	if (traza_drain_plausible(drain, known->dropped, dropped))
		traza_losses_add(&drain->output->channels[channel].losses, dropped - known->dropped,
				 known->dropped_at, now);
	if (traza_drain_plausible(drain, known->cut, cut))
		drain->output->events_cut += cut - known->cut;
	known->dropped = dropped;
	known->dropped_at = now;
	known->cut = cut;
}

/* The kernel clears a page when it is first touched. That is better done here than in a program. */
static void warm(struct traza_drain *drain, unsigned int channel)
{
	const struct traza_channel_shape *shape = &drain->buffer->shape.channels[channel];
	struct traza_drain_channel *known = &drain->channels[channel];
	uint32_t ahead = shape->full == TRAZA_FULL_OVERWRITE ? shape->chunk_count
							     : WARM_BYTES / shape->chunk_size;
	uint32_t target = MIN(known->reached + ahead, shape->chunk_count);

	if (atomic_load(&drain->buffer->pool->processes) == 0)
		return;
	for (; known->warm < target; known->warm++) {
		const volatile char *data = traza_buffer_data(drain->buffer, channel, known->warm);

		for (uint32_t at = 0; at < shape->chunk_size; at += 4096)
			(void)data[at];
	}
}

static void sweep(struct traza_drain *drain, enum depth depth)
{
	for (unsigned int channel = 0; channel < drain->buffer->shape.channel_count; channel++) {
		size_t count = 0;

		if (traza_buffer_is_ring(drain->buffer, channel))
			reclaim(drain, channel, depth);
		else
			count = collect(drain, channel, depth);
		prepare(drain, count);
		for (size_t i = 0; i < count; i++) {
			save(drain, channel, &drain->entries[i]);
			if (drain->entries[i].ours)
				release(drain, channel, &drain->entries[i]);
		}
		count_drops(drain, channel);
		warm(drain, channel);
	}
}

void traza_drain_sweep(struct traza_drain *drain, bool flush)
{
	sweep(drain, flush ? IDLE_CHUNKS : FULL_CHUNKS);
}

void traza_drain_save_all(struct traza_drain *drain)
{
	sweep(drain, BUSY_CHUNKS);
}

static bool close_chunks(struct traza_drain *drain)
{
	bool all = true;

	for (unsigned int channel = 0; channel < drain->buffer->shape.channel_count; channel++) {
		for (uint32_t i = 0; i < drain->buffer->shape.channels[channel].chunk_count; i++)
			all &= seize(drain, channel, i, TRAZA_OWNER_CLOSED);
		traza_futex_wake(&drain->buffer->pool->channels[channel].freed, INT32_MAX);
	}
	return all;
}

void traza_drain_finish(struct traza_drain *drain)
{
	for (unsigned int us = 100; !close_chunks(drain) && us < FINISH_PATIENCE_US; us *= 2)
		usleep(us);
	for (unsigned int channel = 0; channel < drain->buffer->shape.channel_count; channel++) {
		if (traza_buffer_is_ring(drain->buffer, channel)) {
			traza_ring_save(drain, channel,
					&(struct traza_ring_copy){ .until = UINT64_MAX });
		} else {
			traza_drain_list_all(drain, channel);
			for (size_t i = 0; i < drain->buffer->shape.channels[channel].chunk_count;
			     i++)
				save(drain, channel, &drain->entries[i]);
		}
		count_drops(drain, channel);
	}
}

void traza_drain_add_pending(const struct traza_drain *drain, unsigned int channel,
			     struct traza_channel_totals *totals)
{
	const struct traza_channel_shape *shape = &drain->buffer->shape.channels[channel];
	const struct traza_drain_channel *known = &drain->channels[channel];
	uint64_t dropped =
		drain->spoilt ? known->dropped
			      : MAX(traza_buffer_dropped(drain->buffer, channel), known->dropped);

	totals->lost += dropped - known->dropped;
	totals->dropped = MIN(dropped, totals->lost);
	totals->overwritten = known->overwritten;
	totals->buffer_size = (uint64_t)shape->chunk_count * shape->chunk_size;
	for (uint32_t i = 0; i < shape->chunk_count && !drain->spoilt; i++) {
		uint64_t fill = atomic_load(&traza_buffer_chunk(drain->buffer, channel, i)->fill);
		uint64_t saved = MIN(known->chunks[i].saved, traza_fill_events(fill));
		uint64_t gone =
			shape->full == TRAZA_FULL_OVERWRITE
				? MAX(traza_ring_overwritten(drain->buffer, channel, i, fill),
				      saved)
				: saved;

		totals->events += traza_fill_events(fill) - gone;
		totals->lost += gone - saved;
		totals->overwritten += gone - saved;
		totals->buffer_used += MIN(traza_fill_bytes(fill), shape->chunk_size);
	}
}
