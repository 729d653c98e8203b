/* Shorthand for the JSON objects of the control protocol. Getters accept NULL and any type. */
#pragma once

#include <json-c/json.h>

#include "base/error.h"
#include "base/text.h"

static inline void traza_object_cleanup(json_object **object)
{
	json_object_put(*object);
}

/* Parses @length bytes that must be one object. No bytes are an empty one. */
struct traza_error *traza_object_parse(const char *text, size_t length, json_object **out);
/* On one line. It is valid until @object changes. */
const char *traza_object_text(json_object *object);

/* The member @key if it is of @type, else NULL. */
json_object *traza_object_member(json_object *object, const char *key, json_type type);
const char *traza_object_string(json_object *object, const char *key); /* "" if there is none */
uint64_t traza_object_number(json_object *object, const char *key);    /* 0 if there is none */
bool traza_object_flag(json_object *object, const char *key);
/* Refuses a member @key that is neither null nor of @type, and a string with a NUL in it. */
struct traza_error *traza_object_check(json_object *object, const char *key, json_type type);
/* The length of an array; 0 for anything else. */
size_t traza_object_count(json_object *array);

/* Bytes that are not UTF-8 become U+FFFD, as JSON needs. */
json_object *traza_object_new_text(const char *text);
void traza_object_set_string(json_object *object, const char *key, const char *text);
void traza_object_set_number(json_object *object, const char *key, uint64_t number);
/* Adds an empty array, and returns it. */
json_object *traza_object_set_array(json_object *object, const char *key);
/* For a path that must come back as it is, UTF-8 or not. */
void traza_object_set_bytes(json_object *object, const char *key, const char *bytes);
void traza_object_set_flag(json_object *object, const char *key, bool flag);
/* Takes @value. Like the setters, it does nothing if memory has run out. */
void traza_object_append(json_object *array, json_object *value);
/* Appends @text, unless the array has that already. */
void traza_object_append_once(json_object *array, const char *text);
