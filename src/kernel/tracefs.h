/*
 * Finds tracefs, and reads and writes its files. Every path is relative to a descriptor.
 *
 * libtracefs could be pointed at that descriptor through /proc/self/fd, but would replace only the
 * three short functions at the end. It cannot mount privately, and version 1.6 has no call for a
 * list of pids, a ring's counters or wake-up level, or a uprobe with a semaphore.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

/*
 * Sets *@out to the top folder of tracefs, for openat(); the caller closes it. Where tracefs is not
 * mounted, the folder is a mount that is attached nowhere, so no process's view of mounts changes.
 * An error names the privilege or the feature that is missing, and the cure.
 */
struct traza_error *traza_tracefs_open(int *out);

/* Appends the file @path under @dir to @out. */
struct traza_error *traza_tracefs_read(int dir, const char *path, struct traza_text *out);
/* Replaces a setting, as `echo TEXT > PATH` does. traza_error_code() has the kernel's answer. */
struct traza_error *traza_tracefs_write(int dir, const char *path, const char *text);
/* Adds to a list, as `echo TEXT >> PATH` does. Use it for every file that other tools share. */
struct traza_error *traza_tracefs_append(int dir, const char *path, const char *text);
