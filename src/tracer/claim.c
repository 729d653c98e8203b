#include "tracer/claim.h"

/* Waking the recorder costs the program, so it is done for this share of the chunks at once. */
#define BACKLOG_SHARE 8
/* Each lost race means that another thread got on; only a scribble could make them endless. */
#define RACES_MAX 64

struct candidate {
	uint32_t index;
	uint64_t owner;
	uint64_t last;
};

struct survey {
	uint32_t open; /* chunks that are idle or busy */
	uint64_t hold; /* that is in force, or 0 */
	struct candidate idlest;
	struct candidate oldest_sealed;
	struct candidate oldest_held;
};

void traza_claim_seal(struct traza_chunk *chunk, char *data, uint32_t size)
{
	traza_chunk_close_segment(chunk, data, size);
	/* Release, pairs with the load or swap of whoever saves or overwrites it. */
	atomic_store_explicit(&chunk->owner, TRAZA_OWNER_SEALED, memory_order_release);
}

static bool take(struct traza_chunk *chunk, uint64_t owner, uint64_t busy)
{
	return atomic_compare_exchange_strong(&chunk->owner, &owner, busy);
}

static void empty(struct traza_chunk *chunk)
{
	uint64_t fill = atomic_load_explicit(&chunk->fill, memory_order_relaxed);

	atomic_store(&chunk->fill, traza_fill_with_bytes(fill, 0));
	/* After the fill and before any data: see traza_segments_copy(). */
	atomic_fetch_add(&chunk->lap, 1);
}

static void consider(struct candidate *best, const struct traza_chunk *chunk, uint32_t index,
		     uint64_t owner)
{
	uint64_t last = atomic_load_explicit(&chunk->last, memory_order_relaxed);

	if (best->index == TRAZA_NO_CHUNK || last < best->last)
		*best = (struct candidate){ index, owner, last };
}

/* Takes the first free chunk, which is the likeliest to be in a cache, or surveys them all. */
static uint32_t take_free(struct traza_claim *claim, struct traza_chunk *chunks, uint32_t count,
			  struct survey *survey)
{
	uint32_t sealed = 0;

	for (uint32_t i = 0; i < count; i++) {
		uint64_t owner = atomic_load_explicit(&chunks[i].owner, memory_order_relaxed);

		switch (owner & TRAZA_OWNER_STATE) {
		case TRAZA_OWNER_FREE:
			if (!take(&chunks[i], owner, claim->busy))
				break;
			empty(&chunks[i]);
			return i;
		case TRAZA_OWNER_IDLE:
			consider(&survey->idlest, &chunks[i], i, owner);
			survey->open++;
			break;
		case TRAZA_OWNER_BUSY:
			survey->open++;
			break;
		case TRAZA_OWNER_SEALED:
			if (survey->hold && atomic_load(&chunks[i].copied) != survey->hold)
				consider(&survey->oldest_held, &chunks[i], i, owner);
			else
				consider(&survey->oldest_sealed, &chunks[i], i, owner);
			claim->backlogged |= ++sealed * BACKLOG_SHARE >= count;
			break;
		default:
			break;
		}
	}
	claim->backlogged = true;
	return TRAZA_NO_CHUNK;
}

/*
 * Two busy threads that took one chunk from each other would pay a segment for each event. So a
 * chunk is shared only if threads outnumber chunks, or if its thread has gone quiet.
 */
static bool should_share(const struct traza_claim *claim, const struct traza_channel_shape *channel,
			 const struct survey *survey)
{
	uint64_t millisecond = claim->attachment->shape.frequency / 1000;

	if (survey->idlest.index == TRAZA_NO_CHUNK)
		return false;
	if (2 * survey->open >= channel->chunk_count)
		return true;
	if (channel->full == TRAZA_FULL_OVERWRITE && survey->oldest_sealed.index != TRAZA_NO_CHUNK)
		return survey->idlest.last <= survey->oldest_sealed.last;
	return survey->idlest.last + millisecond < claim->now;
}

