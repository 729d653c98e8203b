/* Finds the ways in which threads that hold one lock and ask for another can block each other. */
#pragma once

#include "base/error.h"

/* A thread holds the lock @from, and asks for @to. */
struct traza_arc {
	uint64_t from;
	uint64_t to;
	uint64_t guard; /* another lock that it holds exclusively, or 0 */
	/* Arcs with the same number tell the same story. It is below the count of arcs. */
	size_t story;
	bool from_shared;
	bool to_shared;
};

/* Takes the indexes of @count arcs, each of which asks for the lock that the next one holds. */
typedef struct traza_error *traza_cycle_fn(void *context, const size_t *arcs, size_t count);

/*
 * Gives a shortest cycle through each story that is in one and has not been given yet. In a cycle,
 * no reader waits for a mere reader, and no two threads hold one lock unless both read. Sets
 * *@complete to false if the graph is so tangled that the search was cut short.
 */
struct traza_error *traza_cycles_find(const struct traza_arc *arcs, size_t count,
				      traza_cycle_fn *found, void *context, bool *complete);
