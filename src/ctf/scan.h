/* Visits events on several threads, for work that does not depend on their order. */
#pragma once

#include "ctf/reader.h"

/* Takes @count events of one packet, which are valid until it returns. An error ends the scan. */
typedef struct traza_error *traza_visit_fn(void *worker, const struct traza_event *events,
					   size_t count);

/* How many workers are worth starting on @reader: at least 1. */
size_t traza_scan_workers(const struct traza_reader *reader);

/* Runs a thread for each of the @count states at @workers, which are @size bytes apart. */
struct traza_error *traza_scan(struct traza_reader *reader, const struct traza_pass *pass,
			       traza_visit_fn *visit, void *workers, size_t count, size_t size);
