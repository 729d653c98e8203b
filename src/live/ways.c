#include "live/way.h"

/* The cheapest first: inside the program, in the kernel, and then by streaming. */
const struct traza_way *const traza_ways[] = {
	NULL,
};
