/* Looks for what would keep this user from recording, or make it worse. */
#pragma once

#include "control/json.h"

/* Adds to the array @findings: check, verdict ("ok", "warning" or "problem"), detail, and cure. */
void traza_checkup_run(json_object *findings);
/*
 * The same for kernel events and probes. Its verdicts are "ok" and "warning". @bpf_lack is what
 * Traza's own BPF program lacks here, or NULL.
 */
void traza_checkup_kernel(json_object *findings, const char *bpf_lack);
