#include "live/way.h"

extern const struct traza_way traza_way_program;
extern const struct traza_way traza_way_stream;

/* The cheapest first: inside the program, in the kernel, and then by streaming. */
const struct traza_way *const traza_ways[] = {
	&traza_way_program,
	&traza_way_bpf,
	&traza_way_stream,
	NULL,
};
