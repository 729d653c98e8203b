/* Makes a model ready for reading: its kinds, its plans, and what is known of its producer. */
#pragma once

#include "ctf/event.h"

/* Takes @model. Its kinds are numbered from @first_kind. */
struct traza_error *traza_trace_new(const char *path, struct traza_model *model, size_t first_kind,
				    struct traza_trace **out);
/* Sets trace->recording and trace->abandoned, as they are now. */
void traza_trace_check_recorder(struct traza_trace *trace);
void traza_trace_free(struct traza_trace *trace); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(trace)

/* Whether Traza recorded @trace. */
bool traza_trace_is_own(const struct traza_trace *trace);

/* The nanoseconds in @cycles. Babeltrace rounds through a double, so the same must be done here. */
TRAZA_INLINE double traza_cycles_to_ns(uint64_t cycles, double frequency)
{
	return 1e9 * (double)cycles / frequency;
}
