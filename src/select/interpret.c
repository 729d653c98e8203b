#include "select/interpret.h"

#include <string.h>

#include "select/arithmetic.h"
#include "select/glob.h"

/* An integer matches by any of its labels. With none, it may be a char. */
static bool integer_matches(const struct traza_interpreter *interpreter, int32_t slot,
			    struct traza_operand value, const char *pattern)
{
	size_t length = strlen(pattern);
	unsigned int index = 0;

	for (const char *label;
	     interpreter->label && (label = interpreter->label(interpreter->event, slot, index));
	     index++) {
		if (traza_glob_matches(pattern, length, label, strlen(label)))
			return true;
	}
	if (index > 0 || length != (pattern[0] == '\\' ? 2 : 1))
		return false;
	return value.u == (uint8_t)pattern[length - 1] ||
	       (value.kind == TRAZA_OPERAND_SIGNED && value.i == (int8_t)pattern[length - 1]);
}

/* As traza_operand_order(), with a pattern on the right. */
static unsigned int match(const struct traza_interpreter *interpreter, int32_t slot,
			  struct traza_operand value, const char *pattern)
{
	bool matches;

	if (value.kind == TRAZA_OPERAND_TEXT)
		matches =
			traza_glob_matches(pattern, strlen(pattern), value.length ? value.text : "",
					   traza_operand_text_length(value));
	else if (value.kind == TRAZA_OPERAND_SIGNED || value.kind == TRAZA_OPERAND_UNSIGNED)
		matches = integer_matches(interpreter, slot, value, pattern);
	else
		return 0;
	return matches ? TRAZA_ORDER_EQUAL : TRAZA_ORDER_NONE;
}

/* Returns false if the event lacks the operand. */
static bool load(const struct traza_interpreter *interpreter, const struct traza_op *op,
		 struct traza_operand *out)
{
	if (op->code == TRAZA_OP_NUMBER) {
		*out = (struct traza_operand){ .kind = op->detail, .u = op->bits };
		return true;
	}
	if (op->code == TRAZA_OP_TEXT) {
		*out = traza_operand_text(traza_op_string(interpreter->first, op->text), SIZE_MAX);
		return true;
	}
	*out = interpreter->read(interpreter->event, op->slot);
	if (out->kind == TRAZA_OPERAND_ABSENT)
		return false;
	if (op->code == TRAZA_OP_MATCH) {
		const char *pattern = traza_op_string(interpreter->first, op->text);

		*out = traza_operand_from_order(match(interpreter, op->slot, *out, pattern),
						op->detail);
	}
	return true;
}

/* Nothing is skipped: an operand that the event lacks fails the term wherever it stands. */
struct traza_operand traza_interpret(const struct traza_interpreter *interpreter,
				     const struct traza_op *op, size_t count)
{
	struct traza_operand stack[TRAZA_OP_STACK_MAX];
	size_t depth = 0;

	for (const struct traza_op *end = op + count; op < end; op++) {
		if (op->code >= TRAZA_OP_OR && depth >= 2) {
			depth--;
			stack[depth - 1] = traza_operand_binary(op, stack[depth - 1], stack[depth]);
		} else if (op->code >= TRAZA_OP_NOT && op->code < TRAZA_OP_OR && depth >= 1) {
			stack[depth - 1] = traza_operand_unary(op->code, stack[depth - 1]);
		} else if (op->code == TRAZA_OP_END || op->code >= TRAZA_OP_NOT ||
			   depth == TRAZA_OP_STACK_MAX || !load(interpreter, op, &stack[depth++])) {
			return traza_operand_absent();
		}
	}
	return depth == 1 ? stack[0] : traza_operand_absent();
}

bool traza_filter_test_value(const struct traza_filter *test, struct traza_operand value,
			     traza_label_fn *label, void *event)
{
	const struct traza_interpreter interpreter = { .label = label, .event = event };

	if (test->kind == TRAZA_TEST_MATCH)
		return test->orders &
		       match(&interpreter, test->slot, value, (const char *)(test + 1));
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
