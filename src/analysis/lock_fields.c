#include "analysis/lock_fields.h"

#include <string.h>

enum traza_lock_event traza_lock_event_of(const struct traza_kind *kind)
{
	static const char *const names[] = {
		[TRAZA_LOCK_EVENT_WAIT] = TRAZA_LOCK_WAIT,
		[TRAZA_LOCK_EVENT_SUMMARY] = TRAZA_LOCK_SUMMARY,
		[TRAZA_LOCK_EVENT_MODULE] = TRAZA_LOCK_MODULE,
		[TRAZA_LOCK_EVENT_GROUP] = TRAZA_LOCK_GROUP,
		[TRAZA_LOCK_EVENT_REALTIME] = TRAZA_LOCK_REALTIME,
		[TRAZA_LOCK_EVENT_ORDER] = TRAZA_LOCK_ORDER,
		[TRAZA_LOCK_EVENT_HELD] = TRAZA_LOCK_HELD,
		[TRAZA_LOCK_EVENT_WAITING] = TRAZA_LOCK_WAITING,
	};

	for (size_t i = TRAZA_LOCK_EVENT_WAIT; i < TRAZA_COUNT(names); i++) {
		if (strcmp(kind->name, names[i]) == 0)
			return (enum traza_lock_event)i;
	}
	return TRAZA_LOCK_EVENT_NONE;
}

static bool declares(const struct traza_trace *trace, const char *name)
{
	for (size_t i = 0; i < trace->model->event_count; i++) {
		if (strcmp(trace->kinds[i].name, name) == 0)
			return true;
	}
	return false;
}

bool traza_trace_has_lock_statement(const struct traza_trace *trace)
{
	return declares(trace, TRAZA_LOCK_SUMMARY);
}

bool traza_trace_has_lock_waits(const struct traza_trace *trace)
{
	return declares(trace, TRAZA_LOCK_WAIT);
}

static const struct traza_value *find(const struct traza_fields *fields, const char *name)
{
	const struct traza_value *payload = &fields->scopes[TRAZA_SCOPE_PAYLOAD];
	int index = traza_field_member(payload->class, name);

	return index >= 0 && payload->items[index].class ? &payload->items[index] : NULL;
}

static uint64_t number_of(const struct traza_value *value)
{
	return value && value->class &&
			       (traza_field_is_integer(value->class) ||
				value->class->kind == TRAZA_FIELD_BOOL)
		       ? value->u
		       : 0;
}

uint64_t traza_lock_number(const struct traza_fields *fields, const char *name)
{
	return number_of(find(fields, name));
}

const char *traza_lock_label(const struct traza_fields *fields, const char *name)
{
	const struct traza_value *value = find(fields, name);

	return value && traza_field_is_integer(value->class) ? traza_value_label(value, 0) : NULL;
}

void traza_lock_stack(const struct traza_fields *fields, const char *name,
		      struct traza_raw_stack *out)
{
	const struct traza_value *array = find(fields, name);

	out->count = array && traza_field_is_array(array->class)
			     ? MIN(array->count, TRAZA_COUNT(out->frames))
			     : 0;
	for (uint32_t i = 0; i < out->count; i++) {
		struct traza_value element = traza_value_element(array, i);

		out->frames[i] = number_of(&element);
	}
}

void traza_lock_text(const struct traza_fields *fields, const char *name, struct traza_text *out)
{
	const struct traza_value *value = find(fields, name);

	if (!value)
		return;
	if (traza_field_is_string(value->class))
		traza_text_append(out, value->text, value->count);
	for (uint32_t i = 0; traza_field_is_array(value->class) && i < value->count; i++) {
		struct traza_value element = traza_value_element(value, i);

		traza_text_printf(out, "%02x", (uint8_t)number_of(&element));
	}
}
