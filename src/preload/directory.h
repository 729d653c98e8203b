/*
 * From a lock's address to its record. A table in the process's own memory, which children inherit,
 * has each lock's number and group. Mutexes and read-write locks also carry a tag, in a word that
 * libc does not use: it leads straight to the record, and a lock that was made anew at an old
 * address, with no call, is known by its lack of one. All need an admitted thread.
 */
#pragma once

#include "preload/records.h"

typedef uint32_t __attribute__((may_alias)) traza_tag;

/* One of the program's locks, in one of its calls. */
struct traza_object {
	void *address;
	traza_tag *tag; /* NULL if it has no spare word, or other processes see it */
	enum traza_lock_kind kind;
	uint32_t flags;
	struct traza_caller caller;
};

/* The program has initialised a lock, or destroyed one. */
void traza_directory_add(const struct traza_object *object);
void traza_directory_remove(const void *address);

/* For a lock with no tag, what a tag would be: the index of a record that may be its own. */
uint32_t traza_directory_search(const void *address);

/* The same, for a fast thread, which mostly releases the lock that it took last. */
TRAZA_INLINE uint32_t traza_directory_guess(const void *address)
{
	uint32_t last = traza_taker.last_record;
	uint64_t key = atomic_load_explicit(&traza_record_at(last)->key, memory_order_relaxed);

	if ((key & ~(uint64_t)TRAZA_KEY_HELD) == (uintptr_t)address + traza_taker.salt)
		return last;
	return traza_directory_search(address);
}

/* The lock's record, if it has one. Unless it is held or pinned, it may be given away any time. */
struct traza_ledger_lock *traza_directory_look(const struct traza_object *object);
/* The same, but makes one if need be. If there is no room, returns NULL and sets *@group. */
struct traza_ledger_lock *traza_directory_find(const struct traza_object *object, uint32_t *group);
/* The same, but the record is pinned, and *@group is always set. */
struct traza_ledger_lock *traza_directory_pin(const struct traza_object *object, uint32_t *group);
