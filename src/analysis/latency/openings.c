#include "analysis/latency/openings.h"

#define MIN_BUCKET_BITS 8

struct traza_error *traza_openings_init(struct traza_openings *table,
					const struct traza_question *question)
{
	*table = (struct traza_openings){
		.node_size = TRAZA_ALIGN_UP(
			sizeof(struct traza_opening) + traza_sifted_size(question), 8),
		.node_count = 1,
		.bucket_bits = MIN_BUCKET_BITS,
	};
	table->buckets = calloc((size_t)1 << table->bucket_bits, sizeof(*table->buckets));
	return table->buckets ? NULL : traza_error_nomem();
}

/* A bucket splits into two neighbours, each of which keeps its order. */
static bool double_buckets(struct traza_openings *table)
{
	size_t count = (size_t)1 << table->bucket_bits;
	uint32_t *old = table->buckets;
	uint32_t *buckets = calloc(2 * count, sizeof(*buckets));

	if (!buckets)
		return false;
	table->buckets = buckets;
	table->bucket_bits++;
	for (size_t i = 0; i < count; i++) {
		uint32_t *tails[2] = { &buckets[2 * i], &buckets[2 * i + 1] };

		for (struct traza_opening *node; (node = traza_openings_at(table, &old[i]));) {
			uint32_t *bucket =
				traza_openings_bucket(table, &traza_opening_begin(node)->key);
			uint32_t **tail = &tails[bucket - &buckets[2 * i]];

			**tail = old[i];
			*tail = &node->next;
			old[i] = node->next;
			node->next = 0;
		}
	}
	free(old);
	return true;
}

bool traza_openings_grow(struct traza_openings *table)
{
	if (table->node_count >> (table->bucket_bits - 1) && !double_buckets(table))
		return false;
	if (!traza_array_reserve(&table->nodes, &table->node_capacity, table->node_count + 1,
				 table->node_size))
		return false;
	table->free_nodes = (uint32_t)table->node_count++;
	return true;
}

void traza_opening_forget(struct traza_opening *opening)
{
	if (opening->description)
		traza_case_cleanup(opening->description);
	free(TRAZA_MOVE(opening->description));
}

struct traza_opening *traza_openings_next(const struct traza_openings *table, uint32_t *place)
{
	while (++*place < table->node_count) {
		if (traza_openings_at(table, place)->age)
			return traza_openings_at(table, place);
	}
	return NULL;
}

/* The age of the youngest in the oldest quarter, by bisection. */
static uint64_t age_of_quarter(const struct traza_openings *table)
{
	uint64_t low = 0, high = table->clock;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		const struct traza_opening *node;
		size_t older = 0;

		for (uint32_t place = 0; (node = traza_openings_next(table, &place));)
			older += node->age <= middle;
		if (older <= table->count / 4)
			low = middle + 1;
		else if (older > table->count / 3)
			high = middle;
		else
			return middle;
	}
	return low;
}

uint64_t traza_openings_evict(struct traza_openings *table)
{
	uint64_t age = age_of_quarter(table);
	uint64_t evicted = 0;

	for (size_t i = 0; i < (size_t)1 << table->bucket_bits; i++) {
		uint32_t *link = &table->buckets[i];

		for (struct traza_opening *node; (node = traza_openings_at(table, link));) {
			if (node->age > age) {
				link = &node->next;
				continue;
			}
			evicted += !traza_opening_begin(node)->failed;
			traza_openings_remove(table, link);
		}
	}
	return evicted;
}

void traza_openings_cleanup(struct traza_openings *table)
{
	struct traza_opening *node;

	for (uint32_t place = 0; (node = traza_openings_next(table, &place));)
		traza_opening_forget(node);
	free(table->nodes);
	free(table->buckets);
	*table = (struct traza_openings){ 0 };
}
