/* An event as LTTV sees it: with its channel, and the state of the thread that was running. */
#pragma once

#include "base/util.h"

enum traza_lttv_text {
	TRAZA_LTTV_EVENT,
	TRAZA_LTTV_CHANNEL,
	TRAZA_LTTV_TRACE,
	TRAZA_LTTV_NAME,
	TRAZA_LTTV_BRAND,
	TRAZA_LTTV_MODE,
	TRAZA_LTTV_STATUS,
	TRAZA_LTTV_TEXTS,
};

/* Each is 0 where the trace does not say. Times are in nanoseconds. */
enum traza_lttv_number {
	TRAZA_LTTV_TIME,
	TRAZA_LTTV_CYCLES,
	TRAZA_LTTV_PID, /* of the thread */
	TRAZA_LTTV_TGID,
	TRAZA_LTTV_PPID,
	TRAZA_LTTV_CPU,
	TRAZA_LTTV_BORN,
	TRAZA_LTTV_NUMBERS,
};

struct traza_lttv_row {
	const char *texts[TRAZA_LTTV_TEXTS]; /* never NULL, and untrusted */
	int64_t numbers[TRAZA_LTTV_NUMBERS];
};
