#include "select/arithmetic.h"

#include <string.h>

#define TWO_TO_THE_63 (UINT64_C(1) << 63)

/* Any value of either integer kind. */
struct integer {
	bool negative;
	uint64_t magnitude;
};

static bool is_number(struct traza_operand value)
{
	return traza_operand_is_integer(value) || value.kind == TRAZA_OPERAND_FLOAT;
}

static bool is_negative(struct traza_operand value)
{
	return value.kind == TRAZA_OPERAND_SIGNED && value.i < 0;
}

static struct integer to_integer(struct traza_operand value)
{
	return (struct integer){ is_negative(value), is_negative(value) ? -value.u : value.u };
}

static struct traza_operand from_integer(struct integer value)
{
	if (!value.negative && value.magnitude >= TWO_TO_THE_63)
		return traza_operand_unsigned(value.magnitude);
	if (value.magnitude > TWO_TO_THE_63)
		return traza_operand_float(-(double)value.magnitude);
	return traza_operand_signed((int64_t)(value.negative ? -value.magnitude : value.magnitude));
}

static double to_float(struct traza_operand value)
{
	if (value.kind == TRAZA_OPERAND_FLOAT)
		return value.f;
	return value.kind == TRAZA_OPERAND_SIGNED ? (double)value.i : (double)value.u;
}

static unsigned int order_integers(struct traza_operand left, struct traza_operand right)
{
	if (is_negative(left) != is_negative(right))
		return is_negative(left) ? TRAZA_ORDER_LESS : TRAZA_ORDER_GREATER;
	return 1U << ((left.u >= right.u) + (left.u > right.u));
}

static unsigned int order_floats(double left, double right)
{
	if (__builtin_isunordered(left, right))
		return TRAZA_ORDER_NONE;
	return 1U << ((left >= right) + (left > right));
}

/* A double cannot hold every integer, but each side can hold the other's whole part. */
static unsigned int order_mixed(struct traza_operand integer, double real)
{
	if (__builtin_isnan(real))
		return TRAZA_ORDER_NONE;
	if (real >= 0x1p64 || real < -0x1p63)
		return real > 0 ? TRAZA_ORDER_LESS : TRAZA_ORDER_GREATER;

	struct traza_operand whole = real < 0 ? traza_operand_signed((int64_t)real)
					      : traza_operand_unsigned((uint64_t)real);
	unsigned int order = order_integers(integer, whole);

	return order == TRAZA_ORDER_EQUAL ? order_floats(to_float(whole), real) : order;
}

static size_t text_length(struct traza_operand value)
{
	if (value.length == UINT32_MAX)
		return strlen(value.text);
	return value.length ? strnlen(value.text, value.length) : 0;
}

static unsigned int order_texts(struct traza_operand left, struct traza_operand right)
{
	size_t length = text_length(left);

	if (length != text_length(right) || (length && memcmp(left.text, right.text, length) != 0))
		return TRAZA_ORDER_NONE;
	return TRAZA_ORDER_EQUAL;
}

unsigned int traza_operand_order(struct traza_operand left, struct traza_operand right)
{
	if (traza_operand_is_integer(left) && traza_operand_is_integer(right))
		return order_integers(left, right);
	if (left.kind == TRAZA_OPERAND_TEXT && right.kind == TRAZA_OPERAND_TEXT)
		return order_texts(left, right);
	if (!is_number(left) || !is_number(right))
		return 0;
	if (traza_operand_is_integer(left))
		return order_mixed(left, right.f);
	if (traza_operand_is_integer(right))
		return traza_orders_mirror(order_mixed(right, left.f));
	return order_floats(left.f, right.f);
}

bool traza_operand_is_true(struct traza_operand value)
{
	if (value.kind == TRAZA_OPERAND_TEXT)
		return value.length && value.text[0];
	if (value.kind == TRAZA_OPERAND_FLOAT)
		return value.f != 0;
	return traza_operand_is_integer(value) && value.u;
}

static struct traza_operand calculate_floats(enum traza_opcode code, double left, double right)
{
	if (code == TRAZA_OP_ADD)
		return traza_operand_float(left + right);
	if (code == TRAZA_OP_SUBTRACT)
		return traza_operand_float(left - right);
	if (code == TRAZA_OP_MULTIPLY)
		return traza_operand_float(left * right);
	if (code == TRAZA_OP_DIVIDE && right != 0)
		return traza_operand_float(left / right);
	return traza_operand_absent();
}

