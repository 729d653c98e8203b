#include "select/interpret.h"

#include <string.h>

#include "select/arithmetic.h"
#include "select/glob.h"

/* An integer matches by any of its labels. With none, it may be a char. */
static bool integer_matches(const struct traza_interpreter *interpreter, int32_t slot,
			    struct traza_operand value, const char *pattern, size_t length)
{
	unsigned int index = 0;

	for (const char *label;
	     interpreter->label && (label = interpreter->label(interpreter->event, slot, index));
	     index++) {
		if (traza_glob_matches(pattern, length, label, SIZE_MAX))
			return true;
	}
	if (index > 0 || length != (pattern[0] == '\\' ? 2 : 1))
		return false;
	return value.u == (uint8_t)pattern[length - 1] ||
	       (value.kind == TRAZA_OPERAND_SIGNED && value.i == (int8_t)pattern[length - 1]);
}

/* As traza_operand_order(), with a pattern on the right. */
static unsigned int match(const struct traza_interpreter *interpreter, int32_t slot,
			  struct traza_operand value, const char *pattern, size_t length)
{
	bool matches;

	if (value.kind == TRAZA_OPERAND_TEXT)
		matches = traza_glob_matches(pattern, length, value.text, value.length);
	else if (traza_operand_is_integer(value))
		matches = integer_matches(interpreter, slot, value, pattern, length);
	else
		return 0;
	return matches ? TRAZA_ORDER_EQUAL : TRAZA_ORDER_NONE;
}

/* The usual operations on the usual values, integers from 0 to INT64_MAX, without a call. */
TRAZA_INLINE struct traza_operand apply(const struct traza_op *op, struct traza_operand left,
					struct traza_operand right)
{
	if (traza_operand_is_integer(left) && traza_operand_is_integer(right) &&
	    (left.i | right.i) >= 0) {
		if (op->code == TRAZA_OP_COMPARE)
			return traza_operand_signed(traza_orders_hold(op->detail, left.i, right.i));
		if (op->code == TRAZA_OP_OR)
			return traza_operand_signed((left.i | right.i) != 0);
		if (op->code == TRAZA_OP_AND)
			return traza_operand_signed((left.i != 0) & (right.i != 0));
	}
	return traza_operand_binary(op, left, right);
}

/* The operand of a READ or a MATCH is @value. */
TRAZA_INLINE struct traza_operand load(const struct traza_interpreter *interpreter,
				       const struct traza_op *op, struct traza_operand value)
{
	if (op->code == TRAZA_OP_READ)
		return value;

	const char *pattern = traza_op_string(interpreter->first, op->text);

	return traza_operand_from_order(
		match(interpreter, op->slot, value, pattern, strlen(pattern)), op->detail);
}

/*
 * Nothing is skipped: an operand that the event lacks fails the term wherever it stands. The top
 * of the stack stays in registers, and the rest is kept member by member, since loading a whole
 * operand that was stored in parts stalls the CPU.
 */
struct traza_operand traza_interpret(const struct traza_interpreter *interpreter,
				     const struct traza_op *op, size_t count)
{
	uint8_t kinds[TRAZA_OP_STACK_MAX];
	uint32_t lengths[TRAZA_OP_STACK_MAX];
	uint64_t bits[TRAZA_OP_STACK_MAX];
	struct traza_operand top = traza_operand_absent();
	size_t depth = 0;

	for (const struct traza_op *end = op + count; op < end; op++) {
		if (op->code >= TRAZA_OP_OR) {
			if (depth-- < 2)
				return traza_operand_absent();
			top = apply(op,
				    (struct traza_operand){ kinds[depth], lengths[depth],
							    .u = bits[depth] },
				    top);
			continue;
		}
		if (op->code >= TRAZA_OP_NOT) {
			top = traza_operand_unary(op->code, top);
			continue;
		}
		if (op->code == TRAZA_OP_END || depth == TRAZA_OP_STACK_MAX)
			return traza_operand_absent();
		kinds[depth] = (uint8_t)top.kind;
		lengths[depth] = top.length;
		bits[depth++] = top.u;
		if (op->code == TRAZA_OP_NUMBER) {
			top = (struct traza_operand){ .kind = op->detail, .u = op->bits };
		} else if (op->code == TRAZA_OP_TEXT) {
			top = traza_operand_text(traza_op_string(interpreter->first, op->text),
						 SIZE_MAX);
		} else {
			top = interpreter->read(interpreter->event, op->slot);
			if (top.kind == TRAZA_OPERAND_ABSENT)
				return top;
			top = load(interpreter, op, top);
		}
	}
	return depth == 1 ? top : traza_operand_absent();
}

bool traza_filter_test_value(const struct traza_filter *test, struct traza_operand value,
			     traza_label_fn *label, void *event)
{
	const struct traza_interpreter interpreter = { .label = label, .event = event };

	if (test->kind == TRAZA_TEST_MATCH)
		return test->orders & match(&interpreter, test->slot, value,
					    (const char *)(test + 1), (size_t)test->integer);
	return test->orders & traza_operand_order(value, traza_operand_signed(test->integer));
}

bool traza_filter_test_program(const struct traza_filter *test, traza_read_fn *read,
			       traza_label_fn *label, void *event)
{
	const struct traza_interpreter interpreter = { (const void *)(test + 1), read, label,
						       event };

	return traza_operand_is_true(
		traza_interpret(&interpreter, interpreter.first, test->op_count));
}
