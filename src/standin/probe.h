/* What a tracepoint calls: a provider's generated probe, with all that it expects to find. */
#pragma once

#include <lttng/tracepoint-types.h>

#include "standin/describe.h"
#include "tracer/source.h"

/* What every tracepoint that is on points at. */
struct traza_ust_hook {
	struct lttng_ust_tracepoint_probe probes[2]; /* one, and the end of the list */
	struct traza_packed_source source;
	traza_packed_describe_fn *describe;
};

#define TRAZA_UST_OWNER(pointer, type, member) \
	((struct type *)((char *)(pointer)-offsetof(struct type, member)))

TRAZA_INLINE bool traza_ust_hook_wanted(struct traza_ust_hook *hook)
{
	return traza_packed_wanted(&hook->source, hook->describe);
}

struct traza_ust_probe {
	struct traza_ust_hook hook;
	struct lttng_ust_event_common common;
	struct lttng_ust_event_recorder recorder;
	const struct lttng_ust_event_desc *event;
	size_t plain_below; /* an event under this size is plain (stage.h); set with the class */
	bool only_scalars;
};

void traza_ust_probe_init(struct traza_ust_probe *probe, const struct lttng_ust_event_desc *event);

/* Tells the program's standard error, with one write. The list of @words ends with NULL. */
void traza_ust_complain(const char *const *words);
