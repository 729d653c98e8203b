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

/* The histogram of the group of the rest that this thread adds to, or NULL if there is none yet. */
struct traza_sums_histogram *traza_tables_own_histogram(const struct traza_tables *tables);

TRAZA_INLINE void traza_tables_raise(_Atomic uint64_t *most, uint64_t value)
{
	uint64_t before = atomic_load_explicit(most, memory_order_relaxed);

	while (TRAZA_UNLIKELY(before < value) &&
	       !atomic_compare_exchange_weak(most, &before, value))
		continue;
}

/* Returns false, having added nothing, if the histogram has no row for @value. */
TRAZA_INLINE bool traza_tables_draw(const struct traza_tables *tables,
				    struct traza_sums_histogram *histogram, uint64_t value)
{
	unsigned int bucket = traza_bucket_of(value);
	uint32_t link = atomic_load_explicit(&histogram->rows[bucket / TRAZA_BUCKET_STEPS],
					     memory_order_relaxed);
	struct traza_sums_row *row =
		traza_sums_follow(tables->annex, tables->layout, link, sizeof(*row));

	if (TRAZA_UNLIKELY(!row))
		return false;
	traza_tables_raise(&histogram->most, value);
	traza_tables_raise(&histogram->least_inverted, ~value);
	if (TRAZA_UNLIKELY(atomic_fetch_add_explicit(&histogram->total, value,
						     memory_order_relaxed) > ~value))
		atomic_store(&histogram->saturated, 1);
	/* Release, pairs with the reader: the least and the most cover what it has counted. */
	atomic_fetch_add_explicit(&row->counts[bucket % TRAZA_BUCKET_STEPS], 1,
				  memory_order_release);
	return true;
}

TRAZA_INLINE bool traza_tables_wants_case(const struct traza_tables *tables, uint64_t duration)
{
	return duration >= atomic_load_explicit(&traza_tables_counters(tables)->least_case,
						memory_order_relaxed);
}

/* Takes the place of a shorter case, if there is one. Fill it in, and then file it. */
struct traza_sums_case *traza_tables_claim_case(const struct traza_tables *tables,
						uint64_t duration);
void traza_tables_file_case(struct traza_sums_case *worst, uint64_t duration);
