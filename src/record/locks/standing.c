#include "record/locks/standing.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

#include "base/file.h"

/* The ledger's states that are in force, by thread. */
struct states {
	struct traza_ledger_state *items;
	size_t count;
};

static int by_thread(const void *left, const void *right)
{
	const struct traza_ledger_state *a = left;
	const struct traza_ledger_state *b = right;

	return a->pid != b->pid ? TRAZA_COMPARE(a->pid, b->pid) : TRAZA_COMPARE(a->tid, b->tid);
}

static void collect(const struct traza_ledger *ledger, struct states *states)
{
	for (size_t i = 1; i < TRAZA_LEDGER_STATES; i++) {
		const struct traza_ledger_state *state = &ledger->states[i];
		struct traza_ledger_state *copy = &states->items[states->count];

		if (!atomic_load(&state->doing))
			continue;
		memcpy(copy, state, sizeof(*copy));
		/* One that has changed meanwhile is of a thread that is not stuck. */
		if (atomic_load(&state->doing) && state->since == copy->since && copy->doing &&
		    !traza_ledger_has_exited(ledger, copy->process))
			states->count++;
	}
	qsort(states->items, states->count, sizeof(*states->items), by_thread);
}

static bool is_alive(uint32_t pid)
{
	return (int32_t)pid > 0 && (kill((pid_t)pid, 0) == 0 || errno != ESRCH);
}

/* A holder has left no name, but may have one as a waiter, or may still be there. */
static void find_name(const struct states *states, struct traza_ledger_state *hold)
{
	TRAZA_AUTO(text) struct traza_text name = { 0 };
	const struct traza_ledger_state *other =
		bsearch(hold, states->items, states->count, sizeof(*hold), by_thread);
	char path[64];

	memset(hold->comm, 0, sizeof(hold->comm));
	snprintf(path, sizeof(path), "/proc/%u/task/%u/comm", hold->pid, hold->tid);
	if (traza_file_read(AT_FDCWD, path, TRAZA_COMM_SIZE, &name) == 0 && name.length > 0)
		memcpy(hold->comm, name.data, name.length - 1);
	else if (other && other->doing != TRAZA_LEDGER_READING)
		memcpy(hold->comm, other->comm, sizeof(hold->comm));
}

static void add_state(struct traza_statement *statement, const struct traza_ledger_state *state,
		      bool holds)
{
	const struct traza_ledger_use *use = &state->use;
	struct traza_scribe_value stack = traza_statement_stack(statement, use->stack);
	uint32_t kind = traza_ledger_group(statement->book->ledger, use->group)->origin.kind;

	if (stack.number == 0)
		stack = (struct traza_scribe_value){ MIN(state->count, TRAZA_LOCK_FRAMES_MAX),
						     state->frames };
	traza_scribe_add(
		&statement->scribe, holds ? TRAZA_STATEMENT_HELD : TRAZA_STATEMENT_WAITING,
		(struct traza_scribe_value[]){
			{ state->pid },
			{ state->tid },
			{ sizeof(state->comm), state->comm },
			{ use->id },
			{ use->group },
			{ use->address },
			{ kind % TRAZA_LOCK_KINDS },
			{ use->mode != 0 },
			{ traza_statement_ns(
				statement, statement->time - MIN(state->since, statement->time)) },
			{ state->doing == TRAZA_LEDGER_WAITING_TIMED },
			{ is_alive(state->pid) },
			stack });
}

static void add_key_holders(struct traza_statement *statement, const struct states *states)
{
	const struct traza_ledger *ledger = statement->book->ledger;

	for (uint32_t i = 1, count = traza_book_records(statement->book); i < count; i++) {
		const struct traza_ledger_lock *record = &ledger->locks[i];

		if (!(atomic_load(&record->key) & TRAZA_KEY_HELD) ||
		    traza_ledger_has_exited(ledger, record->process))
			continue;

		struct traza_ledger_state hold = {
			.pid = record->pid,
			.tid = record->owner,
			.since = record->since,
			.use = { record->id, record->address, (uint16_t)record->group,
				 record->sp & 1, record->stack },
			.count = record->named_pc == record->pc,
			.frames = { record->named_site },
		};

		find_name(states, &hold);
		add_state(statement, &hold, true);
	}
}

bool traza_standing_add(struct traza_statement *statement)
{
	TRAZA_AUTO(heap)
	struct traza_ledger_state *items = aligned_alloc(_Alignof(struct traza_ledger_state),
							 TRAZA_LEDGER_STATES * sizeof(*items));
	struct states states = { items };

	if (!items)
		return false;
	collect(statement->book->ledger, &states);
	add_key_holders(statement, &states);
	for (size_t i = 0; i < states.count; i++) {
		struct traza_ledger_state hold = items[i];

		if (hold.doing != TRAZA_LEDGER_READING)
			continue;
		find_name(&states, &hold);
		add_state(statement, &hold, true);
	}
	for (size_t i = 0; i < states.count; i++) {
		if (items[i].doing != TRAZA_LEDGER_READING)
			add_state(statement, &items[i], false);
	}
	return true;
}
