#include "pool/class.h"

#include "pool/packed.h"
#include "traza.h"

static bool type_valid(uint8_t type)
{
	uint8_t base = type & TRAZA_TYPE_BASE;

	switch (type & ~TRAZA_TYPE_BASE) {
	case 0:
		return base != 0;
	case TRAZA_TYPE_HEX:
	case TRAZA_TYPE_HEX | TRAZA_TYPE_ARRAY:
		return base >= TRAZA_TYPE_U8 && base <= TRAZA_TYPE_U64;
	case TRAZA_TYPE_ARRAY:
		return base != 0 && base <= TRAZA_TYPE_DOUBLE && base != TRAZA_TYPE_CHAR;
	case TRAZA_TYPE_ENUM:
		return base != 0 && base <= TRAZA_TYPE_U64;
	default:
		return false;
	}
}

bool traza_class_skip_string(const char *bytes, size_t size, size_t *at, size_t limit)
{
	size_t length = *at < size ? strnlen(bytes + *at, size - *at) : 0;

	*at += length + 1;
	return *at <= size && length <= limit;
}

static bool skip_labels(const char *bytes, size_t size, size_t *at)
{
	if (size - *at < sizeof(uint32_t))
		return false;

	uint64_t count = traza_get_integer(bytes + *at, sizeof(uint32_t));

	for (*at += sizeof(uint32_t); count > 0; count--) {
		*at += sizeof(uint64_t);
		if (!traza_class_skip_string(bytes, size, at, TRAZA_EVENT_NAME_MAX))
			return false;
	}
	return true;
}

bool traza_class_is_identifier(const char *name)
{
	static const char letters[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

	return name[0] && !name[strspn(name, letters)];
}

/* Names go into the metadata as identifiers, which must differ. */
static bool field_name_valid(const struct traza_class_record *record,
			     const struct traza_class_parts *parts, unsigned int field)
{
	const char *name = traza_class_field_name(record, parts, field);

	for (unsigned int i = 0; i < field; i++) {
		if (strcmp(name, traza_class_field_name(record, parts, i)) == 0)
			return false;
	}
	return traza_class_is_identifier(name);
}

bool traza_class_parse(const struct traza_class_record *record, size_t size,
		       struct traza_class_parts *parts)
{
	const char *bytes = (const char *)record;
	size_t at = sizeof(*record);

	if (size < sizeof(*record) || size > TRAZA_CLASS_SIZE_MAX || record->size != size ||
	    record->kind < TRAZA_CLASS_EVENT || record->kind > TRAZA_CLASS_END ||
	    record->count > TRAZA_FIELDS_MAX ||
	    !traza_class_skip_string(bytes, size, &at, TRAZA_EVENT_NAME_MAX) || !record->name[0])
		return false;
	*parts = (struct traza_class_parts){ 0 };
	if (record->is_packed)
		return traza_packed_valid(record, at);
	if (record->level > TRAZA_DEBUG)
		return false;
	for (unsigned int i = 0; i < record->count; i++) {
		parts->names[i] = (uint32_t)at;
		if (!type_valid(record->types[i]) ||
		    !traza_class_skip_string(bytes, size, &at, TRAZA_FIELD_NAME_MAX) ||
		    !field_name_valid(record, parts, i))
			return false;
	}
	for (unsigned int i = 0; i < record->count; i++) {
		if (!(record->types[i] & TRAZA_TYPE_ENUM))
			continue;
		parts->labels[i] = (uint32_t)at;
		if (!skip_labels(bytes, size, &at))
			return false;
	}
	return true;
}

unsigned int traza_class_field_names(const struct traza_class_record *record,
				     const char *names[TRAZA_CLASS_FIELDS_MAX])
{
	unsigned int count = record->is_packed ? record->packed.count : record->count;
	const char *name = record->name;

	for (unsigned int i = 0; i < count; i++) {
		name = record->is_packed
			       ? traza_packed_name(record, &traza_packed_fields(record)[i])
			       : name + strlen(name) + 1;
		names[i] = name;
	}
	return count;
}

struct traza_label_cursor traza_class_labels(const struct traza_class_record *record,
					     const struct traza_class_parts *parts,
					     unsigned int field)
{
	const char *at = (const char *)record + parts->labels[field];

	if (!parts->labels[field])
		return (struct traza_label_cursor){ .left = 0 };
	return (struct traza_label_cursor){
		.at = at + sizeof(uint32_t),
		.left = (uint32_t)traza_get_integer(at, sizeof(uint32_t)),
	};
}

bool traza_label_next(struct traza_label_cursor *cursor)
{
	if (cursor->left == 0)
		return false;
	cursor->left--;
	cursor->value = traza_get_integer(cursor->at, sizeof(uint64_t));
	cursor->name = cursor->at + sizeof(uint64_t);
	cursor->at = cursor->name + strlen(cursor->name) + 1;
	return true;
}

size_t traza_class_measure(const struct traza_class_record *record, const char *at, size_t room)
{
	size_t size = 0;

	if (record->is_packed)
		return traza_packed_measure(record, at, room);
	for (unsigned int i = 0; i < record->count; i++) {
		uint8_t type = record->types[i];

		if (traza_type_is_text(type))
			size += strnlen(at + size, room - size) + 1;
		else if (!traza_type_is_counted(type))
			size += traza_type_width(type);
		else if (room - size >= 2)
			size += 2 + traza_get_integer(at + size, 2) * traza_type_width(type);
		else
			return SIZE_MAX;
		if (size > room)
			return SIZE_MAX;
	}
	return size;
}
