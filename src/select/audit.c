#include "select/audit.h"

#include <stdio.h>
#include <string.h>

#include "base/nearest.h"
#include "select/arithmetic.h"
#include "select/lexer.h"
#include "select/selector.h"

enum check_kind {
	CHECK_SELECTOR, /* some class matches it */
	CHECK_OPERAND,	/* some class that the filter applies to has it */
	CHECK_FILTER,	/* some such class has all the operands, whose checks come just before */
};

struct check {
	enum check_kind kind;
	char *name; /* the selector, the path, the variable or the filter */
	enum traza_variable variable;
	const struct traza_rule *owner; /* a filter's selector; NULL if it is for all events */
	bool may_be_text;		/* it is the b of a == b, which may have lost its quotes */
	bool tried;
	bool met;
	char *nearest;
	size_t distance;
};

struct traza_audit {
	struct check *checks;
	size_t count;
	size_t capacity;
	size_t reported;
	bool recording; /* so a kernel event is selected only with its prefix */
	struct traza_text text;
};

/* Takes @name, which is NULL if memory ran out. */
static struct traza_error *add_check(struct traza_audit *audit, struct check check)
{
	if (!check.name || !traza_array_reserve(&audit->checks, &audit->capacity, audit->count + 1,
						sizeof(check))) {
		free(check.name);
		return traza_error_nomem();
	}
	audit->checks[audit->count++] = check;
	return NULL;
}

static struct traza_error *add_selectors(struct traza_audit *audit, const struct traza_rule *rule)
{
	const char *rest = traza_rule_text(rule);

	for (struct traza_selector selector; traza_selector_next(&rest, &selector);) {
		struct check check = { CHECK_SELECTOR, strndup(selector.text, selector.length) };

		TRAZA_TRY(add_check(audit, check));
	}
	return NULL;
}

static struct traza_error *add_filter(struct traza_audit *audit, const struct traza_rule *rule,
				      const struct traza_rule *owner)
{
	const struct traza_op *ops = traza_rule_ops(rule);
	size_t first = audit->count;

	for (const struct traza_op *op = ops; op < ops + rule->op_count; op++) {
		if (!traza_op_has_operand(op))
			continue;

		enum traza_variable variable = MIN(op->slot, TRAZA_VAR_LEVEL);
		const char *name = variable == TRAZA_VAR_FIELD ? traza_op_string(ops, op->path)
							       : traza_variable_name(variable);
		size_t same = first;

		while (same < audit->count && strcmp(audit->checks[same].name, name) != 0)
			same++;
		if (same < audit->count)
			continue;

		bool may_be_text = op > ops && op[-1].code == TRAZA_OP_READ &&
				   op[1].code == TRAZA_OP_COMPARE &&
				   traza_orders_are_equality(op[1].detail);

		TRAZA_TRY(add_check(audit, (struct check){ CHECK_OPERAND, strdup(name), variable,
							   owner, may_be_text }));
	}
	return add_check(audit, (struct check){ CHECK_FILTER, strdup(traza_rule_text(rule)),
						.owner = owner });
}

struct traza_error *traza_audit_new(const struct traza_rules *rules, struct traza_audit **out)
{
	TRAZA_AUTO(audit) struct traza_audit *audit = calloc(1, sizeof(*audit));
	const struct traza_rule *owner = NULL;

	if (!audit)
		return traza_error_nomem();
	TRAZA_EACH_RULE(rule, rules) {
		if (rule->action != TRAZA_RULE_FILTER)
			owner = traza_rule_is_selector(rule) ? rule : NULL;
		TRAZA_TRY(rule == owner ? add_selectors(audit, rule)
					: add_filter(audit, rule, owner));
	}
	*out = TRAZA_MOVE(audit);
	return NULL;
}

void traza_audit_free(struct traza_audit *audit)
{
	if (!audit)
		return;
	for (size_t i = 0; i < audit->count; i++) {
		free(audit->checks[i].name);
		free(audit->checks[i].nearest);
	}
	free(audit->checks);
	traza_text_cleanup(&audit->text);
	free(audit);
}

/* Short of memory, a warning has no suggestion. */
static void suggest(struct check *check, const char *name)
{
	struct traza_nearest nearest = { check->name, check->nearest, check->distance };

	traza_nearest_offer(&nearest, name);
	if (nearest.best == check->nearest)
		return;
	free(check->nearest);
	check->nearest = strdup(name);
	check->distance = nearest.distance;
}

static void suggest_prefix(struct check *check)
{
	free(check->nearest);
	check->distance = 0;
	if (asprintf(&check->nearest, "kernel:%s", check->name) < 0)
		check->nearest = NULL;
}

