/* Reads JSON through json-c, and holds it to the types that CTF 2 asks for. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/nearest.h"
#include "ctf/metadata/ctf2.h"

struct traza_error *traza_ctf2_error(const struct traza_ctf2 *ctf2, const char *format, ...)
{
	char cause[400];
	va_list list;

	va_start(list, format);
	(void)vsnprintf(cause, sizeof(cause), format, list);
	va_end(list);
	if (ctf2->member)
		return traza_draft_error(ctf2->draft, ctf2->fragment, "field '%.80s': %s",
					 ctf2->member, cause);
	return traza_draft_error(ctf2->draft, ctf2->fragment, "%s", cause);
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

/* Whether the number at *@at, which it steps past, is a real or an integer that fits. */
static bool number_fits(const char **at, const char *end)
{
	bool negative = **at == '-';
	const char *limit = negative ? "9223372036854775808" : "18446744073709551615";
	const char *digits = *at + negative;
	const char *next = digits;

	while (next < end && is_digit(*next))
		next++;

	size_t count = (size_t)(next - digits);

	for (*at = next; *at < end && (is_digit(**at) || (**at && strchr(".eE+-", **at)));)
		++*at;
	return *at != next || count < strlen(limit) ||
	       (count == strlen(limit) && memcmp(digits, limit, count) <= 0);
}

/*
 * Even when strict, json-c clamps an integer that is too large and takes some text that is not
 * JSON. Returns what is wrong with text that it has accepted, or NULL.
 */
static const char *laxity(const char *at, const char *end)
{
	while (at < end) {
		if (*at == '"') {
			for (at++; at < end && *at != '"';
			     at += *at == '\\' && at + 1 < end ? 2 : 1) {
				if ((unsigned char)*at < ' ')
					return "a string holds a control character";
			}
			at += at < end;
		} else if (*at == '-' || is_digit(*at)) {
			if (!number_fits(&at, end))
				return "an integer does not fit in 64 bits";
		} else if (*at == '\'' || *at == 'N' || *at == 'I' || !*at) {
			return "it holds a single quote, NaN, Infinity or a NUL byte";
		} else {
			at++;
		}
	}
	return NULL;
}

/* json-c takes up to a kilobyte for a value, so they are counted first, by what comes before them.
 */
static bool has_too_many_values(const char *text, size_t length)
{
	size_t count = 0;

	for (size_t i = 0; length > TRAZA_MAX_FRAGMENT_VALUES && i < length; i++)
		count += text[i] == ',' || text[i] == '[' || text[i] == '{';
	return count > TRAZA_MAX_FRAGMENT_VALUES;
}

struct traza_error *traza_ctf2_load(const struct traza_ctf2 *ctf2, struct json_tokener *tokener,
				    const char *text, size_t length, struct json_object **out)
{
	if (has_too_many_values(text, length))
		return traza_ctf2_error(ctf2, "the fragment is above the limit of %d values",
					TRAZA_MAX_FRAGMENT_VALUES);
	json_tokener_reset(tokener);

	TRAZA_AUTO(json)
	struct json_object *value = json_tokener_parse_ex(tokener, text, (int)length);
	enum json_tokener_error code = json_tokener_get_error(tokener);

	if (code == json_tokener_continue)
		return traza_ctf2_error(ctf2, "the fragment is cut short");
	if (code == json_tokener_error_depth)
		return traza_draft_too_deep(ctf2->draft, ctf2->fragment);
	if (code != json_tokener_success)
		return traza_ctf2_error(ctf2, "bad JSON, %zu bytes into the fragment: %s",
					json_tokener_get_parse_end(tokener),
					json_tokener_error_desc(code));

	const char *fault = laxity(text, text + length);

	if (fault)
		return traza_ctf2_error(ctf2, "bad JSON: %s", fault);
	TRAZA_TRY(traza_ctf2_expect(ctf2, value, "fragment", json_type_object));
	*out = TRAZA_MOVE(value);
	return NULL;
}

static const char *type_name(enum json_type type)
{
	static const char *const names[] = {
		[json_type_null] = "null",
		[json_type_boolean] = "a boolean",
		[json_type_double] = "a real number",
		[json_type_int] = "an integer",
		[json_type_object] = "an object",
		[json_type_array] = "an array",
		[json_type_string] = "a string",
	};

	return names[type];
}

struct traza_error *traza_ctf2_expect(const struct traza_ctf2 *ctf2, struct json_object *value,
				      const char *what, enum json_type type)
{
	if (json_object_is_type(value, type))
		return NULL;
	return traza_ctf2_error(ctf2, "'%.80s' must be %s, not %s", what, type_name(type),
				type_name(json_object_get_type(value)));
}

static bool has_word(const char *words, const char *word)
{
	size_t length = strlen(word);

	for (const char *end; (end = strchr(words, ' ')); words = end + 1) {
		if ((size_t)(end - words) == length && memcmp(words, word, length) == 0)
			return true;
	}
	return false;
}

