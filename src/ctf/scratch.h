/* Memory that is handed out in pieces and then taken back all at once, to be used again. */
#pragma once

#include "ctf/fields.h"

void *traza_scratch_grow(struct traza_scratch *scratch, size_t size);
/* Takes back every piece, and keeps the largest block. */
void traza_scratch_reset(struct traza_scratch *scratch);
void traza_scratch_cleanup(struct traza_scratch *scratch);

/* Room for @size bytes, aligned for a value. NULL when memory runs out. */
TRAZA_INLINE void *traza_scratch_take(struct traza_scratch *scratch, size_t size)
{
	size = TRAZA_ALIGN_UP(size, 8);
	if (TRAZA_UNLIKELY(size >= scratch->left))
		return traza_scratch_grow(scratch, size);
	scratch->left -= size;
	scratch->next += size;
	return scratch->next - size;
}
