/* Cuts TSDL into tokens, by the rules of C. */
#include <string.h>

#include "ctf/metadata/tsdl.h"

#define KEYWORD(word, kind)                                \
	{                                                  \
		word, sizeof(word) - 1, TRAZA_TOKEN_##kind \
	}

static const struct {
	const char *word;
	size_t length;
	int kind;
} keywords[] = {
	KEYWORD("integer", INTEGER),
	KEYWORD("align", ALIGN),
	KEYWORD("signed", C_TYPE),
	KEYWORD("event", EVENT),
	KEYWORD("struct", STRUCT),
	KEYWORD("string", STRING_TYPE),
	KEYWORD("callsite", CALLSITE),
	KEYWORD("clock", CLOCK),
	KEYWORD("const", CONST),
	KEYWORD("enum", ENUM),
	KEYWORD("env", ENV),
	KEYWORD("floating_point", FLOATING_POINT),
	KEYWORD("stream", STREAM),
	KEYWORD("trace", TRACE),
	KEYWORD("typealias", TYPEALIAS),
	KEYWORD("typedef", TYPEDEF),
	KEYWORD("variant", VARIANT),
	KEYWORD("char", C_TYPE),
	KEYWORD("double", C_TYPE),
	KEYWORD("float", C_TYPE),
	KEYWORD("int", C_TYPE),
	KEYWORD("long", C_TYPE),
	KEYWORD("short", C_TYPE),
	KEYWORD("unsigned", C_TYPE),
	KEYWORD("void", C_TYPE),
	KEYWORD("_Bool", C_TYPE),
	KEYWORD("_Complex", C_TYPE),
	KEYWORD("_Imaginary", C_TYPE),
};

int traza_tsdl_word_kind(const char *word, size_t length)
{
#pragma GCC unroll 32 /* Unrolled, the table becomes a few comparisons with constants. */
	for (size_t i = 0; i < TRAZA_COUNT(keywords); i++) {
		if (keywords[i].length == length && memcmp(keywords[i].word, word, length) == 0)
			return keywords[i].kind;
	}
	return TRAZA_TOKEN_NAME;
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool is_word_start(char c)
{
	return (unsigned int)((c | 0x20) - 'a') < 26 || c == '_';
}

/* 16 or more if @c is no hexadecimal digit. */
static unsigned int digit_value(char c)
{
	if (is_digit(c))
		return (unsigned int)(c - '0');
	return is_word_start(c) && c != '_' ? (unsigned int)((c | 0x20) - 'a' + 10) : 16;
}

static bool next_is(const struct traza_tsdl *tsdl, const char *text)
{
	size_t length = strlen(text);

	return (size_t)(tsdl->end - tsdl->at) >= length && memcmp(tsdl->at, text, length) == 0;
}

static struct traza_error *skip_comment(struct traza_tsdl *tsdl)
{
	uint32_t line = tsdl->line;

	for (tsdl->at += 2; !next_is(tsdl, "*/"); tsdl->at++) {
		if (tsdl->at == tsdl->end)
			return TRAZA_TSDL_ERROR(tsdl, line,
						"the file is cut short in this comment");
		tsdl->line += *tsdl->at == '\n';
	}
	tsdl->at += 2;
	return NULL;
}

static struct traza_error *skip_blanks(struct traza_tsdl *tsdl)
{
	while (tsdl->at < tsdl->end) {
		char c = *tsdl->at;

		if (c == ' ' || (c >= '\t' && c <= '\r')) {
			tsdl->line += c == '\n';
			tsdl->at++;
		} else if (c == '/' && next_is(tsdl, "/*")) {
			TRAZA_TRY(skip_comment(tsdl));
		} else if (c == '/' && next_is(tsdl, "//")) {
			while (tsdl->at < tsdl->end && *tsdl->at != '\n')
				tsdl->at++;
		} else {
			break;
		}
	}
	return NULL;
}

static struct traza_error *scan_number(struct traza_tsdl *tsdl)
{
	unsigned int base = *tsdl->at == '0' ? 8 : 10;
	uint64_t value = 0;

	if (base == 8 && (next_is(tsdl, "0x") || next_is(tsdl, "0X"))) {
		base = 16;
		tsdl->at += 2;
	}

	const char *digits = tsdl->at;

	for (; tsdl->at < tsdl->end && digit_value(*tsdl->at) < base; tsdl->at++) {
		if (__builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit_value(*tsdl->at), &value))
			return TRAZA_TSDL_ERROR(tsdl, tsdl->line,
						"a number does not fit in 64 bits");
	}

	bool empty = tsdl->at == digits;

	while (tsdl->at < tsdl->end && ((*tsdl->at | 0x20) == 'u' || (*tsdl->at | 0x20) == 'l'))
		tsdl->at++;
	if (empty || (tsdl->at < tsdl->end && (is_digit(*tsdl->at) || is_word_start(*tsdl->at))))
		return TRAZA_TSDL_ERROR(tsdl, tsdl->line, "a number is malformed");
	tsdl->token.kind = TRAZA_TOKEN_NUMBER;
	tsdl->token.number = value;
	return NULL;
}

