#include "preload/states.h"

#include <string.h>

#define SEARCH_MAX 512
#define COMM_AGE_NS 100000000
#define STUCK_PER_SECOND 10 /* a shorter wait than this part of a second is mere contention */

/* A thread comes back to the entry that it had, which is then in its own cache. */
static uint32_t claim(void)
{
	struct traza_ledger *ledger = traza_preload.ledger;

	for (uint32_t i = 0; i < SEARCH_MAX; i++) {
		uint32_t at = (traza_taker.state + i) % TRAZA_LEDGER_STATES;
		uint32_t process = atomic_load(&ledger->states[at].process);

		if (at == 0 || (process && !traza_ledger_has_exited(ledger, process)) ||
		    !atomic_compare_exchange_strong(&ledger->states[at].process, &process,
						    traza_taker_process()))
			continue;
		if (i > TRAZA_HOLDS_MAX)
			traza_taker.state = at;
		return at;
	}
	traza_taker.state += SEARCH_MAX;
	traza_preload_count(TRAZA_LEDGER_STATES_LOST);
	return 0;
}

uint32_t traza_state_begin(enum traza_ledger_doing doing, const struct traza_ledger_use *use,
			   uint64_t since, const uint64_t *frames, uint32_t count)
{
	uint32_t at = claim();
	struct traza_ledger_state *state = &traza_preload.ledger->states[at];

	if (!at)
		return 0;
	state->pid = traza_taker.pid;
	state->tid = traza_taker.tid;
	state->since = since;
	state->use = *use;
	state->count = count;
	for (uint32_t i = 0; i < count; i++)
		state->frames[i] = frames[i];
	if (doing != TRAZA_LEDGER_READING)
		memcpy(state->comm, traza_thread_comm(COMM_AGE_NS), sizeof(state->comm));
	/* Release, pairs with the recorder's load: the rest is set. */
	atomic_store_explicit(&state->doing, doing, memory_order_release);
	return at;
}

void traza_state_end(uint32_t state)
{
	struct traza_ledger_state *entry = &traza_preload.ledger->states[state];

	if (!state ||
	    atomic_load_explicit(&entry->process, memory_order_relaxed) != traza_taker_process())
		return;
	atomic_store_explicit(&entry->doing, TRAZA_LEDGER_UNKNOWN, memory_order_relaxed);
	/* Release, pairs with the next claim. */
	atomic_store_explicit(&entry->process, 0, memory_order_release);
}

bool traza_states_are_stuck(void)
{
	struct traza_ledger *ledger = traza_preload.ledger;
	uint32_t process = (uint32_t)(atomic_load(&traza_preload_self.epoch) >> 32);
	uint64_t now = traza_preload_now();

	for (uint32_t at = 1; at < TRAZA_LEDGER_STATES; at++) {
		const struct traza_ledger_state *state = &ledger->states[at];
		const struct traza_ledger_origin *origin =
			&traza_ledger_group(ledger, state->use.group)->origin;

		if (atomic_load(&state->process) == process &&
		    atomic_load(&state->doing) >= TRAZA_LEDGER_WAITING &&
		    origin->kind != TRAZA_LOCK_CONDITION &&
		    !(origin->flags & TRAZA_LOCK_FLAG_COUNTING) &&
		    traza_ticks_between(state->since, now) >=
			    traza_preload.frequency / STUCK_PER_SECOND)
			return true;
	}
	return false;
}
