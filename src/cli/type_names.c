#include "cli/type_names.h"

#include <inttypes.h>

#include "traza/private/abi.h"

void traza_type_name_of_code(struct traza_text *out, uint8_t type)
{
	static const char *const names[] = { "",       "i8",	 "i16",	   "i32",  "i64",  "u8",
					     "u16",    "u32",	 "u64",	   "bool", "char", "float",
					     "double", "string", "string", "bytes" };

	traza_text_printf(out, "%s%s%s%s", type & TRAZA_TYPE_ENUM ? "enum " : "",
			  type & TRAZA_TYPE_HEX ? "hex " : "", names[type & TRAZA_TYPE_BASE],
			  type & TRAZA_TYPE_ARRAY ? "[]" : "");
}

void traza_type_name_of_packed(struct traza_text *out, const struct traza_packed_field *field)
{
	bool text = traza_packed_is_text(field);

	traza_type_name_of_code(out, text ? TRAZA_TYPE_STRING : field->type);
	if (!text && field->shape == TRAZA_PACKED_ARRAY)
		traza_text_printf(out, "[%" PRIu32 "]", field->length);
	else if (!text && field->shape == TRAZA_PACKED_SEQUENCE)
		traza_text_add(out, "[]");
	if (field->flags & TRAZA_PACKED_HIDDEN)
		traza_text_add(out, " for filters");
}

static void add_integer(struct traza_text *out, const struct traza_field_class *class)
{
	traza_text_printf(out, "%s%s%c", class->mappings ? "enum " : "",
			  class->base == 16 ? "hex " : "", class->is_signed ? 'i' : 'u');
	if (class->kind == TRAZA_FIELD_VARINT)
		traza_text_add(out, "var");
	else
		traza_text_printf(out, "%u", class->bits);
}

// NOLINTNEXTLINE(misc-no-recursion): a model is at most TRAZA_MAX_DEPTH deep.
static void add_members(struct traza_text *out, const struct traza_field_class *class)
{
	const char *between = " ";

	traza_text_add(out, "{");
	for (uint32_t i = 0; i < class->member_count; i++) {
		const struct traza_member *member = &class->members[i];

		traza_text_printf(out, "%s%s%s", between, member->name ?: "",
				  member->name ? ": " : "");
		traza_type_name_of_class(out, member->class);
		between = class->kind == TRAZA_FIELD_VARIANT ? " | " : ", ";
	}
	traza_text_add(out, " }");
}

static const char *simple_name(const struct traza_field_class *class)
{
	if (class->mark == TRAZA_MARK_BOOL || class->mark == TRAZA_MARK_BYTES)
		return class->mark == TRAZA_MARK_BOOL ? "bool" : "bytes";
	switch (class->kind) {
	case TRAZA_FIELD_BOOL:
		return "bool";
	case TRAZA_FIELD_FLOAT:
		return class->bits == 32 ? "float" : "double";
	case TRAZA_FIELD_STATIC_STRING:
		return class->length == 1 ? "char" : "string";
	case TRAZA_FIELD_STRING:
	case TRAZA_FIELD_DYNAMIC_STRING:
		return "string";
	case TRAZA_FIELD_STATIC_BLOB:
	case TRAZA_FIELD_DYNAMIC_BLOB:
		return "bytes";
	default:
		return NULL;
	}
}

// NOLINTNEXTLINE(misc-no-recursion)
void traza_type_name_of_class(struct traza_text *out, const struct traza_field_class *class)
{
	if (simple_name(class)) {
		traza_text_add(out, simple_name(class));
	} else if (class->kind == TRAZA_FIELD_BIT_ARRAY) {
		traza_text_printf(out, "bits%u", class->bits);
	} else if (class->kind == TRAZA_FIELD_STRUCT || class->kind == TRAZA_FIELD_VARIANT) {
		add_members(out, class);
	} else if (class->kind == TRAZA_FIELD_INTEGER || class->kind == TRAZA_FIELD_VARINT) {
		add_integer(out, class);
	} else {
		traza_type_name_of_class(out, class->element);
		if (class->kind == TRAZA_FIELD_STATIC_ARRAY)
			traza_text_printf(out, "[%" PRIu64 "]", class->length);
		else
			traza_text_add(out, class->kind == TRAZA_FIELD_OPTIONAL ? "?" : "[]");
	}
}
