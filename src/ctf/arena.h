/* Memory that is handed out in small pieces and freed all at once. One thread at a time. */
#pragma once

#include "base/error.h"

struct traza_arena;

/* Each of these returns NULL when memory runs out. */
struct traza_arena *traza_arena_new(void);
/* Zeroed room for @count objects of @size bytes, aligned for any integer or pointer. */
void *traza_arena_alloc(struct traza_arena *arena, size_t count, size_t size);
void *traza_arena_copy(struct traza_arena *arena, const void *items, size_t count, size_t size);
/* A NUL-terminated copy of @length bytes. */
char *traza_arena_string(struct traza_arena *arena, const char *bytes, size_t length);
/*
 * Adds one zeroed element to the array whose pointer is at @array, and returns it. The array must
 * have been built by this function alone, from NULL: its capacity is implied by *@count.
 */
void *traza_arena_push(struct traza_arena *arena, void *array, size_t *count, size_t size);

void traza_arena_free(struct traza_arena *arena); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(arena)

#define TRAZA_ARENA_NEW(arena, type) ((type *)traza_arena_alloc((arena), 1, sizeof(type)))
#define TRAZA_ARENA_PUSH(arena, array, count)                             \
	((__typeof__(array))traza_arena_push((arena), &(array), &(count), \
					     sizeof(__typeof__(*(array)))))

/* Returns "out of memory" from the calling function if @allocation is NULL or false. */
#define TRAZA_NEED(allocation)                      \
	do {                                        \
		if (TRAZA_UNLIKELY(!(allocation)))  \
			return traza_error_nomem(); \
	} while (0)
