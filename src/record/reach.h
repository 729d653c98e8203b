/*
 * Finds the runtime folders through which a target's processes can be reached, with no signal and
 * no ptrace: a process shows its gate in its memory map.
 */
#pragma once

#include "control/json.h"
#include "record/maps.h"
#include "record/runtime.h"

#define TRAZA_REACH_MAX 64

struct traza_reached {
	struct traza_runtime *runtime;
	bool needs_pool; /* else the recording is only announced in its gate */
};

/* Start from { 0 }. It only grows, and holds no folder twice. */
struct traza_reach {
	struct traza_reached items[TRAZA_REACH_MAX];
	size_t count;
};

/* Adds this user's own folder. */
struct traza_error *traza_reach_own(struct traza_reach *reach);

/*
 * Adds what the process @pid needs, and identifies it; or says that it is not instrumented or why
 * it cannot be reached. With @children, one that is not instrumented will do, for its children.
 * Without, one that has only just started is given a moment to load its libraries.
 */
struct traza_error *traza_reach_process(struct traza_reach *reach, pid_t pid, bool children,
					struct traza_identity *identity);

/*
 * Whether other users' folders are to be looked for: by root, unless TRAZA_RUNTIME_DIR confines it
 * to the programs that use that folder.
 */
bool traza_reach_is_wide(void);
/* For root: adds what every running process needs. What cannot be reached goes to @warnings. */
void traza_reach_running(struct traza_reach *reach, json_object *warnings);
/* If the reach is wide: adds the usual folder of each user who has one. */
void traza_reach_users(struct traza_reach *reach);

/* Now, in clock ticks since boot, but later than the start of every child that @pid has had. */
uint64_t traza_reach_beginning(pid_t pid);

void traza_reach_cleanup(struct traza_reach *reach);
