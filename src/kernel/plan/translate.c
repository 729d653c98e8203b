/*
 * Puts filters in the kernel's words. Its language is smaller than ours, so each condition gets
 * two formulas: one for the records that may meet it, and one for those that surely do. Negation
 * swaps them. The kernel is given the first, and the recorder has the last word.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "kernel/plan/filter.h"
#include "kernel/plan/formula.h"
#include "select/arithmetic.h"

#define PATTERN_MAX 200
#define ATOM_SIZE (TRAZA_KFIELD_NAME_SIZE + PATTERN_MAX + 16)

struct bounds {
	int maybe;
	int surely;
};

static const struct bounds unknown = { TRAZA_FORMULA_TRUE, TRAZA_FORMULA_FALSE };

struct translator {
	const struct traza_kevent *event;
	struct traza_formulas *set;
	bool opaque; /* the term has a part that was not understood, and so may have no answer */
};

static struct bounds exactly(int formula)
{
	return (struct bounds){ formula, formula };
}

static struct bounds negate(struct translator *t, struct bounds a)
{
	return (struct bounds){ traza_formula_not(t->set, a.surely),
				traza_formula_not(t->set, a.maybe) };
}

static struct bounds both(struct translator *t, struct bounds a, struct bounds b)
{
	return (struct bounds){ traza_formula_and(t->set, a.maybe, b.maybe),
				traza_formula_and(t->set, a.surely, b.surely) };
}

static struct bounds either(struct translator *t, struct bounds a, struct bounds b)
{
	return (struct bounds){ traza_formula_or(t->set, a.maybe, b.maybe),
				traza_formula_or(t->set, a.surely, b.surely) };
}

static struct bounds give_up(struct translator *t)
{
	t->opaque = true;
	return unknown;
}

/* NULL for an element of an array, and for $pid: the kernel's filters have neither. */
static const struct traza_kfield *field_at(const struct translator *t, int32_t slot)
{
	static const struct traza_kfield variables[] = {
		[TRAZA_VAR_TID] = { .source = "common_pid",
				    .is_signed = true,
				    .size = 4,
				    .source_size = 4,
				    .source_signed = true },
		[TRAZA_VAR_CPU] = { .source = "CPU",
				    .is_signed = true,
				    .size = 4,
				    .source_size = 4,
				    .source_signed = true },
		[TRAZA_VAR_COMM] = { .source = "COMM", .kind = TRAZA_KFIELD_TEXT, .size = 16 },
	};

	if (slot >= TRAZA_KSLOT_ELEMENT)
		return NULL;
	if (slot >= TRAZA_KSLOT_FIELD)
		return &t->event->fields[slot - TRAZA_KSLOT_FIELD];
	return variables[slot].source[0] ? &variables[slot] : NULL;
}

static bool is_comparable(const struct traza_kfield *field)
{
	return field && field->kind == TRAZA_KFIELD_INTEGER && field->source_size > 0 &&
	       field->style != TRAZA_KFIELD_FLOAT &&
	       (field->change == TRAZA_KFIELD_AS_IS || field->change == TRAZA_KFIELD_PRIORITY);
}

/* All the bits of @size bytes, but for the sign. */
static uint64_t largest(unsigned int size, bool is_signed)
{
	return UINT64_MAX >> (64 - 8 * size + is_signed);
}

static int has_bits(struct translator *t, const struct traza_kfield *field, uint64_t mask)
{
	char holds[ATOM_SIZE], fails[ATOM_SIZE + 4];

	snprintf(holds, sizeof(holds), "%s & 0x%" PRIx64, field->source, mask);
	snprintf(fails, sizeof(fails), "!(%s)", holds);
	return mask ? traza_formula_atom(t->set, holds, fails) : TRAZA_FORMULA_FALSE;
}

/* The kernel would cut a constant to the field's size, so one beyond it is settled here. */
static int compare_source(struct translator *t, const struct traza_kfield *field,
			  unsigned int orders, int64_t value)
{
	static const char *const signs[] = { NULL, "<", "==", "<=", ">", "!=", ">=" };
	uint64_t most = largest(field->source_size, field->source_signed);
	char holds[ATOM_SIZE], fails[ATOM_SIZE];

	orders &= TRAZA_ORDER_LESS | TRAZA_ORDER_EQUAL | TRAZA_ORDER_GREATER;
	if (orders == 0 || orders >= TRAZA_COUNT(signs))
		return orders != 0;
	if (value >= 0 && (uint64_t)value > most)
		return (orders & TRAZA_ORDER_LESS) != 0;
	if (value < (field->source_signed ? -(int64_t)most - 1 : 0))
		return (orders & TRAZA_ORDER_GREATER) != 0;
	snprintf(holds, sizeof(holds), "%s %s %" PRId64, field->source, signs[orders], value);
	snprintf(fails, sizeof(fails), "%s %s %" PRId64, field->source, signs[7 - orders], value);
	return traza_formula_atom(t->set, holds, fails);
}

