/* Writes futex waits as a trace of the events in pool/lock_events.h. */
#pragma once

#include "record/futex/waits.h"
#include "record/locks/scribe.h"

/* Start from { 0 }, under TRAZA_AUTO(futex_ledger). It must not move. */
struct traza_futex_ledger {
	int folder; /* borrowed */
	struct traza_notes notes;
	struct traza_scribe waits;
	uint64_t time; /* of the last wait */
	size_t used;
	char queued[128 << 10];
};

struct traza_error *traza_futex_ledger_open(struct traza_futex_ledger *ledger, int folder);
/* As traza_futex_waits.ended, with the ledger as @data. */
void traza_futex_ledger_add(void *data, const struct traza_futex_wait *wait, uint64_t time,
			    enum traza_lock_outcome outcome);
void traza_futex_ledger_lose(struct traza_futex_ledger *ledger, uint64_t count, uint64_t time);
void traza_futex_ledger_flush(struct traza_futex_ledger *ledger);
/* Adds the statement as of @time, with @lost in all. Returns the first fault in writing, if any. */
struct traza_error *traza_futex_ledger_finish(struct traza_futex_ledger *ledger,
					      const struct traza_futex_waits *waits,
					      uint64_t processes, uint64_t lost, uint64_t time);
void traza_futex_ledger_cleanup(struct traza_futex_ledger *ledger);
