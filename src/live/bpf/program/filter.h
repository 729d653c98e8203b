/*
 * Runs the ops that filter.c made of the clauses. The values lie in the lane, of which the
 * verifier remembers nothing, so its work grows with the ops and not with the ways through them.
 */
#pragma once

#include "live/bpf/program/values.h"

typedef const volatile struct traza_bpf_op op_t;

#define GLOB_STEPS_MAX (1 << 23) /* the most that bpf_loop() takes, and more than a match can */

INLINE char pattern_byte(__u32 at)
{
	return plan.patterns[at % TRAZA_BPF_PATTERNS];
}

/* One turn of traza_glob_matches(). Returns 1 once the answer is known. */
static long glob_step(__u32 turn __attribute__((unused)), struct traza_bpf_lane **lane)
{
	__auto_type glob = &(*lane)->glob;
	char found = (*lane)->text[glob->text % TRAZA_BPF_LONG_TEXT];
	char wanted = pattern_byte(glob->pattern);

	if (glob->in_character && (found & 0xc0) == 0x80) {
		glob->text++;
		return 0;
	}
	glob->in_character = wanted == '?';
	if (wanted == '*') {
		glob->after_star = ++glob->pattern;
		glob->star_end = glob->text;
		glob->matches = !pattern_byte(glob->pattern);
		return glob->matches != 0;
	}
	if (!found) {
		glob->matches = !wanted;
		return 1;
	}
	if (wanted == '\\' && pattern_byte(glob->pattern + 1))
		wanted = pattern_byte(++glob->pattern);
	if (glob->in_character || wanted == found) {
		glob->pattern++;
		glob->text++;
		return 0;
	}
	if (!glob->after_star)
		return 1;
	glob->pattern = glob->after_star;
	glob->text = ++glob->star_end;
	return 0;
}

OUTLINE __u64 matches(const struct hit *hit, op_t *op)
{
	struct traza_bpf_lane *lane = hit->lane;

	read_text(hit, &op->value, lane->text, sizeof(lane->text));
	lane->glob = (__typeof__(lane->glob)){ .pattern = op->pattern };
	bpf_loop(GLOB_STEPS_MAX, glob_step, &lane, 0);
	return hit->lane->glob.matches ^ (op->orders & 2 ? 0 : 1);
}

/* 1 if @value is negative, else 0. */
INLINE __u64 sign_of(__u64 value, bool is_signed)
{
	return is_signed ? value >> 63 : 0;
}

INLINE __u64 with_sign(__u64 value, __u64 sign)
{
	return (value ^ -sign) + sign;
}

OUTLINE __u64 calculate(op_t *op, __u64 left, __u64 right)
{
	__u64 left_sign = sign_of(left, op->left_signed);
	__u64 right_sign = sign_of(right, op->right_signed);

	switch (op->code) {
	case TRAZA_BPF_OP_COMPARE:
		if (left_sign != right_sign)
			return op->orders >> 2 * right_sign & 1;
		return (left < right ? op->orders : op->orders >> (left == right ? 1 : 2)) & 1;
	case TRAZA_BPF_OP_BIT_OR:
		return left | right;
	case TRAZA_BPF_OP_BIT_XOR:
		return left ^ right;
	case TRAZA_BPF_OP_BIT_AND:
		return left & right;
	case TRAZA_BPF_OP_SHIFT_LEFT:
		return left << right % 64;
	case TRAZA_BPF_OP_SHIFT_RIGHT:
		return (left ^ -left_sign) >> right % 64 ^ -left_sign;
	case TRAZA_BPF_OP_ADD:
		return left + right;
	case TRAZA_BPF_OP_SUBTRACT:
		return left - right;
	case TRAZA_BPF_OP_MULTIPLY:
		return left * right;
	case TRAZA_BPF_OP_DIVIDE:
		return with_sign(with_sign(left, left_sign) / (with_sign(right, right_sign) ?: 1),
				 left_sign ^ right_sign);
	default:
		return with_sign(with_sign(left, left_sign) % (with_sign(right, right_sign) ?: 1),
				 left_sign);
	}
}

/* Replaces *@value and the value after it by one. *@absent says that a value has no answer. */
OUTLINE void combine(op_t *op, __u64 *value, __u64 *absent)
{
	if (op->code == TRAZA_BPF_OP_OR || op->code == TRAZA_BPF_OP_AND) {
		if (!absent[0] && (op->code == TRAZA_BPF_OP_OR ? !value[0] : value[0])) {
			value[0] = value[1];
			absent[0] = absent[1];
		}
		value[0] = value[0] != 0;
		return;
	}
	absent[0] |= absent[1];
	if (op->code >= TRAZA_BPF_OP_DIVIDE && !value[1])
		absent[0] = true;
	if (op->code == TRAZA_BPF_OP_SHIFT_LEFT || op->code == TRAZA_BPF_OP_SHIFT_RIGHT)
		absent[0] |= value[1] / 64;
	value[0] = calculate(op, value[0], value[1]);
}

/* Whether the event passes each clause that has a bit in @clauses. */
OUTLINE bool passes(const struct hit *hit, __u32 clauses)
{
	if (clauses & plan.failed)
		return false;
	if (!hit->lane)
		return !plan.op_count;
	for (__u32 i = 0; i < plan.op_count; i++) {
		op_t *op = &plan.ops[i];
		__u64 *value = &hit->lane->stack[op->slot];
		__u64 *absent = &hit->lane->absent[op->slot];

		if (op->code == TRAZA_BPF_OP_LOAD || op->code == TRAZA_BPF_OP_MATCH) {
			*value = op->code == TRAZA_BPF_OP_LOAD ? read_integer(hit, &op->value)
							       : matches(hit, op);
			*absent = false;
		} else if (op->code == TRAZA_BPF_OP_NOT) {
			*value = !*value;
		} else if (op->code != TRAZA_BPF_OP_REQUIRE) {
			combine(op, value, absent);
		} else if ((*absent || !*value) && clauses >> op->clause & 1) {
			return false;
		}
	}
	return true;
}
