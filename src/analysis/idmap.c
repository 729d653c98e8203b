#include "analysis/idmap.h"

static bool grow(struct traza_idmap *map)
{
	struct traza_idmap grown = { .capacity = MAX(map->capacity * 2, 8), .count = map->count };

	grown.entries = calloc(grown.capacity, sizeof(*grown.entries));
	if (!grown.entries)
		return false;
	TRAZA_IDMAP_EACH(entry, map) {
		*traza_idmap_probe(&grown, entry->key) = *entry;
	}
	free(map->entries);
	*map = grown;
	return true;
}

bool traza_idmap_put(struct traza_idmap *map, uint64_t key, void *value)
{
	if (map->count >= map->capacity / 2 && !grow(map))
		return false;

	struct traza_idmap_entry *entry = traza_idmap_probe(map, key);

	map->count += !entry->value;
	*entry = (struct traza_idmap_entry){ key, value };
	return true;
}

void *traza_idmap_take(struct traza_idmap *map, uint64_t key)
{
	struct traza_idmap_entry *found = map->count ? traza_idmap_probe(map, key) : NULL;

	if (!found || !found->value)
		return NULL;

	void *value = found->value;
	size_t mask = map->capacity - 1;
	size_t hole = (size_t)(found - map->entries);

	/* Moves back each later entry whose search passes the hole. */
	for (size_t at = (hole + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
		size_t home = traza_idmap_home(map, map->entries[at].key);

		if (((at - home) & mask) >= ((at - hole) & mask)) {
			map->entries[hole] = map->entries[at];
			hole = at;
		}
	}
	map->entries[hole].value = NULL;
	map->count--;
	return value;
}

void traza_idmap_cleanup(struct traza_idmap *map)
{
	free(map->entries);
	*map = (struct traza_idmap){ 0 };
}
