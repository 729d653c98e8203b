/* LTTV's textDump: goes through traces in time order, with a model of states for each. */
#pragma once

#include "cli/destination.h"
#include "cli/reading.h"
#include "ltt/expression.h"

struct traza_textdump_spec {
	struct traza_reading *reading; /* open on @paths */
	char *const *paths;	       /* real ones */
	size_t count;
	const struct traza_expression *filter;
	bool stats;
	const struct traza_destination *destination;
};

struct traza_error *traza_textdump_write(const struct traza_textdump_spec *spec);
