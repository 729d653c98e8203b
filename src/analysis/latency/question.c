/* The parts of a question that name fields: keys, groups and filters. halves.c has its events. */
#include "analysis/question.h"

#include <string.h>

#include "base/text.h"
#include "select/lexer.h"

struct traza_error *traza_question_exclude(struct traza_question *question, const char *selectors)
{
	for (size_t i = 0; i < traza_question_side_count(question); i++) {
		struct traza_side *side = &question->sides[i];
		struct traza_selection selection = {
			.rules = side->rules,
			.round_size = side->rules->size - (uint32_t)sizeof(*side->rules),
		};
		TRAZA_AUTO(text) struct traza_text spelt = { 0 };
		struct traza_error *err =
			traza_spell_calls(&spelt, selectors, (enum traza_half)i)
				?: traza_selection_exclude(&selection, traza_text_string(&spelt));

		side->rules = selection.rules;
		if (err)
			return err;
	}
	return NULL;
}

struct traza_error *traza_side_add_excludes(const struct traza_side *side,
					    struct traza_selection *selection)
{
	TRAZA_EACH_RULE(rule, side->rules) {
		if (rule->action == TRAZA_RULE_EXCLUDE)
			TRAZA_TRY(traza_selection_exclude(selection, traza_rule_text(rule)));
	}
	return NULL;
}

static void traza_lexer_cleanup(struct traza_lexer *lexer)
{
	traza_text_cleanup(&lexer->strings);
}

static struct traza_lexer lexer_of(const char *text)
{
	struct traza_lexer lexer = { text, text };

	traza_text_append(&lexer.strings, "", 1);
	return lexer;
}

static const char *take_half(const char *text, enum traza_half *half)
{
	*half = strncmp(text, "begin:", 6) == 0 ? TRAZA_HALF_BEGIN
		: strncmp(text, "end:", 4) == 0 ? TRAZA_HALF_END
						: TRAZA_HALF_EITHER;
	return *half == TRAZA_HALF_EITHER ? text : strchr(text, ':') + 1;
}

struct traza_error *traza_term_parse(struct traza_term *term, const char *text, size_t length)
{
	for (; length && *text == ' '; length--)
		text++;

	/* The path is never longer than the text, and lies after it. */
	TRAZA_AUTO(heap) char *block = calloc(2, length + 1);
	struct traza_token token, next;
	enum traza_half half;

	if (!block)
		return traza_error_nomem();
	memcpy(block, text, length);

	TRAZA_AUTO(lexer) struct traza_lexer lexer = lexer_of(take_half(block, &half));

	TRAZA_TRY(traza_lexer_next(&lexer, &token));
	TRAZA_TRY(traza_lexer_next(&lexer, &next));
	if (lexer.strings.failed)
		return traza_error_nomem();
	if (token.kind != TRAZA_TOKEN_OPERAND || next.kind != TRAZA_TOKEN_END ||
	    token.variable == TRAZA_VAR_DURATION || token.variable == TRAZA_VAR_LEVEL)
		return traza_error_new(
			TRAZA_ERR_USAGE,
			"'%s' is neither a field nor $name, $pid, $tid, $comm or $cpu%s", block,
			length ? "" : "; put those in single quotes, or the shell takes them");

	char *path = block + length + 1;

	if (token.variable == TRAZA_VAR_FIELD)
		strncpy(path, lexer.strings.data + token.string, length);
	*term = (struct traza_term){ TRAZA_MOVE(block), token.variable, path, half };
	return NULL;
}

struct traza_error *traza_question_add_keys(struct traza_question *question, const char *list)
{
	for (const char *at = list;; at++) {
		size_t length = strcspn(at, ",");
		size_t first = strcspn(at, ",=");
		size_t skipped = first < length ? first + 1 : 0;
		size_t index = question->key_count;

		if (index == TRAZA_MAX_KEYS)
			return traza_error_new(TRAZA_ERR_USAGE, "there can be at most %d keys",
					       TRAZA_MAX_KEYS);
		question->key_count++;
		TRAZA_TRY(traza_term_parse(&question->sides[0].keys[index], at, first));
		TRAZA_TRY(traza_term_parse(&question->sides[1].keys[index], at + skipped,
					   length - skipped));
		at += length;
		if (!*at)
			return NULL;
	}
}

struct traza_error *traza_question_add_by(struct traza_question *question, const char *list)
{
	for (const char *at = list;; at++) {
		size_t length = strcspn(at, ",");
		struct traza_term *term = &question->by[question->by_count];

		if (question->by_count == TRAZA_MAX_BY)
			return traza_error_new(TRAZA_ERR_USAGE,
					       "groups can be by at most %d fields", TRAZA_MAX_BY);
		TRAZA_TRY(traza_term_parse(term, at, length));
		question->by_count++;
		if (question->shape == TRAZA_SHAPE_COUNT && term->half != TRAZA_HALF_EITHER)
			return traza_error_new(TRAZA_ERR_USAGE,
					       "'%s': only latency has a begin and an end",
					       term->text);
		for (const struct traza_term *other = question->by; other < term; other++) {
			if (strcmp(other->text, term->text) == 0)
				return traza_error_new(TRAZA_ERR_USAGE, "'%s' is named twice",
						       term->text);
		}
		at += length;
		if (!*at)
			return NULL;
	}
}

