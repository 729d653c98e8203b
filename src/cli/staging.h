/*
 * A folder of traces that appears only once it is complete: it is written under a hidden name, and
 * renamed at the end. A folder that exists is kept, since it may be private, a mount point or
 * someone's working directory; then the hidden one is inside it, and its entries move up.
 */
#pragma once

#include "base/error.h"

/* Start from { 0 }, under TRAZA_AUTO(staging). */
struct traza_staging {
	int dir; /* where to write */
	char *path;
	char *hidden; /* NULL unless there is something to remove */
	bool exists;
	bool replaces;
};

/*
 * @path must be absent or an empty folder. With @force it may also hold traces, but nothing else.
 * Until the cleanup, SIGINT, SIGTERM and SIGHUP only make traza_staging_check() fail.
 */
struct traza_error *traza_staging_open(struct traza_staging *staging, const char *path, bool force);
/* Whether the folder that would be replaced is, or holds, @path. */
bool traza_staging_covers(const struct traza_staging *staging, const char *path);
struct traza_error *traza_staging_check(void);
struct traza_error *traza_staging_commit(struct traza_staging *staging);
/* The same two for one file, which is to be written as TRAZA_STAGED_FILE in @dir. */
#define TRAZA_STAGED_FILE "file"
struct traza_error *traza_staging_open_file(struct traza_staging *staging, const char *path,
					    bool force);
struct traza_error *traza_staging_commit_file(struct traza_staging *staging);
/* Removes what was not committed. If a signal was held back, it then ends the process. */
void traza_staging_cleanup(struct traza_staging *staging);
