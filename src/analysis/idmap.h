/* A hash table from 64-bit numbers to pointers, which it does not own. Start from { 0 }. */
#pragma once

#include "base/util.h"

struct traza_idmap {
	struct traza_idmap_entry {
		uint64_t key;
		void *value; /* NULL in a free entry */
	} * entries;
	size_t capacity; /* 0, or a power of two */
	size_t count;
};

TRAZA_INLINE size_t traza_idmap_home(const struct traza_idmap *map, uint64_t key)
{
	/* Seeded by an address, so that a file cannot be prepared to make its numbers collide. */
	uint64_t hash = (key ^ (uintptr_t)map->entries) * UINT64_C(0x9E3779B97F4A7C15);

	hash = (hash ^ hash >> 32) * UINT64_C(0x9E3779B97F4A7C15);
	return (size_t)(hash >> 32) & (map->capacity - 1);
}

/* The entry of @key, or the free one that it would take. The table has entries. */
TRAZA_INLINE struct traza_idmap_entry *traza_idmap_probe(const struct traza_idmap *map,
							 uint64_t key)
{
	size_t at = traza_idmap_home(map, key);

	while (map->entries[at].value && map->entries[at].key != key)
		at = (at + 1) & (map->capacity - 1);
	return &map->entries[at];
}

/* NULL if @key is absent. */
TRAZA_INLINE void *traza_idmap_get(const struct traza_idmap *map, uint64_t key)
{
	return map->count ? traza_idmap_probe(map, key)->value : NULL;
}

/* Adds or replaces. @value is not NULL. Returns false, and changes nothing, if memory runs out. */
bool traza_idmap_put(struct traza_idmap *map, uint64_t key, void *value);
/* Removes @key, and returns what it had, or NULL. */
void *traza_idmap_take(struct traza_idmap *map, uint64_t key);
void traza_idmap_cleanup(struct traza_idmap *map);

/* Visits the entries in no order. The table must not change meanwhile. */
/* NOLINTBEGIN(bugprone-macro-parentheses): @entry is a name to declare. */
#define TRAZA_IDMAP_EACH(entry, map)                                     \
	for (struct traza_idmap_entry *entry = (map)->entries;           \
	     entry && entry < (map)->entries + (map)->capacity; entry++) \
		if (entry->value)
/* NOLINTEND(bugprone-macro-parentheses) */
