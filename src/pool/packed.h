/*
 * Packed classes: those whose events reach the library as finished bytes. They have what LTTng's
 * providers need and the macros lack: many fields, arrays of a fixed length, either byte order,
 * labels for ranges, and hidden fields, which filters see and traces do not.
 *
 * The record's own count of fields is 0. After the name come a table of fields, and their names and
 * labels. An event is its other fields with no padding, and then, for filters, the hidden ones.
 * Nothing here allocates.
 */
#pragma once

#include "pool/class.h"

#define TRAZA_PACKED_LEVEL_MAX 14

enum traza_packed_shape {
	TRAZA_PACKED_SCALAR,
	TRAZA_PACKED_STRING,
	TRAZA_PACKED_ARRAY,
	TRAZA_PACKED_SEQUENCE, /* the field before it is its length */
};

#define TRAZA_PACKED_TEXT 1    /* an array or a sequence of characters */
#define TRAZA_PACKED_SWAPPED 2 /* in the other byte order */
#define TRAZA_PACKED_HIDDEN 4

struct traza_packed_field {
	uint8_t type; /* of it or of an element: an integer or a float, with HEX or ENUM */
	uint8_t width;
	uint8_t shape;
	uint8_t flags;
	uint32_t length; /* of an array; of an enumeration, the count of its labels */
	uint32_t name_at;
	uint32_t labels_at; /* for each: its first and last value in 64 bits, and its name */
};

static inline const struct traza_packed_field *
traza_packed_fields(const struct traza_class_record *record)
{
	return (const void *)((const char *)record + record->packed.fields_at);
}

static inline const char *traza_packed_name(const struct traza_class_record *record,
					    const struct traza_packed_field *field)
{
	return (const char *)record + field->name_at;
}

/* Whether the field holds text, in whichever shape. */
static inline bool traza_packed_is_text(const struct traza_packed_field *field)
{
	return field->shape == TRAZA_PACKED_STRING || field->flags & TRAZA_PACKED_TEXT;
}

/* The part of traza_class_parse() that follows the name, which ends at @at. */
bool traza_packed_valid(const struct traza_class_record *record, size_t at);
/* The least bytes that an event takes, with its hidden fields. */
uint64_t traza_packed_least_size(const struct traza_class_record *record);

/* Where a field lies in an event. */
struct traza_packed_view {
	const char *at;
	size_t count; /* of its elements, or of a string's bytes */
};

/* Returns false if the field @index does not end within the @size bytes at @event. */
bool traza_packed_locate(const struct traza_class_record *record, const char *event, size_t size,
			 unsigned int index, struct traza_packed_view *view);
/* As traza_class_measure(). */
size_t traza_packed_measure(const struct traza_class_record *record, const char *event,
			    size_t room);

/* Turns a value of @field between this machine's byte order and the field's. */
TRAZA_INLINE uint64_t traza_packed_turn(const struct traza_packed_field *field, uint64_t value)
{
	if (TRAZA_LIKELY(!(field->flags & TRAZA_PACKED_SWAPPED)))
		return value;
	return __builtin_bswap64(value) >> (64 - 8 * field->width);
}

/* The value or element at @at, as the macros would pass it: extended, or the bits of a float. */
uint64_t traza_packed_word(const struct traza_packed_field *field, const char *at);

struct traza_packed_label {
	uint64_t first;
	uint64_t last;
	const char *name;
};

/* Reads the label at *@at, which starts as labels_at, and moves on to the next. */
struct traza_packed_label traza_packed_next_label(const struct traza_class_record *record,
						  uint32_t *at);
/* The name of the @index-th label that @word has, or NULL. */
const char *traza_packed_label_of(const struct traza_class_record *record,
				  const struct traza_packed_field *field, uint64_t word,
				  unsigned int index);

/* Writes a record, into TRAZA_CLASS_SIZE_MAX bytes. */
struct traza_packer {
	struct traza_class_record *record;
	unsigned int added;
	bool failed; /* something did not fit */
};

struct traza_packer traza_packer_begin(struct traza_class_record *record, const char *provider,
				       const char *name, unsigned int level, size_t field_count);
/* Takes the type, the shape, the flags and an array's length from @field. */
void traza_packer_add_field(struct traza_packer *packer, const char *name,
			    struct traza_packed_field field);
/* To the latest field. */
void traza_packer_add_label(struct traza_packer *packer, struct traza_packed_label label);
/* Returns whether the record is whole and valid. */
bool traza_packer_end(struct traza_packer *packer);