/* Reads the escape after a backslash into *@out. Returns where it ends, or NULL if it is none. */
static const char *unescape(const char *at, const char *end, uint32_t *out)
{
	static const char letters[] = "abfnrtv\\'\"?";
	static const char meanings[] = "\a\b\f\n\r\t\v\\'\"?";
	const char *letter = *at ? strchr(letters, *at) : NULL;
	unsigned int base = 16;
	size_t most;

	if (letter) {
		*out = (unsigned char)meanings[letter - letters];
		return at + 1;
	}
	if (digit_value(*at) < 8) {
		base = 8;
		most = 3;
	} else if (*at == 'x' || *at == 'X') {
		most = 3;
		at++;
	} else if (*at == 'u' || *at == 'U') {
		most = *at++ == 'u' ? 4 : 8;
	} else {
		return NULL;
	}

	const char *digits = at;
	uint32_t largest = most == 3 ? 0xFF : 0x10FFFF;

	for (*out = 0; at < end && (size_t)(at - digits) < most && digit_value(*at) < base &&
		       *out * base + digit_value(*at) <= largest;
	     at++)
		*out = *out * base + digit_value(*at);
	return at == digits ? NULL : at;
}

static struct traza_error *scan_string(struct traza_tsdl *tsdl)
{
	char quote = *tsdl->at++;

	while (tsdl->at < tsdl->end && *tsdl->at != quote) {
		char c = *tsdl->at++;
		uint32_t code;

		if (!c)
			return TRAZA_TSDL_ERROR(tsdl, tsdl->line, "a string holds a NUL byte");
		if (c == '\n')
			return TRAZA_TSDL_ERROR(tsdl, tsdl->line, "a string has no closing quote");
		if (c != '\\' || tsdl->at == tsdl->end)
			continue;

		const char *next = unescape(tsdl->at, tsdl->end, &code);

		if (!next)
			return TRAZA_TSDL_ERROR(tsdl, tsdl->line, "'\\%c' is no escape", *tsdl->at);
		tsdl->at = next;
	}
	if (tsdl->at == tsdl->end)
		return TRAZA_TSDL_ERROR(tsdl, tsdl->token.line,
					"the file is cut short in this string");
	tsdl->at++;
	tsdl->token.kind = TRAZA_TOKEN_STRING;
	return NULL;
}

