/* The part that each kind of event plays in the timelines, and what the traces can show at all. */
#pragma once

#include "ctf/arena.h"
#include "ctf/reader.h"

enum traza_part_played {
	TRAZA_PLAYS_NOTHING,
	TRAZA_PLAYS_SINGLE,
	TRAZA_PLAYS_ENTER,
	TRAZA_PLAYS_LEAVE,
	TRAZA_PLAYS_KEYED, /* either half of traza_begin() and traza_end() */
	TRAZA_PLAYS_WAIT,
};

/* Start from { 0 }. It borrows from the reader. */
struct traza_cast {
	struct traza_actor {
		enum traza_part_played part;
		const char *name; /* of the event, or of the scope that it is half of */
		bool in_order;	  /* its trace cannot be charted packet by packet */
	} * actors;		  /* by kind */
	size_t count;
	unsigned int declared; /* enum traza_evidence */
	bool has_scopes, has_locks;
	struct traza_arena *arena;
};

struct traza_error *traza_cast_make(struct traza_cast *cast, const struct traza_reader *reader);
void traza_cast_cleanup(struct traza_cast *cast);

/* Whether the timelines of @trace need its events in time order. */
bool traza_trace_needs_order(const struct traza_trace *trace);
/* The system call that an event of @kind enters, or NULL. */
const char *traza_kind_entered_call(const struct traza_kind *kind);