struct traza_error *traza_ctf2_check(const struct traza_ctf2 *ctf2, struct json_object *object,
				     const char *known)
{
	json_object_object_foreach(object, key, value) {
		bool is_extensions = strcmp(key, "extensions") == 0;

		if (!has_word(known, key))
			return traza_ctf2_error(ctf2, "the property '%.80s' is unknown here", key);
		if (is_extensions || strcmp(key, "attributes") == 0)
			TRAZA_TRY(traza_ctf2_expect(ctf2, value, key, json_type_object));
		if (is_extensions && json_object_object_length(value))
			return traza_ctf2_error(
				ctf2,
				"the trace needs an extension of '%.80s', and Traza supports none",
				(const char *)lh_entry_k(json_object_get_object(value)->head));
	}
	return NULL;
}

struct traza_error *traza_ctf2_get(const struct traza_ctf2 *ctf2, struct json_object *object,
				   const char *key, bool required, enum json_type type,
				   struct json_object **out)
{
	struct json_object *value;

	if (!json_object_object_get_ex(object, key, &value))
		return required ? traza_ctf2_error(ctf2, "the property '%s' is missing", key)
				: NULL;
	TRAZA_TRY(traza_ctf2_expect(ctf2, value, key, type));
	*out = value;
	return NULL;
}

struct traza_error *traza_ctf2_unsigned(const struct traza_ctf2 *ctf2, struct json_object *object,
					const char *key, bool required, uint64_t *out)
{
	struct json_object *value = NULL;

	TRAZA_TRY(traza_ctf2_get(ctf2, object, key, required, json_type_int, &value));
	if (!value)
		return NULL;
	if (json_object_get_int64(value) < 0)
		return traza_ctf2_error(ctf2, "'%s' must not be negative", key);
	*out = json_object_get_uint64(value);
	return NULL;
}

struct traza_error *traza_ctf2_string(const struct traza_ctf2 *ctf2, struct json_object *object,
				      const char *key, bool required, const char **out)
{
	struct json_object *value = NULL;

	TRAZA_TRY(traza_ctf2_get(ctf2, object, key, required, json_type_string, &value));
	if (!value)
		return NULL;
	*out = traza_arena_string(ctf2->draft->model->arena, json_object_get_string(value),
				  (size_t)json_object_get_string_len(value));
	TRAZA_NEED(*out);
	return NULL;
}

int traza_ctf2_find_word(const char *const *words, const char *text)
{
	for (int i = 0; words[i]; i++) {
		if (strcmp(words[i], text) == 0)
			return i;
	}
	return -1;
}

struct traza_error *traza_ctf2_word(const struct traza_ctf2 *ctf2, struct json_object *object,
				    const char *key, bool required, const char *const *words,
				    int *out)
{
	struct json_object *value = NULL;

	TRAZA_TRY(traza_ctf2_get(ctf2, object, key, required, json_type_string, &value));
	if (!value)
		return NULL;

	struct traza_nearest nearest = TRAZA_NEAREST(json_object_get_string(value));
	int index = traza_ctf2_find_word(words, nearest.wanted);

	if (index >= 0) {
		*out = index;
		return NULL;
	}
	for (; *words; words++)
		traza_nearest_offer(&nearest, *words);
	return traza_ctf2_error(ctf2, "'%s' cannot be '%.80s'; the nearest that it can be is '%s'",
				key, nearest.wanted, nearest.best ? nearest.best : words[-1]);
}

/* json-c keeps an integer as signed or unsigned, and each getter clamps the other kind. */
static uint64_t bound_bits(struct json_object *bound, bool *negative, struct traza_range_set *set)
{
	*negative = json_object_get_int64(bound) < 0;
	set->negative |= *negative;
	set->huge |= json_object_get_uint64(bound) > INT64_MAX;
	return *negative ? (uint64_t)json_object_get_int64(bound) : json_object_get_uint64(bound);
}

struct traza_error *traza_ctf2_ranges(const struct traza_ctf2 *ctf2, struct json_object *value,
				      const char *what, struct traza_range_set *out)
{
	TRAZA_TRY(traza_ctf2_expect(ctf2, value, what, json_type_array));
	*out = (struct traza_range_set){ .count = json_object_array_length(value) };
	if (!out->count)
		return traza_ctf2_error(ctf2, "'%.80s' has no range", what);
	out->ranges =
		traza_arena_alloc(ctf2->draft->model->arena, out->count, sizeof(*out->ranges));
	TRAZA_NEED(out->ranges);
	for (size_t i = 0; i < out->count; i++) {
		struct json_object *pair = json_object_array_get_idx(value, i);
		struct traza_range *range = &out->ranges[i];
		bool low_negative;
		bool high_negative;

		if (!json_object_is_type(pair, json_type_array) ||
		    json_object_array_length(pair) != 2 ||
		    !json_object_is_type(json_object_array_get_idx(pair, 0), json_type_int) ||
		    !json_object_is_type(json_object_array_get_idx(pair, 1), json_type_int))
			return traza_ctf2_error(
				ctf2, "a range of '%.80s' is not a pair of integers", what);
		range->low = bound_bits(json_object_array_get_idx(pair, 0), &low_negative, out);
		range->high = bound_bits(json_object_array_get_idx(pair, 1), &high_negative, out);
		if (low_negative == high_negative ? range->low > range->high : high_negative)
			return traza_ctf2_error(ctf2, "a range of '%.80s' ends before it starts",
						what);
	}
	return NULL;
}
