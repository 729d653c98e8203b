#include "preload/blame.h"

#include "preload/unwind.h"

/*
 * Where a hold goes, or NULL if no waiter would pick it. So a thread that takes a lock over and
 * over while others sleep seldom unwinds its stack.
 */
static struct traza_ledger_blame *place_for(struct traza_ledger_lock *record,
					    const struct traza_ledger_blame *hold)
{
	struct traza_ledger_blame *least = record->blames;
	uint64_t first = record->first_arrival;
	uint64_t last = record->last_arrival;

	for (size_t i = 0; i < TRAZA_LEDGER_BLAMES; i++) {
		struct traza_ledger_blame *other = &record->blames[i];

		if (traza_blame_overlap(other, last) > traza_blame_overlap(hold, last)) {
			record->rival = (uint32_t)i;
			return NULL;
		}
		if (traza_blame_overlap(other, first) < traza_blame_overlap(least, first))
			least = other;
	}
	return least;
}

void traza_blame_leave(struct traza_ledger_lock *record, uint64_t from, uint64_t to,
		       struct traza_caller releasing, struct traza_caller took)
{
	struct traza_ledger_blame hold = { from, to, .tid = traza_taker.tid };
	struct traza_ledger_blame *place = place_for(record, &hold);
	struct traza_stack stack;

	if (!place)
		return;
	traza_unwind_holder(&stack, releasing, took);
	hold.site = traza_unwind_frame(took.pc);
	hold.stack = traza_intern_stack(&stack);
	/* Readers let go side by side. One that meets another leaves it to that one. */
	if (atomic_exchange(&record->blaming, 1))
		return;
	*place = hold;
	atomic_store_explicit(&record->blaming, 0, memory_order_release);
}

struct traza_ledger_blame traza_blame_find(const struct traza_ledger_lock *record, uint64_t from,
					   uint64_t to)
{
	bool held = atomic_load(&record->key) & TRAZA_KEY_HELD;
	/* The latest holder, who still has it, or let go too soon to see the waiter. */
	struct traza_ledger_blame best = { record->since, held ? to : 0, .tid = record->owner };
	bool latest = true;

	for (size_t i = 0; i < TRAZA_LEDGER_BLAMES; i++) {
		struct traza_ledger_blame other = record->blames[i];

		if (other.to >= from &&
		    traza_blame_overlap(&other, from) >= traza_blame_overlap(&best, from)) {
			best = other;
			latest = false;
		}
	}
	if (latest) {
		best.site = traza_unwind_frame((uintptr_t)record->pc);
		best.stack = record->stack;
	}
	return best;
}

void traza_blame_name_site(struct traza_ledger_lock *record)
{
	uint64_t pc = record->pc;

	if (record->named_pc == pc)
		return;
	record->named_site = traza_unwind_frame((uintptr_t)pc);
	record->named_pc = pc;
}
