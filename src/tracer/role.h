/* The part that an event class has in the question of a pool of sums (pool/sums.h). */
#pragma once

#include "pool/sums.h"
#include "tracer/class.h"

#define TRAZA_SLOT_NAME (-2) /* for $name, beside the slots of tracer/operands.h */

struct traza_role_half {
	uint8_t terms; /* a bit for each term of --by that it gives */
	int32_t keys[TRAZA_SUMS_KEYS_MAX];
};

struct traza_role {
	struct traza_sums_layout layout;
	size_t annex_at; /* in the pool */
	double tick_ns;
	uint32_t name; /* the hash that its partners share */
	uint16_t name_length;
	uint16_t depth_limit; /* of one thread's open begins */
	/* TRAZA_SUMS_BEGIN and TRAZA_SUMS_END. Neither for a scope whose end alone is wanted. */
	uint8_t halves;
	bool counts;
	bool plain;	 /* it is one half of a pair by thread, with no clauses and no terms */
	bool keyed;	 /* else it pairs by thread */
	bool by_process; /* the process is one more key */
	uint8_t key_count;
	uint8_t terms;
	uint16_t clauses;
	uint16_t early;	  /* clauses that it answers as a begin, and does not leave to the end */
	uint16_t failing; /* clauses that none of its events pass, if it comes to answer them */
	struct traza_role_half as[2];
	int32_t sum;
	int32_t hist;
	int32_t by[TRAZA_SUMS_BY_MAX];
	const struct traza_filter *filters[TRAZA_SUMS_CLAUSES_MAX]; /* NULL if they do not vary */
};

/* In nanoseconds. The counters of two CPUs may differ by a few ticks. */
TRAZA_INLINE uint64_t traza_role_duration(const struct traza_role *role, uint64_t from, uint64_t to)
{
	return (uint64_t)(int64_t)((double)(int64_t)(to - MIN(from, to)) * role->tick_ns + 0.5);
}

/* Under the lock. The attachment's question, or NULL if it has none that this library knows. */
const struct traza_sums_question *traza_role_question(const struct traza_attachment *attachment);

/* Under the lock. Returns NULL if the class has no part in @question. */
const struct traza_role *traza_role_of(struct traza_class *class,
				       const struct traza_attachment *attachment,
				       const struct traza_sums_question *question);
