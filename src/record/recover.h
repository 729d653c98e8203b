/* Saves what the buffers of a dead recorder still hold. */
#pragma once

#include "control/registry.h"

struct traza_recovery_spec {
	const char *output; /* a new trace; NULL completes the recording's own */
	bool force;
};

/*
 * Each sets *@report, which the caller frees, to the recording's last status, with "recovered" (the
 * events that were saved now) and "damaged".
 */

/* For a dead @entry. Programs stop writing, and its pools and the entry are removed. */
struct traza_error *traza_recover_entry(struct traza_entry *entry,
					const struct traza_recovery_spec *spec,
					json_object **report);
/* For a pool or a core dump, which is left as it is. Without a trace of its own, it makes a new
 * one. */
struct traza_error *traza_recover_file(const char *path, const struct traza_recovery_spec *spec,
				       json_object **report);

/* The status of a recording whose recorder cannot be asked, from its pools. The caller frees it. */
json_object *traza_recover_status(const struct traza_entry *entry, const char *state);
