#include "live/bpf/filter.h"

#include <string.h>

#include "select/layout.h"

#define OPERANDS_MAX TRAZA_BPF_OPS
#define TOO_LONG "it is too long"
#define TOO_WIDE "its arithmetic could pass 64 bits"

_Static_assert(TRAZA_BPF_STACK == TRAZA_OP_STACK_MAX, "any term's values must fit");

/* What is known of a value before any event. */
struct bound {
	unsigned int bits; /* it is below 2^bits, and if it is signed, at least -2^bits */
	bool is_signed;	   /* it may be negative, and is in two's complement */
	/* What select would call it, which decides whether a top bit in a mask is a sign. */
	enum {
		CALLED_SIGNED,
		CALLED_UNSIGNED,
		CALLED_EITHER
	} called;
	bool is_text; /* all that is there is whether it is empty */
};

static const struct bound truth = { 1 };

struct compiler {
	struct traza_bpf_plan *plan;
	unsigned int clause;
	traza_bpf_find_fn *find;
	void *event;
	const char *obstacle;

	struct traza_term terms[OPERANDS_MAX]; /* by slot */
	size_t term_count;
	struct bound stack[TRAZA_BPF_STACK];
	size_t depth;
};

static void refuse(struct compiler *compiler, const char *why)
{
	compiler->obstacle = compiler->obstacle ?: why;
}

static int32_t resolve(void *context, enum traza_variable variable, const char *path)
{
	struct compiler *compiler = context;
	size_t slot = 0;

	while (slot < compiler->term_count && (compiler->terms[slot].variable != variable ||
					       strcmp(compiler->terms[slot].path, path) != 0))
		slot++;
	if (slot == OPERANDS_MAX) {
		refuse(compiler, TOO_LONG);
		return TRAZA_SLOT_LACKS;
	}
	if (slot == compiler->term_count)
		compiler->terms[compiler->term_count++] = (struct traza_term){ "", variable, path };
	return (int32_t)slot;
}

/* Its result takes the place of the top of the stack. */
static void emit(struct compiler *compiler, struct traza_bpf_op op, struct bound result)
{
	if (compiler->plan->op_count == TRAZA_BPF_OPS)
		refuse(compiler, TOO_LONG);
	if (compiler->obstacle)
		return;
	op.slot = (__u8)(compiler->depth - 1);
	op.clause = (__u8)compiler->clause;
	compiler->stack[op.slot] = result;
	compiler->plan->ops[compiler->plan->op_count++] = op;
}

static void push(struct compiler *compiler, struct traza_bpf_op op, struct bound result)
{
	if (compiler->depth == TRAZA_BPF_STACK)
		refuse(compiler, TOO_LONG);
	else
		compiler->depth++;
	emit(compiler, op, result);
}

static void push_number(struct compiler *compiler, enum traza_operand_kind kind, uint64_t bits)
{
	bool negative = kind == TRAZA_OPERAND_SIGNED && (int64_t)bits < 0;
	struct traza_bpf_value value = { .source = TRAZA_BPF_FROM_CONSTANT, .add = (__s64)bits };

	if (kind != TRAZA_OPERAND_SIGNED && kind != TRAZA_OPERAND_UNSIGNED)
		refuse(compiler, "it has a number that is no integer");
	push(compiler, (struct traza_bpf_op){ value, TRAZA_BPF_OP_LOAD },
	     (struct bound){ traza_top_bit((negative ? ~bits : bits) | 1) + 1, negative,
			     kind == TRAZA_OPERAND_SIGNED ? CALLED_SIGNED : CALLED_UNSIGNED });
}

/* Returns its place among the patterns. */
static __u16 add_pattern(struct compiler *compiler, const char *pattern)
{
	struct traza_bpf_plan *plan = compiler->plan;
	size_t at = 0;

	for (size_t i = 0; i < plan->op_count; i++) {
		size_t start = plan->ops[i].pattern;

		if (plan->ops[i].code == TRAZA_BPF_OP_MATCH)
			at = start + strlen(plan->patterns + start) + 1;
	}
	if (at + strlen(pattern) >= sizeof(plan->patterns))
		refuse(compiler, TOO_LONG);
	else
		strcpy(plan->patterns + at, pattern);
	return (__u16)at;
}

