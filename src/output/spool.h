/*
 * Prints the events of a query on every core. Each thread in turn takes a batch from the query,
 * formats it while the others do theirs, and writes it when the batch before is out.
 */
#pragma once

#include <stdatomic.h>

#include "output/events.h"

struct traza_spool_spec {
	const struct traza_query_spec *query;
	const struct traza_event_format *format;
	struct traza_print_options options;
	const atomic_bool *stop; /* may be NULL; once it is set, no further batch is begun */
	int fd;			 /* if it is a terminal, no control character reaches it */
	const char *name;	 /* of that, for errors */
};

struct traza_spool;

/* Borrows what @spec points to, and writes the format's heading. */
struct traza_error *traza_spool_new(const struct traza_spool_spec *spec, struct traza_spool **out);
/* Prints what @query has. While following, call it again when that has more. */
struct traza_error *traza_spool_drain(struct traza_spool *spool, struct traza_query *query);
void traza_spool_free(struct traza_spool *spool); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(spool)
