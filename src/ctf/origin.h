/* Knows where each producer keeps the process, thread and CPU of an event. */
#pragma once

#include "ctf/fields.h"

/* Looks in @class, the structure of @scope or NULL, for those that @places still lacks. */
void traza_origin_locate(struct traza_origin_places *places, const struct traza_field_class *class,
			 enum traza_scope scope);
/* Overwrites what @places has in @origin. @scopes is indexed by scope. */
void traza_origin_read(struct traza_origin *origin, const struct traza_origin_places *places,
		       const struct traza_value *scopes);
/* What the environment of @model says: LTTng names the process there if it has its own trace. */
struct traza_origin traza_origin_of_model(const struct traza_model *model);