static void push_match(struct compiler *compiler, int32_t slot, const char *pattern,
		       unsigned int orders)
{
	struct traza_bpf_value value = compiler->find(compiler->event, &compiler->terms[slot]);

	if (value.kind != TRAZA_BPF_STRING)
		refuse(compiler, "it compares a number with a text");
	push(compiler,
	     (struct traza_bpf_op){ value, TRAZA_BPF_OP_MATCH, .orders = (__u8)orders,
				    .pattern = add_pattern(compiler, pattern) },
	     truth);
}

static void push_operand(struct compiler *compiler, int32_t slot)
{
	struct traza_bpf_value value = compiler->find(compiler->event, &compiler->terms[slot]);
	bool is_signed = value.kind == TRAZA_BPF_SIGNED;

	if (value.kind == TRAZA_BPF_STRING) {
		push_match(compiler, slot, "", TRAZA_ORDER_NONE);
		compiler->stack[compiler->depth - 1].is_text = true;
		return;
	}
	if (value.kind > TRAZA_BPF_BOOL)
		refuse(compiler, "it has a field that the kernel does not hold as an integer");
	push(compiler, (struct traza_bpf_op){ value, TRAZA_BPF_OP_LOAD },
	     (struct bound){ 8 * value.size - is_signed, is_signed,
			     is_signed ? CALLED_SIGNED : CALLED_UNSIGNED });
}

static struct bound bound_mask(struct compiler *compiler, enum traza_bpf_opcode code,
			       struct bound left, struct bound right)
{
	struct bound result = { MAX(left.bits, right.bits), .called = CALLED_EITHER };

	if (left.called == CALLED_UNSIGNED || right.called == CALLED_UNSIGNED)
		result.called = CALLED_UNSIGNED;
	else if (left.called == CALLED_SIGNED && right.called == CALLED_SIGNED)
		result.called = CALLED_SIGNED;
	if (code == TRAZA_BPF_OP_BIT_AND && !(left.is_signed && right.is_signed)) {
		result.bits =
			MIN(left.is_signed ? 64 : left.bits, right.is_signed ? 64 : right.bits);
	} else if (left.is_signed || right.is_signed) {
		if (result.called == CALLED_EITHER)
			refuse(compiler, "the sign of one of its masks depends on the values");
		result.is_signed = result.called == CALLED_SIGNED;
		result.bits = result.is_signed ? result.bits : 64;
	}
	return result;
}

static struct bound bound_shift(struct compiler *compiler, enum traza_bpf_opcode code,
				struct bound left)
{
	left.called = left.is_signed ? CALLED_EITHER : CALLED_UNSIGNED;
	if (code == TRAZA_BPF_OP_SHIFT_RIGHT)
		return left;
	if (left.is_signed)
		refuse(compiler, "it shifts a signed value to the left");
	left.bits = 64;
	return left;
}

static struct bound bound_arithmetic(struct compiler *compiler, enum traza_bpf_opcode code,
				     struct bound left, struct bound right)
{
	struct bound result = { .is_signed = left.is_signed || right.is_signed };

	if (code == TRAZA_BPF_OP_ADD || code == TRAZA_BPF_OP_SUBTRACT) {
		result.bits = MAX(left.bits, right.bits) + 1;
		result.is_signed |= code == TRAZA_BPF_OP_SUBTRACT;
	} else if (code == TRAZA_BPF_OP_MULTIPLY) {
		result.bits = left.bits + right.bits + result.is_signed;
	} else if (code == TRAZA_BPF_OP_DIVIDE) {
		result.bits = left.bits + right.is_signed;
	} else {
		result.bits = MIN(left.bits, right.bits);
		result.is_signed = left.is_signed;
	}
	if (result.bits + result.is_signed > 64)
		refuse(compiler, TOO_WIDE);
	result.called = result.bits == 64 ? CALLED_EITHER : CALLED_SIGNED;
	return result;
}

