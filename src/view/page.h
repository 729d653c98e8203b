/* The files of the page, which scripts/embed-page builds into the program. */
#pragma once

#include <stddef.h>

/* The table ends with { 0 }. */
extern const struct traza_web_file {
	const char *name;
	const unsigned char *bytes;
	size_t length;
} traza_web_files[];

/* Why there are none, or "". */
extern const char traza_web_missing[];
