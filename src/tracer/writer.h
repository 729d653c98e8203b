/* Gets a thread the chunk for its next event, and publishes the event. */
#pragma once

#include "pool/event.h"
#include "tracer/thread.h"

/* A chunk that this thread has made busy. */
struct traza_writer {
	struct traza_chunk *chunk;
	char *data;
	uint64_t idle; /* the owner word that gives it back */
	uint64_t fill;
	uint32_t size;
};

/* Where an event goes. */
struct traza_passage {
	uint8_t lane;
	uint8_t level;
	bool privileged; /* it sets off a snapshot */
	uint16_t serial; /* of the attachment that the lane is meant to be of */
};

TRAZA_INLINE void traza_writer_release(const struct traza_writer *writer)
{
	/* Release, pairs with the swap of whoever takes the chunk next. */
	atomic_store_explicit(&writer->chunk->owner, writer->idle, memory_order_release);
}

/* Makes the chunk busy and reads its fill, unless someone else has taken it. */
TRAZA_INLINE bool traza_writer_take(struct traza_writer *writer)
{
	uint64_t idle = writer->idle;

	if (TRAZA_UNLIKELY(!atomic_compare_exchange_strong_explicit(
		    &writer->chunk->owner, &idle, idle | TRAZA_OWNER_BUSY, memory_order_acq_rel,
		    memory_order_relaxed)))
		return false;
	writer->fill = atomic_load_explicit(&writer->chunk->fill, memory_order_relaxed);
	return true;
}

/* Takes the chunk that this thread last wrote to in a lane, if it still has one. */
TRAZA_INLINE bool traza_writer_resume(struct traza_writer *writer, unsigned int lane_index,
				      unsigned int level)
{
	struct traza_lane *lane = &traza_self.lanes[lane_index];
	uint32_t index = *traza_thread_chunk(level, lane_index);

	/* Acquire, pairs with traza_attachment_join(): the rest of the lane is set. */
	if (TRAZA_UNLIKELY(index >= atomic_load_explicit(&lane->chunk_count, memory_order_acquire)))
		return false;

	/* All before the swap: once the recording has ended, the lane may be another's. */
	*writer = (struct traza_writer){
		.chunk = &lane->chunks[index],
		.data = lane->data + (size_t)index * lane->chunk_size,
		.idle = lane->owner | traza_thread.number | level,
		.size = lane->chunk_size,
	};
	return traza_writer_take(writer);
}

/* The fill is in shared memory, so this test is also what keeps a scribble from doing harm. */
TRAZA_INLINE bool traza_writer_has_room(const struct traza_writer *writer, uint32_t payload)
{
	return traza_fill_bytes(writer->fill) + payload + TRAZA_HEADER_SIZE_MAX +
		       TRAZA_CHUNK_SLACK <=
	       writer->size;
}

/* Lets the fast path go straight to this chunk. Only at level 0. @birth is from before the event.
 */
TRAZA_INLINE void traza_writer_remember(const struct traza_writer *writer, uint64_t key,
					uint32_t birth)
{
	/* Should a handler jump out of here, the rest is not believed. */
	traza_thread.recent.key = 0;
	atomic_signal_fence(memory_order_seq_cst);
	traza_thread.recent = (struct traza_recent){
		.birth = birth,
		.limit = writer->size - TRAZA_HEADER_SIZE_MAX - TRAZA_CHUNK_SLACK -
			 TRAZA_FIELDS_MAX * 8,
		.chunk = writer->chunk,
		.data = writer->data,
		.idle = writer->idle,
	};
	atomic_signal_fence(memory_order_seq_cst);
	traza_thread.recent.key = key;
}

TRAZA_INLINE char *traza_writer_position(const struct traza_writer *writer)
{
	return writer->data + traza_fill_bytes(writer->fill);
}

/* Publishes one event, of @time, that adds @step to the fill, and gives the chunk back. */
TRAZA_INLINE void traza_writer_publish(const struct traza_writer *writer, uint64_t step,
				       uint64_t time)
{
	atomic_store_explicit(&writer->chunk->last, time, memory_order_relaxed);
	/* Release, pairs with the recorder's load: the event is whole before the fill covers it. */
	atomic_store_explicit(&writer->chunk->fill, writer->fill + step, memory_order_release);
	traza_writer_release(writer);
}

/* The same for one that ends at @end. */
TRAZA_INLINE void traza_writer_commit(const struct traza_writer *writer, const char *end,
				      uint64_t time)
{
	traza_writer_publish(
		writer, TRAZA_FILL_EVENT + (uint64_t)(end - traza_writer_position(writer)), time);
}

/*
 * Seals the chunk of @writer, if it has one, and opens a segment with room for @payload bytes in
 * another, waiting if the channel says so. The segment begins at *@time, or now if that is 0 or if
 * it had to wait. Returns false if the event is not to be written; a drop has been counted then.
 */
bool traza_writer_renew(struct traza_writer *writer, struct traza_passage to, uint32_t payload,
			uint64_t *time);

/* Counts an event that cannot be written at all, or one that was cut. */
void traza_writer_count_drop(struct traza_passage to);
void traza_writer_count_cut(struct traza_passage to);

/* Gives back the chunks that an event at @level had when it was abandoned. */
void traza_writer_abandon(unsigned int level);
