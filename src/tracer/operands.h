/* Gives a filter the fields of an event that has not been written yet. */
#pragma once

#include "select/rules.h"
#include "tracer/class.h"

#define TRAZA_SLOT_DURATION (TRAZA_FIELDS_MAX + TRAZA_VAR_DURATION)

/* A traza_subject's resolve, for the struct traza_class at @class. */
int32_t traza_operands_resolve(void *class, enum traza_variable variable, const char *path);

/* Whether the event of @class with @values passes @filter. All of these keep errno. */
bool traza_operands_pass_timed(const struct traza_filter *filter, const struct traza_class *class,
			       const uint64_t *values, uint64_t duration);

TRAZA_INLINE bool traza_operands_pass(const struct traza_filter *filter,
				      const struct traza_class *class, const uint64_t *values)
{
	return traza_operands_pass_timed(filter, class, values, 0);
}

/* The value at a slot that traza_operands_resolve() gave, and its first label or NULL. */
struct traza_operand traza_operands_read(const struct traza_class *class, const uint64_t *values,
					 int32_t slot);
const char *traza_operands_label(const struct traza_class *class, const uint64_t *values,
				 int32_t slot);
/* The TRAZA_TYPE_* of that value, if it is a number. */
uint8_t traza_operands_type(const struct traza_class *class, int32_t slot);
