/* Finishes a split once every pass has added to it. */
#pragma once

#include "analysis/why.h"
#include "ctf/arena.h"

/* Takes many small files together, makes @split and all below it add up to @ns, and sorts them. */
struct traza_error *traza_why_settle(struct traza_arena *arena, struct traza_why_split *split,
				     uint64_t ns);
