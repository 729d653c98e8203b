/* Tells stream files from the other files that end up beside them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Hidden files, backups and the metadata: no stream, even if the content is that of one. */
bool traza_name_is_never_stream(const char *name);
/* Notes, pictures, archives and the like: no stream, unless it starts with a magic number. */
bool traza_name_is_document(const char *name);
/* The length of @name without a last .gz, .xz or the like; 0 if it has none. */
size_t traza_name_uncompressed_length(const char *name);
/* An order in which names that differ only in their numbers, as chan_0 and chan_12, are equal. */
int traza_names_compare_families(const char *a, const char *b);

/* Whether a file that starts with these bytes is plain text, or a program. */
bool traza_content_is_document(const char *start, size_t length);
