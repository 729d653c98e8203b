/* Tells a lock from a condition. To the kernel they are alike, so it goes by names in the stack. */
#pragma once

#include "record/futex/waits.h"
#include "symbols/symbols.h"

#define TRAZA_LOCK_FUTEX TRAZA_LOCK_KINDS /* a lock of no kind that pthreads has */

/* @modules are by their numbers. */
enum traza_lock_kind traza_futex_kind(const struct traza_futex_group *group,
				      struct traza_module *const *modules);
