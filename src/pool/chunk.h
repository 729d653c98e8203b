/*
 * Chunks: the pieces of a channel's memory. One thread at a time writes events into a chunk, as a
 * segment. When there are more threads than chunks, a thread takes another's idle chunk and adds a
 * segment of its own, so memory is used to the end however many threads there are.
 *
 *	FREE -> BUSY <-> IDLE		any writer may take an idle chunk, and so may the recorder
 *	BUSY -> SEALED			it is full
 *	SEALED -> FREE			by the recorder, once it is saved
 *	SEALED -> BUSY			by a writer, in a channel that overwrites
 *	any but BUSY -> CLOSED		the recording has ended
 *
 * Whoever swaps the owner word (acquire) has the chunk until it stores the next state (release).
 */
#pragma once

#include <stdatomic.h>

#include "base/util.h"

/* The owner word: state, process, and the thread's number and nesting level. */
#define TRAZA_OWNER_FREE UINT64_C(0)
#define TRAZA_OWNER_IDLE (UINT64_C(2) << 61)
#define TRAZA_OWNER_BUSY (UINT64_C(3) << 61)
#define TRAZA_OWNER_SEALED (UINT64_C(4) << 61)
#define TRAZA_OWNER_CLOSED (UINT64_C(5) << 61)
#define TRAZA_OWNER_STATE (UINT64_C(7) << 61)

/*
 * A process has a number in each pool, and holds a lock on that byte of the pool's file for as long
 * as it lives. This bit of the number marks one that could not take its lock.
 */
#define TRAZA_PROCESS_UNLOCKED (UINT32_C(1) << 28)

static inline uint32_t traza_owner_process(uint64_t owner)
{
	return (uint32_t)((owner & ~TRAZA_OWNER_STATE) >> 32);
}

/* The fill word: the bytes in use, under a count of events that is never reset. */
#define TRAZA_FILL_BITS 24
#define TRAZA_FILL_EVENT (UINT64_C(1) << TRAZA_FILL_BITS)

static inline uint32_t traza_fill_bytes(uint64_t fill)
{
	return (uint32_t)(fill & (TRAZA_FILL_EVENT - 1));
}

static inline uint64_t traza_fill_events(uint64_t fill)
{
	return fill >> TRAZA_FILL_BITS;
}

static inline uint64_t traza_fill_with_bytes(uint64_t fill, uint32_t bytes)
{
	return (fill & ~(TRAZA_FILL_EVENT - 1)) | bytes;
}

#define TRAZA_CHUNK_SIZE_MIN (36 << 10) /* the largest event and its segment fit */
#define TRAZA_CHUNK_SIZE_MAX (8 << 20)
#define TRAZA_CHUNKS_MIN 4
#define TRAZA_CHUNKS_MAX 32768
#define TRAZA_CHUNK_SLACK 8 /* writers store whole words, so they stop this far from the end */

/* Two cache lines, since some CPUs fetch them in pairs. */
struct traza_chunk {
	_Alignas(128) _Atomic uint64_t owner;
	/* Stored with release after each event: this is what makes the event exist. */
	_Atomic uint64_t fill;
	_Atomic uint64_t last;	  /* the time of the latest event */
	_Atomic uint32_t segment; /* where the latest segment starts */
	_Atomic uint32_t lap;	  /* rises whenever a writer empties it */
	_Atomic uint64_t saved;	 /* the recorder's: the count of events up to which it is on disk */
	_Atomic uint64_t copied; /* the recorder's: the hold for which it was last copied */
};

#define TRAZA_COMM_SIZE 16

/* Stands before a run of one thread's events, at a multiple of 8 bytes. */
struct traza_segment {
	uint64_t first; /* the chunk's count of events before this segment */
	uint64_t begin; /* the time of the first event */
	uint64_t end;	/* of the last; this, size and events are set when it is closed */
	uint32_t size;	/* of the events, in bytes */
	uint32_t events;
	uint32_t pid;
	uint32_t tid;
	char comm[TRAZA_COMM_SIZE];
	uint8_t gap; /* the thread dropped events just before */
	uint8_t zero;
	uint16_t sequence; /* rises with each of the thread's segments */
	/* 0 while it is open. Stored with release when it is closed: traza_segment_check(). */
	uint32_t check;
};

_Static_assert(sizeof(struct traza_chunk) == 128, "the layout is fixed");
_Static_assert(sizeof(struct traza_segment) == 64, "the layout is fixed");

/* Never 0. It shows the recorder a header that was overwritten by accident. */
static inline uint32_t traza_segment_check(const struct traza_segment *segment)
{
	uint64_t words[] = { segment->first, segment->begin, segment->end,
			     (uint64_t)segment->size << 32 | segment->events,
			     (uint64_t)segment->pid << 32 | segment->tid };
	uint64_t hash = 1;

	for (size_t i = 0; i < TRAZA_COUNT(words); i++)
		hash = (hash ^ words[i] ^ hash >> 29) * UINT64_C(0x9e3779b97f4a7c15);
	return (uint32_t)(hash >> 32) | 1;
}

/* Closes the latest segment of a chunk that the caller has taken, of @size bytes at @data. */
static inline void traza_chunk_close_segment(struct traza_chunk *chunk, char *data, uint32_t size)
{
	uint64_t fill = atomic_load_explicit(&chunk->fill, memory_order_relaxed);
	uint32_t used = traza_fill_bytes(fill);
	uint32_t at = atomic_load_explicit(&chunk->segment, memory_order_relaxed) & ~7U;

	if (used > size || at > used || used - at < sizeof(struct traza_segment))
		return;

	struct traza_segment *segment = (struct traza_segment *)(data + at);

	segment->end = atomic_load_explicit(&chunk->last, memory_order_relaxed);
	segment->size = used - at - (uint32_t)sizeof(*segment);
	segment->events = (uint32_t)(traza_fill_events(fill) - segment->first);
	__atomic_store_n(&segment->check, traza_segment_check(segment), __ATOMIC_RELEASE);
}
