/* Adds to the groups and the worst cases in a pool of sums (pool/sums.h). */
#pragma once

#include "select/filter.h"
#include "tracer/role.h"
#include "tracer/thread.h"

/* The tables, for as long as their attachment is held. */
struct traza_tables {
	char *annex;
	const struct traza_sums_layout *layout;
	uint32_t shard;
};

/* What one event or pair adds to its group. */
struct traza_tables_entry {
	bool drawn; /* it goes in a histogram */
	bool negative;
	uint64_t magnitude;
	struct traza_operand sum;
};

TRAZA_INLINE struct traza_sums_counters *traza_tables_counters(const struct traza_tables *tables)
{
	return (struct traza_sums_counters *)tables->annex;
}

TRAZA_INLINE uint64_t traza_tables_mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 29;
}

/* Adds to the group whose key is the @words at @key, or to that of the rest if @key is NULL. */
void traza_tables_add(const struct traza_tables *tables, const uint64_t *key, size_t words,
		      const struct traza_tables_entry *entry);

TRAZA_INLINE bool traza_tables_wants_case(const struct traza_tables *tables, uint64_t duration)
{
	return duration >= atomic_load_explicit(&traza_tables_counters(tables)->least_case,
						memory_order_relaxed);
}

/* Takes the place of a shorter case, if there is one. Fill it in, and then file it. */
struct traza_sums_case *traza_tables_claim_case(const struct traza_tables *tables,
						uint64_t duration);
void traza_tables_file_case(struct traza_sums_case *worst, uint64_t duration);
