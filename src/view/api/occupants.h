/* What the summaries know of threads that an event does not say; nothing until they are ready. */
#pragma once

#include "view/api/call.h"

/* Adds the member "on_cpu": who had @cpu just before @time. Nothing if that is not known. */
struct traza_error *traza_api_occupant(struct traza_api_call *call, int64_t cpu, int64_t time);
/* NULL if it has none. */
const char *traza_api_thread_name(const struct traza_api_call *call, int64_t tid);
