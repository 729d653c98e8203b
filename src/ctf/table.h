/* A hash table from (owner, name) to a pointer. It borrows the names. Start from { 0 }. */
#pragma once

#include "base/util.h"

struct traza_table_entry;

struct traza_table {
	struct traza_table_entry *entries;
	size_t capacity; /* 0, or a power of two */
	size_t count;
};

/* NULL if the key is absent. @owner is any address, or NULL: it keeps sets of names apart. */
void *traza_table_get(const struct traza_table *table, const void *owner, const char *name,
		      size_t length);
/*
 * The place of the key's value, which is NULL for a new key; valid until the next call. Returns
 * NULL when memory runs out.
 */
void **traza_table_put(struct traza_table *table, const void *owner, const char *name,
		       size_t length);
void traza_table_cleanup(struct traza_table *table);
