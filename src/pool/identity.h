/* Tells who a process is, from /proc. It never allocates. */
#pragma once

#include "pool/gate.h"

/*
 * Reads the process @pid, or this one if @pid is 0, and its parent's pid. Pids are those of the
 * mounted /proc. The namespace is 0 where it may not be read. Returns 0 or a negative errno value.
 */
int traza_identity_read(uint32_t pid, struct traza_identity *out, uint32_t *parent);

/* Now, on the scale of a process's start. */
uint64_t traza_identity_now(void);

/* A number that differs each time a machine starts, or 0 if it cannot be read. */
uint64_t traza_identity_boot(void);
