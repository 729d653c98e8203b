/* Finds a command on PATH. */
#pragma once

#include "base/error.h"

/* Finds @name as the shell does. The error's code is ENOENT if there is no such command. */
struct traza_error *traza_program_find(const char *name, char **path);
