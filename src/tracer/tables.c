#include "tracer/tables.h"

#define PROBES_MAX 256 /* far more than a half-full index needs */
#define LINK_MASK UINT64_C(0xffffffff)
#define RELAXED memory_order_relaxed

/* How much of the heap a group may have. */
enum share {
	SHARE_SPARE, /* for what only makes it faster */
	SHARE_USUAL,
	SHARE_ALL,
};

#define FOLLOW(tables, link, type)                                                 \
	((struct type *)traza_sums_follow((tables)->annex, (tables)->layout, link, \
					  sizeof(struct type)))

/* Returns a link to zeros, or 0. */
static uint32_t allocate(const struct traza_tables *tables, size_t size, enum share share)
{
	_Atomic uint32_t *used = &traza_tables_counters(tables)->heap_used;
	uint32_t usual = tables->layout->heap_units - TRAZA_SUMS_RESERVE_UNITS;
	uint32_t limit = share == SHARE_ALL ? tables->layout->heap_units
					    : usual / (share == SHARE_SPARE ? 8 : 1);
	uint32_t units = TRAZA_SUMS_UNITS(size);
	uint32_t before = atomic_load(used);

	do {
		if ((uint64_t)before + units >= limit)
			return 0;
	} while (!atomic_compare_exchange_weak(used, &before, before + units));
	return before + 1;
}

/* Sets *@link to @wanted unless another thread was faster. Returns what it is then. */
static uint32_t settle(_Atomic uint32_t *link, uint32_t wanted)
{
	uint32_t found = 0;

	return atomic_compare_exchange_strong(link, &found, wanted) ? wanted : found;
}

static TRAZA_NOINLINE uint32_t grow(const struct traza_tables *tables, _Atomic uint32_t *link,
				    size_t size, enum share share)
{
	return settle(link, allocate(tables, size, share));
}

/* Relaxed: what a link leads to starts as the zeros that were always there. */
TRAZA_INLINE void *reach(const struct traza_tables *tables, _Atomic uint32_t *link, size_t size,
			 enum share share)
{
	uint32_t found = atomic_load_explicit(link, RELAXED);

	if (TRAZA_UNLIKELY(!found))
		found = grow(tables, link, size, share);
	return traza_sums_follow(tables->annex, tables->layout, found, size);
}

static size_t group_size(size_t words)
{
	return sizeof(struct traza_sums_group) + words * sizeof(uint64_t);
}

static TRAZA_NOINLINE uint32_t make_group(const struct traza_tables *tables, const uint64_t *key,
					  size_t words)
{
	_Atomic uint32_t *groups = &traza_tables_counters(tables)->groups;
	uint32_t link = atomic_load(groups) < tables->layout->group_limit
				? allocate(tables, group_size(words), SHARE_USUAL)
				: 0;
	struct traza_sums_group *group =
		traza_sums_follow(tables->annex, tables->layout, link, group_size(words));

	if (!group)
		return 0;
	group->key_words = (uint32_t)words;
	memcpy(group->key, key, words * sizeof(*key));
	return link;
}

TRAZA_INLINE bool has_key(const struct traza_sums_group *group, const uint64_t *key, size_t words)
{
	uint64_t difference = group->key_words ^ words;

	for (size_t i = 0; i < words; i++)
		difference |= group->key[i] ^ key[i];
	return difference == 0;
}

/* Returns NULL if there is no room for it. */
TRAZA_INLINE struct traza_sums_group *find_group(const struct traza_tables *tables,
						 const uint64_t *key, size_t words)
{
	_Atomic uint64_t *index = (_Atomic uint64_t *)(tables->annex + tables->layout->index_at);
	uint64_t hash = words;
	uint32_t mine = 0;

	for (size_t i = 0; i < words; i++)
		hash = traza_tables_mix(hash, key[i]);
	for (uint32_t i = 0; i < PROBES_MAX; i++) {
		_Atomic uint64_t *slot = &index[(hash + i) & (tables->layout->index_count - 1)];
		/* Acquire, pairs with the swap below: the group has its key. */
		uint64_t found = atomic_load_explicit(slot, memory_order_acquire);

		if (TRAZA_UNLIKELY(!found)) {
			mine = mine ? mine : make_group(tables, key, words);
			if (!mine)
				return NULL;
			if (atomic_compare_exchange_strong(slot, &found,
							   (hash & ~LINK_MASK) | mine)) {
				atomic_fetch_add(&traza_tables_counters(tables)->groups, 1);
				found = (hash & ~LINK_MASK) | mine;
			}
		}

		struct traza_sums_group *group = traza_sums_follow(
			tables->annex, tables->layout, (uint32_t)found, group_size(words));

		if (!((found ^ hash) & ~LINK_MASK) && group && has_key(group, key, words))
			return group;
	}
	return NULL;
}

static TRAZA_NOINLINE uint32_t make_cell(const struct traza_tables *tables,
					 struct traza_sums_group *group, enum share share)
{
	size_t size = sizeof(struct traza_sums_cell);
	uint32_t first = atomic_load(&group->cells[0]);
	uint32_t own = 0;

