/* Parses a filter into a tree by precedence climbing, then writes the tree in postfix order. */
#include "select/parser.h"

#include <assert.h>
#include <string.h>
#include <strings.h>

#include "select/arithmetic.h"
#include "select/lexer.h"
#include "select/place.h"

/* More cannot fit in a block of rules. It also bounds the recursion over the tree. */
#define NODES_MAX (TRAZA_RULES_SIZE_MAX / sizeof(struct traza_op))

struct node {
	struct traza_op op; /* TEXT for a string that no comparison has taken yet */
	struct node *left;
	struct node *right;
	const char *at;
	size_t length;
	uint16_t op_count;
	uint16_t stack; /* values held at once to work it out */
	bool constant;	/* the same for a whole class */
};

struct parser {
	struct traza_lexer lexer;
	struct traza_token token;
	struct node *nodes; /* room for one for each token */
	size_t node_count;
	unsigned int nesting;
};

/* About a token or a node. */
#define FAIL(parser, place, ...) \
	traza_error_surely(      \
		traza_error_at((parser)->lexer.source, (place)->at, (place)->length, __VA_ARGS__))

static struct traza_error *parse_binary(struct parser *parser, unsigned int precedence,
					struct node **out);

static struct traza_error *advance(struct parser *parser)
{
	return traza_lexer_next(&parser->lexer, &parser->token);
}

/* Makes a node of the current token, and steps over that. */
static struct traza_error *take_node(struct parser *parser, struct traza_op op, struct node **out)
{
	*out = &parser->nodes[parser->node_count++];
	**out = (struct node){
		.op = op,
		.at = parser->token.at,
		.length = parser->token.length,
		.op_count = 1,
		.stack = 1,
		.constant = op.code != TRAZA_OP_READ || op.slot >= TRAZA_VAR_NAME,
	};
	if (parser->node_count > NODES_MAX)
		return FAIL(parser, *out, "a filter can have %zu values and operators at most",
			    NODES_MAX);
	return advance(parser);
}

static struct traza_op number_op(struct traza_operand number)
{
	return (struct traza_op){ TRAZA_OP_NUMBER, number.kind, .bits = number.u };
}

static bool is_string(const struct node *node)
{
	return node->op.code == TRAZA_OP_TEXT;
}

static bool is_variable(const struct node *node, enum traza_variable variable)
{
	return node->op.code == TRAZA_OP_READ && node->op.slot == (int32_t)variable;
}

static bool is_text_variable(const struct node *node)
{
	return is_variable(node, TRAZA_VAR_NAME) || is_variable(node, TRAZA_VAR_COMM);
}

/* Refuses a string where a value is needed, unless it is a character as in C. */
static struct traza_error *need_value(struct parser *parser, struct node *node)
{
	if (!is_string(node))
		return NULL;

	const char *pattern = parser->lexer.strings.data + node->op.text;

	pattern += pattern[0] == '\\';
	if (node->at[0] != '\'' || strlen(pattern) != 1)
		return FAIL(parser, node,
			    "a string can only be compared with a field, by == or !=");
	node->op = number_op(traza_operand_signed((uint8_t)pattern[0]));
	return NULL;
}

static struct traza_error *adopt(struct parser *parser, struct node *node, struct node *left,
				 struct node *right)
{
	assert(left);
	TRAZA_TRY(need_value(parser, left));
	node->left = left;
	node->op_count += left->op_count;
	node->stack = left->stack;
	node->constant = left->constant;
	if (!right)
		return NULL;
	TRAZA_TRY(need_value(parser, right));
	node->right = right;
	node->op_count += right->op_count;
	node->stack = MAX(left->stack, right->stack + 1);
	node->constant &= right->constant;
	if (node->stack > TRAZA_OP_STACK_MAX)
		return FAIL(parser, node, "more than %d operations are nested on the right of this",
			    TRAZA_OP_STACK_MAX - 1);
	return NULL;
}

static struct traza_error *name_level(struct parser *parser, struct node *level, struct node *name)
{
	static const char *const names[][2] = {
		{ "emergency", "emerg" },
		{ "alert" },
		{ "critical", "crit" },
		{ "error", "err" },
		{ "warning", "warn" },
		{ "notice" },
		{ "info" },
		{ "debug" },
	};
	const char *text = parser->lexer.strings.data + name->op.text;

