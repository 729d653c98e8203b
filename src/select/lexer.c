#include "select/lexer.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/nearest.h"
#include "base/units.h"
#include "select/place.h"

#define DIGITS "0123456789"
#define SPACES " \t\r\n"

#define FAIL(lexer, at, length, ...) traza_error_at((lexer)->source, at, length, __VA_ARGS__)

/* Longer spellings come first. Unlike C's, the bit operators bind tighter than comparisons. */
static const struct traza_operator operators[] = {
	{ "||", 1, TRAZA_OP_OR },
	{ "&&", 2, TRAZA_OP_AND },
	{ "<<", 7, TRAZA_OP_SHIFT_LEFT },
	{ ">>", 7, TRAZA_OP_SHIFT_RIGHT },
	{ "==", 3, TRAZA_OP_COMPARE, TRAZA_ORDER_EQUAL },
	{ "!=", 3, TRAZA_OP_COMPARE, TRAZA_ORDER_LESS | TRAZA_ORDER_GREATER | TRAZA_ORDER_NONE },
	{ "<=", 3, TRAZA_OP_COMPARE, TRAZA_ORDER_LESS | TRAZA_ORDER_EQUAL },
	{ ">=", 3, TRAZA_OP_COMPARE, TRAZA_ORDER_GREATER | TRAZA_ORDER_EQUAL },
	{ "<", 3, TRAZA_OP_COMPARE, TRAZA_ORDER_LESS },
	{ ">", 3, TRAZA_OP_COMPARE, TRAZA_ORDER_GREATER },
	{ "|", 4, TRAZA_OP_BIT_OR },
	{ "^", 5, TRAZA_OP_BIT_XOR },
	{ "&", 6, TRAZA_OP_BIT_AND },
	{ "+", 8, TRAZA_OP_ADD },
	{ "-", 8, TRAZA_OP_SUBTRACT },
	{ "*", 9, TRAZA_OP_MULTIPLY },
	{ "/", 9, TRAZA_OP_DIVIDE },
	{ "%", 9, TRAZA_OP_REMAINDER },
	{ "!", 0, TRAZA_OP_NOT },
	{ "~", 0, TRAZA_OP_INVERT },
};

const char *traza_variable_name(enum traza_variable variable)
{
	static const char *const names[] = {
		[TRAZA_VAR_PID] = "$pid",     [TRAZA_VAR_TID] = "$tid",
		[TRAZA_VAR_COMM] = "$comm",   [TRAZA_VAR_CPU] = "$cpu",
		[TRAZA_VAR_NAME] = "$name",   [TRAZA_VAR_DURATION] = "$duration",
		[TRAZA_VAR_LEVEL] = "$level",
	};

	return variable < TRAZA_COUNT(names) ? names[variable] : NULL;
}

static bool is_digit(char letter)
{
	return letter >= '0' && letter <= '9';
}

/* Names may be in UTF-8, but its punctuation, such as curly quotes, is no part of one. */
static size_t word_length(const char *at)
{
	size_t length = 0;

	while ((isalnum((uint8_t)at[length]) || at[length] == '_' || (uint8_t)at[length] >= 0x80) &&
	       strncmp(at + length, "\xe2\x80", 2) != 0 && strncmp(at + length, "\xc2\xa0", 2) != 0)
		length++;
	return length;
}

static struct traza_error *convert_integer(const struct traza_lexer *lexer, const char *text,
					   struct traza_token *token)
{
	bool binary = strncasecmp(text, "0b", 2) == 0 && is_digit(text[2]);
	char *end;

	errno = 0;
	token->number = traza_operand_unsigned(binary ? strtoull(text + 2, &end, 2)
						      : strtoull(text, &end, 0));
	if (errno == ERANGE)
		return FAIL(lexer, token->at, token->length, "this number needs more than 64 bits");
	if (is_digit(*end) && !binary)
		return FAIL(lexer, token->at, token->length,
			    "a number that starts with 0 is octal, and has no 8 or 9");
	return *end ? FAIL(lexer, token->at, token->length, "this is not a number") : NULL;
}

