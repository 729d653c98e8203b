/* Says what something is that is not a CTF trace, and how to get one from it. */
#pragma once

#include "base/error.h"

/* An error if @fd, which is open on @path, is a file of a known kind other than an archive. */
struct traza_error *traza_foreign_file(const char *path, int fd);
/* The error for the folder @path, in which no trace was found. */
struct traza_error *traza_foreign_folder(const char *path);
