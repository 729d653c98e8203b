/* What /proc tells of threads that are asleep on a futex, without stopping them. */
#pragma once

#include "record/futex/waits.h"

/* Takes the waits that @pid's threads are in, as if they had begun at @time. */
struct traza_error *traza_sleepers_take(struct traza_futex_waits *waits, pid_t pid, uint64_t time);
/* Whether the thread of @wait is still asleep on its word. */
bool traza_sleepers_confirm(const struct traza_futex_wait *wait);
/* The thread that holds the pthread mutex of @wait, or 0 if that cannot be told. */
pid_t traza_sleepers_owner(const struct traza_futex_wait *wait);
