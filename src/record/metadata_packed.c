#include "record/metadata_packed.h"

#include <inttypes.h>

#include "pool/packed.h"
#include "record/metadata.h"

static void add_integer(struct traza_text *text, const struct traza_packed_field *field)
{
	traza_text_printf(text, "integer { size = %d; align = 8; signed = %s;", 8 * field->width,
			  traza_type_is_signed(field->type) ? "true" : "false");
	if (field->type & TRAZA_TYPE_HEX)
		traza_text_add(text, " base = 16;");
	if (field->flags & TRAZA_PACKED_TEXT)
		traza_text_add(text, " encoding = UTF8;");
	if (field->flags & TRAZA_PACKED_SWAPPED)
		traza_text_printf(text, " byte_order = %s;", TRAZA_LITTLE_ENDIAN ? "be" : "le");
	traza_text_add(text, " }");
}

/* Cuts @label to what @field can hold, since readers refuse a whole trace over one that it cannot.
 */
static bool fit_label(const struct traza_packed_field *field, struct traza_packed_label *label)
{
	uint64_t most = UINT64_MAX >> (64 - 8 * field->width);

	if (!traza_type_is_signed(field->type)) {
		label->last = MIN(label->last, most);
		return label->first <= label->last;
	}

	int64_t first = MAX((int64_t)label->first, -(int64_t)(most / 2) - 1);
	int64_t last = MIN((int64_t)label->last, (int64_t)(most / 2));

	*label = (struct traza_packed_label){ (uint64_t)first, (uint64_t)last, label->name };
	return first <= last;
}

/* An enumeration with no labels is a plain integer. */
static void add_enumeration(struct traza_text *text, const struct traza_class_record *record,
			    const struct traza_packed_field *field)
{
	uint32_t at = field->labels_at;
	bool any = false;

	for (uint32_t i = 0; i < field->length; i++) {
		struct traza_packed_label label = traza_packed_next_label(record, &at);

		if (!fit_label(field, &label))
			continue;
		if (!any) {
			traza_text_add(text, "enum : ");
			add_integer(text, field);
			traza_text_add(text, " {\n");
		}
		any = true;
		traza_text_add(text, "\t\t\t");
		traza_metadata_add_quoted(text, label.name);
		if (traza_type_is_signed(field->type))
			traza_text_printf(text, " = %" PRId64 " ... %" PRId64 ",\n",
					  (int64_t)label.first, (int64_t)label.last);
		else
			traza_text_printf(text, " = %" PRIu64 " ... %" PRIu64 ",\n", label.first,
					  label.last);
	}
	if (any)
		traza_text_add(text, "\t\t}");
	else
		add_integer(text, field);
}

static void add_field(struct traza_text *text, const struct traza_class_record *record,
		      const struct traza_packed_field *field)
{
	traza_text_add(text, "\t\t");
	if (field->type == TRAZA_TYPE_STRING)
		traza_text_add(text, "string");
	else if (field->type == TRAZA_TYPE_FLOAT || field->type == TRAZA_TYPE_DOUBLE)
		traza_text_printf(text, "float%d_t", 8 * field->width);
	else if (field->type & TRAZA_TYPE_ENUM)
		add_enumeration(text, record, field);
	else
		add_integer(text, field);
	traza_text_printf(text, " _%s", traza_packed_name(record, field));
	if (field->shape == TRAZA_PACKED_ARRAY)
		traza_text_printf(text, "[%" PRIu32 "]", field->length);
	else if (field->shape == TRAZA_PACKED_SEQUENCE)
		traza_text_printf(text, "[_%s]", traza_packed_name(record, field - 1));
	traza_text_add(text, ";\n");
}

void traza_metadata_add_packed_fields(struct traza_text *text,
				      const struct traza_class_record *record)
{
	const struct traza_packed_field *field = traza_packed_fields(record);

	for (unsigned int i = 0; i < record->packed.count; i++, field++) {
		if (!(field->flags & TRAZA_PACKED_HIDDEN))
			add_field(text, record, field);
	}
}