/* Returns false if the answer is too large, or there is none. */
static bool calculate_integers(enum traza_opcode code, struct integer left, struct integer right,
			       struct integer *out)
{
	if (code == TRAZA_OP_ADD || code == TRAZA_OP_SUBTRACT) {
		right.negative ^= code == TRAZA_OP_SUBTRACT;
		out->negative = left.magnitude >= right.magnitude ? left.negative : right.negative;
		if (left.negative == right.negative)
			return !__builtin_add_overflow(left.magnitude, right.magnitude,
						       &out->magnitude);
		out->magnitude =
			MAX(left.magnitude, right.magnitude) - MIN(left.magnitude, right.magnitude);
		return true;
	}
	out->negative = left.negative != right.negative;
	if (code == TRAZA_OP_MULTIPLY)
		return !__builtin_mul_overflow(left.magnitude, right.magnitude, &out->magnitude);
	if (right.magnitude == 0)
		return false;
	if (code == TRAZA_OP_DIVIDE)
		out->magnitude = left.magnitude / right.magnitude;
	else
		*out = (struct integer){ left.negative, left.magnitude % right.magnitude };
	return true;
}

/* Integers never wrap: what fits neither kind becomes a float. */
static struct traza_operand calculate(enum traza_opcode code, struct traza_operand left,
				      struct traza_operand right)
{
	struct integer result;

	if (!is_number(left) || !is_number(right))
		return traza_operand_absent();
	if (traza_operand_is_integer(left) && traza_operand_is_integer(right) &&
	    calculate_integers(code, to_integer(left), to_integer(right), &result))
		return from_integer(result);
	return calculate_floats(code, to_float(left), to_float(right));
}

/* As in C with 64 bits: the result is signed only if both sides are. */
static struct traza_operand combine_bits(enum traza_opcode code, struct traza_operand left,
					 struct traza_operand right)
{
	if (!traza_operand_is_integer(left) || !traza_operand_is_integer(right))
		return traza_operand_absent();
	if (right.kind == TRAZA_OPERAND_UNSIGNED)
		left.kind = TRAZA_OPERAND_UNSIGNED;
	if (code == TRAZA_OP_BIT_OR)
		left.u |= right.u;
	else if (code == TRAZA_OP_BIT_XOR)
		left.u ^= right.u;
	else
		left.u &= right.u;
	return left;
}

static struct traza_operand shift(enum traza_opcode code, struct traza_operand left,
				  struct traza_operand right)
{
	if (!traza_operand_is_integer(left) || !traza_operand_is_integer(right) || right.u > 63)
		return traza_operand_absent();
	if (!is_negative(left))
		return traza_operand_unsigned(code == TRAZA_OP_SHIFT_LEFT ? left.u << right.u
									  : left.u >> right.u);
	left.u = code == TRAZA_OP_SHIFT_LEFT ? left.u << right.u : ~(~left.u >> right.u);
	return left;
}

static struct traza_operand to_truth(struct traza_operand value)
{
	if (value.kind == TRAZA_OPERAND_ABSENT)
		return value;
	return traza_operand_signed(traza_operand_is_true(value));
}

/* As in C, a right side that is not needed does no harm: `n == 0 || total / n > 5`. */
static struct traza_operand connect(enum traza_opcode code, struct traza_operand left,
				    struct traza_operand right)
{
	bool settled = left.kind == TRAZA_OPERAND_ABSENT ||
		       traza_operand_is_true(left) == (code == TRAZA_OP_OR);

	return to_truth(settled ? left : right);
}

struct traza_operand traza_operand_unary(enum traza_opcode code, struct traza_operand value)
{
	if (code == TRAZA_OP_NEGATE)
		return calculate(TRAZA_OP_SUBTRACT, traza_operand_signed(0), value);
	if (code == TRAZA_OP_INVERT)
		return combine_bits(TRAZA_OP_BIT_XOR, value, traza_operand_signed(-1));
	return combine_bits(TRAZA_OP_BIT_XOR, to_truth(value), traza_operand_signed(1));
}

struct traza_operand traza_operand_binary(const struct traza_op *op, struct traza_operand left,
					  struct traza_operand right)
{
	switch (op->code) {
	case TRAZA_OP_COMPARE:
		return traza_operand_from_order(traza_operand_order(left, right), op->detail);
	case TRAZA_OP_OR:
	case TRAZA_OP_AND:
		return connect(op->code, left, right);
	case TRAZA_OP_BIT_OR:
	case TRAZA_OP_BIT_XOR:
	case TRAZA_OP_BIT_AND:
		return combine_bits(op->code, left, right);
	case TRAZA_OP_SHIFT_LEFT:
	case TRAZA_OP_SHIFT_RIGHT:
		return shift(op->code, left, right);
	default:
		return calculate(op->code, left, right);
	}
}
