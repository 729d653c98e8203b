/* Small macros that every folder uses, and the scope guards for descriptors and heap blocks. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h> /* MIN and MAX */
#include <unistd.h>

#define TRAZA_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define TRAZA_COMPARE(a, b) (((a) > (b)) - ((a) < (b))) /* as qsort() wants */
#define TRAZA_LIKELY(x) __builtin_expect(!!(x), 1)
#define TRAZA_UNLIKELY(x) __builtin_expect(!!(x), 0)
#define TRAZA_INLINE static inline __attribute__((always_inline))
#define TRAZA_NOINLINE __attribute__((noinline))
#define TRAZA_UNUSED __attribute__((unused))
#define TRAZA_FORMAT(text, first) __attribute__((format(printf, text, first)))

/* @unit is a power of two. */
#define TRAZA_ALIGN_UP(value, unit) (((value) + ((unit)-1)) & ~((__typeof__(value))(unit)-1))

#define TRAZA_NS_PER_SEC INT64_C(1000000000)

/* Releases a variable when its scope ends, with traza_KIND_cleanup(). */
#define TRAZA_AUTO(kind) __attribute__((cleanup(traza_##kind##_cleanup)))

/* Takes ownership out of a guarded pointer. */
#define TRAZA_MOVE(ptr)                     \
	({                                  \
		__auto_type moved_ = (ptr); \
		(ptr) = NULL;               \
		moved_;                     \
	})

/* Makes TRAZA_AUTO(kind) work for a struct traza_KIND that has a traza_KIND_free(). */
#define TRAZA_DEFINE_CLEANUP(kind)                                              \
	static inline void traza_##kind##_cleanup(struct traza_##kind **object) \
	{                                                                       \
		traza_##kind##_free(*object);                                   \
	}

static inline void traza_fd_cleanup(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

/* Takes ownership out of a guarded descriptor. */
static inline int traza_fd_move(int *fd)
{
	int moved = *fd;

	*fd = -1;
	return moved;
}

/* For any pointer from malloc(). */
static inline void traza_heap_cleanup(void *pointer)
{
	free(*(void **)pointer);
}

/*
 * Makes room for @need elements of @size bytes in the heap array whose pointer is at @array. New
 * elements are zero. Returns false, and changes nothing, when memory runs out.
 */
static inline bool traza_array_reserve(void *array, size_t *capacity, size_t need, size_t size)
{
	if (need <= *capacity)
		return true;

	size_t grown = MAX(need, MAX(*capacity * 2, 8));
	char *items;

	__builtin_memcpy(&items, array, sizeof(items));
	items = reallocarray(items, grown, size);
	if (!items)
		return false;
	__builtin_memset(items + *capacity * size, 0, (grown - *capacity) * size);
	__builtin_memcpy(array, &items, sizeof(items));
	*capacity = grown;
	return true;
}
