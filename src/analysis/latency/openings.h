/* The begins whose ends have not come yet, by their keys. Its size is bounded. */
#pragma once

#include "analysis/latency/sieve.h"

struct traza_opening {
	uint64_t age; /* the table's clock when it was added */
	uint32_t next;
	struct traza_case *description; /* from malloc(), where the trace will be gone; or NULL */
	_Alignas(8) char sifted[];
};

static inline struct traza_sifted *traza_opening_begin(const struct traza_opening *opening)
{
	return (struct traza_sifted *)opening->sifted;
}

/* Start from { 0 }. */
struct traza_openings {
	uint64_t clock; /* rises with each begin */
	size_t count;

	char *nodes; /* private, like the rest. Node 0 is never used */
	size_t node_size;
	size_t node_count;
	size_t node_capacity;
	uint32_t free_nodes;
	uint32_t *buckets; /* each lists its nodes newest first */
	unsigned int bucket_bits;
};

struct traza_error *traza_openings_init(struct traza_openings *table,
					const struct traza_question *question);
void traza_openings_cleanup(struct traza_openings *table);

/* NULL for a link that leads nowhere. */
TRAZA_INLINE struct traza_opening *traza_openings_at(const struct traza_openings *table,
						     const uint32_t *link)
{
	return *link ? (void *)(table->nodes + *link * table->node_size) : NULL;
}

TRAZA_INLINE uint32_t *traza_openings_bucket(struct traza_openings *table,
					     const struct traza_pair_key *key)
{
	uint64_t hash = (key->family + key->value) * 0x9e3779b97f4a7c15;

	return &table->buckets[hash >> (64 - table->bucket_bits)];
}

TRAZA_INLINE bool traza_pair_keys_equal(const struct traza_pair_key *a,
					const struct traza_pair_key *b)
{
	return a->value == b->value && a->family == b->family;
}

/* The link to the newest begin that has @key. It is valid until the table changes. */
TRAZA_INLINE uint32_t *traza_openings_find(struct traza_openings *table,
					   const struct traza_pair_key *key)
{
	uint32_t *link = traza_openings_bucket(table, key);

	for (struct traza_opening *node; (node = traza_openings_at(table, link));
	     link = &node->next) {
		if (traza_pair_keys_equal(&traza_opening_begin(node)->key, key))
			break;
	}
	return link;
}

bool traza_openings_grow(struct traza_openings *table);

/* Where to put the next begin, before traza_openings_add(). NULL when memory runs out. */
TRAZA_INLINE struct traza_sifted *traza_openings_reserve(struct traza_openings *table)
{
	if (TRAZA_UNLIKELY(!table->free_nodes) && !traza_openings_grow(table))
		return NULL;
	return traza_opening_begin(traza_openings_at(table, &table->free_nodes));
}

TRAZA_INLINE void traza_openings_add(struct traza_openings *table)
{
	uint32_t index = table->free_nodes;
	struct traza_opening *node = traza_openings_at(table, &index);
	uint32_t *bucket = traza_openings_bucket(table, &traza_opening_begin(node)->key);

	table->free_nodes = node->next;
	node->age = ++table->clock;
	node->next = *bucket;
	*bucket = index;
	table->count++;
}

void traza_opening_forget(struct traza_opening *opening);

TRAZA_INLINE void traza_openings_remove(struct traza_openings *table, uint32_t *link)
{
	uint32_t index = *link;
	struct traza_opening *node = traza_openings_at(table, link);

	if (TRAZA_UNLIKELY(node->description))
		traza_opening_forget(node);
	*link = node->next;
	node->next = table->free_nodes;
	node->age = 0;
	table->free_nodes = index;
	table->count--;
}

/* Each open begin in turn, in no order, and then NULL. Start with *@place at 0. */
struct traza_opening *traza_openings_next(const struct traza_openings *table, uint32_t *place);
/* Removes at least the oldest quarter. Returns how many of those had failed no clause. */
uint64_t traza_openings_evict(struct traza_openings *table);
