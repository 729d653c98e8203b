/* What every slow path starts and ends with: it blocks signals and keeps errno. */
#pragma once

#include <signal.h>

#include "base/util.h"

struct traza_guard {
	sigset_t mask;
	int saved_errno;
};

void traza_guard_enter(struct traza_guard *guard);
void traza_guard_leave(const struct traza_guard *guard);

/*
 * The process's lock, inside a guard. It is refused to the thread that holds it, which can only be
 * there because the program replaced a function of libc with one that has events.
 */
bool traza_lock_take(void);
void traza_lock_release(void);
