/* Tells a lock from a condition. To the kernel they are alike, so it goes by names in the stack. */
#pragma once

#include "record/futex/waits.h"
#include "symbols/symbols.h"

#define TRAZA_LOCK_FUTEX TRAZA_LOCK_KINDS /* a lock of no kind that pthreads has */

struct traza_futex_kind {
	enum traza_lock_kind kind;
	bool paired; /* it is waited for on either half of a word of 64 bits */
};

/* @modules are by their numbers. */
struct traza_futex_kind traza_futex_kind(const struct traza_futex_group *group,
					 struct traza_module *const *modules);