/* Whether a chunk that was taken from another thread has room. If not, it is sealed. */
static bool make_way(struct traza_chunk *chunk, char *data, uint32_t size, uint32_t room)
{
	uint64_t fill = atomic_load_explicit(&chunk->fill, memory_order_relaxed);

	if (TRAZA_ALIGN_UP(traza_fill_bytes(fill), 8) + room > size) {
		traza_claim_seal(chunk, data, size);
		return false;
	}
	traza_chunk_close_segment(chunk, data, size);
	return true;
}

static uint64_t hold_on(const struct traza_claim *claim, const struct traza_channel_shape *channel)
{
	const struct traza_hold *hold = &claim->attachment->pool->hold;
	uint64_t since = channel->full == TRAZA_FULL_OVERWRITE && !claim->privileged
				 ? atomic_load(&hold->since)
				 : 0;

	return since && claim->now < atomic_load(&hold->expires) ? since : 0;
}

/* What follows a trigger is worth more than the oldest part of its snapshot. */
static bool hold_yields(const struct traza_claim *claim, const struct traza_channel_shape *channel,
			const struct survey *survey)
{
	_Atomic uint16_t *yielded = &claim->attachment->pool->hold.yielded[claim->channel];
	uint16_t count = atomic_load(yielded);

	if (claim->attachment->shape.patient || survey->oldest_held.last >= survey->hold)
		return false;
	while (count < channel->chunk_count / TRAZA_HOLD_YIELD_SHARE) {
		if (atomic_compare_exchange_weak(yielded, &count, count + 1))
			return true;
	}
	return false;
}

static bool overwrite(const struct traza_claim *claim, const struct traza_channel_shape *channel,
		      struct traza_chunk *chunk, const struct survey *survey)
{
	if (!take(chunk, survey->oldest_sealed.owner, claim->busy))
		return false;
	/* If we were held up meanwhile, it may have been filled anew, or a hold have begun. */
	if (atomic_load(&chunk->last) != survey->oldest_sealed.last ||
	    hold_on(claim, channel) != survey->hold) {
		atomic_store(&chunk->owner, TRAZA_OWNER_SEALED);
		return false;
	}
	empty(chunk);
	return true;
}

uint32_t traza_claim_chunk(struct traza_claim *claim)
{
	struct traza_pool *pool = claim->attachment->pool;
	const struct traza_channel_shape *channel =
		&claim->attachment->shape.channels[claim->channel];
	struct traza_chunk *chunks = traza_pool_chunks(pool, channel);

	for (uint32_t tries = 0; tries < RACES_MAX + channel->chunk_count; tries++) {
		struct survey survey = { .hold = hold_on(claim, channel),
					 .idlest.index = TRAZA_NO_CHUNK,
					 .oldest_sealed.index = TRAZA_NO_CHUNK,
					 .oldest_held.index = TRAZA_NO_CHUNK };
		uint32_t index = take_free(claim, chunks, channel->chunk_count, &survey);

		if (index != TRAZA_NO_CHUNK)
			return index;
		if (should_share(claim, channel, &survey)) {
			index = survey.idlest.index;
			if (take(&chunks[index], survey.idlest.owner, claim->busy) &&
			    make_way(&chunks[index], traza_pool_data(pool, channel, index),
				     channel->chunk_size, claim->room))
				return index;
			continue;
		}
		claim->held = survey.oldest_held.index != TRAZA_NO_CHUNK;
		if (claim->held && survey.oldest_sealed.index == TRAZA_NO_CHUNK &&
		    hold_yields(claim, channel, &survey))
			survey.oldest_sealed = survey.oldest_held;
		index = survey.oldest_sealed.index;
		if (channel->full != TRAZA_FULL_OVERWRITE || index == TRAZA_NO_CHUNK)
			break;
		if (overwrite(claim, channel, &chunks[index], &survey))
			return index;
	}
	return TRAZA_NO_CHUNK;
}
