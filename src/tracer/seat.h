/*
 * The fast path of sums, for the commonest question: pairs by thread, with no filter and no groups,
 * in one pool. A thread keeps its seat there in TLS. At the first sign of anything else, these two
 * have changed nothing, and tracer/sums.h starts over.
 */
#pragma once

#include "tracer/half.h"
#include "tracer/opened.h"

/* Takes the seat, for as long as classes have the word @summed. The attachment is held. */
void traza_seat_take(uint64_t summed, const struct traza_tables *tables, uint64_t tag,
		     _Atomic uint32_t *users);

/* Copies the seat, and holds its attachment. */
TRAZA_INLINE bool traza_seat_enter(struct traza_thread_seat *seat, uint64_t summed)
{
	*seat = traza_thread.seat;
	atomic_signal_fence(memory_order_seq_cst);
	if (TRAZA_UNLIKELY(seat->summed != summed || traza_thread.seat.summed != summed ||
			   seat->birth !=
				   atomic_load_explicit(&traza_self.birth, memory_order_relaxed)))
		return false;
	/* As in traza_attachment_hold(). An attachment ends only in a later generation. */
	atomic_fetch_add(seat->users, 1);
	if (TRAZA_LIKELY(__atomic_load_n(traza_own_generation, __ATOMIC_SEQ_CST) ==
			 (uint32_t)summed))
		return true;
	atomic_fetch_sub(seat->users, 1);
	return false;
}

TRAZA_INLINE bool traza_seat_leave(const struct traza_thread_seat *seat, bool done)
{
	atomic_fetch_sub_explicit(seat->users, 1, memory_order_release);
	return done;
}

TRAZA_INLINE struct traza_opener traza_seat_opener(const struct traza_thread_seat *seat)
{
	return (struct traza_opener){ seat->tag,
				      &traza_thread.stacks[traza_direct_place(seat->summed)] };
}

TRAZA_INLINE bool traza_seat_begin(const struct traza_class *class, const struct traza_role *role,
				   uint64_t summed, const uint64_t *values, uint64_t now)
{
	struct traza_thread_seat seat;

	if (!traza_seat_enter(&seat, summed))
		return false;

	struct traza_tables tables = { seat.annex, &role->layout };
	struct traza_opener opener = traza_seat_opener(&seat);
	uint32_t place = traza_opened_push(&tables, opener, role->depth_limit);

	if (TRAZA_UNLIKELY(!place))
		return traza_seat_leave(&seat, false);

	struct traza_sums_frame *frame = traza_opened_frame(&tables, place);

	frame->name = role->name;
	frame->refused = false;
	frame->clauses = 0;
	traza_half_keep(&frame->begin, class,
			(uint16_t) class->routes[traza_direct_place(summed)].key, values, now);
	return traza_seat_leave(&seat, true);
}

/* @began is as traza_opened_pop() takes it. */
TRAZA_INLINE bool traza_seat_end(const struct traza_role *role, uint64_t summed, uint64_t began,
				 uint64_t now)
{
	struct traza_thread_seat seat;

	if (!traza_seat_enter(&seat, summed))
		return false;

	struct traza_tables tables = { seat.annex, &role->layout };
	struct traza_opener opener = traza_seat_opener(&seat);
	uint32_t top = opener.stack->top;

	if (TRAZA_UNLIKELY(!traza_opened_owns(&tables, opener, top)))
		return traza_seat_leave(&seat, false);

	struct traza_sums_frame *frame = traza_opened_frame(&tables, top);
	uint64_t duration = traza_role_duration(role, frame->begin.time, now);

	if (TRAZA_UNLIKELY(!traza_opened_is(frame, role->name, began) ||
			   traza_tables_wants_case(&tables, duration) ||
			   !traza_tables_draw(&tables, seat.histogram, duration)))
		return traza_seat_leave(&seat, false);
	opener.stack->top = frame->below;
	opener.stack->depth--;
	traza_opened_leave(&tables, top, TRAZA_SUMS_TAG_FREE);
	return traza_seat_leave(&seat, true);
}
