/* Finds Traza's private libraries from this program's own place, so that a tree can be moved. */
#pragma once

#include "base/error.h"

/*
 * Sets *@folder to the real path of the folder that holds the file @name: @installed, under the
 * private folder of an installation, or @built in the build tree. Free it with free().
 */
struct traza_error *traza_installation_find(const char *installed, const char *built,
					    const char *name, char **folder);
