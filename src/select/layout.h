/*
 * The bytes of a block of rules. After struct traza_rules comes one rule for each option: the
 * newest round first, and each round in command-line order. A rule is its header, its ops, the
 * option's text and then the strings of its ops, padded with NULs to a multiple of 8 bytes.
 */
#pragma once

#include "select/rules.h"

#define TRAZA_RULES_VERSION 1

enum traza_rule_action {
	TRAZA_RULE_INCLUDE,
	TRAZA_RULE_EXCLUDE,
	TRAZA_RULE_FILTER,     /* narrows the include or exclude before it */
	TRAZA_RULE_FILTER_ALL, /* every event must pass it */
};

struct traza_rule {
	uint32_t size; /* with all that follows it */
	uint32_t round;
	uint32_t action;
	uint32_t op_count;
};

/*
 * A filter is in postfix order. Each side of an outermost && is a term of its own, closed by END,
 * so that the first false term ends the work.
 */
enum traza_opcode {
	TRAZA_OP_END,
	/* These push a value. */
	TRAZA_OP_NUMBER, /* bits, of the traza_operand_kind in detail */
	TRAZA_OP_TEXT,	 /* text */
	TRAZA_OP_READ,	 /* the operand at slot */
	TRAZA_OP_MATCH,	 /* the operand at slot against the pattern text; detail has the orders */
	/* These replace one. */
	TRAZA_OP_NOT,
	TRAZA_OP_NEGATE,
	TRAZA_OP_INVERT,
	/* These replace two by one. */
	TRAZA_OP_OR,
	TRAZA_OP_AND,
	TRAZA_OP_COMPARE, /* detail has the orders */
	TRAZA_OP_BIT_OR,
	TRAZA_OP_BIT_XOR,
	TRAZA_OP_BIT_AND,
	TRAZA_OP_SHIFT_LEFT,
	TRAZA_OP_SHIFT_RIGHT,
	TRAZA_OP_ADD,
	TRAZA_OP_SUBTRACT,
	TRAZA_OP_MULTIPLY,
	TRAZA_OP_DIVIDE,
	TRAZA_OP_REMAINDER,
};

/* $level beside the name of a level: all of LTTng's debug levels count as syslog's one. */
#define TRAZA_VAR_SEVERITY (TRAZA_VAR_LEVEL + 1)
#define TRAZA_SEVERITY_DEBUG 7

#define TRAZA_OP_STACK_MAX 20 /* values that a term may hold at once */

struct traza_op {
	uint8_t code;
	uint8_t detail;
	/* In rules: how many ops, from this one, are the same for a whole class; or 0. */
	uint16_t constant_ops;
	int32_t slot; /* in rules, the traza_variable */
	union {
		uint64_t bits;
		struct { /* Offsets of strings, from the first op. */
			uint32_t path;
			uint32_t text;
		};
	};
};

_Static_assert(sizeof(struct traza_rules) == 16 && sizeof(struct traza_rule) == 16 &&
		       sizeof(struct traza_op) == 16,
	       "programs of either word size share these");

static inline bool traza_op_has_operand(const struct traza_op *op)
{
	return op->code == TRAZA_OP_READ || op->code == TRAZA_OP_MATCH;
}

static inline const char *traza_op_string(const struct traza_op *first, uint32_t offset)
{
	return (const char *)first + offset;
}

static inline const struct traza_op *traza_rule_ops(const struct traza_rule *rule)
{
	return (const void *)(rule + 1);
}

static inline const char *traza_rule_text(const struct traza_rule *rule)
{
	return (const char *)(traza_rule_ops(rule) + rule->op_count);
}

static inline bool traza_rule_is_selector(const struct traza_rule *rule)
{
	return rule->action == TRAZA_RULE_INCLUDE || rule->action == TRAZA_RULE_EXCLUDE;
}

/* The rule after @rule, or the first if that is NULL. NULL after the last. */
static inline const struct traza_rule *traza_rules_next(const struct traza_rules *rules,
							const struct traza_rule *rule)
{
	const char *next = rule ? (const char *)rule + rule->size : (const char *)(rules + 1);

	return next < (const char *)rules + rules->size ? (const void *)next : NULL;
}

/* The filter that follows @rule and narrows the same selector, or NULL. */
static inline const struct traza_rule *traza_rules_next_filter(const struct traza_rules *rules,
							       const struct traza_rule *rule)
{
	rule = traza_rules_next(rules, rule);
	return rule && rule->action == TRAZA_RULE_FILTER ? rule : NULL;
}

#define TRAZA_EACH_RULE(rule, rules)                                                \
	for (const struct traza_rule *(rule) = traza_rules_next(rules, NULL); rule; \
	     (rule) = traza_rules_next(rules, rule))