static struct bounds compare(struct translator *t, int32_t slot, unsigned int orders, int64_t value)
{
	const struct traza_kfield *field = field_at(t, slot);

	if (!is_comparable(field) ||
	    __builtin_sub_overflow(value, traza_kfield_translate(field, 0), &value))
		return give_up(t);

	int plain = compare_source(t, field, orders, value);

	if (field->size == field->source_size && field->is_signed == field->source_signed)
		return exactly(plain);

	/* The kernel sees a whole register, which is the argument only if these bits are clear. */
	int odd = has_bits(t, field,
			   largest(field->source_size, false) &
				   ~largest(field->size, field->is_signed || field->source_signed));

	return (struct bounds){ traza_formula_or(t->set, plain, odd),
				traza_formula_and(t->set, plain, traza_formula_not(t->set, odd)) };
}

static struct bounds test_bits(struct translator *t, int32_t slot, int64_t mask)
{
	const struct traza_kfield *field = field_at(t, slot);

	if (!is_comparable(field) || field->change != TRAZA_KFIELD_AS_IS || mask < 0 ||
	    (uint64_t)mask > largest(field->size, field->is_signed || field->source_signed))
		return give_up(t);
	return exactly(has_bits(t, field, (uint64_t)mask));
}

/*
 * Only whole texts and beginnings: the kernel's other patterns differ from ours, and it reads a
 * digit or a ! at the start as something else.
 */
static struct bounds match(struct translator *t, int32_t slot, unsigned int orders,
			   const char *pattern)
{
	const struct traza_kfield *field = field_at(t, slot);
	char holds[ATOM_SIZE], fails[ATOM_SIZE + 4];
	int length = 0;

	while (length < PATTERN_MAX && pattern[length] >= ' ' && pattern[length] <= '~' &&
	       !strchr("*?\\[\"'", pattern[length]))
		length++;

	bool whole = !pattern[length];

	if (!field || field->kind != TRAZA_KFIELD_TEXT || field->place >= TRAZA_KFIELD_REST ||
	    length == 0 || (!whole && strchr("!0123456789", pattern[0])) ||
	    (field->place == TRAZA_KFIELD_FIXED && length >= field->size))
		return give_up(t);
	snprintf(holds, sizeof(holds), "%s %s \"%.*s%s\"", field->source, whole ? "==" : "~",
		 length, pattern, whole ? "" : "*");
	snprintf(fails, sizeof(fails), "!(%s)", holds);

	struct bounds equal = exactly(traza_formula_atom(t->set, holds, fails));

	if (!whole && strcmp(pattern + length, "*") != 0)
		equal.surely = TRAZA_FORMULA_FALSE;
	return orders & TRAZA_ORDER_EQUAL ? equal : negate(t, equal);
}

/* What is known of a value on the stack of a filter's program. */
struct value {
	enum {
		OPAQUE,
		CONSTANT,
		SLOT,
		MASKED,
		TRUTH
	} kind;
	int32_t slot;
	int64_t integer; /* the constant, or the mask of the slot */
	struct bounds truth;
};

static struct bounds truth_of(struct translator *t, struct value value)
{
	switch (value.kind) {
	case CONSTANT:
		return exactly(value.integer != 0);
	case SLOT:
		return compare(t, value.slot, TRAZA_ORDER_LESS | TRAZA_ORDER_GREATER, 0);
	case MASKED:
		return test_bits(t, value.slot, value.integer);
	case TRUTH:
		return value.truth;
	default:
		return give_up(t);
	}
}

static struct value from_truth(struct bounds truth)
{
	return (struct value){ TRUTH, .truth = truth };
}

static struct value combine(struct translator *t, const struct traza_op *op, struct value left,
			    struct value right)
{
	if (op->code == TRAZA_OP_AND)
		return from_truth(both(t, truth_of(t, left), truth_of(t, right)));
	if (op->code == TRAZA_OP_OR)
		return from_truth(either(t, truth_of(t, left), truth_of(t, right)));

	bool mirrored = left.kind == CONSTANT;
	struct value operand = mirrored ? right : left;
	struct value constant = mirrored ? left : right;
	unsigned int orders = mirrored ? traza_orders_mirror(op->detail) : op->detail;

	if (constant.kind != CONSTANT)
		return (struct value){ OPAQUE };
	if (op->code == TRAZA_OP_BIT_AND && operand.kind == SLOT)
		return (struct value){ MASKED, operand.slot, constant.integer };
	if (op->code == TRAZA_OP_COMPARE && operand.kind == SLOT)
		return from_truth(compare(t, operand.slot, orders, constant.integer));
	if (op->code != TRAZA_OP_COMPARE || operand.kind != MASKED || constant.integer != 0 ||
	    !traza_orders_are_equality(orders))
		return (struct value){ OPAQUE };