static struct traza_error *convert_with_unit(const struct traza_lexer *lexer, const char *text,
					     const char *unit, struct traza_token *token)
{
	const char *unit_at = token->at + (unit - text);
	uint64_t value = 0;

	if (strcmp(unit, "m") == 0)
		return FAIL(lexer, unit_at, 1, "write min for minutes, or M for 1024 * 1024");

	bool is_size = strchr("kKMgGtTbB", unit[0]) && strcasecmp(unit, "ms") != 0;
	__auto_type parse = is_size ? traza_size_parse : traza_duration_parse;
	TRAZA_AUTO(error) struct traza_error *err = parse(text, &value);

	token->number = traza_operand_unsigned(value);
	if (!err)
		return NULL;
	if (strstr(traza_error_message(err), "too large"))
		return FAIL(lexer, token->at, token->length, "this number needs more than 64 bits");
	return FAIL(lexer, unit_at, strlen(unit),
		    "this is not a unit; there are ns, us, ms, s, min, h, k, M, G and T");
}

static struct traza_error *convert_number(const struct traza_lexer *lexer, const char *text,
					  struct traza_token *token)
{
	const char *rest = text + strspn(text, DIGITS ".");
	bool has_base =
		text[0] == '0' && rest == text + 1 && *rest && strchr("xXbB", *rest) && rest[1];
	char *end;

	if (has_base || (!*rest && !strchr(text, '.')))
		return convert_integer(lexer, text, token);
	token->number = traza_operand_float(strtod(text, &end));
	if (!*end && isinf(token->number.f))
		return FAIL(lexer, token->at, token->length, "this number is too large");
	if (*end && end != rest)
		return FAIL(lexer, token->at, token->length, "this is not a number");
	return *end ? convert_with_unit(lexer, text, rest, token) : NULL;
}

static struct traza_error *scan_number(struct traza_lexer *lexer, struct traza_token *token)
{
	const char *end = token->at + strspn(token->at, DIGITS ".");

	if ((*end == 'e' || *end == 'E') && (end[1] == '+' || end[1] == '-') && is_digit(end[2]))
		end += 2;
	token->kind = TRAZA_TOKEN_NUMBER;
	token->length = (size_t)(end - token->at) + word_length(end);

	TRAZA_AUTO(heap) char *text = strndup(token->at, token->length);

	if (!text)
		return traza_error_nomem();
	TRAZA_TRY(convert_number(lexer, text, token));
	if (token->number.kind == TRAZA_OPERAND_UNSIGNED && token->number.i >= 0)
		token->number.kind = TRAZA_OPERAND_SIGNED;
	return NULL;
}

/* Adds what the escape at *@at stands for, in a pattern's own notation, and steps over it. */
static struct traza_error *scan_escape(struct traza_lexer *lexer, const char **at)
{
	static const char written[] = "ntr\\\"'*?";
	static const char meant[] = "\n\t\r\\\"'*?";
	const char *escape = *at;
	const char *known = strchr(written, escape[1]);
	char byte = 0;

	if (known) {
		byte = meant[known - written];
		*at += 2;
	} else if (escape[1] == 'x' && isxdigit((uint8_t)escape[2]) &&
		   isxdigit((uint8_t)escape[3])) {
		byte = (char)strtoul((char[]){ escape[2], escape[3], 0 }, NULL, 16);
		*at += 4;
	}
	if (!byte)
		return FAIL(lexer, escape, 2,
			    "the escapes are \\* \\? \\\\ \\\" \\' \\n \\r \\t and \\x01 to \\xff");
	if (strchr("\\*?", byte))
		traza_text_add(&lexer->strings, "\\");
	traza_text_append(&lexer->strings, &byte, 1);
	return NULL;
}

static struct traza_error *scan_string(struct traza_lexer *lexer, struct traza_token *token)
{
	const char *at = token->at + 1;

	token->kind = TRAZA_TOKEN_STRING;
	token->string = lexer->strings.length;
	while (*at != *token->at) {
		if (!at[0] || (at[0] == '\\' && !at[1]))
			return FAIL(lexer, token->at, 1, "this string is never closed");
		if (*at == '\\')
			TRAZA_TRY(scan_escape(lexer, &at));
		else
			traza_text_append(&lexer->strings, at++, 1);
	}
	traza_text_append(&lexer->strings, "", 1);
	token->length = (size_t)(at + 1 - token->at);
	return NULL;
}

static struct traza_error *scan_index(struct traza_lexer *lexer, const char **at)
{
	const char *digits = *at + 1 + strspn(*at + 1, SPACES);
	size_t count = strspn(digits, DIGITS);
	const char *close = digits + count + strspn(digits + count, SPACES);

	if (count == 0 || count > 18)
		return FAIL(lexer, digits, count, "an index is a whole number, as in values[3]");
	if (*close != ']')
		return FAIL(lexer, close, 1, "expected ] after the index");
	traza_text_printf(&lexer->strings, "[%llu]", strtoull(digits, NULL, 10));
	*at = close + 1;
	return NULL;
}

