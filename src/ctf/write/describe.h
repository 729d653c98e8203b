/*
 * Describes a model in TSDL that every reader of CTF 1.8 takes, Babeltrace 2.0 included. The
 * description keeps names, values and how they print, but not the model's layout: every field
 * starts on a byte and is little-endian, hidden fields are left out, and the headers are those of
 * outlet.h. encode.h writes values to match.
 */
#pragma once

#include "base/text.h"
#include "ctf/model.h"
#include "ctf/table.h"

/* What CTF 1.8 could not say as the model does. */
enum traza_change {
	TRAZA_CHANGE_NAME = 1 << 0,	/* a name was no identifier, or was taken */
	TRAZA_CHANGE_BOOL = 1 << 1,	/* became an integer */
	TRAZA_CHANGE_BIT_MAP = 1 << 2,	/* became an integer */
	TRAZA_CHANGE_BLOB = 1 << 3,	/* became an array */
	TRAZA_CHANGE_OPTIONAL = 1 << 4, /* became a sequence of one element or none */
	TRAZA_CHANGE_LENGTH = 1 << 5,	/* a length was added before a sequence */
	TRAZA_CHANGE_TAG = 1 << 6,	/* a tag was added before a variant */
	TRAZA_CHANGE_CONTEXT = 1 << 7,	/* an event's own context joined its payload */
};

/* Start from { 0 }. It must not move once it is made. */
struct traza_description {
	struct traza_text text;
	unsigned int changes;
	struct traza_table prefixed; /* the classes that have a length or tag added before them */
};

/* @uuid stands for the model's, and is NULL if that has none. */
struct traza_error *traza_describe(struct traza_description *description,
				   const struct traza_model *model, const uint8_t *uuid);
void traza_description_cleanup(struct traza_description *description);

#define TRAZA_PREFIX_BITS 32 /* of an added length or tag */

/* A class that names no source always has one; if all are so, @description may be NULL. */
static inline bool traza_description_has_prefix(const struct traza_description *description,
						const struct traza_field_class *class)
{
	if (!class->source_slot || !class->source)
		return class->source_slot != 0;
	return description->prefixed.count && traza_table_get(&description->prefixed, class, "", 0);
}

/* The size that a number is written with. An odd one is kept only where it shows in print. */
static inline unsigned int traza_described_bits(const struct traza_field_class *class)
{
	if (class->kind == TRAZA_FIELD_VARINT)
		return 64;
	if (class->kind == TRAZA_FIELD_BOOL)
		return 8;
	if (class->mark == TRAZA_MARK_LENGTH)
		return MAX(class->bits, TRAZA_PREFIX_BITS);
	return class->base == 10 ? TRAZA_ALIGN_UP((unsigned int)class->bits, 8) : class->bits;
}

/* Whether a string keeps its size. Any other ends at a NUL, and prints the same. */
static inline bool traza_described_as_char_array(const struct traza_field_class *class)
{
	return class->kind == TRAZA_FIELD_STATIC_STRING && class->encoding == TRAZA_UTF8;
}

/* Whether packets have the `gap` of Traza's own recordings, in the padding after their header. */
bool traza_described_with_gap(const struct traza_model *model);
/* The size of an event's id where it is written in full. */
unsigned int traza_described_id_bits(const struct traza_stream_class *stream);
