/*
 * Pairs the scopes that begin and end within one packet, which needs no order among packets and so
 * can be done on every core. What is left over is little, and is put in order afterwards.
 */
#pragma once

#include "analysis/pairs.h"

/* A begin or an end that its packet could not pair; or, with no @kind, a gap in its thread. */
struct traza_leftover {
	int64_t time;
	const struct traza_kind *kind;
	uint64_t serial; /* of its packet */
	uint32_t stream;
	uint32_t number; /* in the order of its nesting */
	uint32_t pid;
	uint32_t tid;
	bool selected;
};

#define TRAZA_NESTING_DEPTH 64

/* Start from { .limit = ... }. One thread at a time. */
struct traza_nesting {
	size_t limit;	 /* of leftovers */
	bool overflowed; /* some were dropped, so the events must be paired in order after all */
	struct traza_leftover *leftovers;
	size_t count;
	size_t capacity;

	struct traza_leftover packet; /* what the leftovers of the present packet share */
	size_t depth;
	struct traza_open_scope {
		int64_t time;
		const struct traza_kind *kind;
		uint32_t class;
		bool selected;
	} open[TRAZA_NESTING_DEPTH];
};

/* Whether the pairs of @kind, if any, can be found this way. */
bool traza_nesting_suits(const struct traza_kind *kind);

/* Call it for each batch of events, with the first. */
void traza_nesting_visit(struct traza_nesting *nesting, const struct traza_event *event);
/* Leaves over the open scopes and then, unless it is NULL, the end @event. */
void traza_nesting_spill(struct traza_nesting *nesting, const struct traza_event *event,
			 bool selected);

TRAZA_INLINE void traza_nesting_begin(struct traza_nesting *nesting,
				      const struct traza_event *event, uint32_t class,
				      bool selected)
{
	if (TRAZA_UNLIKELY(nesting->depth == TRAZA_NESTING_DEPTH))
		traza_nesting_spill(nesting, NULL, false);
	nesting->open[nesting->depth++] =
		(struct traza_open_scope){ event->time, event->kind, class, selected };
}

/* The scope that @event ends, or NULL if it is left over. */
TRAZA_INLINE const struct traza_open_scope *traza_nesting_end(struct traza_nesting *nesting,
							      const struct traza_event *event,
							      uint32_t class, bool selected)
{
	if (TRAZA_LIKELY(nesting->depth && nesting->open[nesting->depth - 1].class == class))
		return &nesting->open[--nesting->depth];
	traza_nesting_spill(nesting, event, selected);
	return NULL;
}

/* Ends both, and moves the leftovers of @other, which may be @nesting itself, to @nesting. */
void traza_nesting_join(struct traza_nesting *nesting, struct traza_nesting *other);
/* Puts the leftovers in the order in which a merger would have given them. */
void traza_nesting_sort(struct traza_nesting *nesting);
/* As traza_pairs_take(), for a leftover. */
struct traza_error *traza_pairs_take_leftover(struct traza_pairs *pairs,
					      const struct traza_leftover *leftover,
					      struct traza_span *span);
void traza_nesting_cleanup(struct traza_nesting *nesting);
