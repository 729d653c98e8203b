/* Validates a block of rules, and walks the paths of its fields. */
#include "select/layout.h"

/* The shape of an expression is not checked here: the interpreter minds its own stack. */
static bool op_is_valid(const struct traza_op *op, size_t ops_left, size_t strings_end)
{
	if (op->code > TRAZA_OP_REMAINDER || op->constant_ops >= ops_left)
		return false;
	if (op->code == TRAZA_OP_NUMBER)
		return op->detail >= TRAZA_OPERAND_SIGNED && op->detail <= TRAZA_OPERAND_FLOAT;
	if (op->slot < 0 || op->slot > TRAZA_VAR_SEVERITY)
		return false;
	return op->path < strings_end && op->text < strings_end;
}

static bool rule_is_valid(const struct traza_rule *rule, size_t room)
{
	if (room <= sizeof(*rule) || rule->size <= sizeof(*rule) || rule->size > room ||
	    rule->size % 8 != 0 || rule->action > TRAZA_RULE_FILTER_ALL)
		return false;

	const struct traza_op *ops = traza_rule_ops(rule);
	size_t size = rule->size - sizeof(*rule);

	/* The last NUL ends every string, wherever it starts. */
	if (rule->op_count > (size - 1) / sizeof(*ops) || traza_op_string(ops, 0)[size - 1] != '\0')
		return false;
	if (traza_rule_is_selector(rule) != (rule->op_count == 0))
		return false;
	for (size_t i = 0; i < rule->op_count; i++) {
		if (!op_is_valid(&ops[i], rule->op_count - i, size))
			return false;
	}
	return rule->op_count == 0 || ops[rule->op_count - 1].code == TRAZA_OP_END;
}

bool traza_rules_valid(const void *block, size_t size)
{
	const struct traza_rules *rules = block;
	uint32_t count = 0;

	if ((uintptr_t)block % 8 != 0 || size < sizeof(*rules) ||
	    rules->version != TRAZA_RULES_VERSION || rules->size < sizeof(*rules) ||
	    rules->size > MIN(size, TRAZA_RULES_SIZE_MAX))
		return false;
	TRAZA_EACH_RULE(rule, rules) {
		size_t offset = (size_t)((const char *)rule - (const char *)rules);

		if (!rule_is_valid(rule, rules->size - offset))
			return false;
		count++;
	}
	return count == rules->count;
}

bool traza_path_next(const char **path, struct traza_path_step *step)
{
	const char *at = *path;

	*step = (struct traza_path_step){ 0 };
	if (!*at)
		return false;
	if (*at == '[') {
		for (at++; *at >= '0' && *at <= '9'; at++)
			step->index = step->index * 10 + (uint64_t)(*at - '0');
		at += *at == ']';
	} else {
		at += *at == '.';
		for (step->name = at; *at && *at != '.' && *at != '['; at++)
			step->length++;
	}
	*path = at;
	return true;
}
