/* Runs ops: those of a filter on an event, and the constant ones of a rule on a class. Runtime. */
#pragma once

#include "select/layout.h"

struct traza_interpreter {
	const struct traza_op *first; /* strings are at offsets from it */
	traza_read_fn *read;
	traza_label_fn *label; /* may be NULL */
	void *event;
};

/* The value of @count ops; ABSENT if they have none, or are no expression. */
struct traza_operand traza_interpret(const struct traza_interpreter *interpreter,
				     const struct traza_op *op, size_t count);
