/* The folder that a recording goes to. Nothing in it is overwritten unless that is asked for. */
#pragma once

#include "base/error.h"

struct traza_home {
	char *path; /* as it was given or made up */
	char *absolute;
	int folder;
	unsigned int created; /* how many of the path's last parts did not exist */
};

/* Whether @path could be used, without touching it. Accepts NULL. */
struct traza_error *traza_home_check(const char *path, bool force);
/*
 * Makes the folder, or takes an empty one. @path may be NULL, for a new trace-DATE-TIME. With
 * @force, it removes the trace that is there, and leaves any other file alone.
 */
struct traza_error *traza_home_open(const char *path, bool force, struct traza_home **out);
/* Removes the trace again, and the folders that were made for it. */
void traza_home_undo(struct traza_home *home);
/* Removes the trace at @path, and the folder too if nothing else is in it. */
void traza_home_remove(const char *path);
void traza_home_free(struct traza_home *home); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(home)
