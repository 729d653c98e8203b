/*
 * Binds rules to an event class. Every term of a filter that is not settled by the class becomes
 * a test, and the tests are linked in the order in which rules have their say: the filters on all
 * events, then for each round from the newest its excludes and its includes.
 *
 * Everything is done once with no memory, to measure it. So when a test is written, the places
 * to which it leads are known.
 */
#include <string.h>

#include "select/arithmetic.h"
#include "select/interpret.h"
#include "select/selector.h"

struct binder {
	const struct traza_rules *rules;
	const struct traza_subject *subject;
	char *out; /* NULL while measuring */
	size_t size;
	/* Of the whole filter: its size, and the answer for an event that gets past every test. */
	size_t total;
	uint32_t otherwise;
	/* Of the tests being written: where they end, and where they lead. */
	size_t end;
	uint32_t on_pass;
	uint32_t on_fail;
};

/* The ops between two ENDs of @rule. */
struct term {
	const struct traza_rule *rule;
	const struct traza_op *ops;
	size_t count;
};

static struct traza_operand read_constant(void *data, int32_t variable)
{
	const struct traza_subject *subject = data;

	if (variable == TRAZA_VAR_NAME)
		return traza_operand_text(subject->name, SIZE_MAX);
	if (variable < TRAZA_VAR_LEVEL || subject->level < 0)
		return traza_operand_absent();
	return traza_operand_signed(variable == TRAZA_VAR_LEVEL
					    ? subject->level
					    : MIN(subject->level, TRAZA_SEVERITY_DEBUG));
}

static struct traza_operand fold(const struct binder *binder, const struct term *term,
				 const struct traza_op *op)
{
	const struct traza_interpreter interpreter = { traza_rule_ops(term->rule), read_constant,
						       NULL, (void *)binder->subject };

	return traza_interpret(&interpreter, op, op->constant_ops);
}

static int32_t resolve(const struct binder *binder, const struct term *term,
		       const struct traza_op *op)
{
	const struct traza_subject *subject = binder->subject;
	const char *path = traza_op_string(traza_rule_ops(term->rule), op->path);

	if (op->slot >= TRAZA_VAR_NAME || !subject->resolve)
		return TRAZA_SLOT_LACKS;
	return subject->resolve(subject->context, op->slot,
				op->slot == TRAZA_VAR_FIELD ? path : "");
}

static bool lacks_operand(const struct binder *binder, const struct term *term)
{
	for (const struct traza_op *op = term->ops; op < term->ops + term->count; op++) {
		if (!traza_op_has_operand(op) || op->slot == TRAZA_VAR_NAME)
			continue;
		if (op->slot > TRAZA_VAR_NAME ? binder->subject->level < 0
					      : resolve(binder, term, op) < 0)
			return true;
	}
	return false;
}

static void put(struct binder *binder, size_t offset, const void *bytes, size_t length)
{
	if (binder->out && offset + length <= binder->total)
		memcpy(binder->out + offset, bytes, length);
}

/* Returns the offset of the copy. */
static size_t add_string(struct binder *binder, const char *string)
{
	size_t offset = binder->size;
	size_t length = strnlen(string, TRAZA_RULES_SIZE_MAX);

	put(binder, offset, string, length);
	put(binder, offset + length, "", 1);
	binder->size += length + 1;
	return offset;
}

static const char *pattern_of(const struct term *term, const struct traza_op *op)
{
	return traza_op_string(traza_rule_ops(term->rule), op->text);
}

/* Copies the ops, with slots for operands and values for constants. Returns how many there are. */
static uint16_t add_program(struct binder *binder, const struct term *term)
{
	size_t first = binder->size;
	uint16_t count = 0;

	for (size_t i = 0; i < term->count; i += MAX(term->ops[i].constant_ops, 1))
		count++;
	binder->size += count * sizeof(struct traza_op);

	const struct traza_op *from = term->ops;

	for (size_t i = 0; i < count; i++, from += MAX(from->constant_ops, 1)) {
		struct traza_op op = *from;

		if (from->constant_ops) {
			struct traza_operand value = fold(binder, term, from);

			op = (struct traza_op){ TRAZA_OP_NUMBER, value.kind, .bits = value.u };
			if (value.kind == TRAZA_OPERAND_TEXT)
				op = (struct traza_op){ TRAZA_OP_TEXT,
							.text = add_string(binder, value.text) -
								first };
		} else if (op.code == TRAZA_OP_MATCH || op.code == TRAZA_OP_TEXT) {
			op.text = add_string(binder, pattern_of(term, from)) - first;
		}
		if (traza_op_has_operand(&op))
			op.slot = resolve(binder, term, from);
		if (op.slot < 0)
			op.code = TRAZA_OP_END;
		put(binder, first + i * sizeof(op), &op, sizeof(op));
	}
	return count;
}

