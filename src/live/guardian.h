/* A process that does nothing, unless this one is killed: then it cleans up after it. */
#pragma once

#include "base/error.h"

/* Start from { 0 }. */
struct traza_guardian {
	bool started;
	int line; /* it sees our end close */
};

/* @clean_up gets a copy of this process's memory and descriptors as they are now. */
struct traza_error *traza_guardian_start(struct traza_guardian *guardian,
					 void (*clean_up)(void *context), void *context);
/* Sends it away with nothing done. Accepts one that never started. */
void traza_guardian_dismiss(struct traza_guardian *guardian);
