#include "pool/packed.h"

#define LABEL_VALUES_SIZE (2 * sizeof(uint64_t))

static bool is_integer(uint8_t type)
{
	uint8_t base = type & TRAZA_TYPE_BASE;

	return base >= TRAZA_TYPE_I8 && base <= TRAZA_TYPE_U64;
}

static bool type_valid(const struct traza_packed_field *field)
{
	uint8_t modifiers = field->type & ~TRAZA_TYPE_BASE;

	if (field->width != traza_type_width(field->type) || field->shape > TRAZA_PACKED_SEQUENCE)
		return false;
	if (field->shape == TRAZA_PACKED_STRING)
		return field->type == TRAZA_TYPE_STRING;
	if (field->flags & TRAZA_PACKED_TEXT)
		return field->type == TRAZA_TYPE_U8 && field->shape != TRAZA_PACKED_SCALAR;
	if (!is_integer(field->type))
		return field->type == TRAZA_TYPE_FLOAT || field->type == TRAZA_TYPE_DOUBLE;
	return modifiers == 0 || modifiers == TRAZA_TYPE_HEX ||
	       (modifiers == TRAZA_TYPE_ENUM && field->shape == TRAZA_PACKED_SCALAR);
}

static bool is_length_of(const struct traza_packed_field *length,
			 const struct traza_packed_field *sequence)
{
	return length->shape == TRAZA_PACKED_SCALAR && length->type >= TRAZA_TYPE_U8 &&
	       length->type <= TRAZA_TYPE_U64 &&
	       !((length->flags ^ sequence->flags) & TRAZA_PACKED_HIDDEN);
}

/* Names and labels follow each other in the order of the table. Moves *@at past a field's. */
static bool texts_valid(const struct traza_class_record *record, unsigned int index, size_t *at)
{
	const struct traza_packed_field *fields = traza_packed_fields(record);
	const struct traza_packed_field *field = &fields[index];
	const char *bytes = (const char *)record;

	if (field->name_at != *at ||
	    !traza_class_skip_string(bytes, record->size, at, TRAZA_EVENT_NAME_MAX) ||
	    !traza_class_is_identifier(traza_packed_name(record, field)) || field->labels_at != *at)
		return false;
	for (unsigned int i = 0; i < index; i++) {
		if (strcmp(traza_packed_name(record, field),
			   traza_packed_name(record, &fields[i])) == 0)
			return false;
	}
	for (uint32_t i = 0; field->type & TRAZA_TYPE_ENUM && i < field->length; i++) {
		*at += LABEL_VALUES_SIZE;
		if (!traza_class_skip_string(bytes, record->size, at, TRAZA_EVENT_NAME_MAX))
			return false;
	}
	return true;
}

bool traza_packed_valid(const struct traza_class_record *record, size_t at)
{
	const struct traza_packed_field *fields = traza_packed_fields(record);
	unsigned int count = record->packed.count;

	if (record->kind != TRAZA_CLASS_EVENT || record->level > TRAZA_PACKED_LEVEL_MAX ||
	    record->count != 0 || count > TRAZA_CLASS_FIELDS_MAX ||
	    record->packed.fields_at != TRAZA_ALIGN_UP(at, 8))
		return false;
	at = record->packed.fields_at + count * sizeof(*fields);
	if (at > record->size)
		return false;
	for (unsigned int i = 0; i < count; i++) {
		if (!type_valid(&fields[i]) || !texts_valid(record, i, &at) ||
		    (fields[i].shape == TRAZA_PACKED_SEQUENCE &&
		     (i == 0 || !is_length_of(&fields[i - 1], &fields[i]))))
			return false;
	}
	return traza_packed_least_size(record) <= TRAZA_PAYLOAD_SIZE_MAX;
}

uint64_t traza_packed_least_size(const struct traza_class_record *record)
{
	const struct traza_packed_field *field = traza_packed_fields(record);
	uint64_t size = 0;

	for (unsigned int i = 0; i < record->packed.count; i++, field++) {
		if (field->shape != TRAZA_PACKED_SEQUENCE)
			size += (uint64_t)field->width *
				(field->shape == TRAZA_PACKED_ARRAY ? field->length : 1);
	}
	return size;
}

/* Moves *@at past @field, and gives its place. */
static bool step(const struct traza_packed_field *field, const char **at, const char *end,
		 struct traza_packed_view *view)
{
	size_t room = (size_t)(end - *at);
	uint64_t count = 1;

	if (field->shape == TRAZA_PACKED_STRING)
		count = strnlen(*at, room) + 1;
	else if (field->shape == TRAZA_PACKED_ARRAY)
		count = field->length;
	else if (field->shape == TRAZA_PACKED_SEQUENCE)
		count = traza_packed_word(field - 1, *at - field[-1].width);
	if (count > room || count * field->width > room)
		return false;
	*view = (struct traza_packed_view){ *at, (size_t)count };
	*at += count * field->width;
	return true;
}

/* Steps over those of the first @count fields that are @hidden, or those that are not. */
static bool walk(const struct traza_class_record *record, unsigned int count, bool hidden,
		 const char **at, const char *end, struct traza_packed_view *last)
{
	const struct traza_packed_field *field = traza_packed_fields(record);

	for (; count > 0; count--, field++) {
		if (!!(field->flags & TRAZA_PACKED_HIDDEN) == hidden && !step(field, at, end, last))
			return false;
	}
	return true;
}