	for (size_t i = 0; i < TRAZA_COUNT(names); i++) {
		if (strcasecmp(text, names[i][0]) == 0 ||
		    (names[i][1] && strcasecmp(text, names[i][1]) == 0)) {
			level->op.slot = TRAZA_VAR_SEVERITY;
			name->op = number_op(traza_operand_signed((int64_t)i));
			return NULL;
		}
	}
	return FAIL(parser, name,
		    "the levels are emergency, alert, critical, error, warning, notice, info and "
		    "debug");
}

/* Turns @node into a MATCH. */
static struct traza_error *match_pattern(struct parser *parser, struct node *node,
					 const struct node *operand, const struct node *pattern)
{
	if (!is_variable(operand, TRAZA_VAR_FIELD) && !is_text_variable(operand))
		return FAIL(parser, pattern, "%.*s is a number, so leave out the quotes",
			    (int)operand->length, operand->at);
	node->op.code = TRAZA_OP_MATCH;
	node->op.slot = operand->op.slot;
	node->op.path = operand->op.path;
	node->op.text = pattern->op.text;
	node->constant = operand->constant;
	return NULL;
}

static struct traza_error *compare(struct parser *parser, struct node *node, struct node *left,
				   struct node *right)
{
	/* Patterns and constants go on the right, where the fast tests look for them. */
	if (is_string(left) ||
	    (left->constant && right->op.code == TRAZA_OP_READ && !right->constant)) {
		struct node *other = left;

		left = right;
		right = other;
		node->op.detail = (uint8_t)traza_orders_mirror(node->op.detail);
	}
	if (is_string(right) && is_variable(left, TRAZA_VAR_LEVEL))
		TRAZA_TRY(name_level(parser, left, right));
	if (is_string(right) && left->op.code == TRAZA_OP_READ &&
	    traza_orders_are_equality(node->op.detail))
		return match_pattern(parser, node, left, right);
	if (is_text_variable(left) && right->op.code == TRAZA_OP_NUMBER)
		return FAIL(parser, right, "%.*s is text, so put this in quotes", (int)left->length,
			    left->at);
	return adopt(parser, node, left, right);
}

static struct traza_error *refuse_value(struct parser *parser)
{
	struct traza_error *err =
		FAIL(parser, &parser->token, "expected a field, a number or a string%s",
		     parser->token.kind == TRAZA_TOKEN_END ? ", but the filter ends" : "");

	if (parser->token.kind == TRAZA_TOKEN_OPERATOR && !strchr(parser->lexer.source, '$') &&
	    parser->token.sign->code == TRAZA_OP_COMPARE)
		return traza_error_hint(err,
					"If a $variable stood here, the shell took it: put the "
					"filter in 'single quotes'.");
	return err;
}

/* The token cannot follow a value. */
static struct traza_error *refuse_operator(struct parser *parser)
{
	const struct traza_token *token = &parser->token;

	if (token->kind == TRAZA_TOKEN_CLOSE)
		return FAIL(parser, token, "this ) closes nothing");
	return FAIL(parser, token, "expected an operator, such as ==, && or ||");
}

static struct traza_error *parse_group(struct parser *parser, struct node **out)
{
	struct traza_token open = parser->token;

	TRAZA_TRY(advance(parser));
	TRAZA_TRY(parse_binary(parser, 1, out));
	if (parser->token.kind == TRAZA_TOKEN_END)
		return FAIL(parser, &open, "this ( is never closed");
	return parser->token.kind == TRAZA_TOKEN_CLOSE ? advance(parser) : refuse_operator(parser);
}

static struct traza_error *parse_value(struct parser *parser, struct node **out);

static struct traza_error *parse_prefixed(struct parser *parser, struct node **out)
{
	uint8_t code = parser->token.sign->code;
	struct node *value = NULL;

	if (code == TRAZA_OP_ADD) {
		TRAZA_TRY(advance(parser));
		return parse_value(parser, out);
	}
	if (code == TRAZA_OP_SUBTRACT)
		code = TRAZA_OP_NEGATE;
	else if (parser->token.sign->precedence)
		return refuse_value(parser);
	TRAZA_TRY(take_node(parser, (struct traza_op){ code }, out));
	TRAZA_TRY(parse_value(parser, &value));
	return adopt(parser, *out, value, NULL);
}

static struct traza_error *parse_value(struct parser *parser, struct node **out)
{
	const struct traza_token *token = &parser->token;
	uint32_t string = (uint32_t)token->string;
	struct traza_error *err;

