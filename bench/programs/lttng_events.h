/* The events of emit.c, as an LTTng-UST provider. LTTng includes this file several times. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "lttng_events.h"

#if !defined(LTTNG_EVENTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define LTTNG_EVENTS_H

#include <lttng/tracepoint.h>

/* clang-format off */
LTTNG_UST_TRACEPOINT_EVENT(bench, numbers,
	LTTNG_UST_TP_ARGS(uint64_t, large, uint32_t, small),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer(uint64_t, large, large)
		lttng_ust_field_integer(uint32_t, small, small)))

LTTNG_UST_TRACEPOINT_EVENT(bench, string,
	LTTNG_UST_TP_ARGS(uint64_t, large, uint32_t, small, const char *, text),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer(uint64_t, large, large)
		lttng_ust_field_integer(uint32_t, small, small)
		lttng_ust_field_string(text, text)))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
