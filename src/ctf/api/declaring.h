/* The model of the public writer: one clock, one stream class, and flat events. */
#pragma once

#include "ctf/api/api.h"
#include "ctf/model.h"

struct traza_error *traza_declare_model(uint64_t frequency, int64_t origin_ns,
					struct traza_model **out);
/* Adds an event class, whose id is its index. On failure the model has the classes that it had. */
struct traza_error *traza_declare_event(struct traza_model *model, const char *name,
					const struct traza_ctf_field *fields, size_t count);
