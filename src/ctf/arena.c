#include "ctf/arena.h"

#include <string.h>

#define FIRST_BLOCK ((size_t)16 << 10)
#define LARGEST_BLOCK ((size_t)1 << 20)

struct block {
	struct block *next;
	uint64_t data[];
};

struct traza_arena {
	struct block *blocks;
	char *next;
	size_t room;
	size_t block_size;
};

struct traza_arena *traza_arena_new(void)
{
	struct traza_arena *arena = calloc(1, sizeof(*arena));

	if (arena)
		arena->block_size = FIRST_BLOCK;
	return arena;
}

static void *add_block(struct traza_arena *arena, size_t bytes)
{
	struct block *block = calloc(1, sizeof(*block) + bytes);

	if (!block)
		return NULL;
	block->next = arena->blocks;
	arena->blocks = block;
	return block->data;
}

void *traza_arena_alloc(struct traza_arena *arena, size_t count, size_t size)
{
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
		return NULL;
	bytes = TRAZA_ALIGN_UP(MAX(bytes, 1), sizeof(uint64_t));
	if (bytes > arena->room) {
		if (bytes > arena->block_size / 4)
			return add_block(arena, bytes);

		char *fresh = add_block(arena, arena->block_size);

		if (!fresh)
			return NULL;
		arena->next = fresh;
		arena->room = arena->block_size;
		arena->block_size = MIN(arena->block_size * 2, LARGEST_BLOCK);
	}

	void *piece = arena->next;

	arena->next += bytes;
	arena->room -= bytes;
	return piece;
}

void *traza_arena_copy(struct traza_arena *arena, const void *items, size_t count, size_t size)
{
	void *copy = traza_arena_alloc(arena, count, size);

	if (copy && count)
		memcpy(copy, items, count * size);
	return copy;
}

char *traza_arena_string(struct traza_arena *arena, const char *bytes, size_t length)
{
	char *copy = traza_arena_alloc(arena, length + 1, 1);

	if (copy && length)
		memcpy(copy, bytes, length);
	return copy;
}

void *traza_arena_push(struct traza_arena *arena, void *array, size_t *count, size_t size)
{
	char *items;

	memcpy(&items, array, sizeof(items));
	if ((*count & (*count - 1)) == 0) { /* Full: capacities are powers of two. */
		char *grown = traza_arena_alloc(arena, MAX(*count * 2, 1), size);

		if (!grown)
			return NULL;
		if (*count)
			memcpy(grown, items, *count * size);
		items = grown;
		memcpy(array, &items, sizeof(items));
	}
	return items + (*count)++ * size;
}

void traza_arena_free(struct traza_arena *arena)
{
	if (!arena)
		return;
	for (struct block *block = arena->blocks, *next; block; block = next) {
		next = block->next;
		free(block);
	}
	free(arena);
}
