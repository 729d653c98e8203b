#include "tracer/writer.h"

#include <sys/mman.h>

#include "pool/clock.h"
#include "pool/system.h"
#include "tracer/attachment.h"
#include "tracer/claim.h"
#include "tracer/guard.h"

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif

#define PATIENCE_MS 1000 /* a writer waits this long for a recorder that makes no progress */
#define NAP_MAX_MS 100
#define STALLED (UINT64_C(1) << 32)

/* One event's search for room. */
struct search {
	struct traza_passage to;
	uint32_t payload;
	bool floods; /* the thread has just filled a chunk */
	bool waited;
	bool held;	       /* a snapshot was in its way */
	uint32_t freed;	       /* the recorder's progress, when last seen */
	unsigned int quiet_ms; /* slept since it last made any */
};

enum outcome {
	FOUND,
	GIVE_UP,
	WAIT
};

static unsigned int channel_of(struct traza_passage to)
{
	return to.lane % TRAZA_CHANNELS_MAX;
}

static struct traza_attachment *hold(struct traza_passage to)
{
	return traza_attachment_hold(to.lane / TRAZA_CHANNELS_MAX, to.serial);
}

static void count_drop(struct traza_attachment *attachment, struct traza_passage to)
{
	struct traza_channel_state *state = &attachment->pool->channels[channel_of(to)];

	atomic_fetch_add_explicit(&state->dropped[traza_thread_shard()].count, 1,
				  memory_order_relaxed);
	/* It started the hold, yet belongs to the snapshot. */
	if (to.privileged)
		atomic_fetch_add(&attachment->pool->hold.dropped[channel_of(to)], 1);
}

void traza_writer_count_drop(struct traza_passage to)
{
	struct traza_attachment *attachment = hold(to);

	if (!attachment)
		return;
	count_drop(attachment, to);
	if (to.level == TRAZA_LEVELS)
		atomic_fetch_add(&attachment->pool->too_deep, 1);
	traza_attachment_release(attachment);
}

void traza_writer_count_cut(struct traza_passage to)
{
	struct traza_attachment *attachment = hold(to);

	if (!attachment)
		return;
	atomic_fetch_add_explicit(&attachment->pool->channels[channel_of(to)].cut, 1,
				  memory_order_relaxed);
	traza_attachment_release(attachment);
}

static enum outcome drop(struct traza_attachment *attachment, struct traza_passage to)
{
	count_drop(attachment, to);
	traza_thread.gaps |= UINT64_C(1) << to.lane;
	return GIVE_UP;
}

/* One call maps a chunk's pages for far less than a fault on each would cost. */
static void map_pages(struct traza_lane *lane, uint32_t index)
{
	if (index < atomic_load_explicit(&lane->mapped, memory_order_relaxed))
		return;

	uintptr_t data = (uintptr_t)lane->data + (size_t)index * lane->chunk_size;

	atomic_store_explicit(&lane->mapped, index + 1, memory_order_relaxed);
	syscall(SYS_madvise, data & ~(uintptr_t)(TRAZA_PAGE_MAX - 1), (size_t)lane->chunk_size,
		MADV_POPULATE_READ);
}

