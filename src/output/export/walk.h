/*
 * Reads traces once, and tells a sink their events, their slices and the states of their threads.
 * Its memory grows with threads and with open begins, not with events.
 */
#pragma once

#include "analysis/query.h"
#include "output/export/sink.h"

/*
 * @spec chooses the events, which are counted in *@count. A slice is told if either of its events
 * is chosen, and states are told for all of the range. @check is called now and then, and its error
 * ends the walk.
 */
struct traza_error *traza_walk_export(const struct traza_query_spec *spec, struct traza_sink *sink,
				      struct traza_error *(*check)(void), uint64_t *count);
