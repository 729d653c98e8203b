/* TSDL's attributes, `name = value;`, and the kinds of value that they may have. */
#include <string.h>

#include "ctf/metadata/tsdl.h"

/* Reads words joined by dots into @out, which has TRAZA_TSDL_WORDS bytes. */
static struct traza_error *read_words(struct traza_tsdl *tsdl, const char *wanted, char *out)
{
	const struct traza_token *token = &tsdl->token;

	for (size_t used = 0;; out[used++] = '.') {
		if (token->kind < TRAZA_TOKEN_NAME)
			return traza_tsdl_unexpected(tsdl, used ? "a name" : wanted);
		if (used + token->length >= TRAZA_TSDL_WORDS)
			return TRAZA_TSDL_ERROR(
				tsdl, token->line,
				"an attribute's name or unquoted value is above the limit of %d bytes",
				TRAZA_TSDL_WORDS - 1);
		memcpy(out + used, token->text, token->length);
		used += token->length;
		out[used] = '\0';
		TRAZA_TRY(traza_tsdl_advance(tsdl));
		if (token->kind != '.')
			return NULL;
		TRAZA_TRY(traza_tsdl_advance(tsdl));
	}
}

struct traza_error *traza_tsdl_attribute_name(struct traza_tsdl *tsdl, struct traza_attribute *out)
{
	out->line = tsdl->token.line;
	return read_words(tsdl, "an attribute or '}'", out->name);
}

struct traza_error *traza_tsdl_number(struct traza_tsdl *tsdl, bool *negative, uint64_t *magnitude)
{
	*negative = tsdl->token.kind == '-';
	if (*negative || tsdl->token.kind == '+')
		TRAZA_TRY(traza_tsdl_advance(tsdl));
	if (tsdl->token.kind != TRAZA_TOKEN_NUMBER)
		return traza_tsdl_unexpected(tsdl, "a number");
	*magnitude = tsdl->token.number;
	*negative = *negative && *magnitude;
	if (*negative && *magnitude > UINT64_C(1) << 63)
		return TRAZA_TSDL_ERROR(tsdl, tsdl->token.line, "a number does not fit in 64 bits");
	return traza_tsdl_advance(tsdl);
}

struct traza_error *traza_tsdl_attribute_value(struct traza_tsdl *tsdl, struct traza_attribute *out)
{
	size_t parentheses = 0;

	out->text = NULL;
	out->negative = false;
	out->magnitude = 0;
	TRAZA_TRY(traza_tsdl_expect(tsdl, '='));
	for (; tsdl->token.kind == '('; parentheses++)
		TRAZA_TRY(traza_tsdl_advance(tsdl));

	int kind = tsdl->token.kind;

	if (kind == TRAZA_TOKEN_STRING) {
		out->text = traza_tsdl_token_text(tsdl, tsdl->draft->scratch);
		TRAZA_NEED(out->text);
		TRAZA_TRY(traza_tsdl_advance(tsdl));
	} else if (kind == TRAZA_TOKEN_NUMBER || kind == '-' || kind == '+') {
		TRAZA_TRY(traza_tsdl_number(tsdl, &out->negative, &out->magnitude));
	} else {
		TRAZA_TRY(read_words(tsdl, "a value", out->words));
		out->text = out->words;
	}
	while (parentheses--)
		TRAZA_TRY(traza_tsdl_expect(tsdl, ')'));
	return traza_tsdl_expect(tsdl, ';');
}

struct traza_error *traza_attribute_find(const struct traza_tsdl *tsdl,
					 const struct traza_attribute *attribute,
					 const char *const *names, unsigned int *seen, int *index)
{
	*index = -1;
	for (int i = 0; names[i]; i++) {
		if (names[i][0] != attribute->name[0] || strcmp(names[i], attribute->name) != 0)
			continue;
		if (*seen & 1U << i)
			return TRAZA_TSDL_ERROR(tsdl, attribute->line, "'%s' is set twice",
						names[i]);
		*seen |= 1U << i;
		*index = i;
		break;
	}
	return NULL;
}

struct traza_error *traza_attribute_error(const struct traza_tsdl *tsdl,
					  const struct traza_attribute *attribute,
					  const char *wanted)
{
	if (attribute->text)
		return TRAZA_TSDL_ERROR(tsdl, attribute->line, "'%s' must be %s, not '%.80s'",
					attribute->name, wanted, attribute->text);
	return TRAZA_TSDL_ERROR(tsdl, attribute->line, "'%s' must be %s, not %s%ju",
				attribute->name, wanted, attribute->negative ? "-" : "",
				(uintmax_t)attribute->magnitude);
}

bool traza_attribute_is(const struct traza_attribute *attribute, const char *words)
{
	if (!attribute->text)
		return false;
	while (*words) {
		const char *text = attribute->text;

		for (; *text && *text == *words && *words != ' '; text++)
			words++;
		if (!*text && (!*words || *words == ' '))
			return true;
		while (*words && *words++ != ' ')
			continue;
	}
	return false;
}

struct traza_error *traza_attribute_unsigned(const struct traza_tsdl *tsdl,
					     const struct traza_attribute *attribute, uint64_t *out)
{
	if (attribute->text || attribute->negative)
		return traza_attribute_error(tsdl, attribute, "a number that is not negative");
	*out = attribute->magnitude;
	return NULL;
}

struct traza_error *traza_attribute_signed(const struct traza_tsdl *tsdl,
					   const struct traza_attribute *attribute, int64_t *out)
{
	if (attribute->text || (!attribute->negative && attribute->magnitude > INT64_MAX))
		return traza_attribute_error(tsdl, attribute, "a signed 64-bit number");
	*out = (int64_t)(attribute->negative ? -attribute->magnitude : attribute->magnitude);
	return NULL;
}

struct traza_error *traza_attribute_bool(const struct traza_tsdl *tsdl,
					 const struct traza_attribute *attribute, bool *out)
{
	if (!attribute->text && !attribute->negative)
		*out = attribute->magnitude != 0;
	else if (traza_attribute_is(attribute, "true TRUE"))
		*out = true;
	else if (traza_attribute_is(attribute, "false FALSE"))
		*out = false;
	else
		return traza_attribute_error(tsdl, attribute, "true or false");
	return NULL;
}

struct traza_error *traza_attribute_text(const struct traza_tsdl *tsdl,
					 const struct traza_attribute *attribute, const char **out)
{
	if (!attribute->text)
		return traza_attribute_error(tsdl, attribute, "a string");
	*out = traza_arena_string(tsdl->draft->model->arena, attribute->text,
				  strlen(attribute->text));
	TRAZA_NEED(*out);
	return NULL;
}

static bool parse_uuid(const char *text, uint8_t *out)
{
	for (int i = 0; i < TRAZA_UUID_BYTES; i++, text += 2) {
		if ((i == 4 || i == 6 || i == 8 || i == 10) && *text++ != '-')
			return false;
		if (strspn(text, "0123456789abcdefABCDEF") < 2)
			return false;

		const char pair[] = { text[0], text[1], '\0' };

		out[i] = (uint8_t)strtoul(pair, NULL, 16);
	}
	return !*text;
}

struct traza_error *traza_attribute_uuid(const struct traza_tsdl *tsdl,
					 const struct traza_attribute *attribute, uint8_t *out)
{
	if (!attribute->text || !parse_uuid(attribute->text, out))
		return traza_attribute_error(tsdl, attribute,
					     "like \"2a6422d0-6cee-11e0-8c08-cb07d7b3a564\"");
	return NULL;
}
