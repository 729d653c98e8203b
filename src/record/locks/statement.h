/* Writes what a ledger holds as events, in the folder locks/ of a trace. It trusts nothing there.
 */
#pragma once

#include "record/drain.h"
#include "record/locks/book.h"

#define TRAZA_STATEMENT_FOLDER "locks"

struct traza_statement_result {
	uint64_t events;
	uint64_t bytes;
	int failure; /* an errno value */
};

/*
 * Writes it beside @output, in place of any that is there, with the time @time. @drain is that of
 * the ledger's pool. Does nothing if that has none.
 */
struct traza_statement_result traza_statement_write(const struct traza_drain *drain,
						    const struct traza_output *output,
						    uint64_t time);

/* About how many bytes that would take now. It is cheap, and accepts NULL. */
uint64_t traza_statement_estimate(const struct traza_book *book);

/* Writes it for the recording's own trace, as of now. The book keeps the result. */
void traza_statement_file(const struct traza_drain *drain, const struct traza_output *output);
