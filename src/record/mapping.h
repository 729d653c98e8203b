/*
 * Mappings of files that someone else can truncate. A fault in one does not kill the recorder: the
 * mapping turns into zeros, and is marked as lost.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Maps @size bytes for reading and writing. @flags are those of mmap(). */
struct traza_error *traza_mapping_new(int fd, size_t size, int flags, void **out);
bool traza_mapping_is_lost(const void *mapping);
void traza_mapping_free(void *mapping); /* Accepts NULL. */
