/* The line that LTTV's textDump prints for an event. */
#pragma once

#include "base/text.h"
#include "ctf/fields.h"
#include "ltt/row.h"

/* Adds it to @out, with what a terminal would act on spelt out. False if memory ran out. */
bool traza_lttv_add_line(struct traza_text *out, const struct traza_lttv_row *row,
			 const struct traza_fields *fields);
/* Adds "SECONDS.NANOSECONDS". */
void traza_lttv_add_time(struct traza_text *out, uint64_t ns);
