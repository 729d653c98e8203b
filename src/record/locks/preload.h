/* Getting the lock library into a command. */
#pragma once

#include "record/runtime.h"

/* NULL if the loader will preload a library into the program at @path. Else why not, and the cure.
 */
struct traza_error *traza_preload_obstacle(const char *path);

/* Finds the library from this program's own place, and adds it to LD_PRELOAD, after any others. */
struct traza_error *traza_preload_name_in_environment(const struct traza_runtime *runtime);
