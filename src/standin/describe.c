#include "standin/describe.h"

#include <float.h>

#define DEFAULT_LEVEL 13 /* LTTng's DEBUG_LINE */

#define AT(address) TRAZA_UST_AT(memory, address)
#define AS(kind, type) AT((const struct lttng_ust_type_##kind *)(type))

static bool set_integer(const struct traza_ust_memory *memory,
			const struct lttng_ust_type_common *type, struct traza_packed_field *field)
{
	const struct lttng_ust_type_integer *integer = AS(integer, type);

	if (!integer || integer->parent.type != lttng_ust_type_integer || integer->size < 8 ||
	    integer->size > 64 || (integer->size & (integer->size - 1)))
		return false;
	field->type = (uint8_t)((integer->signedness ? TRAZA_TYPE_I8 : TRAZA_TYPE_U8) +
				__builtin_ctz(integer->size / 8));
	if (integer->base == 16)
		field->type |= TRAZA_TYPE_HEX;
	if (integer->reverse_byte_order && integer->size > 8)
		field->flags |= TRAZA_PACKED_SWAPPED;
	return true;
}

static bool set_elements(const struct traza_ust_memory *memory,
			 const struct lttng_ust_type_common *element,
			 enum lttng_ust_string_encoding encoding, struct traza_packed_field *field)
{
	if (!set_integer(memory, element, field))
		return false;
	if (encoding == lttng_ust_string_encoding_none)
		return true;

	/* A provider counts wider characters in bytes too, and the events come out torn. */
	bool narrow = traza_type_width(field->type) == 1;

	field->type = TRAZA_TYPE_U8;
	field->flags |= TRAZA_PACKED_TEXT;
	return narrow;
}

static bool set_type(const struct traza_ust_memory *memory,
		     const struct lttng_ust_type_common *type, struct traza_packed_field *field)
{
	const struct lttng_ust_type_common *common = AT(type);

	switch (common ? common->type : NR_LTTNG_UST_TYPE) {
	case lttng_ust_type_integer:
		return set_integer(memory, type, field);
	case lttng_ust_type_string:
		field->type = TRAZA_TYPE_STRING;
		field->shape = TRAZA_PACKED_STRING;
		return true;
	case lttng_ust_type_float: {
		const struct lttng_ust_type_float *real = AS(float, type);

		field->type = real && real->mant_dig == FLT_MANT_DIG ? TRAZA_TYPE_FLOAT
								     : TRAZA_TYPE_DOUBLE;
		return real && real->exp_dig + real->mant_dig == 8U * traza_type_width(field->type);
	}
	case lttng_ust_type_enum: {
		const struct lttng_ust_type_enum *labelled = AS(enum, type);
		bool known = labelled && set_integer(memory, labelled->container_type, field);

		field->type = (field->type & TRAZA_TYPE_BASE) | TRAZA_TYPE_ENUM;
		return known;
	}
	case lttng_ust_type_array: {
		const struct lttng_ust_type_array *array = AS(array, type);

		field->shape = TRAZA_PACKED_ARRAY;
		field->length = array ? array->length : 0;
		return array && set_elements(memory, array->elem_type, array->encoding, field);
	}
	case lttng_ust_type_sequence: {
		const struct lttng_ust_type_sequence *sequence = AS(sequence, type);

		field->shape = TRAZA_PACKED_SEQUENCE;
		return sequence && !sequence->length_name &&
		       set_elements(memory, sequence->elem_type, sequence->encoding, field);
	}
#if TRAZA_UST_BLOBS
	case lttng_ust_type_fixed_length_blob: {
		const struct lttng_ust_type_fixed_length_blob *blob = AS(fixed_length_blob, type);

		field->type = TRAZA_TYPE_U8 | TRAZA_TYPE_HEX;
		field->shape = TRAZA_PACKED_ARRAY;
		field->length = blob ? (uint32_t)MIN(blob->length, UINT32_MAX) : 0;
		return blob != NULL;
	}
	case lttng_ust_type_variable_length_blob: {
		const struct lttng_ust_type_variable_length_blob *blob =
			AS(variable_length_blob, type);

		field->type = TRAZA_TYPE_U8 | TRAZA_TYPE_HEX;
		field->shape = TRAZA_PACKED_SEQUENCE;
		return blob && !blob->length_name;
	}
#endif
	default:
		return false;
	}
}

