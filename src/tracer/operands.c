#include "tracer/operands.h"

#include <errno.h>
#include <sched.h>

#include "pool/packed.h"
#include "tracer/payload.h"
#include "tracer/thread.h"

/* A slot is a field's index, under one more than the index of an element; or a variable. */
#define SLOT_FIELD_BITS 5
#define SLOT_VARIABLES TRAZA_FIELDS_MAX
#define ELEMENT_MAX (1 << 21)
/* The same for a packed class, which has more fields. */
#define SLOT_PACKED (1 << 30)
#define SLOT_PACKED_FIELD_BITS 8

_Static_assert(TRAZA_CLASS_FIELDS_MAX <= 1 << SLOT_PACKED_FIELD_BITS, "a slot names any field");

struct event {
	const struct traza_class *class;
	const uint64_t *values;
	uint64_t duration;
};

static const char *field_name(const struct traza_class *class, unsigned int field)
{
	const struct traza_class_record *record = traza_class_record(class);

	return class->is_packed ? traza_packed_name(record, &traza_packed_fields(record)[field])
				: traza_class_field_name(record, &class->parts, field);
}

static bool has_elements(const struct traza_class *class, unsigned int field)
{
	const struct traza_class_record *record = traza_class_record(class);

	if (!class->is_packed)
		return traza_type_is_counted(record->types[field]);

	const struct traza_packed_field *packed = &traza_packed_fields(record)[field];

	return packed->shape != TRAZA_PACKED_SCALAR && !traza_packed_is_text(packed);
}

static int32_t resolve_field(const struct traza_class *class, const char *path)
{
	unsigned int count =
		class->is_packed ? traza_class_record(class)->packed.count : class->count;
	unsigned int bits = class->is_packed ? SLOT_PACKED_FIELD_BITS : SLOT_FIELD_BITS;
	struct traza_path_step step;
	unsigned int field = 0;

	if (!traza_path_next(&path, &step) || !step.name)
		return TRAZA_SLOT_LACKS;
	for (; field < count; field++) {
		const char *name = field_name(class, field);

		if (strncmp(name, step.name, step.length) == 0 && name[step.length] == '\0')
			break;
	}
	if (field == count)
		return TRAZA_SLOT_LACKS;

	int32_t slot = (int32_t)field | (class->is_packed ? SLOT_PACKED : 0);

	if (!has_elements(class, field))
		return traza_path_next(&path, &step) ? TRAZA_SLOT_LACKS : slot;
	if (!traza_path_next(&path, &step) || step.name || step.index >= ELEMENT_MAX || *path)
		return TRAZA_SLOT_LACKS;
	return (int32_t)(step.index + 1) << bits | slot;
}

int32_t traza_operands_resolve(void *class, enum traza_variable variable, const char *path)
{
	if (variable == TRAZA_VAR_FIELD)
		return resolve_field(class, path);
	if (variable == TRAZA_VAR_DURATION &&
	    traza_class_record(class)->kind == TRAZA_CLASS_SCOPE_END)
		return TRAZA_SLOT_DURATION;
	return variable <= TRAZA_VAR_CPU ? SLOT_VARIABLES + (int32_t)variable : TRAZA_SLOT_LACKS;
}

static TRAZA_NOINLINE struct traza_operand read_variable(const struct event *event,
							 enum traza_variable variable)
{
	if (variable == TRAZA_VAR_DURATION)
		return traza_operand_unsigned(event->duration);
	if (variable == TRAZA_VAR_COMM)
		return traza_operand_text(traza_thread_comm(TRAZA_COMM_AGE_NS), TRAZA_COMM_SIZE);
	if (variable == TRAZA_VAR_CPU) {
		int saved_errno = errno;
		int cpu = sched_getcpu();

		errno = saved_errno;
		return cpu < 0 ? traza_operand_absent() : traza_operand_signed(cpu);
	}
	traza_thread_identify();
	return traza_operand_signed(variable == TRAZA_VAR_PID ? traza_self.pid : traza_thread.tid);
}

TRAZA_INLINE struct traza_operand number(uint8_t type, uint64_t bits)
{
	union {
		uint32_t bits;
		float value;
	} single = { (uint32_t)bits };
	union {
		uint64_t bits;
		double value;
	} wide = { bits };

	if (traza_type_is_signed(type))
		return traza_operand_signed((int64_t)bits);
	if ((type & TRAZA_TYPE_BASE) == TRAZA_TYPE_FLOAT)
		return traza_operand_float(single.value);
	if ((type & TRAZA_TYPE_BASE) == TRAZA_TYPE_DOUBLE)
		return traza_operand_float(wide.value);
	return traza_operand_unsigned(bits);
}

