/* A ledger as its recorder holds it: the mapping, and a private copy of its shape. */
#pragma once

#include "pool/ledger.h"
#include "record/runtime.h"
#include "record/totals.h"

struct traza_book {
	struct traza_ledger *ledger;
	struct traza_ledger_shape shape;
	uint64_t id;
	/* Of the statements in the recording's own trace. */
	uint64_t events;
	uint64_t bytes;
	int failure; /* the errno value of the first that could not be written */
};

/* Makes the ledger of the recording @id, with all its memory. On failure it leaves nothing. */
struct traza_error *traza_book_create(const struct traza_runtime *runtime, uint64_t id,
				      const struct traza_timebase *timebase, bool order,
				      struct traza_book **out);
/* Maps the one that a dead recorder left. Sets *@out to NULL if the recording had none. */
struct traza_error *traza_book_open(const struct traza_runtime *runtime, uint64_t id,
				    struct traza_book **out);

/* Notes that the recorder was alive at @now. Accepts NULL. */
void traza_book_beat(struct traza_book *book, uint64_t now);

/* Accepts NULL. */
void traza_book_add_totals(const struct traza_book *book, struct traza_totals *totals);

/* Removes the recording's ledger, if it has one, and tells programs that still run to stop. */
void traza_book_remove(struct traza_book *book, const struct traza_runtime *runtime, uint64_t id);
void traza_book_free(struct traza_book *book); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(book)

/* How many records have ever been in use. */
static inline uint32_t traza_book_records(const struct traza_book *book)
{
	uint64_t hand = atomic_load(&book->ledger->hand);

	return (uint32_t)MIN(hand, book->shape.lock_count);
}
