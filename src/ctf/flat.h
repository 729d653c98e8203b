/* Reads flat fields in place: numbers of whole bytes, and strings, with no padding between. */
#pragma once

#include "ctf/bits.h"
#include "ctf/event.h"

static inline bool traza_field_is_flat(const struct traza_field_class *class)
{
	if (class->alignment > 8)
		return false;
	if (traza_field_is_fixed(class))
		return class->bits % 8 == 0;
	return class->encoding == TRAZA_UTF8 &&
	       (class->kind == TRAZA_FIELD_STRING || class->kind == TRAZA_FIELD_STATIC_STRING);
}

/* Where the fields of @event start, if its first scope is aligned to a byte. */
TRAZA_INLINE const char *traza_flat_start(const struct traza_event *event)
{
	return (const char *)event->data + (event->position % 8 + event->header_bits + 7) / 8;
}

/* Reads the field of the flat @class at @at, and returns its end. Its event was found whole. */
TRAZA_INLINE const char *traza_flat_read(const char *at, const struct traza_field_class *class,
					 struct traza_value *value)
{
	value->class = class;
	if (TRAZA_LIKELY(traza_field_is_fixed(class))) {
		value->u = traza_bits_read((const uint8_t *)at, 0, class);
		return at + class->bits / 8;
	}

	bool sized = class->kind == TRAZA_FIELD_STATIC_STRING;

	value->text = at;
	value->count = (uint32_t)(sized ? strnlen(at, (size_t) class->length) : strlen(at));
	return at + (sized ? class->length : value->count + 1);
}
