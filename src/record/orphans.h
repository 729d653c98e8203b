/* Pools that belong to no recording: their recorder died as it started, or their entry was removed.
 */
#pragma once

#include "control/json.h"
#include "record/runtime.h"

/* An array of their paths, which the caller frees. */
json_object *traza_orphans_list(const struct traza_runtime *runtime);
/* Whether any program has used the one at @path. */
bool traza_orphans_was_used(const char *path);
/* Takes it out of the gate, so that programs stop writing to it. */
void traza_orphans_withdraw(struct traza_runtime *runtime, const char *path);
/* Removes the tracefs instances and probes of recordings that have no entry, and counts those. */
struct traza_error *traza_orphans_sweep_kernel(const struct traza_runtime *runtime, size_t *count);
/* Removes it, and the ledger of its locks. */
void traza_orphans_remove(const struct traza_runtime *runtime, const char *path);
