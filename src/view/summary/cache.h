/*
 * The folder of summary files: traza/view in $XDG_CACHE_HOME or ~/.cache. A file gets its name only
 * when it is whole, and is never changed after, so any number of servers can share the folder.
 */
#pragma once

#include "ctf/reader.h"
#include "view/summary/format.h"

#define TRAZA_CACHE_DEFAULT_BYTES (UINT64_C(2) << 30)

struct traza_depot {
	char *path;	/* NULL if nothing is to be kept */
	uint64_t limit; /* on all files together */
};

/* Makes the folder. After an error, @depot keeps nothing, but can be used. */
struct traza_error *traza_depot_open(struct traza_depot *depot, uint64_t limit);
void traza_depot_cleanup(struct traza_depot *depot);

/* What the files of @reader, and this program, are like at present. */
struct traza_summary_key traza_depot_key(const struct traza_reader *reader);
/* The file that was kept for the same traces, which may be stale; or -1. */
int traza_depot_find(const struct traza_depot *depot, const struct traza_summary_key *key);
void traza_depot_forget(const struct traza_depot *depot, const struct traza_summary_key *key);

/* A file that is being written. Start from { .fd = -1 }, under TRAZA_AUTO(rough_file). */
struct traza_rough_file {
	int fd;
	char *path; /* NULL if it has none */
};

/* Unless it @may_keep, or the folder takes no file, it is a temporary file with no name. */
struct traza_error *traza_depot_create(const struct traza_depot *depot, bool may_keep,
				       struct traza_rough_file *file);
/* Names @file, and removes the files that were used longest ago until all fit in the limit. */
void traza_depot_keep(const struct traza_depot *depot, struct traza_rough_file *file,
		      const struct traza_summary_key *key);
void traza_rough_file_cleanup(struct traza_rough_file *file);
