/* A user's runtime folder and gate, as a recorder uses them. */
#pragma once

#include "base/error.h"
#include "pool/folder.h"

struct traza_owner {
	uid_t user;
	gid_t group;
};

struct traza_runtime {
	char path[TRAZA_FOLDER_PATH_MAX]; /* absolute */
	pid_t root;			  /* the process in whose root it is that; 0 for ours */
	struct traza_owner owner;
	int folder;
	int gate_fd;
	struct traza_gate *gate;
};

/* Whether TRAZA_RUNTIME_DIR names the folder. */
bool traza_runtime_is_chosen(void);
/* The folder that this user's programs use, which may not exist yet. */
struct traza_error *traza_runtime_own_path(char path[TRAZA_FOLDER_PATH_MAX]);
/* Opens this user's folder, and makes it first if need be. */
struct traza_error *traza_runtime_open_own(struct traza_runtime **out);
/*
 * Opens any user's folder, at @path under the root of the process @root, or ours if that is 0. It
 * follows no link. With @owner it must be theirs, and is made for them if need be.
 */
struct traza_error *traza_runtime_open_in(pid_t root, const char *path,
					  const struct traza_owner *owner,
					  struct traza_runtime **out);
/* A descriptor, good only for fstat(), of the gate that is there now; or -1. It makes nothing. */
int traza_runtime_peek_gate(pid_t root, const char *path);
/* Opens a file in the folder, as its owner would. Returns a descriptor or a negative errno. */
int traza_runtime_open_file(const struct traza_runtime *runtime, const char *name, int flags,
			    uint64_t *size);
void traza_runtime_free(struct traza_runtime *runtime); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(runtime)

/* Announces the recording @id, whose pool must be whole, to the programs that @target names. */
struct traza_error *traza_runtime_post(struct traza_runtime *runtime, uint64_t id,
				       const struct traza_gate_slot *target);
/* The slot of the recording @id, or NULL. */
struct traza_gate_slot *traza_runtime_find(struct traza_runtime *runtime, uint64_t id);
/* Takes the announcement back. An event that starts after this returns is not recorded. */
void traza_runtime_withdraw(struct traza_runtime *runtime, uint64_t id);