	struct bounds some = truth_of(t, operand);

	return from_truth(orders == TRAZA_ORDER_EQUAL ? negate(t, some) : some);
}

static struct value push(struct translator *t, const struct traza_op *first,
			 const struct traza_op *op)
{
	if (op->code == TRAZA_OP_READ)
		return (struct value){ SLOT, op->slot };
	if (op->code == TRAZA_OP_MATCH)
		return from_truth(match(t, op->slot, op->detail, traza_op_string(first, op->text)));
	if (op->code == TRAZA_OP_NUMBER &&
	    (op->detail == TRAZA_OPERAND_SIGNED ||
	     (op->detail == TRAZA_OPERAND_UNSIGNED && op->bits <= INT64_MAX)))
		return (struct value){ CONSTANT, .integer = (int64_t)op->bits };
	return (struct value){ OPAQUE };
}

static struct bounds translate_program(struct translator *t, const struct traza_op *first,
				       size_t count)
{
	struct value stack[TRAZA_OP_STACK_MAX];
	size_t depth = 0;

	t->opaque = false;
	for (const struct traza_op *op = first; op < first + count; op++) {
		size_t takes = op->code >= TRAZA_OP_OR ? 2 : op->code >= TRAZA_OP_NOT;

		if (depth < takes || depth - takes == TRAZA_OP_STACK_MAX)
			return unknown;

		struct value *top = &stack[depth - takes];

		depth += 1 - takes;
		if (takes == 2)
			*top = combine(t, op, top[0], top[1]);
		else if (op->code == TRAZA_OP_NOT)
			*top = from_truth(negate(t, truth_of(t, *top)));
		else
			*top = push(t, first, op);
	}

	struct bounds bounds = depth == 1 ? truth_of(t, stack[0]) : unknown;

	if (t->opaque)
		bounds.surely = TRAZA_FORMULA_FALSE;
	return bounds;
}

static struct bounds translate_test(struct translator *t, const struct traza_filter *test)
{
	if (test->kind == TRAZA_TEST_INTEGER)
		return compare(t, test->slot, test->orders, test->integer);
	if (test->kind == TRAZA_TEST_MATCH)
		return match(t, test->slot, test->orders, (const char *)(test + 1));
	return translate_program(t, (const void *)(test + 1), test->op_count);
}

static const struct traza_filter *test_at(const struct traza_filter *filter, uint32_t offset)
{
	return (const void *)((const char *)filter + offset);
}

/* Of the tests from @test on. Those in a row that fail to one place are the terms of one filter. */
// NOLINTNEXTLINE(misc-no-recursion): one level for each filter of the rules, whose size is bounded.
static struct bounds translate_from(struct translator *t, const struct traza_filter *filter,
				    const struct traza_filter *test)
{
	struct bounds terms = translate_test(t, test);
	struct bounds onward[2];

	while (test->on_pass > TRAZA_FILTER_ACCEPT &&
	       test_at(filter, test->on_pass)->on_fail == test->on_fail) {
		test = test_at(filter, test->on_pass);
		terms = both(t, terms, translate_test(t, test));
	}
	for (size_t i = 0; i < TRAZA_COUNT(onward); i++) {
		uint32_t next = i ? test->on_pass : test->on_fail;

		onward[i] = next <= TRAZA_FILTER_ACCEPT ? exactly(next == TRAZA_FILTER_ACCEPT)
			    : t->set->failed		? unknown
					     : translate_from(t, filter, test_at(filter, next));
	}
	if (test->on_pass == TRAZA_FILTER_ACCEPT)
		return either(t, terms, onward[0]);
	if (test->on_fail == TRAZA_FILTER_ACCEPT)
		return either(t, negate(t, terms), onward[1]);
	return either(t, both(t, terms, onward[1]), both(t, negate(t, terms), onward[0]));
}

void traza_kfilter_translate(const struct traza_kevent *event, const struct traza_filter *wanted,
			     const struct traza_filter *const *earlier, size_t count,
			     struct traza_text *out)
{
	TRAZA_AUTO(formulas) struct traza_formulas set = { 0 };
	struct translator t = { event, &set };
	struct bounds all =
		wanted ? translate_from(&t, wanted, wanted) : exactly(TRAZA_FORMULA_TRUE);

	for (size_t i = 0; i < count; i++) {
		if (earlier[i])
			all = both(&t, all, negate(&t, translate_from(&t, earlier[i], earlier[i])));
	}
	if (set.failed || all.maybe == TRAZA_FORMULA_TRUE)
		return;
	if (all.maybe == TRAZA_FORMULA_FALSE)
		traza_text_add(out, "common_pid < 0");
	else if (!traza_formula_write(&set, all.maybe, out))
		traza_text_clear(out);
}
