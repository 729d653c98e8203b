/* Keeps an event in a pool of sums, in case its pair is among the worst. */
#pragma once

#include "pool/sums.h"
#include "tracer/class.h"
#include "tracer/thread.h"

/* The strings of @values, or their bytes if the class is packed. */
void traza_half_keep_rest(struct traza_sums_half *half, const struct traza_class *class,
			  const uint64_t *values);

/* All but the thread's name. The thread is identified. */
TRAZA_INLINE void traza_half_keep(struct traza_sums_half *half, const struct traza_class *class,
				  uint16_t class_id, const uint64_t *values, uint64_t time)
{
	half->time = time;
	half->pid = atomic_load_explicit(&traza_self.pid, memory_order_relaxed);
	half->tid = traza_thread.tid;
	half->class_id = class_id;
	/* One at a time, or the compiler calls memcpy() for the usual two words. */
	for (size_t i = 0, fields = class->count; i < fields; i++)
		*(volatile uint64_t *)&half->fields[i] = values[i];
	if (class->variable || class->is_packed)
		traza_half_keep_rest(half, class, values);
}

static inline void traza_half_keep_comm(struct traza_sums_half *half)
{
	memcpy(half->comm, traza_thread_comm(TRAZA_COMM_AGE_NS), sizeof(half->comm));
}
