#include "kernel/plan/filter.h"

#include <string.h>

#include "kernel/dynevents.h"
#include "kernel/plan/filenames.h"

static int32_t resolve(void *context, enum traza_variable variable, const char *path)
{
	const struct traza_kevent *event = context;
	char name[TRAZA_KFIELD_NAME_SIZE] = "";
	struct traza_path_step step;

	if (variable != TRAZA_VAR_FIELD)
		return variable < (int)TRAZA_KSLOT_FIELD ? (int32_t)variable : TRAZA_SLOT_LACKS;
	if (!traza_path_next(&path, &step) || !step.name || step.length >= sizeof(name))
		return TRAZA_SLOT_LACKS;
	memcpy(name, step.name, step.length);

	const struct traza_kfield *field = traza_kevent_field(event, name);

	if (!field)
		return TRAZA_SLOT_LACKS;

	int32_t slot = TRAZA_KSLOT_FIELD + (int32_t)(field - event->fields);

	if (field->kind == TRAZA_KFIELD_ARRAY) {
		if (!traza_path_next(&path, &step) || step.name || step.index > UINT16_MAX)
			return TRAZA_SLOT_LACKS;
		slot += TRAZA_KSLOT_ELEMENT * (int32_t)(step.index + 1);
	}
	return *path ? TRAZA_SLOT_LACKS : slot;
}

static bool selects(void *context, const struct traza_selector *selector)
{
	const struct traza_kevent *event = context;

	if (!(selector->kind & TRAZA_SELECTOR_PROBES))
		return traza_tracepoint_matches(&event->point, selector) &&
		       !traza_dynevents_is_private(event->point.group);
	return traza_selector_matches(selector, &(struct traza_subject){ .name = event->name });
}

struct traza_subject traza_kfilter_subject(const struct traza_kevent *event)
{
	return (struct traza_subject){ .name = event->name,
				       .kernel = true,
				       .level = TRAZA_LEVEL_UNKNOWN,
				       .resolve = resolve,
				       .context = (void *)event,
				       .selects = selects };
}

int64_t traza_krecord_integer(const struct traza_krecord *record, const struct traza_kfield *field)
{
	int64_t value = traza_kfield_integer(field, record->bytes);

	if (field->change == TRAZA_KFIELD_PROCESS)
		return record->origin->pid_of(record->origin->context, (int32_t)value);
	return value;
}

struct traza_kfield_bytes traza_krecord_bytes(const struct traza_krecord *record,
					      const struct traza_kfield *field)
{
	if (field->place == TRAZA_KFIELD_USER)
		return traza_filenames_find(record, field);
	return traza_kfield_bytes(field, record->bytes, record->size);
}

static struct traza_operand number(const struct traza_kfield *field, int64_t value)
{
	uint32_t low = (uint32_t)value;
	double wide;
	float narrow;

	if (field->style != TRAZA_KFIELD_FLOAT)
		return field->is_signed ? traza_operand_signed(value)
					: traza_operand_unsigned((uint64_t)value);
	memcpy(&wide, &value, sizeof(wide));
	memcpy(&narrow, &low, sizeof(narrow));
	return traza_operand_float(field->width == sizeof(wide) ? wide : narrow);
}

static struct traza_operand read_variable(const struct traza_krecord *record, int32_t variable)
{
	const struct traza_krecord_origin *origin = record->origin;

	if (variable == TRAZA_VAR_COMM)
		return traza_operand_text(origin->comm ?: "", 16);
	if (variable == TRAZA_VAR_TID)
		return traza_operand_signed(
			traza_kfield_load(record->bytes + record->event->tid_offset, 4, true));
	return traza_operand_signed(variable == TRAZA_VAR_PID ? origin->pid : origin->cpu);
}

static struct traza_operand read_slot(void *data, int32_t slot)
{
	const struct traza_krecord *record = data;

	if (slot < TRAZA_KSLOT_FIELD)
		return read_variable(record, slot);

	const struct traza_kfield *field =
		&record->event->fields[slot % TRAZA_KSLOT_ELEMENT - TRAZA_KSLOT_FIELD];

	if (field->kind == TRAZA_KFIELD_INTEGER)
		return number(field, traza_krecord_integer(record, field));

	struct traza_kfield_bytes bytes = traza_krecord_bytes(record, field);
	size_t end = (size_t)(slot / TRAZA_KSLOT_ELEMENT) * field->width;

	if (field->kind == TRAZA_KFIELD_TEXT)
		return traza_operand_text(bytes.start, bytes.length);
	if (end > bytes.length)
		return traza_operand_absent();
	return number(field, traza_kfield_load(bytes.start + end - field->width, field->width,
					       field->is_signed));
}

bool traza_kfilter_passes(const struct traza_filter *filter, const struct traza_krecord *record)
{
	return traza_filter_passes(filter, read_slot, NULL, (void *)record);
}
