/* Gives a filter the fields of an event that has not been written yet. */
#pragma once

#include "select/rules.h"
#include "tracer/class.h"

/* A traza_subject's resolve, for the struct traza_class at @class. */
int32_t traza_operands_resolve(void *class, enum traza_variable variable, const char *path);

/*
 * Whether the event of @class with @values passes @filter. It keeps errno. The end of a scope has
 * one value, its duration in nanoseconds.
 */
bool traza_operands_pass(const struct traza_filter *filter, const struct traza_class *class,
			 const uint64_t *values);
