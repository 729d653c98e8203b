/*
 * What libtraza knows of a thread. It all lies in static TLS, which is never allocated lazily and
 * needs no hook at thread exit. It is small, since a library loaded by dlopen() gets little.
 */
#pragma once

#include "tracer/process.h"

/* An event in a signal handler may interrupt another, this many deep. */
#define TRAZA_LEVELS 4
#define TRAZA_NESTED_LANES 8 /* above level 0, lanes share their entries */

/* The chunk that level 0 last wrote to, spelt out so that the fast path need not look it up. */
struct traza_recent {
	uint64_t key;	/* a class's direct word without its id: the lane and the generation */
	uint32_t birth; /* of the process that this is true in */
	uint32_t limit; /* up to this fill, any event fits but for the text of its strings */
	struct traza_chunk *chunk;
	char *data;
	uint64_t idle;
};

/* The thread's open begins in a pool of sums: tracer/opened.h. */
struct traza_thread_stack {
	uint32_t top;
	uint16_t depth;
	uint16_t serial; /* of the attachment */
};

/* Where it last summed a pair: tracer/seat.h. */
struct traza_thread_seat {
	uint64_t summed;
	uint64_t tag;
	char *annex;
	struct traza_sums_histogram *histogram;
	_Atomic uint32_t *users;
	uint32_t birth;
};

struct traza_thread {
	struct traza_recent recent;
	/* For each level, the stack frame of the event in progress, or 0. */
	uintptr_t frames[TRAZA_LEVELS];
	/* With the level in its two low bits, this is the thread's part of an owner word. */
	uint32_t number;
	uint32_t birth; /* of the process in which @tid was learnt */
	uint32_t tid;
	bool has_lock;
	/* The chunk that each lane last gave. Only the chunk's owner word says if it is still ours.
	 */
	uint16_t chunks[TRAZA_LANES_MAX];
	uint16_t nested_chunks[TRAZA_LEVELS - 1][TRAZA_NESTED_LANES];
	uint64_t gaps; /* the lanes in which it has missed events since its last segment */
	uint16_t sequences[TRAZA_LANES_MAX];
	uint32_t resumes; /* of the process, as far as @gaps has taken them in */
	uint64_t comm_time;
	char comm[TRAZA_COMM_SIZE];
	struct traza_thread_seat seat;
	struct traza_thread_stack stacks[TRAZA_RECORDINGS_MAX];
};

/*
 * With any other model, glibc may allocate at a thread's first event. musl never does, and refuses
 * this one in a library that comes by dlopen().
 */
#ifdef __GLIBC__
#define TRAZA_STATIC_TLS __attribute__((tls_model("initial-exec"), visibility("hidden")))
#else
#define TRAZA_STATIC_TLS __attribute__((visibility("hidden")))
#endif
extern __thread struct traza_thread traza_thread TRAZA_STATIC_TLS;

TRAZA_INLINE uint16_t *traza_thread_chunk(unsigned int level, unsigned int lane)
{
	unsigned int shared = (lane + lane / TRAZA_CHANNELS_MAX) % TRAZA_NESTED_LANES;

	return level ? &traza_thread.nested_chunks[level - 1][shared] : &traza_thread.chunks[lane];
}

/* Spreads threads over counters that they would fight for. */
static inline unsigned int traza_thread_shard(void)
{
	return (unsigned int)(((uintptr_t)&traza_thread >> 12) % 251 % TRAZA_DROP_SHARDS);
}

/* Marks @level as in use by the event whose frame is @frame, or as free with 0. */
TRAZA_INLINE void traza_thread_mark(unsigned int level, uintptr_t frame)
{
	/* Only a signal handler on this thread looks, so the compiler alone must keep the order. */
	atomic_signal_fence(memory_order_seq_cst);
	traza_thread.frames[level] = frame;
	atomic_signal_fence(memory_order_seq_cst);
}

/* For an event that finds level 0 in use: the level that it may use, or TRAZA_LEVELS. */
unsigned int traza_thread_nest(uintptr_t frame);

TRAZA_INLINE bool traza_thread_is_identified(void)
{
	return traza_thread.birth && traza_thread.birth == atomic_load(&traza_self.birth);
}

/* Makes sure of the thread's number and tid, and of the process's pid. It keeps errno. */
void traza_thread_identify(void);

/* Asking the kernel for each event would cost ten times the event. */
#define TRAZA_COMM_AGE_NS 1000000

/* The thread's name, as it was at most @age_ns ago. It keeps errno. */
const char *traza_thread_comm(uint64_t age_ns);
