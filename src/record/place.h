/* A folder that a recorder writes to, and whose files they become. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Under sudo, what is written belongs to the user who typed the command. */
void traza_place_hand_over(int fd);

/* Creates the file @name, which must not exist. Returns -1 and sets errno on failure. */
int traza_place_create_file(int folder, const char *name);
/* Opens a file or a folder that exists, following no link. Returns -1 and sets errno on failure. */
int traza_place_open(int folder, const char *name, int flags);
/* Creates and opens the private folder @name. Returns -1 and sets errno on failure. */
int traza_place_create_folder(int folder, const char *name);
/* Removes @name and all that it holds, following no link. Returns 0 or an errno value. */
int traza_place_remove(int folder, const char *name);

/* Writes all of @bytes at @offset. Returns 0 or an errno value. */
int traza_place_write_at(int fd, const void *bytes, size_t length, uint64_t offset);

/* Calls @visit for each entry of @folder, until it returns other than 0, and returns that. */
int traza_place_each(int folder, int (*visit)(void *context, int folder, const char *name),
		     void *context);

/* Whether two descriptors are of one file. */
bool traza_place_is_same(int a, int b);
