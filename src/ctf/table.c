#include "ctf/table.h"

#include <string.h>

struct traza_table_entry {
	const void *owner;
	const char *name; /* NULL in a free entry */
	void *value;
	uint32_t length;
	uint32_t hash;
};

/* Seeded by the table's address, so that a file cannot be prepared to make its names collide. */
static uint32_t hash_key(const struct traza_table *table, const void *owner, const char *name,
			 size_t length)
{
	const uint64_t odd = UINT64_C(0x9E3779B97F4A7C15);
	uint64_t hash = ((uint64_t)(uintptr_t)table * odd + (uintptr_t)owner) * odd;

	for (size_t i = 0; i < length; i++) {
		hash = (hash ^ (unsigned char)name[i]) * odd;
		hash ^= hash >> 29;
	}
	return (uint32_t)((hash * odd) >> 32);
}

static struct traza_table_entry *probe(const struct traza_table *table, const void *owner,
				       const char *name, size_t length, uint32_t hash)
{
	for (size_t at = hash;; at++) {
		struct traza_table_entry *entry = &table->entries[at & (table->capacity - 1)];

		if (!entry->name || (entry->hash == hash && entry->owner == owner &&
				     entry->length == length && !memcmp(entry->name, name, length)))
			return entry;
	}
}

void *traza_table_get(const struct traza_table *table, const void *owner, const char *name,
		      size_t length)
{
	if (!table->capacity)
		return NULL;
	return probe(table, owner, name, length, hash_key(table, owner, name, length))->value;
}

static bool grow(struct traza_table *table)
{
	struct traza_table old = *table;
	size_t capacity = MAX(old.capacity * 2, 64);
	struct traza_table_entry *entries = calloc(capacity, sizeof(*entries));

	if (!entries)
		return false;
	table->entries = entries;
	table->capacity = capacity;
	for (size_t i = 0; i < old.capacity; i++) {
		const struct traza_table_entry *entry = &old.entries[i];

		if (entry->name)
			*probe(table, entry->owner, entry->name, entry->length, entry->hash) =
				*entry;
	}
	free(old.entries);
	return true;
}

void **traza_table_put(struct traza_table *table, const void *owner, const char *name,
		       size_t length)
{
	if (table->count >= table->capacity / 2 && !grow(table))
		return NULL;

	uint32_t hash = hash_key(table, owner, name, length);
	struct traza_table_entry *entry = probe(table, owner, name, length, hash);

	if (!entry->name) {
		*entry = (struct traza_table_entry){ owner, name, NULL, (uint32_t)length, hash };
		table->count++;
	}
	return &entry->value;
}

void traza_table_cleanup(struct traza_table *table)
{
	free(table->entries);
	*table = (struct traza_table){ 0 };
}
