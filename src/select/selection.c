#include "select/selection.h"

#include <string.h>

#include "select/parser.h"
#include "select/place.h"
#include "select/selector.h"

static const struct traza_rules everything __attribute__((aligned(8))) = {
	.version = TRAZA_RULES_VERSION,
	.size = sizeof(everything),
};

const struct traza_rules *traza_selection_rules(const struct traza_selection *selection)
{
	return selection->rules ? selection->rules : &everything;
}

void traza_selection_cleanup(struct traza_selection *selection)
{
	free(selection->rules);
	*selection = (struct traza_selection){ 0 };
}

static uint32_t variables_of(const struct traza_rule *rule)
{
	const struct traza_op *ops = traza_rule_ops(rule);
	uint32_t variables = 0;

	for (size_t i = 0; i < rule->op_count; i++) {
		if (traza_op_has_operand(&ops[i]))
			variables |= 1U << MIN(ops[i].slot, TRAZA_VAR_LEVEL);
	}
	return variables;
}

/* Puts a rule at the end of the present round. */
static struct traza_error *insert(struct traza_selection *selection, struct traza_rule header,
				  const void *body, size_t body_size)
{
	struct traza_rules old = *traza_selection_rules(selection);
	size_t size = sizeof(header) + TRAZA_ALIGN_UP(body_size, 8);

	if (size > TRAZA_RULES_SIZE_MAX - old.size)
		return traza_error_new(
			TRAZA_ERR_USAGE,
			"the selectors and filters take more than %d KiB; use fewer, "
			"or patterns with *",
			TRAZA_RULES_SIZE_MAX / 1024);

	struct traza_rules *rules = realloc(selection->rules, old.size + size);

	if (!rules)
		return traza_error_nomem();

	char *place = (char *)(rules + 1) + selection->round_size;
	struct traza_rule *rule = (void *)place;

	memmove(place + size, place, old.size - sizeof(old) - selection->round_size);
	memset(place, 0, size);
	*rule = header;
	rule->size = (uint32_t)size;
	memcpy(rule + 1, body, body_size);
	*rules = (struct traza_rules){ TRAZA_RULES_VERSION, old.size + rule->size, old.count + 1,
				       old.variables | variables_of(rule) };
	selection->rules = rules;
	selection->round_size += rule->size;
	return NULL;
}

/* A probe's parts, after its prefix. FILE may hold colons, and a last * stands for the rest. */
static struct traza_error *check_probe(const char *list, const struct traza_selector *selector)
{
	const char *form = selector->kind == TRAZA_SELECTOR_USDT     ? "FILE:PROVIDER:NAME"
			   : selector->kind == TRAZA_SELECTOR_UPROBE ? "FILE:FUNCTION"
								     : "FUNCTION";
	const char *end = selector->text + selector->length;
	const char *at = selector->text + selector->prefix_length;

	for (const char *part = form; part; part = strchr(part + 1, ':')) {
		const char *colon = memchr(at, ':', (size_t)(end - at));

		if (at == end || at == colon)
			return traza_error_at(list, at, 1, "the form is %.*s%s",
					      (int)selector->prefix_length, selector->text, form);
		if (!colon && end[-1] == '*')
			break;
		at = colon ? colon + 1 : end;
	}
	return NULL;
}

static struct traza_error *check_selector(const char *list, const struct traza_selector *selector)
{
	const char *text = selector->text;
	const char *end = text + selector->length;

	if (text == end)
		return traza_error_at(list, text, 1,
				      "expected a selector, such as db:query or db:*");
	if (selector->kind & TRAZA_SELECTOR_PROBES)
		return check_probe(list, selector);
	if (text[0] == ':' || text[selector->prefix_length] == '/')
		return traza_error_at(list, text + selector->prefix_length, 1,
				      "a name, or * for any, must come before this");
	for (const char *at = text; at < end; at++) {
		if (*at == '\\' && ++at == end)
			return traza_error_at(list, at - 1, 1, "nothing follows this backslash");
		if (at > text && at[-1] == '\\')
			continue;
		if ((uint8_t)*at < ' ')
			return traza_error_at(list, at, 1, "a selector has no control characters");
		if (at + 1 == end && (*at == ':' || (*at == '/' && selector->prefix_length)))
			return traza_error_at(list, end, 1, "a name, or * for any, must come here");
	}
	return NULL;
}

static struct traza_error *add_selectors(struct traza_selection *selection,
					 enum traza_rule_action action, const char *list)
{
	struct traza_rule header = { .round = selection->round, .action = action };
	struct traza_selector selector;

	for (const char *rest = list; traza_selector_next(&rest, &selector);)
		TRAZA_TRY(check_selector(list, &selector));
	TRAZA_TRY(insert(selection, header, list, strlen(list) + 1));
	selection->has_selector = true;
	return NULL;
}

struct traza_error *traza_selection_include(struct traza_selection *selection,
					    const char *selectors)
{
	return add_selectors(selection, TRAZA_RULE_INCLUDE, selectors);
}

struct traza_error *traza_selection_exclude(struct traza_selection *selection,
					    const char *selectors)
{
	return add_selectors(selection, TRAZA_RULE_EXCLUDE, selectors);
}

struct traza_error *traza_selection_filter(struct traza_selection *selection,
					   const char *expression)
{
	TRAZA_AUTO(text) struct traza_text body = { 0 };
	struct traza_rule header = {
		.round = selection->round,
		.action = selection->has_selector ? TRAZA_RULE_FILTER : TRAZA_RULE_FILTER_ALL,
	};

	TRAZA_TRY(traza_filter_compile(expression, &body, &header.op_count));
	return insert(selection, header, body.data, body.length);
}

/*
 * Whether a newer round has the last word on the very same selectors. The first round stays
 * whole, since having no include there means everything.
 */
static bool is_overridden(const struct traza_rules *rules, const struct traza_rule *old)
{
	TRAZA_EACH_RULE(rule, rules) {
		if (old->round == 0 || rule->round == old->round)
			break;
		if (traza_rule_is_selector(rule) && !traza_rules_next_filter(rules, rule) &&
		    strcmp(traza_rule_text(rule), traza_rule_text(old)) == 0)
			return true;
	}
	return false;
}

/* Overridden rules are left out, so an event can be turned on and off for ever. */
struct traza_error *traza_selection_resume(struct traza_selection *selection,
					   const struct traza_rules *rules)
{
	TRAZA_AUTO(selection) struct traza_selection copy = { .round = 1 };
	bool keep = true;

	TRAZA_EACH_RULE(rule, rules) {
		if (rule->action != TRAZA_RULE_FILTER)
			keep = !traza_rule_is_selector(rule) || !is_overridden(rules, rule);
		if (keep)
			TRAZA_TRY(insert(&copy, *rule, rule + 1, rule->size - sizeof(*rule)));
		copy.round = MAX(copy.round, rule->round + 1);
	}
	*selection = (struct traza_selection){ TRAZA_MOVE(copy.rules), copy.round };
	return NULL;
}

const char *traza_selection_find_kind(const struct traza_selection *selection, unsigned int kinds)
{
	const struct traza_rules *rules = traza_selection_rules(selection);

	TRAZA_EACH_RULE(rule, rules) {
		const char *rest = traza_rule_is_selector(rule) ? traza_rule_text(rule) : NULL;

		for (struct traza_selector selector; traza_selector_next(&rest, &selector);) {
			if (selector.kind & kinds)
				return traza_rule_text(rule);
		}
	}
	return NULL;
}
