/* A point in a trace's time, as people type it after --begin and --end. */
#pragma once

#include <time.h>

#include "base/error.h"

enum traza_moment_kind {
	TRAZA_MOMENT_ABSOLUTE,	  /* "1539732039.5", "2018-10-16 23:20:39.5", with a zone or not */
	TRAZA_MOMENT_TIME_OF_DAY, /* "23:20:39.5" */
	TRAZA_MOMENT_FROM_START,  /* "+1.5s" */
	TRAZA_MOMENT_FROM_END,	  /* "-1.5s" */
	TRAZA_MOMENT_CYCLES,	  /* a whole number, where times are shown as cycles */
};

struct traza_moment {
	enum traza_moment_kind kind;
	int64_t ns; /* from the origin, from midnight, or from the start or end */
	uint64_t cycles;
	bool utc; /* for a time of day */
};

/* Any form may stand in the brackets that `print` puts around it. Errors are TRAZA_ERR_USAGE. */
struct traza_error *traza_moment_parse(const char *text, bool utc, bool cycles,
				       struct traza_moment *out);

/* Whether traza_moment_time() needs the times of the first and last event. */
static inline bool traza_moment_is_relative(const struct traza_moment *moment)
{
	return moment->kind != TRAZA_MOMENT_ABSOLUTE && moment->kind != TRAZA_MOMENT_CYCLES;
}

/*
 * The time of @moment, which is not in cycles, in a trace that goes from @first to @last. A time of
 * day is the first such in the trace or, if there is none, the nearest to it.
 */
int64_t traza_moment_time(const struct traza_moment *moment, int64_t first, int64_t last);
