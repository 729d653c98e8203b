/* Finds 32-bit programs on a 64-bit kernel, whose system calls pass by the tracepoints with names.
 */
#pragma once

#include <sys/types.h>

#include "base/util.h"

/* Whether the process @pid runs one. If it has ended, or @pid is 0, it goes by the file @path. */
bool traza_is_compat_program(pid_t pid, const char *path);
