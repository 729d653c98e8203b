/* The parts of the parser of TSDL, CTF 1.8's metadata language: tokens, values, types, blocks. */
#pragma once

#include "ctf/metadata/draft.h"

/* A token of one character, such as ';', has that character as its kind. */
enum traza_token_kind {
	TRAZA_TOKEN_END = 256,
	TRAZA_TOKEN_NUMBER,
	TRAZA_TOKEN_STRING,
	TRAZA_TOKEN_TYPE_ASSIGN, /* := */
	TRAZA_TOKEN_ELLIPSIS,

	/* Words. */
	TRAZA_TOKEN_NAME,
	TRAZA_TOKEN_C_TYPE, /* int, unsigned and the like, which mean nothing until aliased */
	TRAZA_TOKEN_CONST,
	TRAZA_TOKEN_ALIGN,
	TRAZA_TOKEN_CALLSITE,
	TRAZA_TOKEN_CLOCK,
	TRAZA_TOKEN_ENUM,
	TRAZA_TOKEN_ENV,
	TRAZA_TOKEN_EVENT,
	TRAZA_TOKEN_FLOATING_POINT,
	TRAZA_TOKEN_INTEGER,
	TRAZA_TOKEN_STREAM,
	TRAZA_TOKEN_STRING_TYPE,
	TRAZA_TOKEN_STRUCT,
	TRAZA_TOKEN_TRACE,
	TRAZA_TOKEN_TYPEALIAS,
	TRAZA_TOKEN_TYPEDEF,
	TRAZA_TOKEN_VARIANT,
};

struct traza_token {
	int kind;
	uint32_t line;
	const char *text; /* in the source; a string's has its quotes */
	size_t length;
	uint64_t number;
};

/* Each has names of its own. */
enum traza_tsdl_space {
	TRAZA_SPACE_ALIAS,
	TRAZA_SPACE_STRUCT,
	TRAZA_SPACE_VARIANT,
	TRAZA_SPACE_ENUM,
	TRAZA_SPACE_COUNT,
};

struct traza_tsdl_binding;

struct traza_tsdl {
	struct traza_draft *draft;
	const char *at;
	const char *end;
	uint32_t line;
	struct traza_token token; /* the next one */

	struct traza_tsdl_binding *bindings; /* every visible type name, newest first */
	unsigned int level;		     /* of braces and parentheses */
	char spaces[TRAZA_SPACE_COUNT];	     /* their addresses are owners in the table of names */
};

#define TRAZA_TSDL_ERROR(tsdl, line, ...) traza_draft_error((tsdl)->draft, (line), __VA_ARGS__)

/* tsdl_lexer.c */
struct traza_error *traza_tsdl_advance(struct traza_tsdl *tsdl);
/* Steps past the next token, which must be the character @kind. */
struct traza_error *traza_tsdl_expect(struct traza_tsdl *tsdl, int kind);
/* "expected WANTED, found ...". */
TRAZA_ERROR_RESULT struct traza_error *traza_tsdl_unexpected(const struct traza_tsdl *tsdl,
							     const char *wanted);
/* The next token's word, or its string without quotes and escapes, in @arena; NULL if no room. */
char *traza_tsdl_token_text(const struct traza_tsdl *tsdl, struct traza_arena *arena);
/* TRAZA_TOKEN_NAME unless @word is reserved. */
int traza_tsdl_word_kind(const char *word, size_t length);

/* tsdl_values.c */
#define TRAZA_TSDL_WORDS 256

/* `name = value;`. Both sides may be words joined by dots. */
struct traza_attribute {
	uint32_t line;
	char name[TRAZA_TSDL_WORDS];
	const char *text; /* NULL for a number */
	bool negative;
	uint64_t magnitude;
	char words[TRAZA_TSDL_WORDS]; /* room for @text */
};

struct traza_error *traza_tsdl_attribute_name(struct traza_tsdl *tsdl, struct traza_attribute *out);
/* From the '=' to the ';'. */
struct traza_error *traza_tsdl_attribute_value(struct traza_tsdl *tsdl,
					       struct traza_attribute *out);
/* A number with an optional sign. */
struct traza_error *traza_tsdl_number(struct traza_tsdl *tsdl, bool *negative, uint64_t *magnitude);
/*
 * Sets *@index to the attribute's place in @names, which end with NULL, or to -1. *@seen has a bit
 * for each that was met: a second time is an error.
 */
struct traza_error *traza_attribute_find(const struct traza_tsdl *tsdl,
					 const struct traza_attribute *attribute,
					 const char *const *names, unsigned int *seen, int *index);
/* Says that the attribute must be @wanted. */
TRAZA_ERROR_RESULT struct traza_error *
traza_attribute_error(const struct traza_tsdl *tsdl, const struct traza_attribute *attribute,
		      const char *wanted);
/* Whether its value is one of @words, which are separated by spaces. */
bool traza_attribute_is(const struct traza_attribute *attribute, const char *words);
struct traza_error *traza_attribute_unsigned(const struct traza_tsdl *tsdl,
					     const struct traza_attribute *attribute,
					     uint64_t *out);
struct traza_error *traza_attribute_signed(const struct traza_tsdl *tsdl,
					   const struct traza_attribute *attribute, int64_t *out);
struct traza_error *traza_attribute_bool(const struct traza_tsdl *tsdl,
					 const struct traza_attribute *attribute, bool *out);
/* A copy that the model owns. */
struct traza_error *traza_attribute_text(const struct traza_tsdl *tsdl,
					 const struct traza_attribute *attribute, const char **out);
struct traza_error *traza_attribute_uuid(const struct traza_tsdl *tsdl,
					 const struct traza_attribute *attribute, uint8_t *out);

/* tsdl_scalars.c: from the keyword `integer`, `floating_point` or `string` to the type's end. */
struct traza_error *traza_tsdl_scalar(struct traza_tsdl *tsdl, struct traza_shape **out);
/* From the '{' of an enumeration to its '}'. */
struct traza_error *traza_tsdl_enumerators(struct traza_tsdl *tsdl, struct traza_shape *shape);

/* tsdl_names.c: type names, which last until the braces that they are declared in close. */
struct traza_error *traza_tsdl_open(struct traza_tsdl *tsdl, int bracket);
struct traza_error *traza_tsdl_close(struct traza_tsdl *tsdl, int bracket);
struct traza_error *traza_tsdl_bind(struct traza_tsdl *tsdl, enum traza_tsdl_space space,
				    const struct traza_token *name, struct traza_shape *shape);
struct traza_error *traza_tsdl_lookup(const struct traza_tsdl *tsdl, enum traza_tsdl_space space,
				      const struct traza_token *name, struct traza_shape **out);

/* tsdl_types.c */
struct traza_error *traza_tsdl_type(struct traza_tsdl *tsdl, struct traza_shape **out);
/* Whether the next token starts a typedef, a typealias, or a named struct, variant or enum. */
bool traza_tsdl_at_declaration(const struct traza_tsdl *tsdl);
struct traza_error *traza_tsdl_declaration(struct traza_tsdl *tsdl);
