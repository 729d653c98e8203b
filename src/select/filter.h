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

/* How two numbers stand to each other. A comparison is the set of orders in which it holds. */
enum traza_order {
	TRAZA_ORDER_LESS = 1 << 0,
	TRAZA_ORDER_EQUAL = 1 << 1,
	TRAZA_ORDER_GREATER = 1 << 2,
	TRAZA_ORDER_NONE = 1 << 3, /* one is a NaN, or they are different texts */
};

TRAZA_INLINE bool traza_orders_hold(unsigned int orders, int64_t left, int64_t right)
{
	return (orders >> ((left >= right) + (left > right))) & 1;
}

enum traza_test_kind {
	TRAZA_TEST_INTEGER, /* the operand at slot, against integer */
	TRAZA_TEST_MATCH,   /* the operand at slot, against the integer bytes of pattern that follow
			     */
	TRAZA_TEST_PROGRAM, /* the op_count ops that follow the test */
};

/* Where a test leads: to one of these, or to a later test, by its offset in the filter. */
#define TRAZA_FILTER_REJECT 0
#define TRAZA_FILTER_ACCEPT 1

/* A filter is its first test, with the others after it. The members are private. */
struct traza_filter {
	uint8_t kind;
	uint8_t orders;
	uint16_t op_count;
	int32_t slot;
	uint32_t on_fail;
	uint32_t on_pass;
	int64_t integer;
};

/* The parts of traza_filter_passes() that are not worth inlining. */
bool traza_filter_test_value(const struct traza_filter *test, struct traza_operand value,
			     traza_label_fn *label, void *event);
bool traza_filter_test_program(const struct traza_filter *test, traza_read_fn *read,
			       traza_label_fn *label, void *event);

TRAZA_INLINE bool traza_filter_test(const struct traza_filter *test, traza_read_fn *read,
				    traza_label_fn *label, void *event)
{
	if (TRAZA_UNLIKELY(test->kind == TRAZA_TEST_PROGRAM))
		return traza_filter_test_program(test, read, label, event);

	struct traza_operand value = read(event, test->slot);
	bool fits = value.kind == TRAZA_OPERAND_SIGNED ||
		    (value.kind == TRAZA_OPERAND_UNSIGNED && value.i >= 0);

	if (TRAZA_LIKELY(fits && test->kind == TRAZA_TEST_INTEGER))
		return traza_orders_hold(test->orders, value.i, test->integer);
	return traza_filter_test_value(test, value, label, event);
}

/* Whether @event passes. Make @read `static inline`, and it is inlined. @label may be NULL. */
TRAZA_INLINE bool traza_filter_passes(const struct traza_filter *filter, traza_read_fn *read,
				      traza_label_fn *label, void *event)
{
	uint32_t next = 0;

	do {
		const struct traza_filter *test = (const void *)((const char *)filter + next);

		next = traza_filter_test(test, read, label, event) ? test->on_pass : test->on_fail;
	} while (next > TRAZA_FILTER_ACCEPT);
	return next == TRAZA_FILTER_ACCEPT;
}

#define TRAZA_FILTER_UNDECIDED 2

/*
 * The same with no call, for the commonest filters. Slot N is the integer @values[N] if bit N of
 * @integers is set, and is signed if that of @signs is. Any other test leaves it undecided.
 */
TRAZA_INLINE uint32_t traza_filter_try_integers(const struct traza_filter *filter,
						const uint64_t *values, uint32_t integers,
						uint32_t signs)
{
	uint32_t next = 0;

	do {
		const struct traza_filter *test = (const void *)((const char *)filter + next);
		uint32_t slot = (uint32_t)test->slot;

		if (test->kind != TRAZA_TEST_INTEGER || slot >= 32 || !(integers >> slot & 1) ||
		    (TRAZA_UNLIKELY((int64_t)values[slot] < 0) && !(signs >> slot & 1)))
			return TRAZA_FILTER_UNDECIDED;
		next = traza_orders_hold(test->orders, (int64_t)values[slot], test->integer)
			       ? test->on_pass
			       : test->on_fail;
	} while (next > TRAZA_FILTER_ACCEPT);
	return next;
}