bool traza_packed_locate(const struct traza_class_record *record, const char *event, size_t size,
			 unsigned int index, struct traza_packed_view *view)
{
	bool hidden = traza_packed_fields(record)[index].flags & TRAZA_PACKED_HIDDEN;
	const char *end = event + size;

	return (!hidden || walk(record, record->packed.count, false, &event, end, view)) &&
	       walk(record, index + 1, hidden, &event, end, view);
}

size_t traza_packed_measure(const struct traza_class_record *record, const char *event, size_t room)
{
	struct traza_packed_view last;
	const char *at = event;

	return walk(record, record->packed.count, false, &at, event + room, &last)
		       ? (size_t)(at - event)
		       : SIZE_MAX;
}

uint64_t traza_packed_word(const struct traza_packed_field *field, const char *at)
{
	unsigned int unused = 64 - 8 * field->width;
	uint64_t word = traza_packed_turn(field, traza_get_integer(at, field->width));

	return traza_type_is_signed(field->type) ? (uint64_t)((int64_t)(word << unused) >> unused)
						 : word;
}

struct traza_packed_label traza_packed_next_label(const struct traza_class_record *record,
						  uint32_t *at)
{
	const char *bytes = (const char *)record + *at;
	struct traza_packed_label label = { traza_get_integer(bytes, 8),
					    traza_get_integer(bytes + 8, 8),
					    bytes + LABEL_VALUES_SIZE };

	*at += (uint32_t)(LABEL_VALUES_SIZE + strlen(label.name) + 1);
	return label;
}

const char *traza_packed_label_of(const struct traza_class_record *record,
				  const struct traza_packed_field *field, uint64_t word,
				  unsigned int index)
{
	uint32_t at = field->labels_at;

	for (uint32_t i = 0; field->type & TRAZA_TYPE_ENUM && i < field->length; i++) {
		struct traza_packed_label label = traza_packed_next_label(record, &at);

		/* In wrapping arithmetic, this holds for signed ranges too. */
		if (word - label.first <= label.last - label.first && index-- == 0)
			return label.name;
	}
	return NULL;
}

static void append(struct traza_packer *packer, const void *bytes, size_t size)
{
	/* It leaves room to round the size up. */
	packer->failed |= size > TRAZA_CLASS_SIZE_MAX - 8 - packer->record->size;
	if (packer->failed)
		return;
	memcpy((char *)packer->record + packer->record->size, bytes, size);
	packer->record->size += (uint32_t)size;
}

static void append_name(struct traza_packer *packer, const char *name, size_t limit, char end)
{
	append(packer, name, strnlen(name, limit));
	append(packer, &end, 1);
}

static void align(struct traza_class_record *record)
{
	while (record->size % 8)
		((char *)record)[record->size++] = '\0';
}

struct traza_packer traza_packer_begin(struct traza_class_record *record, const char *provider,
				       const char *name, unsigned int level, size_t field_count)
{
	struct traza_packer packer = { record };

	memset(record, 0, sizeof(*record));
	record->size = sizeof(*record);
	record->kind = TRAZA_CLASS_EVENT;
	record->level = (uint8_t)MIN(level, TRAZA_PACKED_LEVEL_MAX);
	record->is_packed = true;
	append_name(&packer, provider, TRAZA_EVENT_NAME_MAX - 1, ':');
	append_name(&packer, name, TRAZA_EVENT_NAME_MAX - (record->size - sizeof(*record)), '\0');
	align(record);
	packer.failed = field_count > TRAZA_CLASS_FIELDS_MAX;
	record->packed.fields_at = record->size;
	record->packed.count = packer.failed ? 0 : (uint16_t)field_count;
	record->size += record->packed.count * (uint32_t)sizeof(struct traza_packed_field);
	return packer;
}

static struct traza_packed_field *latest(const struct traza_packer *packer)
{
	return (struct traza_packed_field *)traza_packed_fields(packer->record) + packer->added - 1;
}

void traza_packer_add_field(struct traza_packer *packer, const char *name,
			    struct traza_packed_field field)
{
	packer->failed |= packer->added == packer->record->packed.count;
	if (packer->failed)
		return;
	field.width = traza_type_width(field.type);
	field.name_at = packer->record->size;
	append_name(packer, name, TRAZA_EVENT_NAME_MAX, '\0');
	field.labels_at = packer->record->size;
	packer->added++;
	*latest(packer) = field;
}

void traza_packer_add_label(struct traza_packer *packer, struct traza_packed_label label)
{
	append(packer, &label.first, sizeof(label.first));
	append(packer, &label.last, sizeof(label.last));
	append_name(packer, label.name, TRAZA_EVENT_NAME_MAX, '\0');
	if (!packer->failed)
		latest(packer)->length++;
}

bool traza_packer_end(struct traza_packer *packer)
{
	struct traza_class_parts parts;

	align(packer->record);
	return !packer->failed && packer->added == packer->record->packed.count &&
	       traza_class_parse(packer->record, packer->record->size, &parts);
}
