/* The part of a statement that says who holds what, and who waits for what. */
#pragma once

#include "record/locks/book.h"
#include "record/locks/schema.h"

/* One that is being written. */
struct traza_statement {
	const struct traza_book *book;
	uint64_t time;
	struct traza_scribe scribe;
};

static inline void traza_statement_cleanup(struct traza_statement *statement)
{
	traza_scribe_cleanup(&statement->scribe);
}

static inline uint64_t traza_statement_ns(const struct traza_statement *statement, uint64_t ticks)
{
	return traza_timebase_ns(&statement->scribe.notes.timebase, ticks);
}

static inline struct traza_scribe_value
traza_statement_stack(const struct traza_statement *statement, uint32_t id)
{
	uint32_t count;
	const uint64_t *frames = traza_ledger_stack(statement->book->ledger, id, &count);

	return (struct traza_scribe_value){ count, frames };
}

/* Returns false if memory ran out. */
bool traza_standing_add(struct traza_statement *statement);
