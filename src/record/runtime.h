/* A user's runtime folder and gate, as a recorder uses them. */
#pragma once

#include "base/error.h"
#include "pool/folder.h"

struct traza_runtime {
	char path[TRAZA_FOLDER_PATH_MAX]; /* absolute */
	uid_t user;
	int folder;
	int gate_fd;
	struct traza_gate *gate;
};

/* The folder that this user's programs use, which may not exist yet. */
struct traza_error *traza_runtime_own_path(char path[TRAZA_FOLDER_PATH_MAX]);
/* Opens this user's folder, and makes it first if need be. */
struct traza_error *traza_runtime_open_own(struct traza_runtime **out);
void traza_runtime_free(struct traza_runtime *runtime); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(runtime)

/* Announces the recording @id, whose pool must be whole, to the programs that @target names. */
struct traza_error *traza_runtime_post(struct traza_runtime *runtime, uint64_t id,
				       const struct traza_gate_slot *target);
/* The slot of the recording @id, or NULL. */
struct traza_gate_slot *traza_runtime_find(struct traza_runtime *runtime, uint64_t id);
/* Takes the announcement back. An event that starts after this returns is not recorded. */
void traza_runtime_withdraw(struct traza_runtime *runtime, uint64_t id);
