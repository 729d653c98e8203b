/* Tells stream files from the other files that end up beside them, by their names. */
#pragma once

#include <stdbool.h>

/* Hidden files, backups and the metadata: no stream, even if the content is that of one. */
bool traza_name_is_never_stream(const char *name);
/* Notes, pictures, archives and the like: no stream, unless it starts with a magic number. */
bool traza_name_is_document(const char *name);
/* Whether the two differ only in their numbers, as chan_0 and chan_12 do. */
bool traza_names_are_siblings(const char *a, const char *b);
