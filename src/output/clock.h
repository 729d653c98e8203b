/* Shows times. The part before the point is worked out once for each second. */
#pragma once

#include "output/put.h"

enum traza_time_style {
	TRAZA_TIME_OF_DAY,  /* 14:03:27.840141002 */
	TRAZA_TIME_DATE,    /* 2026-03-01 14:03:27.840141002 */
	TRAZA_TIME_SECONDS, /* 1772373807.840141002, also for a negative time in the two above */
	TRAZA_TIME_RFC3339, /* 2026-03-01T14:03:27.840141002, to which the caller adds "Z" */
};

/* Start from { .style = ..., .utc = ... }. */
struct traza_dial {
	enum traza_time_style style;
	bool utc;
	int64_t second; /* the time at which that of @text starts */
	uint32_t span;	/* a second in nanoseconds, or 0 if @text is not to be used again */
	uint32_t length;
	char text[32];
};

/* Sets the text of @dial, and returns the nanoseconds that follow it. */
uint32_t traza_dial_turn(struct traza_dial *dial, int64_t time);

TRAZA_INLINE char *traza_put_time(char *at, struct traza_dial *dial, int64_t time)
{
	uint64_t ns = (uint64_t)time - (uint64_t)dial->second;

	if (TRAZA_UNLIKELY(ns >= dial->span))
		ns = traza_dial_turn(dial, time);
	memcpy(at, dial->text, sizeof(dial->text));
	return traza_put_nanoseconds(at + dial->length, (uint32_t)ns);
}

struct traza_time_text {
	char text[48];
};

/* For messages: traza_time_format(...).text. */
struct traza_time_text traza_time_format(int64_t time, enum traza_time_style style, bool utc);