/* Returns false if the chunk's fill was scribbled on since it was checked. */
static bool open_segment(struct traza_writer *writer, const struct search *search, uint64_t time)
{
	unsigned int lane = search->to.lane;
	uint64_t fill = atomic_load_explicit(&writer->chunk->fill, memory_order_relaxed);
	uint32_t at = TRAZA_ALIGN_UP(traza_fill_bytes(fill), 8);
	struct traza_segment segment = {
		.first = traza_fill_events(fill),
		.begin = time,
		.pid = atomic_load_explicit(&traza_self.pid, memory_order_relaxed),
		.tid = traza_thread.tid,
		.gap = (traza_thread.gaps >> lane) & 1,
		.sequence = traza_thread.sequences[lane]++,
	};

	if (at > TRAZA_CHUNK_SIZE_MAX)
		return false;
	writer->fill = traza_fill_with_bytes(fill, at + (uint32_t)sizeof(segment));
	if (!traza_writer_has_room(writer, search->payload))
		return false;
	traza_thread.gaps &= ~(UINT64_C(1) << lane);
	memcpy(segment.comm, traza_thread_comm(0), sizeof(segment.comm));
	memcpy(writer->data + at, &segment, sizeof(segment));
	atomic_store_explicit(&writer->chunk->segment, at, memory_order_relaxed);
	atomic_store_explicit(&writer->chunk->last, time, memory_order_relaxed);
	/* Release, pairs with the recorder's load: the header is whole before the fill covers it.
	 */
	atomic_store_explicit(&writer->chunk->fill, writer->fill, memory_order_release);
	return true;
}

/* Inside a guard. */
static bool find_room(struct traza_writer *writer, struct traza_attachment *attachment,
		      struct search *search, uint64_t *time)
{
	const struct traza_channel_shape *shape =
		&attachment->shape.channels[channel_of(search->to)];
	uint32_t number = traza_self.joined[traza_attachment_index(attachment)].number;
	enum traza_clock_kind clock = attachment->shape.clock;
	struct traza_claim claim = {
		.attachment = attachment,
		.channel = channel_of(search->to),
		.busy = TRAZA_OWNER_BUSY | (uint64_t)number << 32 | traza_thread.number |
			search->to.level,
		.room = (uint32_t)sizeof(struct traza_segment) + TRAZA_HEADER_SIZE_MAX +
			search->payload + TRAZA_CHUNK_SLACK,
		.now = traza_clock_read(clock),
		.privileged = search->to.privileged,
	};
	uint32_t index = traza_claim_chunk(&claim);
	bool ring = shape->full == TRAZA_FULL_OVERWRITE;
	/* Every chunk is busy, and only the recorder can tell whose writers have died. */
	bool jammed = ring && index == TRAZA_NO_CHUNK && !claim.held;

	search->held = claim.held;
	if (jammed)
		atomic_store(&attachment->pool->channels[claim.channel].waiting, 1);
	if (ring ? jammed : claim.backlogged)
		traza_pool_wake_recorder(attachment->pool);
	if (index == TRAZA_NO_CHUNK)
		return false;
	*traza_thread_chunk(search->to.level, search->to.lane) = (uint16_t)index;
	writer->chunk = &traza_pool_chunks(attachment->pool, shape)[index];
	writer->data = traza_pool_data(attachment->pool, shape, index);
	writer->size = shape->chunk_size;
	writer->idle = (claim.busy & ~TRAZA_OWNER_STATE) | TRAZA_OWNER_IDLE;
	if (search->floods)
		map_pages(&traza_self.lanes[search->to.lane], index);
	if (!*time || search->waited)
		*time = traza_clock_read(clock);
	if (open_segment(writer, search, *time))
		return true;
	traza_claim_seal(writer->chunk, writer->data, writer->size);
	return false;
}

/* A writer waits only while the recorder makes progress. After that, all drop until it resumes. */
static bool may_wait(struct traza_channel_state *state, struct search *search, uint32_t freed)
{
	if (freed != search->freed)
		search->quiet_ms = 0;
	search->freed = freed;
	if (search->quiet_ms >= PATIENCE_MS)
		atomic_store(&state->stalled, STALLED | freed);
	return search->quiet_ms < PATIENCE_MS && atomic_load(&state->stalled) != (STALLED | freed);
}

static enum outcome attempt(struct traza_writer *writer, struct traza_attachment *attachment,
			    struct search *search, uint64_t *time)
{
	const struct traza_pool_shape *shape = &attachment->shape;
	unsigned int channel = channel_of(search->to);
	struct traza_channel_state *state = &attachment->pool->channels[channel];
	struct traza_lane *lane = &traza_self.lanes[search->to.lane];
	uint32_t freed = atomic_load(&state->freed);
	struct traza_guard guard;

