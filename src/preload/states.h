/* Shows in the ledger what a thread waits for or reads under, in case it is still so at the end. */
#pragma once

#include "preload/intern.h"

/* Returns the entry, or 0 if there is no room, which is counted. */
uint32_t traza_state_begin(enum traza_ledger_doing doing, const struct traza_ledger_use *use,
			   uint64_t since, const uint64_t *frames, uint32_t count);
void traza_state_end(uint32_t state); /* Accepts 0. */

/* Whether a thread of this process has long been waiting for a lock. It looks at every entry. */
bool traza_states_are_stuck(void);
