/* Finds the separate debug file that a program names in its .gnu_debuglink. */
#pragma once

#include "base/util.h"

#define TRAZA_DEBUG_FOLDER "/usr/lib/debug"

struct traza_debuglink {
	const char *program;
	size_t root_length; /* of the start of @program that is another process's root */
	const char *name;   /* NULL for the program's own name and ".debug" */
	uint32_t crc;	    /* of the debug file; it decides only if there is no build id */
	const uint8_t *id;
	size_t id_length;
};

/* Returns a descriptor, and sets *@path to a heap string; or -1. libdw must be loaded. */
int traza_debuglink_open(const struct traza_debuglink *link, char **path);

/* Opens @path to read if it is a regular file, or returns -1. A device is never opened. */
int traza_open_regular(const char *path);
