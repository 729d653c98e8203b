/* One field of a kernel event: its value in a record, and its type in a trace. */
#include <stdio.h>
#include <string.h>

#include "kernel/dialect.h"

int64_t traza_kfield_load(const void *bytes, size_t size, bool is_signed)
{
	uint8_t u8;
	uint16_t u16;
	uint32_t u32;
	int64_t s64;

	switch (size) {
	case 1:
		memcpy(&u8, bytes, sizeof(u8));
		return is_signed ? (int64_t)(int8_t)u8 : (int64_t)u8;
	case 2:
		memcpy(&u16, bytes, sizeof(u16));
		return is_signed ? (int64_t)(int16_t)u16 : (int64_t)u16;
	case 4:
		memcpy(&u32, bytes, sizeof(u32));
		return is_signed ? (int64_t)(int32_t)u32 : (int64_t)u32;
	default:
		memcpy(&s64, bytes, sizeof(s64));
		return s64;
	}
}

int64_t traza_kfield_integer(const struct traza_kfield *field, const void *record)
{
	const char *at = (const char *)record + field->offset;

	if (field->change == TRAZA_KFIELD_RWBS)
		return traza_dialect_rwbs(at, strnlen(at, field->size));
	return traza_kfield_translate(field, traza_kfield_load(at, field->size, field->is_signed));
}

struct traza_kfield_bytes traza_kfield_bytes(const struct traza_kfield *field, const void *record,
					     size_t size)
{
	size_t offset = field->offset;
	size_t length = field->place == TRAZA_KFIELD_FIXED  ? field->size
			: field->place == TRAZA_KFIELD_REST ? size
							    : 0;

	if (field->place == TRAZA_KFIELD_DATA_LOC || field->place == TRAZA_KFIELD_REL_LOC) {
		uint32_t place =
			(uint32_t)traza_kfield_load((const char *)record + offset, 4, false);

		offset = (place & 0xffff) + (field->place == TRAZA_KFIELD_REL_LOC ? offset + 4 : 0);
		length = place >> 16;
	}
	offset = MIN(offset, size);
	length = MIN(length, size - offset);

	const char *start = (const char *)record + offset;

	return (struct traza_kfield_bytes){ start, field->kind == TRAZA_KFIELD_TEXT
							   ? strnlen(start, length)
							   : length };
}

static void add_type(struct traza_text *out, const struct traza_kfield *field)
{
	unsigned int bits = 8U * field->width;

	if (field->kind == TRAZA_KFIELD_TEXT)
		traza_text_add(out, "string");
	else if (field->style == TRAZA_KFIELD_BOOL)
		traza_text_add(out, "traza_bool");
	else if (field->style == TRAZA_KFIELD_FLOAT)
		traza_text_printf(out, "float%u_t", bits);
	else if (field->style == TRAZA_KFIELD_HEX && field->is_signed)
		traza_text_printf(
			out, "integer { size = %u; align = 8; signed = true; base = 16; }", bits);
	else if (field->style == TRAZA_KFIELD_HEX)
		traza_text_printf(out, "hex%u_t", bits);
	else
		traza_text_printf(out, "%sint%u_t", field->is_signed ? "" : "u", bits);
}

/* Each name gets an underscore, which readers strip, so that it cannot be a keyword. */
void traza_kevent_declare(const struct traza_kevent *event, struct traza_text *out)
{
	for (size_t i = 0; i < event->field_count; i++) {
		const struct traza_kfield *field = &event->fields[i];
		bool is_array = field->kind == TRAZA_KFIELD_ARRAY;
		bool is_counted = is_array && field->place != TRAZA_KFIELD_FIXED;

		if (is_counted)
			traza_text_printf(out, "\t\ttraza_length __%s_length;\n", field->name);
		traza_text_add(out, "\t\t");
		add_type(out, field);
		traza_text_printf(out, " _%s", field->name);
		if (is_counted)
			traza_text_printf(out, "[__%s_length]", field->name);
		else if (is_array)
			traza_text_printf(out, "[%u]", field->size / field->width);
		traza_text_add(out, ";\n");
	}
}
