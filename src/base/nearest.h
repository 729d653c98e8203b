/* Finds the known name that a misspelt one most likely meant. */
#pragma once

#include "base/util.h"

struct traza_nearest {
	const char *wanted;
	const char *best; /* borrowed from an offer; NULL until there is one */
	size_t distance;
};

#define TRAZA_NEAREST(name) ((struct traza_nearest){ .wanted = (name) })

/* Keeps @candidate if it is closer than every earlier one. */
void traza_nearest_offer(struct traza_nearest *nearest, const char *candidate);
/* The best offer if it is close enough to be a slip of the hand, else NULL. */
const char *traza_nearest_likely(const struct traza_nearest *nearest);
