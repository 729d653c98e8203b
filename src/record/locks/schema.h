/* The classes of a statement's events, as pool/lock_events.h describes them. */
#pragma once

#include "record/locks/scribe.h"

enum traza_statement_class {
	TRAZA_STATEMENT_SUMMARY,
	TRAZA_STATEMENT_MODULE,
	TRAZA_STATEMENT_GROUP,
	TRAZA_STATEMENT_REALTIME,
	TRAZA_STATEMENT_ORDER,
	TRAZA_STATEMENT_HELD,
	TRAZA_STATEMENT_WAITING,
	TRAZA_STATEMENT_CLASSES,
};

extern const struct traza_scribe_class traza_statement_schema[TRAZA_STATEMENT_CLASSES];