	/* While the buffer stays full, dropping an event must be cheap. */
	if (!search->to.privileged &&
	    freed == atomic_load_explicit(&lane->starved_freed, memory_order_relaxed) &&
	    traza_clock_read(shape->clock) <
		    atomic_load_explicit(&lane->starved_until, memory_order_relaxed))
		return drop(attachment, search->to);

	traza_guard_enter(&guard);
	traza_thread_identify();

	bool found =
		traza_attachment_number(attachment) && find_room(writer, attachment, search, time);

	/* The recorder wakes few; each that succeeds wakes another, who may share its chunk. */
	if (found && search->waited)
		traza_futex_wake(&state->freed, 1);
	traza_guard_leave(&guard);
	if (found)
		return FOUND;
	if (atomic_load(&attachment->slot->id) != shape->id)
		return GIVE_UP;
	if ((shape->channels[channel].full == TRAZA_FULL_WAIT ||
	     (search->held && shape->patient)) &&
	    may_wait(state, search, freed))
		return WAIT;
	atomic_store_explicit(&lane->starved_freed, freed, memory_order_relaxed);
	atomic_store_explicit(&lane->starved_until,
			      traza_clock_read(shape->clock) + shape->frequency / 10000,
			      memory_order_relaxed);
	return drop(attachment, search->to);
}

/*
 * Sleeps with signals open and nothing held. It counts naps, not the clock, so that time for which
 * the whole job was suspended is not held against the recorder.
 */
static void nap(struct traza_channel_state *state, struct search *search)
{
	int ms = (int)MIN(search->quiet_ms + 2, NAP_MAX_MS);
	uint64_t before = traza_clock_ns(CLOCK_MONOTONIC);

	traza_futex_wait(&state->freed, search->freed, ms);

	/* A nap that a signal cuts short counts for its length, rounded by the clock's own phase.
	 */
	uint64_t slept = traza_clock_ns(CLOCK_MONOTONIC) / 1000000 - before / 1000000;

	search->quiet_ms += (unsigned int)MIN(slept, (uint64_t)ms);
	search->waited = true;
}

bool traza_writer_renew(struct traza_writer *writer, struct traza_passage to, uint32_t payload,
			uint64_t *time)
{
	struct search search = { .to = to, .payload = payload, .floods = writer->chunk != NULL };
	enum outcome outcome = WAIT;
	int saved_errno = errno;

	if (writer->chunk)
		traza_claim_seal(writer->chunk, writer->data, writer->size);
	while (outcome == WAIT) {
		struct traza_attachment *attachment = hold(to);

		if (!attachment)
			break;

		struct traza_channel_state *state = &attachment->pool->channels[channel_of(to)];

		outcome = attempt(writer, attachment, &search, time);
		if (outcome == WAIT) {
			atomic_store(&state->waiting, 1);
			traza_pool_wake_recorder(attachment->pool);
		}
		traza_attachment_release(attachment);
		if (outcome == WAIT)
			nap(state, &search);
	}
	errno = saved_errno;
	return outcome == FOUND;
}

void traza_writer_abandon(unsigned int level)
{
	for (unsigned int i = 0; i < TRAZA_LANES_MAX; i++) {
		struct traza_lane *lane = &traza_self.lanes[i];
		uint32_t index = *traza_thread_chunk(level, i);

		if (index >= atomic_load_explicit(&lane->chunk_count, memory_order_acquire))
			continue;

		uint64_t busy = lane->owner | TRAZA_OWNER_BUSY | traza_thread.number | level;

		/* Its latest time may be ahead of its events, so it is left open for the recorder.
		 */
		atomic_compare_exchange_strong(&lane->chunks[index].owner, &busy,
					       TRAZA_OWNER_SEALED);
	}
}