static struct traza_error *scan_path(struct traza_lexer *lexer, struct traza_token *token)
{
	const char *at = token->at + word_length(token->at);

	token->kind = TRAZA_TOKEN_OPERAND;
	token->string = lexer->strings.length;
	traza_text_append(&lexer->strings, token->at, (size_t)(at - token->at));
	while (*at == '.' || *at == '[') {
		size_t length = 1 + word_length(at + 1);

		if (*at == '[') {
			TRAZA_TRY(scan_index(lexer, &at));
			continue;
		}
		if (length == 1)
			return FAIL(lexer, at + 1, 1,
				    "expected the name of a member after the dot");
		traza_text_append(&lexer->strings, at, length);
		at += length;
	}
	traza_text_append(&lexer->strings, "", 1);
	token->length = (size_t)(at - token->at);
	if (strncmp(at, "->", 2) == 0)
		return FAIL(lexer, at, 2, "a field written as req->id is named req_id");
	return NULL;
}

static struct traza_error *scan_word(struct traza_lexer *lexer, struct traza_token *token)
{
	token->length = word_length(token->at);

	bool is_true = token->length == 4 && memcmp(token->at, "true", 4) == 0;

	if (!is_true && !(token->length == 5 && memcmp(token->at, "false", 5) == 0))
		return scan_path(lexer, token);
	token->kind = TRAZA_TOKEN_NUMBER;
	token->number = traza_operand_signed(is_true);
	return NULL;
}

static struct traza_error *scan_variable(struct traza_lexer *lexer, struct traza_token *token)
{
	token->kind = TRAZA_TOKEN_OPERAND;
	token->length = 1 + word_length(token->at + 1);

	TRAZA_AUTO(heap) char *name = strndup(token->at, token->length);
	struct traza_nearest nearest = TRAZA_NEAREST(name);

	if (!name)
		return traza_error_nomem();
	for (token->variable = TRAZA_VAR_PID; traza_variable_name(token->variable);
	     token->variable++) {
		if (strcmp(traza_variable_name(token->variable), name) == 0)
			return NULL;
		traza_nearest_offer(&nearest, traza_variable_name(token->variable));
	}
	if (traza_nearest_likely(&nearest) && token->at[token->length] != '.')
		return FAIL(lexer, token->at, token->length,
			    "there is no such variable; did you mean %s?", nearest.best);
	return FAIL(lexer, token->at, token->length,
		    "the variables are $name, $pid, $tid, $comm, $cpu, $level and $duration; "
		    "a field has no $");
}

static struct traza_error *scan_sign(struct traza_lexer *lexer, struct traza_token *token)
{
	const char *at = token->at;

	token->length = 1;
	if (*at == '(' || *at == ')') {
		token->kind = *at == '(' ? TRAZA_TOKEN_OPEN : TRAZA_TOKEN_CLOSE;
		return NULL;
	}
	for (size_t i = 0; i < TRAZA_COUNT(operators); i++) {
		token->length = strlen(operators[i].spelling);
		if (strncmp(at, operators[i].spelling, token->length) == 0) {
			token->kind = TRAZA_TOKEN_OPERATOR;
			token->sign = &operators[i];
			return NULL;
		}
	}
	if (*at == '=' && at[1] != '=')
		return FAIL(lexer, at, 1, "the comparisons are == != < <= > and >=");
	return FAIL(lexer, at, 1, "this character has no meaning outside a \"string\"");
}

static struct traza_error *scan(struct traza_lexer *lexer, struct traza_token *token)
{
	const char *at = token->at;

	if (!*at)
		return NULL;
	if (is_digit(at[0]) || (at[0] == '.' && is_digit(at[1])))
		return scan_number(lexer, token);
	if (*at == '"' || *at == '\'')
		return scan_string(lexer, token);
	if (*at == '$')
		return scan_variable(lexer, token);
	return word_length(at) ? scan_word(lexer, token) : scan_sign(lexer, token);
}

struct traza_error *traza_lexer_next(struct traza_lexer *lexer, struct traza_token *token)
{
	*token = (struct traza_token){ .at = lexer->at + strspn(lexer->at, SPACES) };
	if (lexer->strings.length == 0)
		traza_text_append(&lexer->strings, "", 1);
	TRAZA_TRY(scan(lexer, token));
	lexer->at = token->at + token->length;
	return lexer->strings.failed ? traza_error_nomem() : NULL;
}
