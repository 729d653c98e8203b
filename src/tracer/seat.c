#include "tracer/seat.h"

void traza_seat_take(uint64_t summed, const struct traza_tables *tables, uint64_t tag,
		     _Atomic uint32_t *users)
{
	struct traza_sums_histogram *histogram = traza_tables_own_histogram(tables);

	/* A child of vfork() has no birth, and must leave its parent's seat alone. */
	if (!histogram || !traza_thread.birth)
		return;
	/* Should a handler come or jump out in between, the rest is not believed. */
	traza_thread.seat.summed = 0;
	atomic_signal_fence(memory_order_seq_cst);
	traza_thread.seat = (struct traza_thread_seat){
		.tag = tag,
		.annex = tables->annex,
		.histogram = histogram,
		.users = users,
		.birth = traza_thread.birth,
	};
	atomic_signal_fence(memory_order_seq_cst);
	traza_thread.seat.summed = summed;
}
