/* Keeps the lock waits of an exported trace readable. */
#pragma once

#include "ctf/write/copier.h"

/*
 * Waits mean nothing without the statement that names their locks and modules, which a range or a
 * selector easily leaves out.
 */
struct traza_lock_export {
	const struct traza_kind *last_kind;
	bool possible; /* the source has a statement */
	bool waits;
	bool statement;
};

struct traza_lock_export traza_lock_export_begin(const struct traza_reader *reader);
/* Is told of the events that are copied. */
void traza_lock_export_note(struct traza_lock_export *export, const struct traza_event *events,
			    size_t count);
/* Copies the statements of @reader if waits were copied without any. */
struct traza_error *traza_lock_export_complete(const struct traza_lock_export *export,
					       struct traza_reader *reader,
					       struct traza_copier *copier);
