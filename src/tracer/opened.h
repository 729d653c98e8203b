/*
 * The begins that are open in a pool of sums (pool/sums.h). One table has both kinds: those of a
 * thread form a list from its TLS, and those with keys lie in one of two lines that their hash
 * names. A place is one more than a frame's index, and 0 is none.
 */
#pragma once

#include "tracer/tables.h"

/* A thread that pairs by nesting in one pool. */
struct traza_opener {
	uint64_t tag;
	struct traza_thread_stack *stack;
};

TRAZA_INLINE struct traza_sums_frame *traza_opened_frame(const struct traza_tables *tables,
							 uint32_t place)
{
	return traza_sums_frame(tables->annex, tables->layout, place - 1);
}

TRAZA_INLINE _Atomic uint64_t *traza_opened_tag(const struct traza_tables *tables, uint32_t place)
{
	return &traza_sums_tags(tables->annex, tables->layout)[place - 1];
}

/* Gives a frame its @tag once it is filled in, or frees it with TRAZA_SUMS_TAG_FREE. */
TRAZA_INLINE void traza_opened_leave(const struct traza_tables *tables, uint32_t place,
				     uint64_t tag)
{
	/* Release, pairs with the swap of whoever takes the frame next. */
	atomic_store_explicit(traza_opened_tag(tables, place), tag, memory_order_release);
}

/* Acquire, pairs with traza_opened_leave(). */
TRAZA_INLINE bool traza_opened_swap(_Atomic uint64_t *tag, uint64_t from, uint64_t to)
{
	return atomic_load_explicit(tag, memory_order_relaxed) == from &&
	       atomic_compare_exchange_strong_explicit(tag, &from, to, memory_order_acquire,
						       memory_order_relaxed);
}

/* The TLS may tell of another pool or of the parent process, and anyone may scribble on a frame. */
TRAZA_INLINE bool traza_opened_owns(const struct traza_tables *tables, struct traza_opener opener,
				    uint32_t place)
{
	return place - 1 < tables->layout->frame_count &&
	       atomic_load_explicit(traza_opened_tag(tables, place), memory_order_relaxed) ==
		       opener.tag;
}

/* Takes any free frame for @tag. */
uint32_t traza_opened_claim_any(const struct traza_tables *tables, uint64_t tag, uint32_t seed);

/*
 * Puts a frame on top of a list of fewer than @limit. It tries the same ones each time, which are
 * cached.
 */
TRAZA_INLINE uint32_t traza_opened_push(const struct traza_tables *tables,
					struct traza_opener opener, uint16_t limit)
{
	uint32_t top = opener.stack->top;
	uint32_t below = traza_opened_owns(tables, opener, top) ? top : 0;
	uint32_t home = (uint32_t)(traza_tables_mix(0, opener.tag) >> 32) * TRAZA_SUMS_TAGS_A_LINE;
	uint32_t place = ((below ? below : home) & (tables->layout->frame_count - 1)) + 1;
	uint16_t depth = below ? opener.stack->depth : 0;

	if (TRAZA_UNLIKELY(depth >= limit))
		return 0;
	if (TRAZA_UNLIKELY(!traza_opened_swap(traza_opened_tag(tables, place), TRAZA_SUMS_TAG_FREE,
					      opener.tag)))
		place = traza_opened_claim_any(tables, opener.tag, place);
	if (TRAZA_LIKELY(place)) {
		traza_opened_frame(tables, place)->below = below;
		atomic_signal_fence(memory_order_seq_cst);
		opener.stack->top = place;
		opener.stack->depth = depth + 1;
	}
	return place;
}

/* Frees the thread's whole list. Returns how many of its begins had passed the filters. */
uint32_t traza_opened_abandon(const struct traza_tables *tables, struct traza_opener opener);

/* The same as traza_opened_pop(), for a frame that is not on top. */
uint32_t traza_opened_pull(const struct traza_tables *tables, struct traza_opener opener,
			   uint32_t name, uint64_t time);

TRAZA_INLINE bool traza_opened_is(const struct traza_sums_frame *frame, uint32_t name,
				  uint64_t time)
{
	return frame->name == name && (!time || frame->begin.time == time);
}

/*
 * Takes the innermost frame of @name off the thread's list; unless @time is 0, the one that began
 * then. The caller frees it.
 */
TRAZA_INLINE uint32_t traza_opened_pop(const struct traza_tables *tables,
				       struct traza_opener opener, uint32_t name, uint64_t time)
{
	uint32_t top = opener.stack->top;

	if (TRAZA_UNLIKELY(!traza_opened_owns(tables, opener, top)))
		return 0;
	if (TRAZA_UNLIKELY(!traza_opened_is(traza_opened_frame(tables, top), name, time)))
		return traza_opened_pull(tables, opener, name, time);
	opener.stack->top = traza_opened_frame(tables, top)->below;
	opener.stack->depth--;
	return top;
}

/* The tag of the keys whose hash is @hash. */
TRAZA_INLINE uint64_t traza_opened_key_tag(uint64_t hash)
{
	hash = traza_tables_mix(hash, 0) & ~TRAZA_SUMS_TAG_THREAD;
	return hash > TRAZA_SUMS_TAG_BUSY ? hash : TRAZA_SUMS_TAG_BUSY + 1;
}

/*
 * These make a frame busy: the one that has @tag, a free one in which it may be put, or the oldest
 * of those in its way.
 */
uint32_t traza_opened_take(const struct traza_tables *tables, uint64_t tag);
uint32_t traza_opened_claim(const struct traza_tables *tables, uint64_t tag);
uint32_t traza_opened_evict(const struct traza_tables *tables, uint64_t tag);
