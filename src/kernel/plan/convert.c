/* The way of every kernel event: from a record to the payload of a CTF event. */
#include <string.h>

#include "kernel/plan/parts.h"
#include "pool/event.h"

/* Fields of varying size stop here, which leaves room for all the others. */
#define VARYING_END (TRAZA_KPLAN_ROOM / 4)

static bool is_copied(const struct traza_kfield *field)
{
	return field->place == TRAZA_KFIELD_FIXED && field->kind != TRAZA_KFIELD_TEXT &&
	       field->change == TRAZA_KFIELD_AS_IS;
}

/* Bytes that follow the last copy in the record too become part of it. */
static void add_copies(struct traza_kclass *class, uint16_t offset, uint16_t size)
{
	while (size > 0) {
		struct traza_kstep *step = &class->steps[MAX(class->step_count, 1) - 1];

		if (step->length % TRAZA_KSTEP_COPY_MAX == 0 ||
		    step->offset + step->length != offset) {
			step = &class->steps[class->step_count++];
			step->offset = offset;
		}

		uint16_t length = (uint16_t)MIN(size, TRAZA_KSTEP_COPY_MAX - step->length);

		step->length += length;
		offset += length;
		size -= length;
	}
}

struct traza_error *traza_kclass_compile(struct traza_kclass *class)
{
	const struct traza_kevent *event = class->event;
	size_t fixed = 0;

	for (size_t i = 0; i < event->field_count; i++)
		fixed += event->fields[i].size + sizeof(uint64_t);
	if (fixed > TRAZA_KPLAN_ROOM - VARYING_END - TRAZA_KSTEP_COPY_MAX)
		return traza_error_new(TRAZA_ERR_CORRUPT, "the fields of %s are too large",
				       event->name);
	class->steps = calloc(event->field_count + fixed / TRAZA_KSTEP_COPY_MAX + 1,
			      sizeof(*class->steps));
	if (!class->steps)
		return traza_error_nomem();
	class->size = event->size;
	class->flat = true;
	for (size_t i = 0; i < event->field_count; i++) {
		const struct traza_kfield *field = &event->fields[i];

		if (is_copied(field)) {
			add_copies(class, field->offset, field->size);
			continue;
		}
		class->steps[class->step_count++] = (struct traza_kstep){ (uint16_t)i, 0 };
		class->flat = false;
	}
	return NULL;
}

TRAZA_INLINE char *copy(char *at, const char *record, struct traza_kstep step)
{
	memcpy(at, record + step.offset, TRAZA_KSTEP_COPY_MAX);
	return at + step.length;
}

static char *put_field(char *at, const char *end, const struct traza_krecord *record,
		       const struct traza_kfield *field)
{
	if (field->kind == TRAZA_KFIELD_INTEGER)
		return traza_put_integer(at, (uint64_t)traza_krecord_integer(record, field),
					 field->width);
	/* The name of a thread, which is in every event of the scheduler. */
	if (field->place == TRAZA_KFIELD_FIXED && field->size <= TRAZA_KSTEP_COPY_MAX) {
		memcpy(at, record->bytes + field->offset, TRAZA_KSTEP_COPY_MAX);
		at += strnlen(record->bytes + field->offset, field->size);
		*at = '\0';
		return at + 1;
	}

	struct traza_kfield_bytes bytes = traza_krecord_bytes(record, field);
	size_t length = MIN(bytes.length, (size_t)MAX(end - at, 0));

	if (field->kind == TRAZA_KFIELD_ARRAY) {
		at = traza_put_integer(at, length / field->width, sizeof(uint16_t));
		return mempcpy(at, bytes.start, length - length % field->width);
	}
	at = mempcpy(at, bytes.start, length);
	*at = '\0';
	return at + 1;
}

static bool is_taken(const struct traza_krecord *record, size_t channel, size_t index)
{
	for (size_t i = 0; i <= channel; i++) {
		const struct traza_filter *filter = record->plan->channels[i].routes[index].filter;

		if (filter && traza_kfilter_passes(filter, record) != (i == channel))
			return false;
	}
	return true;
}

static const struct traza_kpayload skipped = { -1 };

static TRAZA_NOINLINE struct traza_kpayload convert_fully(const struct traza_krecord *record,
							  size_t channel, size_t index, char *out)
{
	const struct traza_kclass *class = &record->plan->classes[index];
	enum traza_kroute_kind route = record->plan->channels[channel].routes[index].kind;
	char *at = out;

	if (route == TRAZA_KROUTE_SKIP ||
	    (route == TRAZA_KROUTE_TEST && !is_taken(record, channel, index)))
		return skipped;
	for (size_t i = 0; i < class->step_count; i++) {
		struct traza_kstep step = class->steps[i];

		at = step.length ? copy(at, record->bytes, step)
				 : put_field(at, out + VARYING_END, record,
					     &class->event->fields[step.offset]);
	}
	return (struct traza_kpayload){ (int32_t)index, (uint32_t)(at - out) };
}

int32_t traza_kplan_class_of(const struct traza_kplan *plan, const void *record)
{
	uint16_t id;

	memcpy(&id, (const char *)record + plan->type_offset, sizeof(id));
	return plan->by_id[id] - 1;
}

struct traza_kpayload traza_kplan_convert(const struct traza_kplan *plan, size_t channel,
					  const void *record, size_t size,
					  const struct traza_krecord_origin *origin, char *out)
{
	size_t index = (size_t)traza_kplan_class_of(plan, record);

	if (TRAZA_UNLIKELY(index >= plan->routed || size < plan->classes[index].size))
		return skipped;

	const struct traza_kclass *class = &plan->classes[index];

	if (!class->flat || plan->channels[channel].routes[index].kind != TRAZA_KROUTE_TAKE)
		return convert_fully(
			&(struct traza_krecord){ class->event, record, size, origin, plan },
			channel, index, out);

	const struct traza_kstep *step = class->steps;
	char *at = out;

	for (const struct traza_kstep *end = step + class->step_count; step < end; step++)
		at = copy(at, record, *step);
	return (struct traza_kpayload){ (int32_t)index, (uint32_t)(at - out) };
}