/* Whether @term compares an operand with a constant that int64_t holds; if so, fills @test. */
static bool is_integer_test(const struct binder *binder, const struct term *term,
			    struct traza_filter *test)
{
	const struct traza_op *last = &term->ops[term->count - 1];

	if (term->count < 3 || term->ops[0].code != TRAZA_OP_READ ||
	    last->code != TRAZA_OP_COMPARE || term->ops[1].constant_ops != term->count - 2)
		return false;

	struct traza_operand value = fold(binder, term, &term->ops[1]);

	test->orders = last->detail;
	test->integer = value.i;
	return value.kind == TRAZA_OPERAND_SIGNED ||
	       (value.kind == TRAZA_OPERAND_UNSIGNED && value.i >= 0);
}

static uint32_t link_to(const struct binder *binder, size_t offset)
{
	return offset == binder->total ? binder->otherwise : (uint32_t)offset;
}

static void add_test(struct binder *binder, const struct term *term)
{
	struct traza_filter test = { .slot = TRAZA_SLOT_LACKS, .on_fail = binder->on_fail };
	size_t offset = binder->size;

	binder->size += sizeof(test);
	if (traza_op_has_operand(&term->ops[0]))
		test.slot = resolve(binder, term, &term->ops[0]);
	if (test.slot >= 0 && is_integer_test(binder, term, &test)) {
		test.kind = TRAZA_TEST_INTEGER;
	} else if (test.slot >= 0 && term->count == 1 && term->ops[0].code == TRAZA_OP_MATCH) {
		test.kind = TRAZA_TEST_MATCH;
		test.orders = term->ops[0].detail;
		test.integer = (int64_t)strlen(pattern_of(term, &term->ops[0]));
		add_string(binder, pattern_of(term, &term->ops[0]));
	} else {
		test.kind = TRAZA_TEST_PROGRAM;
		test.op_count = add_program(binder, term);
	}
	binder->size = TRAZA_ALIGN_UP(binder->size, 8);
	test.on_pass = binder->size == binder->end ? binder->on_pass : (uint32_t)binder->size;
	put(binder, offset, &test, sizeof(test));
}

/* Adds the tests of the filter @rule. Returns false if no event of the class can pass it. */
static bool add_filter(struct binder *binder, const struct traza_rule *rule)
{
	const struct traza_op *end = traza_rule_ops(rule) + rule->op_count;

	for (struct term term = { rule, traza_rule_ops(rule) }; term.ops < end;
	     term.ops += term.count + 1) {
		for (term.count = 0; term.ops[term.count].code != TRAZA_OP_END;)
			term.count++;
		if (term.count == 0 || lacks_operand(binder, &term))
			return false;
		if (term.ops[0].constant_ops != term.count)
			add_test(binder, &term);
		else if (!traza_operand_is_true(fold(binder, &term, term.ops)))
			return false;
	}
	return true;
}

/* The same for all the filters of @selector or, if that is NULL, for those on all events. */
static bool add_filters(struct binder *binder, const struct traza_rule *selector)
{
	for (const struct traza_rule *rule = selector;
	     (rule = selector ? traza_rules_next_filter(binder->rules, rule)
			      : traza_rules_next(binder->rules, rule));) {
		if ((selector || rule->action == TRAZA_RULE_FILTER_ALL) &&
		    !add_filter(binder, rule))
			return false;
	}
	return true;
}

/* Adds and links the tests of @selector, as add_filters() has it, and says what they come to. */
static enum traza_verdict add_clause(struct binder *binder, const struct traza_rule *selector)
{
	char *out = TRAZA_MOVE(binder->out);
	size_t start = binder->size;
	bool possible = add_filters(binder, selector);