	if (!first)
		first = grow(tables, &group->cells[0], size, share);
	else if (tables->shard)
		own = allocate(tables, size, share == SHARE_ALL ? SHARE_ALL : SHARE_SPARE);
	return settle(&group->cells[tables->shard], own ? own : first);
}

TRAZA_INLINE bool draw(const struct traza_tables *tables, _Atomic uint32_t *link, uint64_t value,
		       enum share share)
{
	struct traza_sums_histogram *histogram = reach(tables, link, sizeof(*histogram), share);

	return histogram &&
	       reach(tables, &histogram->rows[traza_bucket_of(value) / TRAZA_BUCKET_STEPS],
		     sizeof(struct traza_sums_row), share) &&
	       traza_tables_draw(tables, histogram, value);
}

static TRAZA_NOINLINE void add_beyond(struct traza_sums_cell *cell, double value)
{
	union {
		uint64_t bits;
		double value;
	} before = { atomic_load(&cell->sum_beyond) }, after;

	do
		after.value = before.value + value;
	while (!atomic_compare_exchange_weak(&cell->sum_beyond, &before.bits, after.bits));
}

TRAZA_INLINE void add_to_sum(struct traza_sums_cell *cell, struct traza_operand value)
{
	int64_t after;

	if (value.kind == TRAZA_OPERAND_FLOAT)
		add_beyond(cell, value.f);
	else if (value.kind == TRAZA_OPERAND_UNSIGNED && value.i < 0)
		add_beyond(cell, (double)value.u);
	else if (__builtin_add_overflow(atomic_fetch_add_explicit(&cell->sum, value.i, RELAXED),
					value.i, &after))
		add_beyond(cell, value.i < 0 ? -0x1p64 : 0x1p64);
}

/* Returns false, having added nothing, if there is no room. */
TRAZA_INLINE bool add_to_group(const struct traza_tables *tables, struct traza_sums_group *group,
			       const struct traza_tables_entry *entry, enum share share)
{
	if (TRAZA_UNLIKELY(!group))
		return false;

	uint32_t link = atomic_load_explicit(&group->cells[tables->shard], RELAXED);
	struct traza_sums_cell *cell =
		FOLLOW(tables, link ? link : make_cell(tables, group, share), traza_sums_cell);

	if (TRAZA_UNLIKELY(!cell))
		return false;
	if (!entry->drawn)
		atomic_fetch_add_explicit(&cell->count, 1, RELAXED);
	else if (!draw(tables, &cell->histograms[entry->negative], entry->magnitude, share))
		return false;
	if (entry->sum.kind != TRAZA_OPERAND_ABSENT && entry->sum.kind != TRAZA_OPERAND_TEXT)
		add_to_sum(cell, entry->sum);
	return true;
}

static TRAZA_NOINLINE bool add_by_key(const struct traza_tables *tables, const uint64_t *key,
				      size_t words, const struct traza_tables_entry *entry)
{
	return add_to_group(tables, find_group(tables, key, words), entry, SHARE_USUAL);
}

void traza_tables_add(const struct traza_tables *tables, const uint64_t *key, size_t words,
		      const struct traza_tables_entry *entry)
{
	struct traza_sums_counters *counters = traza_tables_counters(tables);

	if (key && add_by_key(tables, key, words, entry))
		return;
	if (!add_to_group(tables, reach(tables, &counters->rest, group_size(0), SHARE_ALL), entry,
			  SHARE_ALL))
		atomic_fetch_add(&counters->lost, 1);
}

struct traza_sums_histogram *traza_tables_own_histogram(const struct traza_tables *tables)
{
	struct traza_sums_group *group =
		FOLLOW(tables, traza_tables_counters(tables)->rest, traza_sums_group);
	struct traza_sums_cell *cell =
		group ? FOLLOW(tables, group->cells[tables->shard], traza_sums_cell) : NULL;

	return cell ? FOLLOW(tables, cell->histograms[0], traza_sums_histogram) : NULL;
}

/* There are more places than cases that are asked for, so the busy ones can be passed over. */
struct traza_sums_case *traza_tables_claim_case(const struct traza_tables *tables,
						uint64_t duration)
{
	struct traza_sums_case *cases = (void *)(tables->annex + tables->layout->cases_at);

	for (uint32_t tries = 0; tries <= tables->layout->case_count; tries++) {
		struct traza_sums_case *shortest = NULL;
		uint64_t least = TRAZA_SUMS_CASE_BUSY;

		for (uint32_t i = 0; i < tables->layout->case_count; i++) {
			uint64_t found = atomic_load_explicit(&cases[i].duration, RELAXED);

			if (found < least) {
				least = found;
				shortest = &cases[i];
			}
		}
		if (!shortest && tables->layout->case_count)
			return NULL;
		traza_tables_raise(&traza_tables_counters(tables)->least_case, least);
		if (duration < least)
			return NULL;
		if (atomic_compare_exchange_strong(&shortest->duration, &least,
						   TRAZA_SUMS_CASE_BUSY))
			return shortest;
	}
	return NULL;
}

void traza_tables_file_case(struct traza_sums_case *worst, uint64_t duration)
{
	/* Release, pairs with the reader and with the next to claim it: the halves are whole. */
	atomic_store_explicit(&worst->duration, duration + 1, memory_order_release);
}
