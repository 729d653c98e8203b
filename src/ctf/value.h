/* The decoded value of a field, and paths that lead to one. A value owns nothing. */
#pragma once

#include "ctf/model.h"

/*
 * What a value holds depends on class->kind:
 *
 *	integer, varint, bool, bit array	@u, or @i if the class is signed
 *	float					@f
 *	any string				@count bytes of UTF-8 at @text, with no NUL
 *	any blob				@count bytes at @bytes
 *	structure				a value for each member, at @items
 *	any array				@count elements; use traza_value_element()
 *	optional				@count is 1 and the content is at @items, or 0
 *	variant					@count is the chosen option, its content at @items
 */
struct traza_value {
	const struct traza_field_class *class; /* NULL if there is no such field */
	union {
		uint64_t u;
		int64_t i;
		double f;
		const char *text;
		const uint8_t *bytes;
		const struct traza_value *items;
	};
	uint32_t count;
	bool packed;	   /* an array of numbers, which are still in their bits at @bytes */
	uint8_t first_bit; /* of a packed array, in its first byte */
};

/* @index is below @array->count. */
struct traza_value traza_value_element(const struct traza_value *array, uint32_t index);

static inline bool traza_field_is_integer(const struct traza_field_class *class)
{
	return class->kind == TRAZA_FIELD_INTEGER || class->kind == TRAZA_FIELD_VARINT;
}

static inline bool traza_field_is_string(const struct traza_field_class *class)
{
	return class->kind >= TRAZA_FIELD_STRING && class->kind <= TRAZA_FIELD_DYNAMIC_STRING;
}

static inline bool traza_field_is_array(const struct traza_field_class *class)
{
	return class->kind == TRAZA_FIELD_STATIC_ARRAY || class->kind == TRAZA_FIELD_DYNAMIC_ARRAY;
}

/* The index of the member @name in the structure @class, or -1. @class may be NULL. */
int traza_field_member(const struct traza_field_class *class, const char *name);

/* The labels that @value has, in their order, and then NULL. Start with *@place at 0. */
const char *traza_value_next_label(const struct traza_value *value, size_t *place);
/* The one of those that has this @number, or NULL. */
const char *traza_value_label(const struct traza_value *value, size_t number);
