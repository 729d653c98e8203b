#include "control/json.h"

#include <string.h>

struct traza_error *traza_object_parse(const char *text, size_t length, json_object **out)
{
	json_tokener *parser = json_tokener_new();

	if (!parser)
		return traza_error_nomem();
	json_tokener_set_flags(parser, JSON_TOKENER_STRICT);

	TRAZA_AUTO(object)
	json_object *object = length ? json_tokener_parse_ex(parser, text, (int)length)
				     : json_object_new_object();
	bool whole = json_tokener_get_parse_end(parser) == length;

	json_tokener_free(parser);
	if (!whole || !json_object_is_type(object, json_type_object))
		return traza_error_new(TRAZA_ERR_USAGE, "the data is not one JSON object");
	*out = TRAZA_MOVE(object);
	return NULL;
}

const char *traza_object_text(json_object *object)
{
	const char *text = json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE);

	return text ? text : "{}";
}

json_object *traza_object_member(json_object *object, const char *key, json_type type)
{
	json_object *member = NULL;

	return json_object_object_get_ex(object, key, &member) && json_object_is_type(member, type)
		       ? member
		       : NULL;
}

const char *traza_object_string(json_object *object, const char *key)
{
	json_object *member = traza_object_member(object, key, json_type_string);

	return member ? json_object_get_string(member) : "";
}

uint64_t traza_object_number(json_object *object, const char *key)
{
	return json_object_get_uint64(traza_object_member(object, key, json_type_int));
}

bool traza_object_flag(json_object *object, const char *key)
{
	return json_object_get_boolean(traza_object_member(object, key, json_type_boolean));
}

struct traza_error *traza_object_check(json_object *object, const char *key, json_type type)
{
	json_object *member = NULL;

	if (!json_object_object_get_ex(object, key, &member) || !member)
		return NULL;
	if (!json_object_is_type(member, type))
		return traza_error_new(TRAZA_ERR_USAGE, "\"%s\" must be a JSON %s", key,
				       json_type_to_name(type));
	if (type == json_type_string &&
	    strlen(json_object_get_string(member)) != (size_t)json_object_get_string_len(member))
		return traza_error_new(TRAZA_ERR_USAGE, "\"%s\" has a NUL in it", key);
	return NULL;
}

size_t traza_object_count(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

json_object *traza_object_new_text(const char *text)
{
	TRAZA_AUTO(text) struct traza_text clean = { 0 };

	for (size_t left = strlen(text), size; left > 0;
	     text += MAX(size, 1), left -= MAX(size, 1)) {
		size = traza_utf8_length(text, left);
		traza_text_append(&clean, size ? text : "\xef\xbf\xbd", size ? size : 3);
	}
	return json_object_new_string(traza_text_string(&clean));
}

static json_object *set(json_object *object, const char *key, json_object *value)
{
	if (object && value && json_object_object_add(object, key, value) == 0)
		return value;
	json_object_put(value);
	return NULL;
}

void traza_object_set_string(json_object *object, const char *key, const char *text)
{
	set(object, key, traza_object_new_text(text));
}

void traza_object_set_number(json_object *object, const char *key, uint64_t number)
{
	set(object, key, json_object_new_uint64(number));
}

json_object *traza_object_set_array(json_object *object, const char *key)
{
	return set(object, key, json_object_new_array());
}

void traza_object_append(json_object *array, json_object *value)
{
	if (!array || !value || json_object_array_add(array, value) != 0)
		json_object_put(value);
}

void traza_object_set_bytes(json_object *object, const char *key, const char *bytes)
{
	set(object, key, json_object_new_string(bytes));
}

void traza_object_set_flag(json_object *object, const char *key, bool flag)
{
	set(object, key, json_object_new_boolean(flag));
}

void traza_object_append_once(json_object *array, const char *text)
{
	TRAZA_AUTO(object) json_object *value = traza_object_new_text(text);

	for (size_t i = 0; i < traza_object_count(array); i++) {
		if (json_object_equal(json_object_array_get_idx(array, i), value))
			return;
	}
	traza_object_append(array, TRAZA_MOVE(value));
}