static struct traza_error *add_clause(struct traza_question *question, const char *text,
				      const char *end, enum traza_half half)
{
	TRAZA_AUTO(selection) struct traza_selection selection = { 0 };

	if (question->clause_count == TRAZA_MAX_CLAUSES)
		return traza_error_new(TRAZA_ERR_USAGE,
				       "the filters have more than %d parts between their &&; put "
				       "some that are about one event in parentheses",
				       TRAZA_MAX_CLAUSES);
	text += strspn(text, " ");
	while (end > text && end[-1] == ' ')
		end--;

	TRAZA_AUTO(heap) char *copy = strndup(text, (size_t)(end - text));

	if (!copy)
		return traza_error_nomem();
	TRAZA_TRY(traza_selection_filter(&selection, copy));
	if ((selection.rules->variables & (1 << TRAZA_VAR_DURATION)) &&
	    (question->shape == TRAZA_SHAPE_COUNT || half == TRAZA_HALF_BEGIN))
		return traza_error_new(TRAZA_ERR_USAGE,
				       "only the end of a pair has a $duration; use "
				       "traza latency --filter");
	question->clauses[question->clause_count++] =
		(struct traza_clause){ TRAZA_MOVE(copy), TRAZA_MOVE(selection.rules), half };
	return NULL;
}

/* Sets *@found to the next operator @code outside parentheses, or to the end of @text. */
static struct traza_error *find_outermost(const char *text, enum traza_opcode code,
					  const char **found)
{
	TRAZA_AUTO(lexer) struct traza_lexer lexer = lexer_of(text);
	struct traza_token token;
	int depth = 0;

	do {
		TRAZA_TRY(traza_lexer_next(&lexer, &token));
		depth += (token.kind == TRAZA_TOKEN_OPEN) - (token.kind == TRAZA_TOKEN_CLOSE);
	} while (token.kind != TRAZA_TOKEN_END &&
		 (depth || token.kind != TRAZA_TOKEN_OPERATOR || token.sign->code != code));
	*found = token.kind == TRAZA_TOKEN_END ? text + strlen(text) : token.at;
	return NULL;
}

struct traza_error *traza_question_add_filter(struct traza_question *question,
					      const char *expression, enum traza_half half)
{
	TRAZA_AUTO(selection) struct traza_selection whole = { 0 };
	const char *end;

	TRAZA_TRY(traza_selection_filter(&whole, expression));
	TRAZA_TRY(find_outermost(expression, TRAZA_OP_OR, &end));
	if (*end || half != TRAZA_HALF_EITHER || question->shape == TRAZA_SHAPE_COUNT)
		return add_clause(question, expression, expression + strlen(expression), half);
	for (const char *at = expression;; at = end + strlen("&&")) {
		TRAZA_TRY(find_outermost(at, TRAZA_OP_AND, &end));
		TRAZA_TRY(add_clause(question, at, end, half));
		if (!*end)
			return NULL;
	}
}

bool traza_clause_next_term(const struct traza_clause *clause, size_t *place,
			    struct traza_term *term)
{
	const struct traza_rule *rule = traza_rules_next(clause->rules, NULL);
	const struct traza_op *ops = traza_rule_ops(rule);

	while (*place < rule->op_count) {
		const struct traza_op *op = &ops[(*place)++];

		if (!traza_op_has_operand(op))
			continue;
		*term = (struct traza_term){ clause->text, MIN(op->slot, TRAZA_VAR_LEVEL), "",
					     clause->half };
		if (term->variable == TRAZA_VAR_FIELD)
			term->path = traza_op_string(ops, op->path);
		return true;
	}
	return false;
}

/* Asks for the field of @term, if it is one that @half may have to give. */
static struct traza_error *audit_term(struct traza_selection *selection,
				      const struct traza_term *term, enum traza_half half)
{
	bool wanted = term->text && term->variable == TRAZA_VAR_FIELD && term->half == half;

	return wanted ? traza_selection_filter(selection, term->path) : NULL;
}

static struct traza_error *audit_terms(const struct traza_question *question,
				       struct traza_selection *selection, enum traza_half half)
{
	for (size_t i = 0; half != TRAZA_HALF_EITHER && i < question->key_count; i++)
		TRAZA_TRY(audit_term(selection, &question->sides[half].keys[i], TRAZA_HALF_EITHER));
	for (size_t i = 0; i < question->by_count; i++)
		TRAZA_TRY(audit_term(selection, &question->by[i], half));
	for (size_t i = 0; i < question->clause_count; i++) {
		struct traza_term term;

		for (size_t at = 0; traza_clause_next_term(&question->clauses[i], &at, &term);)
			TRAZA_TRY(audit_term(selection, &term, half));
	}
	TRAZA_TRY(audit_term(selection, &question->sum, half));
	return audit_term(selection, &question->hist, half);
}

struct traza_error *traza_question_audit_rules(const struct traza_question *question,
					       struct traza_selection *selection)
{
	TRAZA_AUTO(text) struct traza_text both = { 0 };

	for (size_t half = 0; half < traza_question_side_count(question); half++) {
		traza_text_printf(&both, "%s%s", half ? "," : "", question->sides[half].selectors);
		TRAZA_TRY(traza_selection_include(selection, question->sides[half].selectors));
		TRAZA_TRY(audit_terms(question, selection, half));
	}
	TRAZA_TRY(traza_selection_include(selection, traza_text_string(&both)));
	return audit_terms(question, selection, TRAZA_HALF_EITHER);
}

void traza_question_cleanup(struct traza_question *question)
{
	for (size_t half = 0; half < 2; half++) {
		free(question->sides[half].selectors);
		free(question->sides[half].rules);
		for (size_t i = 0; i < question->key_count; i++)
			free(question->sides[half].keys[i].text);
	}
	for (size_t i = 0; i < question->by_count; i++)
		free(question->by[i].text);
	for (size_t i = 0; i < question->clause_count; i++) {
		free(question->clauses[i].text);
		free(question->clauses[i].rules);
	}
	free(question->sum.text);
	free(question->hist.text);
	free(question->operand);
	free(question->title);
	*question = TRAZA_QUESTION;
}
