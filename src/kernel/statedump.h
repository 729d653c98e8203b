/* What exists when a trace begins, read from /proc and /sys, as LTTng's lttng_statedump_* events.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

#define TRAZA_STATEDUMP_CLASSES 7
#define TRAZA_STATEDUMP_PAYLOAD_MAX 4352

struct traza_statedump_class {
	const char *name;
	const char *fields; /* TSDL for the inside of `fields := struct { }`; it needs no alias */
};

extern const struct traza_statedump_class traza_statedump_classes[TRAZA_STATEDUMP_CLASSES];

/* @payload is in this machine's byte order, with no padding, and is lent for the call. */
typedef struct traza_error *traza_statedump_sink(void *context, size_t class_index,
						 const void *payload, size_t size);

/*
 * Gives @sink every event, from lttng_statedump_start to lttng_statedump_end. The processes are
 * @root and its descendants, or all if @root is 0. What ends meanwhile or cannot be read is left
 * out, so the only errors are those of @sink, and a lack of memory.
 */
struct traza_error *traza_statedump_run(pid_t root, traza_statedump_sink *sink, void *context);