/* A label that has no values of its own takes the one after the last. */
static bool add_labels(const struct traza_ust_memory *memory, struct traza_packer *packer,
		       const struct lttng_ust_type_enum *type)
{
	const struct lttng_ust_enum_desc *labels = AT(type->desc);
	uint64_t next = 0;

	for (unsigned int i = 0; labels && i < labels->nr_entries && !packer->failed; i++) {
		const struct lttng_ust_enum_entry *const *link =
			TRAZA_UST_ITEM(memory, labels->entries, i);
		const struct lttng_ust_enum_entry *entry = link ? AT(*link) : NULL;
		const char *name = entry ? traza_ust_string(memory, entry->string) : NULL;

		if (!name)
			return false;

		bool automatic = entry->options & LTTNG_UST_ENUM_ENTRY_OPTION_IS_AUTO;
		struct traza_packed_label label = { automatic ? next : entry->start.value,
						    automatic ? next : entry->end.value, name };

		traza_packer_add_label(packer, label);
		next = label.last + 1;
	}
	return labels != NULL;
}

static bool add_field(const struct traza_ust_memory *memory, struct traza_packer *packer,
		      const struct lttng_ust_event_field *const *link)
{
	const struct lttng_ust_event_field *from = link ? AT(*link) : NULL;
	const char *name = from ? traza_ust_string(memory, from->name) : NULL;
	struct traza_packed_field field = { 0 };

	if (!name || !set_type(memory, from->type, &field))
		return false;
	if (from->nowrite)
		field.flags |= TRAZA_PACKED_HIDDEN;
	/* Only lengths are kept from LTTng's filters, and CTF has none that is signed. */
	if (from->nofilter && traza_type_is_signed(field.type))
		field.type += TRAZA_TYPE_U8 - TRAZA_TYPE_I8;
	traza_packer_add_field(packer, name, field);
	return !(field.type & TRAZA_TYPE_ENUM) || add_labels(memory, packer, AS(enum, from->type));
}

static unsigned int level_of(const struct traza_ust_memory *memory,
			     const struct lttng_ust_event_desc *event)
{
	const int *const *link = event && event->loglevel ? AT(event->loglevel) : NULL;
	const int *level = link ? AT(*link) : NULL;

	return level ? (unsigned int)*level : DEFAULT_LEVEL;
}

bool traza_ust_describe(const struct traza_ust_memory *memory, const char *provider,
			const char *name, const struct lttng_ust_event_desc *event,
			struct traza_class_record *record)
{
	const struct lttng_ust_tracepoint_class *class = event ? AT(event->tp_class) : NULL;
	unsigned int level = level_of(memory, event);
	struct traza_packer packer =
		traza_packer_begin(record, provider, name, level, class ? class->nr_fields : 0);
	bool known = class != NULL;

	for (size_t i = 0; known && !packer.failed && i < class->nr_fields; i++)
		known = add_field(memory, &packer, TRAZA_UST_ITEM(memory, class->fields, i));
	if (known && traza_packer_end(&packer))
		return true;
	packer = traza_packer_begin(record, provider, name, level, 0);
	traza_packer_end(&packer);
	return false;
}

void traza_ust_describe_message(unsigned int which, struct traza_class_record *record)
{
#define NAME(level, number) "LTTNG_UST_TRACEPOINT_LOGLEVEL_" #level,
	static const char *const names[] = { TRAZA_UST_LEVELS(NAME) "event" };
	static const struct {
		const char *name;
		struct traza_packed_field field;
	} fields[] = {
		{ "line", { TRAZA_TYPE_I32 } },
		{ "file", { TRAZA_TYPE_STRING, .shape = TRAZA_PACKED_STRING } },
		{ "func", { TRAZA_TYPE_STRING, .shape = TRAZA_PACKED_STRING } },
		{ "_msg_length", { TRAZA_TYPE_U32 } },
		{ "msg",
		  { TRAZA_TYPE_U8, .shape = TRAZA_PACKED_SEQUENCE, .flags = TRAZA_PACKED_TEXT } },
	};
	bool logs = which != TRAZA_UST_TRACEF;
	size_t first = logs ? 0 : 3;
	struct traza_packer packer =
		traza_packer_begin(record, logs ? "lttng_ust_tracelog" : "lttng_ust_tracef",
				   names[which], which, TRAZA_COUNT(fields) - first);

	for (size_t i = first; i < TRAZA_COUNT(fields); i++)
		traza_packer_add_field(&packer, fields[i].name, fields[i].field);
	traza_packer_end(&packer);
}
