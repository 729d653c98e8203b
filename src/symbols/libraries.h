/* Finds the shared libraries that a program needs, in the loader's order, without running it. */
#pragma once

#include "base/error.h"

#define TRAZA_LIBRARIES_MAX 4096

/* Start from { 0 }, under TRAZA_AUTO(libraries). */
struct traza_libraries {
	struct traza_library {
		char *name;    /* as it was asked for */
		char *path;    /* NULL if it was not found */
		size_t parent; /* the one that first needed it */
		char *rpath;   /* its DT_RPATH, which also serves those that it needs */
		char *origin;  /* what $ORIGIN means in it */
	} * items;	       /* the program itself comes first */
	size_t count;
	size_t capacity;
};

/* Goes by DT_RPATH, LD_LIBRARY_PATH, DT_RUNPATH, the loader's cache and the usual folders. */
struct traza_error *traza_libraries_find(struct traza_libraries *libraries, const char *program);
void traza_libraries_cleanup(struct traza_libraries *libraries);

/* Returns true to end the walk. */
typedef bool traza_libraries_visit(void *context, const char *name, const char *path);
/*
 * Visits every library in the loader's cache or, if there is none, in the usual folders. Returns
 * whether @visit ended the walk.
 */
bool traza_libraries_each_installed(traza_libraries_visit *visit, void *context);
/* Whether @path was built for the machine that this program was. */
bool traza_libraries_is_native(const char *path);