	switch (token->kind) {
	case TRAZA_TOKEN_NUMBER:
		return take_node(parser, number_op(token->number), out);
	case TRAZA_TOKEN_STRING:
		return take_node(parser, (struct traza_op){ TRAZA_OP_TEXT, .text = string }, out);
	case TRAZA_TOKEN_OPERAND:
		return take_node(
			parser,
			(struct traza_op){ TRAZA_OP_READ, .slot = token->variable, .path = string },
			out);
	case TRAZA_TOKEN_OPEN:
	case TRAZA_TOKEN_OPERATOR:
		if (++parser->nesting > TRAZA_FILTER_NESTING_MAX)
			return FAIL(parser, token, "a filter can be nested %d deep at most",
				    TRAZA_FILTER_NESTING_MAX);
		err = token->kind == TRAZA_TOKEN_OPEN ? parse_group(parser, out)
						      : parse_prefixed(parser, out);
		parser->nesting--;
		return err;
	default:
		return refuse_value(parser);
	}
}

/* Parses values joined by operators of at least @precedence. */
static struct traza_error *parse_binary(struct parser *parser, unsigned int precedence,
					struct node **out)
{
	bool compared = false;

	TRAZA_TRY(parse_value(parser, out));
	while (parser->token.kind == TRAZA_TOKEN_OPERATOR &&
	       parser->token.sign->precedence >= precedence) {
		const struct traza_operator *sign = parser->token.sign;
		struct node *left = *out;
		struct node *right = NULL;

		if (compared && sign->code == TRAZA_OP_COMPARE)
			return FAIL(parser, &parser->token,
				    "comparisons do not chain; write a < b && b < c");
		compared = sign->code == TRAZA_OP_COMPARE;
		TRAZA_TRY(take_node(parser, (struct traza_op){ sign->code, sign->orders }, out));
		TRAZA_TRY(parse_binary(parser, sign->precedence + 1U, &right));
		TRAZA_TRY(compared ? compare(parser, *out, left, right)
				   : adopt(parser, *out, left, right));
	}
	return NULL;
}

/* @strings is the offset that the lexer's strings will have. */
static void write_node(struct traza_text *body, const struct node *node, uint32_t strings)
{
	struct traza_op op = node->op;
	size_t first = body->length;

	if (node->left)
		write_node(body, node->left, strings);
	if (node->right)
		write_node(body, node->right, strings);
	if (traza_op_has_operand(&op)) {
		op.path += strings;
		op.text += strings;
	}
	traza_text_append(body, &op, sizeof(op));
	if (node->constant && !body->failed) /* An outer constant overwrites an inner one. */
		memcpy(body->data + first + offsetof(struct traza_op, constant_ops),
		       &node->op_count, sizeof(node->op_count));
}

/* Each outermost && gives way to an END, and there is one more END than those. */
static void write_terms(struct traza_text *body, const struct node *node, uint32_t strings)
{
	if (node->op.code == TRAZA_OP_AND) {
		write_terms(body, node->left, strings);
		write_terms(body, node->right, strings);
	} else {
		write_node(body, node, strings);
		traza_text_append(body, &(struct traza_op){ TRAZA_OP_END },
				  sizeof(struct traza_op));
	}
}

static struct traza_error *compile(struct parser *parser, struct traza_text *body,
				   uint32_t *op_count)
{
	size_t source_size = strlen(parser->lexer.source) + 1;
	struct node *root = NULL;

	TRAZA_TRY(advance(parser));
	if (parser->token.kind == TRAZA_TOKEN_END)
		return traza_error_new(TRAZA_ERR_USAGE, "the filter is empty");
	TRAZA_TRY(parse_binary(parser, 1, &root));
	if (parser->token.kind != TRAZA_TOKEN_END)
		return refuse_operator(parser);
	TRAZA_TRY(need_value(parser, root));

	*op_count = root->op_count + 1U;
	write_terms(body, root, (uint32_t)(*op_count * sizeof(struct traza_op) + source_size));
	traza_text_append(body, parser->lexer.source, source_size);
	traza_text_append(body, parser->lexer.strings.data, parser->lexer.strings.length);
	return body->failed ? traza_error_nomem() : NULL;
}

struct traza_error *traza_filter_compile(const char *source, struct traza_text *body,
					 uint32_t *op_count)
{
	TRAZA_AUTO(heap)
	struct node *nodes = calloc(strnlen(source, NODES_MAX) + 1, sizeof(*nodes));
	struct parser parser = { .lexer = { source, source }, .nodes = nodes };
	struct traza_error *err = nodes ? compile(&parser, body, op_count) : traza_error_nomem();

	traza_text_cleanup(&parser.lexer.strings);
	return err;
}