static void try_selector(struct traza_audit *audit, struct check *check,
			 const struct traza_subject *subject)
{
	const char *name = subject->name;
	const char *prefix =
		subject->kernel && strncmp(check->name, "kernel:", 7) == 0 ? "kernel:" : "";
	size_t length = strlen(name);
	size_t family = strcspn(name, strchr(name, ':') ? ":" : "_") + 1;
	/* The name, that of its pair, and for a pattern, a pattern. */
	const size_t lengths[] = { length, traza_name_stem_length(name, length), family };
	size_t count = strchr(check->name, '*') && family < length ? 3 : 2;

	if (audit->recording && subject->kernel) {
		if (traza_selector_list_matches(check->name, &(struct traza_subject){ name }))
			suggest_prefix(check);
		return;
	}
	check->met = traza_selector_list_matches(check->name, subject);
	for (size_t i = 0; i < count && !check->met; i++) {
		traza_text_clear(&audit->text);
		traza_text_printf(&audit->text, "%s%.*s%s", prefix, (int)lengths[i], name,
				  i == 2 ? "*" : "");
		suggest(check, traza_text_string(&audit->text));
	}
}

static bool has_operand(const struct check *check, const struct traza_subject *subject,
			const char *const *fields, size_t count)
{
	bool is_field = check->variable == TRAZA_VAR_FIELD;
	size_t length = strcspn(check->name, ".[");

	if (check->variable >= TRAZA_VAR_NAME)
		return check->variable == TRAZA_VAR_NAME || subject->level >= 0;
	if (subject->resolve)
		return subject->resolve(subject->context, check->variable,
					is_field ? check->name : "") >= 0;
	for (size_t i = 0; i < count; i++) {
		if (strncmp(fields[i], check->name, length) == 0 && !fields[i][length])
			return true;
	}
	return !is_field;
}

void traza_audit_offer(struct traza_audit *audit, const struct traza_subject *subject,
		       const char *const *fields, size_t count)
{
	bool has_all = true;

	for (struct check *check = audit->checks; check && check < audit->checks + audit->count;
	     check++) {
		if (check->owner &&
		    !traza_selector_list_matches(traza_rule_text(check->owner), subject))
			continue;
		check->tried = true;
		if (check->kind == CHECK_FILTER) {
			check->met |= has_all;
			has_all = true;
		} else if (check->kind == CHECK_SELECTOR) {
			if (!check->met)
				try_selector(audit, check, subject);
		} else if (has_operand(check, subject, fields, count)) {
			check->met = true;
		} else {
			has_all = false;
			for (size_t i = 0; i < count && !check->met; i++)
				suggest(check, fields[i]);
		}
	}
}

void traza_audit_pass(struct traza_audit *audit, unsigned int kinds)
{
	audit->recording = true;
	for (size_t i = 0; i < audit->count; i++) {
		const char *list = audit->checks[i].name;
		struct traza_selector selector;

		if (audit->checks[i].kind == CHECK_SELECTOR &&
		    traza_selector_next(&list, &selector))
			audit->checks[i].met |=
				(selector.kind & kinds) || strcmp(audit->checks[i].name, "*") == 0;
	}
}

static void add_quoted(struct traza_text *text, const char *before, const char *name)
{
	traza_text_printf(text, "%s'", before);
	traza_text_add_visible(text, name, strlen(name));
	traza_text_add(text, "'");
}

static void add_subject(struct traza_text *text, const struct check *check)
{
	traza_text_add(text, "no event");
	if (check->owner)
		add_quoted(text, " of ", traza_rule_text(check->owner));
}

static void describe_operand(struct traza_text *text, const struct check *check)
{
	bool is_field = check->variable == TRAZA_VAR_FIELD;

	add_subject(text, check);
	add_quoted(text, is_field ? " has a field " : " has ", check->name);
	if (check->variable == TRAZA_VAR_DURATION)
		traza_text_add(text, "; only the end of a scope does, when a trace is read");
	if (!is_field)
		return;
	for (enum traza_variable variable = TRAZA_VAR_PID; traza_variable_name(variable);
	     variable++) {
		if (strcmp(traza_variable_name(variable) + 1, check->name) == 0) {
			traza_text_printf(text, "; did you mean $%s?", check->name);
			return;
		}
	}
	if (check->nearest && strcmp(check->nearest, check->name) == 0)
		traza_text_add(text, " that is a number or a string; name a member or an element");
	else if (check->nearest)
		add_quoted(text, "; the nearest is ", check->nearest);
	if (check->may_be_text)
		traza_text_add(text, "; if it is text, put it in \"quotes\"");
}

/* Whether an operand of the filter @check has a warning of its own. */
static bool lacks_an_operand(const struct traza_audit *audit, const struct check *check)
{
	while (check > audit->checks && (--check)->kind == CHECK_OPERAND) {
		if (!check->met)
			return true;
	}
	return false;
}

const char *traza_audit_next_warning(struct traza_audit *audit)
{
	struct traza_text *text = &audit->text;

	traza_text_clear(text);
	while (audit->reported < audit->count && text->length == 0) {
		const struct check *check = &audit->checks[audit->reported++];

		if (check->met)
			continue;
		if (check->kind == CHECK_SELECTOR) {
			add_quoted(text, "no event matches ", check->name);
			if (check->nearest)
				add_quoted(text, "; the nearest is ", check->nearest);
		} else if (check->tried && check->kind == CHECK_OPERAND) {
			describe_operand(text, check);
		} else if (check->tried && !lacks_an_operand(audit, check)) {
			add_subject(text, check);
			add_quoted(text, " has all the fields of ", check->name);
			traza_text_add(text, "; give each kind of event its own -e and --filter");
		}
	}
	return text->length ? text->data : NULL;
}
