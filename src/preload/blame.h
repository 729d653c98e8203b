/*
 * Whose fault a wait was. A holder that finds waiters as it lets go leaves its stack in the lock's
 * record, and a waiter picks from those the hold that covered most of its wait.
 */
#pragma once

#include "preload/records.h"

/* Before the lock is released. The hold lasted @from one time @to another. */
void traza_blame_leave(struct traza_ledger_lock *record, uint64_t from, uint64_t to,
		       struct traza_caller releasing, struct traza_caller took);

/* Before the waiter's own acquisition is counted. All 0 if nobody is known. */
struct traza_ledger_blame traza_blame_find(const struct traza_ledger_lock *record, uint64_t from,
					   uint64_t to);

/* Makes the place of the present hold known outside the process. */
void traza_blame_name_site(struct traza_ledger_lock *record);
