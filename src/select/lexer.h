/* Cuts a filter into tokens. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "select/layout.h"

enum traza_token_kind {
	TRAZA_TOKEN_END,
	TRAZA_TOKEN_NUMBER,
	TRAZA_TOKEN_STRING,
	TRAZA_TOKEN_OPERAND, /* a field's whole path, or a variable */
	TRAZA_TOKEN_OPERATOR,
	TRAZA_TOKEN_OPEN,
	TRAZA_TOKEN_CLOSE,
};

struct traza_operator {
	const char *spelling;
	uint8_t precedence; /* between two values, higher binds tighter; 0 if it cannot be there */
	uint8_t code;
	uint8_t orders;
};

struct traza_token {
	enum traza_token_kind kind;
	const char *at;
	size_t length;
	const struct traza_operator *sign;
	struct traza_operand number;
	enum traza_variable variable;
	size_t string; /* where its pattern or its path starts in the lexer's strings */
};

struct traza_lexer {
	const char *source;
	const char *at;
	struct traza_text strings; /* one after the other, each with its NUL; starts with "" */
};

struct traza_error *traza_lexer_next(struct traza_lexer *lexer, struct traza_token *token);

/* "$pid"; NULL past the last. */
const char *traza_variable_name(enum traza_variable variable);
