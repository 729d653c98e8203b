/* Decides whether this process is in a recording's target. */
#pragma once

#include "pool/gate.h"

/* Whether it is certainly not. This makes no system call. */
bool traza_member_ruled_out(const struct traza_gate_slot *slot);

/* Inside a guard. */
bool traza_member_of(const struct traza_gate_slot *slot, uint64_t id);
