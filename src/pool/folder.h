/*
 * The runtime folder, which holds a user's gate and pools. These functions never allocate, and
 * return a negative errno value on failure; -EPERM means a wrong owner, mode or type.
 */
#pragma once

#include <sys/types.h>

#include "pool/gate.h"

#define TRAZA_FOLDER_VARIABLE "TRAZA_RUNTIME_DIR"
/* "ID,ID:FOLDER": the recordings that a command was started under, and where they are. */
#define TRAZA_RECORDING_VARIABLE "TRAZA_RECORDING"
#define TRAZA_FOLDER_PREFIX "/dev/shm/traza"
#define TRAZA_FOLDER_PATH_MAX 1024

struct traza_file_name {
	char text[32];
};

/* Whether TRAZA_DISABLE keeps the library inert. */
bool traza_folder_is_disabled(void);

/* Writes "@prefix-@user" to @path, which has TRAZA_FOLDER_PATH_MAX bytes. False if too long. */
bool traza_folder_path_of(char *path, const char *prefix, uid_t user);
/* The same for @path, made absolute so that it survives chdir(), with no slash at its end. */
bool traza_folder_path_absolute(char *out, const char *path);
/* Opens the folder @path, relative to @dir, if @user owns it and nobody else may write to it. */
int traza_folder_open(int dir, const char *path, uid_t user, bool create);
/* Opens the regular file @name if it is private to @user, and gives its size. */
int traza_folder_open_file(int folder, const char *name, int flags, uid_t user, uint64_t *size);
/* Opens the gate for reading and writing, and makes it first if need be. */
int traza_folder_open_gate(int folder, uid_t user);

/* "@kind-@id", in hex: the name of a recording's pool or socket. */
struct traza_file_name traza_folder_file_name(const char *kind, uint64_t id);
