/*
 * An event class as one flat record, which two equal classes share byte for byte. After the fixed
 * part come the name, each field's name, and for each enumeration a 32-bit count and its labels
 * (a 64-bit value and a name each). Strings end in NUL. Nothing here allocates.
 */
#pragma once

#include "pool/event.h"

#define TRAZA_CLASS_SIZE_MAX (256 << 10)
#define TRAZA_EVENT_NAME_MAX 255
#define TRAZA_FIELD_NAME_MAX 80

enum traza_class_kind {
	TRAZA_CLASS_EVENT = 1,
	TRAZA_CLASS_SCOPE_BEGIN,
	TRAZA_CLASS_SCOPE_END,
	TRAZA_CLASS_BEGIN,
	TRAZA_CLASS_END,
};

struct traza_class_record {
	uint32_t size; /* of the whole record; a multiple of 8 */
	uint8_t kind;
	uint8_t level;
	uint8_t count;
	uint8_t zero;
	uint8_t types[TRAZA_FIELDS_MAX];
	char name[];
};

/* Where the parts of a valid record are, as offsets from its start. */
struct traza_class_parts {
	uint32_t names[TRAZA_FIELDS_MAX];
	uint32_t labels[TRAZA_FIELDS_MAX]; /* 0 unless the field is an enumeration */
};

/* Whether the @size bytes at @record, which nobody else can change, are a record. */
bool traza_class_parse(const struct traza_class_record *record, size_t size,
		       struct traza_class_parts *parts);

static inline const char *traza_class_field_name(const struct traza_class_record *record,
						 const struct traza_class_parts *parts,
						 unsigned int field)
{
	return (const char *)record + parts->names[field];
}

struct traza_label_cursor {
	const char *at;
	uint32_t left;
	uint64_t value; /* extended to 64 bits as the field's values are */
	const char *name;
};

struct traza_label_cursor traza_class_labels(const struct traza_class_record *record,
					     const struct traza_class_parts *parts,
					     unsigned int field);
/* Moves to the first or the next label. Returns false when there is none. */
bool traza_label_next(struct traza_label_cursor *cursor);

/* The size of the fields at @at, or SIZE_MAX if they do not end within @room bytes. */
size_t traza_class_measure(const struct traza_class_record *record, const char *at, size_t room);
