/*
 * The operators of the filter language. Runtime. An operation that has no answer, such as a
 * division by zero or a sum of texts, gives an ABSENT operand, and so does any use of that.
 */
#pragma once

#include "select/layout.h"

/* The traza_order of the two by their exact values, or 0 if they cannot be compared. */
unsigned int traza_operand_order(struct traza_operand left, struct traza_operand right);
/* Whether it is other than zero or empty text. ABSENT is not. */
bool traza_operand_is_true(struct traza_operand value);

static inline bool traza_operand_is_integer(struct traza_operand value)
{
	return value.kind == TRAZA_OPERAND_SIGNED || value.kind == TRAZA_OPERAND_UNSIGNED;
}

struct traza_operand traza_operand_unary(enum traza_opcode code, struct traza_operand value);
struct traza_operand traza_operand_binary(const struct traza_op *op, struct traza_operand left,
					  struct traza_operand right);

/* Whether a comparison that holds in @orders does so in @order, which may be 0. */
static inline struct traza_operand traza_operand_from_order(unsigned int order, unsigned int orders)
{
	return order ? traza_operand_signed((order & orders) != 0) : traza_operand_absent();
}

/* The same @orders, seen from the other side. */
static inline unsigned int traza_orders_mirror(unsigned int orders)
{
	return (orders & (TRAZA_ORDER_EQUAL | TRAZA_ORDER_NONE)) |
	       (orders & TRAZA_ORDER_LESS ? TRAZA_ORDER_GREATER : 0) |
	       (orders & TRAZA_ORDER_GREATER ? TRAZA_ORDER_LESS : 0);
}

/* Whether @orders are those of == or of !=. */
static inline bool traza_orders_are_equality(unsigned int orders)
{
	return orders == TRAZA_ORDER_EQUAL || (orders & TRAZA_ORDER_NONE);
}
