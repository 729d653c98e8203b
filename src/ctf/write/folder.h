/* The folders that traces are written to. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Makes the folder @path, relative to @dir, and those above it. It may exist. */
struct traza_error *traza_folder_make(int dir, const char *path);
/* Whether the folder @dir has no entry. */
bool traza_folder_is_empty(int dir);
/* Writes @text as `metadata` in the folder @path below @dir, by a rename: it is never partial. */
struct traza_error *traza_folder_put_metadata(int dir, const char *path,
					      const struct traza_text *text);
/* Fills @bytes with values that another run is most unlikely to repeat. */
void traza_random_fill(uint8_t *bytes, size_t length);
