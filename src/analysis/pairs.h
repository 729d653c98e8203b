/*
 * Pairs the ends of scopes with their begins: by thread and nesting for traza_scope(), by process
 * and first field for traza_begin() and traza_end(). No pair spans events that were lost or
 * damaged.
 */
#pragma once

#include "ctf/event.h"

/* Past this many begins with no end yet, the oldest are given up as unmatched. */
#define TRAZA_MAX_OPEN_BEGINS (UINT32_C(1) << 19)

enum traza_pairing {
	TRAZA_PAIRING_BEGIN = 1 << 0,
	TRAZA_PAIRING_END = 1 << 1,
	TRAZA_PAIRING_KEYED = 1 << 2,
};

/* The bits of enum traza_pairing; 0 if the events of @kind stand alone. */
unsigned int traza_kind_pairing(const struct traza_kind *kind);

/* All the pairs of one name. */
struct traza_span_class {
	char *name;		   /* without _begin or _end */
	uint64_t unmatched_begins; /* of those that were marked, and are given up so far */
};

/* What one event was to the pairs. */
struct traza_span {
	unsigned int pairing; /* if 0, nothing else is set */
	uint32_t class;	      /* for traza_pairs_class() */
	int64_t duration;     /* for an end that has a begin; else -1 */
	bool marked;	      /* that begin was */
	/* Of a begin, or of an end's: below TRAZA_MAX_OPEN_BEGINS, and no other open one has it. */
	uint32_t slot;
};

struct traza_pairs;

struct traza_error *traza_pairs_new(struct traza_pairs **out);
/* Takes each event in time order. Call traza_pairs_mark() right after a begin that matters. */
struct traza_error *traza_pairs_take(struct traza_pairs *pairs, const struct traza_event *event,
				     struct traza_span *span);
void traza_pairs_mark(struct traza_pairs *pairs);
/* The thread @origin lost events here. traza_pairs_take() sees to this where a packet says so. */
struct traza_error *traza_pairs_take_gap(struct traza_pairs *pairs,
					 const struct traza_origin *origin);
/* Sets the pairing and the class of @span to those of every event of @kind. */
struct traza_error *traza_pairs_classify(struct traza_pairs *pairs, const struct traza_kind *kind,
					 struct traza_span *span);
/* Gives up every begin that is still open. */
void traza_pairs_finish(struct traza_pairs *pairs);
/* NULL past the last. Valid until the next event; the name lasts as long as @pairs. */
const struct traza_span_class *traza_pairs_class(const struct traza_pairs *pairs, size_t index);
void traza_pairs_free(struct traza_pairs *pairs); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(pairs)