static void combine(struct compiler *compiler, enum traza_bpf_opcode code, unsigned int orders)
{
	if (compiler->obstacle)
		return;

	struct bound right = compiler->stack[--compiler->depth];
	struct bound left = compiler->stack[compiler->depth - 1];
	struct bound result = truth;

	if (code >= TRAZA_BPF_OP_COMPARE && (left.is_text || right.is_text))
		refuse(compiler, "it compares a text with something other than a string");
	if (code >= TRAZA_BPF_OP_ADD)
		result = bound_arithmetic(compiler, code, left, right);
	else if (code >= TRAZA_BPF_OP_SHIFT_LEFT)
		result = bound_shift(compiler, code, left);
	else if (code >= TRAZA_BPF_OP_BIT_OR)
		result = bound_mask(compiler, code, left, right);
	emit(compiler,
	     (struct traza_bpf_op){ .code = code,
				    .orders = (__u8)orders,
				    .left_signed = left.is_signed,
				    .right_signed = right.is_signed },
	     result);
}

static void add_op(struct compiler *compiler, const struct traza_op *first,
		   const struct traza_op *op)
{
	_Static_assert(TRAZA_OP_REMAINDER - TRAZA_OP_OR == TRAZA_BPF_OP_REMAINDER - TRAZA_BPF_OP_OR,
		       "the two lists of binary operators run in step");

	if (op->code >= TRAZA_OP_OR) {
		combine(compiler, op->code - TRAZA_OP_OR + TRAZA_BPF_OP_OR, op->detail);
	} else if (op->code == TRAZA_OP_NEGATE || op->code == TRAZA_OP_INVERT) {
		push_number(compiler, TRAZA_OPERAND_SIGNED, UINT64_MAX);
		combine(compiler,
			op->code == TRAZA_OP_NEGATE ? TRAZA_BPF_OP_MULTIPLY : TRAZA_BPF_OP_BIT_XOR,
			0);
	} else if (op->code == TRAZA_OP_NOT) {
		emit(compiler, (struct traza_bpf_op){ .code = TRAZA_BPF_OP_NOT }, truth);
	} else if (op->code == TRAZA_OP_NUMBER) {
		push_number(compiler, op->detail, op->bits);
	} else if (op->code == TRAZA_OP_READ) {
		push_operand(compiler, op->slot);
	} else if (op->code == TRAZA_OP_MATCH) {
		push_match(compiler, op->slot, traza_op_string(first, op->text), op->detail);
	} else {
		refuse(compiler, "it uses a text as a value");
	}
}

static void add_test(struct compiler *compiler, const struct traza_filter *test)
{
	const struct traza_op *ops = (const void *)(test + 1);

	compiler->depth = 0;
	if (test->kind == TRAZA_TEST_INTEGER) {
		push_operand(compiler, test->slot);
		push_number(compiler, TRAZA_OPERAND_SIGNED, (uint64_t)test->integer);
		combine(compiler, TRAZA_BPF_OP_COMPARE, test->orders);
	} else if (test->kind == TRAZA_TEST_MATCH) {
		push_match(compiler, test->slot, (const char *)(test + 1), test->orders);
	}
	for (size_t i = 0; test->kind == TRAZA_TEST_PROGRAM && i < test->op_count; i++)
		add_op(compiler, ops, &ops[i]);
	emit(compiler, (struct traza_bpf_op){ .code = TRAZA_BPF_OP_REQUIRE }, truth);
}

struct traza_error *traza_bpf_filter_add(struct traza_bpf_plan *plan,
					 const struct traza_clause *clause, unsigned int number,
					 const char *name, traza_bpf_find_fn *find, void *event)
{
	struct compiler compiler = { plan, number, find, event };
	const struct traza_subject subject = { name, true, TRAZA_LEVEL_UNKNOWN, resolve,
					       &compiler };
	size_t size;

	if (traza_rules_bind(clause->rules, &subject, NULL, 0, &size) == TRAZA_VERDICT_NEVER)
		plan->failed |= 1U << number;

	TRAZA_AUTO(heap) char *filter = malloc(size + 1);

	if (!filter)
		return traza_error_nomem();
	traza_rules_bind(clause->rules, &subject, (struct traza_filter *)filter, size, &size);
	/* A clause is one filter on all events, so each of its tests must pass. */
	for (uint32_t at = 0; at < size && !compiler.obstacle;) {
		const struct traza_filter *test = (const void *)(filter + at);

		add_test(&compiler, test);
		at = test->on_pass == TRAZA_FILTER_ACCEPT ? (uint32_t)size : test->on_pass;
	}
	if (compiler.obstacle)
		return traza_error_new(TRAZA_ERR_FAILED, "BPF cannot run the filter '%s': %s",
				       clause->text, compiler.obstacle);
	return NULL;
}
