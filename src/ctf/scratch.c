#include "ctf/scratch.h"

#define FIRST_BLOCK_BYTES 512

/* The newest block comes first, and is the largest. */
struct traza_scratch_block {
	struct traza_scratch_block *older;
	size_t size;
	uint64_t room[];
};

void *traza_scratch_grow(struct traza_scratch *scratch, size_t size)
{
	size_t room = MAX(size, scratch->blocks ? scratch->blocks->size * 2 : FIRST_BLOCK_BYTES);
	struct traza_scratch_block *block = malloc(sizeof(*block) + room);

	if (!block)
		return NULL;
	block->older = scratch->blocks;
	block->size = room;
	*scratch = (struct traza_scratch){ block, (char *)block->room + size, room - size };
	return block->room;
}

static void free_blocks(struct traza_scratch_block *block)
{
	while (block) {
		struct traza_scratch_block *older = block->older;

		free(block);
		block = older;
	}
}

void traza_scratch_reset(struct traza_scratch *scratch)
{
	struct traza_scratch_block *block = scratch->blocks;

	if (!block)
		return;
	free_blocks(TRAZA_MOVE(block->older));
	scratch->next = (char *)block->room;
	scratch->left = block->size;
}

void traza_scratch_cleanup(struct traza_scratch *scratch)
{
	free_blocks(scratch->blocks);
	*scratch = (struct traza_scratch){ 0 };
}