static TRAZA_NOINLINE struct traza_operand read_element(const struct event *event,
							unsigned int field, uint64_t index)
{
	uint8_t type = traza_class_record(event->class)->types[field];
	unsigned int width = traza_type_width(type);
	const char *items = traza_value_address(event->values[field]);

	if (!items || index >= traza_value_length(event->class, event->values, field))
		return traza_operand_absent();

	uint64_t bits = traza_get_integer(items + index * width, width);

	if (traza_type_is_signed(type))
		bits = (uint64_t)((int64_t)(bits << (64 - 8 * width)) >> (64 - 8 * width));
	return number(type, bits);
}

static const struct traza_packed_field *packed_field(const struct traza_class *class, int32_t slot)
{
	return &traza_packed_fields(
		traza_class_record(class))[slot % (1 << SLOT_PACKED_FIELD_BITS)];
}

static TRAZA_NOINLINE struct traza_operand read_packed(const struct event *event, int32_t slot)
{
	const struct traza_packed_field *field = packed_field(event->class, slot);
	size_t index = (size_t)MAX((slot - SLOT_PACKED) >> SLOT_PACKED_FIELD_BITS, 1) - 1;
	struct traza_packed_view view;

	if (!traza_packed_locate(traza_class_record(event->class),
				 traza_value_address(event->values[TRAZA_PACKED_BYTES]),
				 (size_t)event->values[TRAZA_PACKED_SIZE_WITH_HIDDEN],
				 (unsigned int)slot % (1 << SLOT_PACKED_FIELD_BITS), &view))
		return traza_operand_absent();
	if (traza_packed_is_text(field))
		return traza_operand_text(view.at, view.count);
	if (index >= view.count)
		return traza_operand_absent();
	return number(field->type, traza_packed_word(field, view.at + index * field->width));
}

TRAZA_INLINE struct traza_operand read_operand(void *context, int32_t slot)
{
	const struct event *event = context;
	unsigned int field = (uint32_t)slot % (1U << SLOT_FIELD_BITS);

	if (TRAZA_UNLIKELY(slot >> SLOT_FIELD_BITS))
		return slot & SLOT_PACKED ? read_packed(event, slot)
					  : read_element(event, field,
							 ((uint64_t)slot >> SLOT_FIELD_BITS) - 1);
	if (TRAZA_UNLIKELY(slot >= SLOT_VARIABLES))
		return read_variable(event, (enum traza_variable)(slot - SLOT_VARIABLES));

	uint8_t type = traza_class_record(event->class)->types[field];
	const uint64_t *value = &event->values[field];

	if (TRAZA_UNLIKELY(type == TRAZA_TYPE_CHAR))
		return traza_operand_text((const char *)value + (TRAZA_LITTLE_ENDIAN ? 0 : 7), 1);
	if (!traza_type_is_text(type))
		return number(type, *value);

	size_t limit;
	const char *text = traza_value_text(event->class, event->values, field, &limit);

	return traza_operand_text(text, limit);
}

static const char *read_label(void *context, int32_t slot, unsigned int index)
{
	const struct event *event = context;

	if (slot & SLOT_PACKED)
		return traza_packed_label_of(traza_class_record(event->class),
					     packed_field(event->class, slot),
					     read_packed(event, slot).u, index);
	if (slot >= SLOT_VARIABLES)
		return NULL;

	struct traza_label_cursor label = traza_class_labels(
		traza_class_record(event->class), &event->class->parts, (unsigned int)slot);

	while (traza_label_next(&label)) {
		if (label.value == event->values[slot] && index-- == 0)
			return label.name;
	}
	return NULL;
}

bool traza_operands_pass_timed(const struct traza_filter *filter, const struct traza_class *class,
			       const uint64_t *values, uint64_t duration)
{
	struct event event = { class, values, duration };

	return traza_filter_passes(filter, read_operand, read_label, &event);
}

struct traza_operand traza_operands_read(const struct traza_class *class, const uint64_t *values,
					 int32_t slot)
{
	return read_operand(&(struct event){ class, values }, slot);
}

const char *traza_operands_label(const struct traza_class *class, const uint64_t *values,
				 int32_t slot)
{
	return read_label(&(struct event){ class, values }, slot, 0);
}

uint8_t traza_operands_type(const struct traza_class *class, int32_t slot)
{
	unsigned int field = (uint32_t)slot % (1U << SLOT_FIELD_BITS);

	if (slot & SLOT_PACKED)
		return packed_field(class, slot)->type;
	if (field >= SLOT_VARIABLES)
		return TRAZA_TYPE_I64;

	uint8_t type = traza_class_record(class)->types[field];

	return type == TRAZA_TYPE_BYTES ? TRAZA_TYPE_U8 : type & ~TRAZA_TYPE_ARRAY;
}
