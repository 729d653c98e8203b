/* Turns the bytes of a `metadata` file, in any framing and either version of CTF, into a model. */
#pragma once

#include "ctf/model.h"

/*
 * Keeps no pointer into @bytes, and sets *@out only on success. An error starts with @path, which
 * is only a name for messages, and the place: "PATH:12: " or "PATH: fragment 3 at byte 410: ".
 */
struct traza_error *traza_metadata_parse(const char *path, const void *bytes, size_t length,
					 struct traza_model **out);

/* Whether a file that starts with @bytes looks like CTF metadata. 64 bytes are enough to tell. */
bool traza_metadata_sniff(const void *bytes, size_t length);
