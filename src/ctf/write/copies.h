/* The folder and the metadata of the copy of each trace. */
#pragma once

#include "ctf/reader.h"
#include "ctf/write/describe.h"

struct traza_copy {
	const struct traza_trace *trace;
	char *folder; /* "." if it is the only one */
	uint8_t uuid[TRAZA_UUID_BYTES];
	struct traza_description description;
};

/* Start from { 0 }. It must not move once it is made. */
struct traza_copies {
	struct traza_copy *items;
	size_t count;
	struct traza_table index; /* by trace, and by folder */
};

/* Makes the folders in @dir, named as they are below the one that holds them all. */
struct traza_error *traza_copies_make(struct traza_copies *copies,
				      const struct traza_reader *reader, int dir);
struct traza_copy *traza_copies_find(const struct traza_copies *copies,
				     const struct traza_trace *trace);
void traza_copies_cleanup(struct traza_copies *copies);
