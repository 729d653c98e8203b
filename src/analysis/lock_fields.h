/* The fields of lock events, by name. One that is missing, or of another type, reads as empty. */
#pragma once

#include "base/text.h"
#include "ctf/fields.h"
#include "ctf/reader.h"
#include "pool/lock_events.h"

enum traza_lock_event {
	TRAZA_LOCK_EVENT_NONE,
	TRAZA_LOCK_EVENT_WAIT,
	TRAZA_LOCK_EVENT_SUMMARY, /* from here on, those of a statement */
	TRAZA_LOCK_EVENT_MODULE,
	TRAZA_LOCK_EVENT_GROUP,
	TRAZA_LOCK_EVENT_REALTIME,
	TRAZA_LOCK_EVENT_ORDER,
	TRAZA_LOCK_EVENT_HELD,
	TRAZA_LOCK_EVENT_WAITING,
};

enum traza_lock_event traza_lock_event_of(const struct traza_kind *kind);
/* Whether @trace declares the events of a statement; and those of waits. */
bool traza_trace_has_lock_statement(const struct traza_trace *trace);
bool traza_trace_has_lock_waits(const struct traza_trace *trace);

struct traza_raw_stack {
	size_t count;
	uint64_t frames[2 * TRAZA_LOCK_FRAMES_MAX];
};

/* Each of these takes the decoded @fields of an event. */
uint64_t traza_lock_number(const struct traza_fields *fields, const char *name);
/* The label of an enumeration, which lasts as long as the reader; or NULL. */
const char *traza_lock_label(const struct traza_fields *fields, const char *name);
void traza_lock_stack(const struct traza_fields *fields, const char *name,
		      struct traza_raw_stack *out);
/* Adds a string, or bytes in hex. */
void traza_lock_text(const struct traza_fields *fields, const char *name, struct traza_text *out);
