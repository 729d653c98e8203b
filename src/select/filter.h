/* Evaluates the filter that traza_rules_bind() wrote, on one event. See rules.h for its limits. */
#pragma once

#include "base/util.h"

enum traza_operand_kind {
	TRAZA_OPERAND_ABSENT, /* this event lacks it: another variant, an index past the end */
	TRAZA_OPERAND_SIGNED,
	TRAZA_OPERAND_UNSIGNED,
	TRAZA_OPERAND_FLOAT,
	TRAZA_OPERAND_TEXT,
};

/* The value of a field or variable. Make one with the functions below. */
struct traza_operand {
	enum traza_operand_kind kind;
	uint32_t length;
	union {
		int64_t i;
		uint64_t u;
		double f;
		const char *text;
	};
};

TRAZA_INLINE struct traza_operand traza_operand_absent(void)
{
	return (struct traza_operand){ .kind = TRAZA_OPERAND_ABSENT };
}

TRAZA_INLINE struct traza_operand traza_operand_signed(int64_t value)
{
	return (struct traza_operand){ .kind = TRAZA_OPERAND_SIGNED, .i = value };
}

/* Also for a bool or a pointer. */
TRAZA_INLINE struct traza_operand traza_operand_unsigned(uint64_t value)
{
	return (struct traza_operand){ .kind = TRAZA_OPERAND_UNSIGNED, .u = value };
}

TRAZA_INLINE struct traza_operand traza_operand_float(double value)
{
	return (struct traza_operand){ .kind = TRAZA_OPERAND_FLOAT, .f = value };
}

/* The text ends at its first NUL or after @length bytes, so SIZE_MAX serves for a C string. */
TRAZA_INLINE struct traza_operand traza_operand_text(const char *text, size_t length)
{
	return (struct traza_operand){ .kind = TRAZA_OPERAND_TEXT,
				       .length = (uint32_t)MIN(length, (size_t)UINT32_MAX),
				       .text = text };
}

/* The value at @slot, which the subject's resolve gave. Text must last until the filter ends. */
typedef struct traza_operand traza_read_fn(void *event, int32_t slot);
/*
 * The @index-th label, from 0, that the enumeration at @slot has for its present value. NULL past
 * the last, and for any other field. It is asked only when an integer is compared with a string.
 */
typedef const char *traza_label_fn(void *event, int32_t slot, unsigned int index);

struct traza_filter;

/* Whether @event passes. Make @read TRAZA_INLINE, and it is inlined. @label may be NULL. */
bool traza_filter_passes(const struct traza_filter *filter, traza_read_fn *read,
			 traza_label_fn *label, void *event);
