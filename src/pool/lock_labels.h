/* The labels of the enumerations in lock_events.h, for those who write the events. */
#pragma once

#include "pool/lock_events.h"
#include "traza.h"

static const struct traza_label traza_lock_kind_labels[] = {
	{ TRAZA_LOCK_MUTEX, "mutex" },	       { TRAZA_LOCK_RWLOCK, "rwlock" },
	{ TRAZA_LOCK_SPINLOCK, "spinlock" },   { TRAZA_LOCK_SEMAPHORE, "semaphore" },
	{ TRAZA_LOCK_CONDITION, "condition" },
};

static const struct traza_label traza_lock_mode_labels[] = {
	{ TRAZA_LOCK_EXCLUSIVE, "exclusive" },
	{ TRAZA_LOCK_SHARED, "shared" },
};

static const struct traza_label traza_lock_outcome_labels[] = {
	{ TRAZA_LOCK_ACQUIRED, "acquired" },
	{ TRAZA_LOCK_TIMEOUT, "timeout" },
	{ TRAZA_LOCK_INTERRUPTED, "interrupted" },
};
