/*
 * Whose fault a wait was. A holder that finds waiters as it lets go leaves its stack in the lock's
 * record, and a waiter picks from those the hold that covered most of its wait.
 */
#pragma once

#include "preload/records.h"

TRAZA_INLINE uint64_t traza_blame_overlap(const struct traza_ledger_blame *blame, uint64_t since)
{
	return traza_ticks_between(MAX(blame->from, since), blame->to);
}

/* Whether the present hold, if it ends @now, is sure to be blamed by no waiter. */
TRAZA_INLINE bool traza_blame_is_outweighed(const struct traza_ledger_lock *record, uint64_t now)
{
	uint64_t last = record->last_arrival;

	return traza_blame_overlap(&record->blames[record->rival % TRAZA_LEDGER_BLAMES], last) >
	       traza_ticks_between(MAX(record->since, last), now);
}

/* Before the lock is released. The hold lasted @from one time @to another. */
void traza_blame_leave(struct traza_ledger_lock *record, uint64_t from, uint64_t to,
		       struct traza_caller releasing, struct traza_caller took);

/* Before the waiter's own acquisition is counted. All 0 if nobody is known. */
struct traza_ledger_blame traza_blame_find(const struct traza_ledger_lock *record, uint64_t from,
					   uint64_t to);

/* Makes the place of the present hold known outside the process. */
void traza_blame_name_site(struct traza_ledger_lock *record);