static struct traza_error *scan_sign(struct traza_tsdl *tsdl)
{
	switch (*tsdl->at) {
	case ':':
		tsdl->token.kind = next_is(tsdl, ":=") ? TRAZA_TOKEN_TYPE_ASSIGN : ':';
		tsdl->at += tsdl->token.kind == ':' ? 1 : 2;
		return NULL;
	case '.':
		tsdl->token.kind = next_is(tsdl, "...") ? TRAZA_TOKEN_ELLIPSIS : '.';
		tsdl->at += tsdl->token.kind == '.' ? 1 : 3;
		return NULL;
	case '{':
	case '}':
	case '[':
	case ']':
	case '(':
	case ')':
	case '<':
	case '>':
	case ';':
	case ',':
	case '=':
	case '+':
	case '-':
	case '*':
		tsdl->token.kind = (unsigned char)*tsdl->at++;
		return NULL;
	case '\0':
		return TRAZA_TSDL_ERROR(tsdl, tsdl->line, "the text holds a NUL byte");
	default:
		return TRAZA_TSDL_ERROR(tsdl, tsdl->line, "'%c' has no meaning in TSDL", *tsdl->at);
	}
}

struct traza_error *traza_tsdl_advance(struct traza_tsdl *tsdl)
{
	struct traza_token *token = &tsdl->token;

	TRAZA_TRY(skip_blanks(tsdl));
	token->line = tsdl->line;
	token->text = tsdl->at;
	if (tsdl->at == tsdl->end) {
		token->kind = TRAZA_TOKEN_END;
	} else if (*tsdl->at == '"' || *tsdl->at == '\'') {
		TRAZA_TRY(scan_string(tsdl));
	} else if (*tsdl->at == 'L' && (next_is(tsdl, "L\"") || next_is(tsdl, "L'"))) {
		token->text = ++tsdl->at;
		TRAZA_TRY(scan_string(tsdl));
	} else if (is_word_start(*tsdl->at)) {
		const char *at = tsdl->at;

		while (at < tsdl->end && (is_word_start(*at) || is_digit(*at)))
			at++;
		tsdl->at = at;
		token->kind = traza_tsdl_word_kind(token->text, (size_t)(at - token->text));
	} else {
		TRAZA_TRY(is_digit(*tsdl->at) ? scan_number(tsdl) : scan_sign(tsdl));
	}
	token->length = (size_t)(tsdl->at - token->text);
	return NULL;
}

struct traza_error *traza_tsdl_unexpected(const struct traza_tsdl *tsdl, const char *wanted)
{
	const struct traza_token *token = &tsdl->token;

	if (token->kind == TRAZA_TOKEN_END)
		return TRAZA_TSDL_ERROR(tsdl, token->line, "the file is cut short: expected %s",
					wanted);
	return TRAZA_TSDL_ERROR(tsdl, token->line, "expected %s, found %s'%.*s'", wanted,
				token->kind > TRAZA_TOKEN_NAME ? "the reserved word " : "",
				(int)MIN(token->length, 80), token->text);
}

struct traza_error *traza_tsdl_expect(struct traza_tsdl *tsdl, int kind)
{
	if (tsdl->token.kind == kind)
		return traza_tsdl_advance(tsdl);

	const char wanted[] = { '\'', (char)kind, '\'', '\0' };

	return traza_tsdl_unexpected(tsdl, wanted);
}

static char *put_utf8(char *out, uint32_t code)
{
	int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;

	*out++ = (char)(more ? (0xFF80U >> more) | code >> 6 * more : code);
	while (more--)
		*out++ = (char)(0x80 | (code >> 6 * more & 0x3F));
	return out;
}

char *traza_tsdl_token_text(const struct traza_tsdl *tsdl, struct traza_arena *arena)
{
	const struct traza_token *token = &tsdl->token;

	if (token->kind != TRAZA_TOKEN_STRING)
		return traza_arena_string(arena, token->text, token->length);

	/* No escape is shorter than what it stands for. */
	char *text = traza_arena_alloc(arena, token->length, 1);
	const char *end = token->text + token->length - 1;
	char *out = text;

	for (const char *at = token->text + 1; text && at && at < end;) {
		uint32_t code = 0;

		if (*at != '\\') {
			*out++ = *at++;
			continue;
		}

		bool unicode = at[1] == 'u' || at[1] == 'U';

		at = unescape(at + 1, end, &code);
		if (unicode)
			out = put_utf8(out, code);
		else
			*out++ = (char)code;
	}
	return text;
}