	binder->out = out;
	binder->end = binder->size;
	binder->size = start;
	if (!possible)
		return TRAZA_VERDICT_NEVER;
	if (binder->end == start)
		return TRAZA_VERDICT_ALWAYS;

	uint32_t onward = link_to(binder, binder->end);

	binder->on_fail = selector ? onward : TRAZA_FILTER_REJECT;
	binder->on_pass = selector ? selector->action == TRAZA_RULE_INCLUDE : onward;
	if (out)
		add_filters(binder, selector);
	binder->size = binder->end;
	return TRAZA_VERDICT_FILTER;
}

/* Goes through the selectors that match a class, in the order in which they have their say. */
struct walk {
	const struct traza_rule *round; /* its first rule; NULL at the end */
	const struct traza_rule *next;
	enum traza_rule_action action;
	bool includes_all; /* so far, the first round has no include */
};

static struct walk walk_start(const struct traza_rules *rules, const struct traza_subject *subject)
{
	const struct traza_rule *first = traza_rules_next(rules, NULL);

	return (struct walk){ first, first, TRAZA_RULE_EXCLUDE, !subject->selects };
}

static const struct traza_rule *walk_next(struct walk *walk, const struct traza_rules *rules,
					  const struct traza_subject *subject)
{
	while (walk->round) {
		const struct traza_rule *rule = walk->next;

		if (rule && rule->round == walk->round->round) {
			walk->next = traza_rules_next(rules, rule);
			if (rule->round == 0 && rule->action == TRAZA_RULE_INCLUDE)
				walk->includes_all = false;
			if (rule->action == walk->action &&
			    traza_selector_list_matches(traza_rule_text(rule), subject))
				return rule;
		} else if (walk->action == TRAZA_RULE_EXCLUDE) {
			walk->action = TRAZA_RULE_INCLUDE;
			walk->next = walk->round;
		} else {
			walk->action = TRAZA_RULE_EXCLUDE;
			walk->round = rule;
		}
	}
	return NULL;
}

static enum traza_verdict add_rules(struct binder *binder)
{
	struct walk walk = walk_start(binder->rules, binder->subject);
	const struct traza_rule *rule;
	bool accepts = false;
	enum traza_verdict on_all = add_clause(binder, NULL);
	bool rejects = on_all == TRAZA_VERDICT_FILTER;

	if (on_all == TRAZA_VERDICT_NEVER)
		return TRAZA_VERDICT_NEVER;
	while ((rule = walk_next(&walk, binder->rules, binder->subject))) {
		enum traza_verdict verdict = add_clause(binder, rule);

		if (verdict == TRAZA_VERDICT_ALWAYS)
			break;
		if (verdict == TRAZA_VERDICT_FILTER)
			*(rule->action == TRAZA_RULE_INCLUDE ? &accepts : &rejects) = true;
	}
	binder->otherwise = rule ? rule->action == TRAZA_RULE_INCLUDE : walk.includes_all;
	if (binder->otherwise == TRAZA_FILTER_ACCEPT)
		return rejects ? TRAZA_VERDICT_FILTER : TRAZA_VERDICT_ALWAYS;
	return accepts ? TRAZA_VERDICT_FILTER : TRAZA_VERDICT_NEVER;
}

enum traza_verdict traza_rules_bind(const struct traza_rules *rules,
				    const struct traza_subject *subject,
				    struct traza_filter *filter, size_t capacity, size_t *size)
{
	struct binder binder = { .rules = rules, .subject = subject };
	enum traza_verdict verdict = add_rules(&binder);

	*size = verdict == TRAZA_VERDICT_FILTER ? binder.size : 0;
	if (*size > 0 && *size <= capacity) {
		memset(filter, 0, *size);
		binder.out = (char *)filter;
		binder.total = *size;
		binder.size = 0;
		add_rules(&binder);
	}
	return verdict;
}

bool traza_rules_take_name(const struct traza_rules *rules, const struct traza_subject *subject)
{
	struct walk walk = walk_start(rules, subject);

	for (const struct traza_rule *rule; (rule = walk_next(&walk, rules, subject));) {
		if (rule->action == TRAZA_RULE_INCLUDE)
			return true;
		if (!traza_rules_next_filter(rules, rule))
			return false;
	}
	return walk.includes_all;
}
