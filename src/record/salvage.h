/* Opens pools that no recorder is serving: in a runtime folder, as a copy, or in a core dump. */
#pragma once

#include "record/source.h"

/*
 * Maps the pool @id where it is, which programs may still write to. The error's code is ENOENT if
 * there is none.
 */
struct traza_error *traza_salvage_open_pool(const struct traza_runtime *runtime, uint64_t id,
					    struct traza_source **out);

/* Whether a living recorder holds the pool that is open at @fd. */
bool traza_salvage_is_served(int fd);

/*
 * Adds a private copy of each pool in the file at @fd to @sources, and leaves the file alone. Sets
 * *@cut_short if some of a pool is missing.
 */
struct traza_error *traza_salvage_read_file(int fd, struct traza_sources *sources, bool *cut_short);

void traza_sources_cleanup(struct traza_sources *sources);
