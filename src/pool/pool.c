#include "pool/pool.h"

#include "pool/clock.h"
#include "pool/system.h"

static bool lies_within(uint64_t at, uint64_t length, uint64_t size)
{
	return at >= sizeof(struct traza_pool) && at % sizeof(struct traza_chunk) == 0 &&
	       at <= size && length <= size - at;
}

static bool channel_valid(const struct traza_channel_shape *channel, uint64_t size)
{
	uint64_t count = channel->chunk_count;

	return count >= TRAZA_CHUNKS_MIN && count <= TRAZA_CHUNKS_MAX &&
	       channel->chunk_size >= TRAZA_CHUNK_SIZE_MIN &&
	       channel->chunk_size <= TRAZA_CHUNK_SIZE_MAX && channel->chunk_size % 8 == 0 &&
	       channel->full <= TRAZA_FULL_OVERWRITE &&
	       lies_within(channel->table_at, count * sizeof(struct traza_chunk), size) &&
	       lies_within(channel->data_at, count * channel->chunk_size, size);
}

bool traza_pool_shape_valid(const struct traza_pool_shape *shape, uint64_t size)
{
	if (shape->magic != TRAZA_POOL_MAGIC || shape->version != TRAZA_POOL_VERSION ||
	    shape->size > size || shape->size > SIZE_MAX || shape->frequency < 1000 ||
	    shape->frequency > 50 * TRAZA_NS_PER_SEC || !traza_clock_code_valid(shape->clock) ||
	    shape->channel_count < 1 || shape->channel_count > TRAZA_CHANNELS_MAX)
		return false;
	for (uint32_t i = 0; i < shape->channel_count; i++) {
		if (!channel_valid(&shape->channels[i], shape->size))
			return false;
	}
	return true;
}

bool traza_pool_hold(struct traza_pool *pool, const struct traza_pool_shape *shape, uint64_t now)
{
	uint64_t none = 0;

	if (atomic_load(&pool->hold.since))
		return false;
	atomic_store(&pool->hold.expires, now + TRAZA_HOLD_SECONDS * shape->frequency);
	if (!atomic_compare_exchange_strong(&pool->hold.since, &none, now))
		return false;
	for (uint32_t i = 0; i < shape->channel_count; i++)
		atomic_store(&pool->hold.dropped[i], traza_channel_dropped(&pool->channels[i]));
	return true;
}

void traza_pool_wake_recorder(struct traza_pool *pool)
{
	/* Pairs with the recorder, which sets the flag and then looks for work once more. */
	atomic_thread_fence(memory_order_seq_cst);
	if (atomic_load_explicit(&pool->asleep, memory_order_relaxed) &&
	    atomic_exchange(&pool->asleep, 0))
		traza_futex_wake(&pool->asleep, 1);
}
