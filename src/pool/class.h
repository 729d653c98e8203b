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
#define TRAZA_CLASS_FIELDS_MAX 256 /* of any class; the macros have TRAZA_FIELDS_MAX */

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
	uint8_t is_packed; /* its fields are as pool/packed.h has them */
	union {
		uint8_t types[TRAZA_FIELDS_MAX];
		struct {
			uint32_t fields_at;
			uint16_t count;
			uint16_t unknown; /* a file that was listed does not tell its fields */
		} packed;
	};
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

/* Gives the names of the fields of a valid record, packed or not, and returns their count. */
unsigned int traza_class_field_names(const struct traza_class_record *record,
				     const char *names[TRAZA_CLASS_FIELDS_MAX]);

/* For parsing. The first moves *@at past a string of at most @limit bytes. */
bool traza_class_skip_string(const char *bytes, size_t size, size_t *at, size_t limit);
bool traza_class_is_identifier(const char *name);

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
