/* Measures and writes an event's fields, from the words that the macros pass. */
#pragma once

#include "tracer/chars.h"
#include "tracer/class.h"

/* The sizes of an event's fields. */
struct traza_payload {
	uint32_t size;
	bool cut;
	uint32_t bytes[TRAZA_FIELDS_MAX]; /* of each string or array, without its NUL or count */
};

TRAZA_INLINE const char *traza_value_address(uint64_t value)
{
	return (const char *)(uintptr_t)value; // NOLINT(performance-no-int-to-ptr)
}

/* A negative length, such as read()'s -1, stands for none. */
TRAZA_INLINE uint64_t traza_value_length(const struct traza_class *class, const uint64_t *values,
					 size_t field)
{
	uint64_t length = values[class->count + field];

	return (int64_t)length < 0 ? 0 : length;
}

/* A string field's text, and the most bytes of it that may be read. */
TRAZA_INLINE const char *traza_value_text(const struct traza_class *class, const uint64_t *values,
					  unsigned int field, size_t *limit)
{
	*limit = TRAZA_EVENT_SIZE_MAX;
	if (TRAZA_UNLIKELY(!values[field]))
		return "(null)";
	if (traza_class_record(class)->types[field] == TRAZA_TYPE_TEXT)
		*limit = MIN(traza_value_length(class, values, field), TRAZA_EVENT_SIZE_MAX);
	return traza_value_address(values[field]);
}

/* Shortens the longest fields until the event fits. */
void traza_payload_cut(struct traza_payload *payload, const struct traza_class *class,
		       const uint64_t *values);

TRAZA_INLINE void traza_payload_measure(struct traza_payload *payload,
					const struct traza_class *class, const uint64_t *values)
{
	uint32_t size = class->fixed_size;

	if (TRAZA_UNLIKELY(class->is_packed)) {
		payload->size = (uint32_t)values[TRAZA_PACKED_SIZE];
		payload->cut = values[TRAZA_PACKED_WAS_CUT];
		return;
	}
	for (unsigned int left = class->variable; left; left &= left - 1) {
		unsigned int i = (unsigned int)__builtin_ctz(left);
		size_t bytes = 0;

		if (traza_type_is_text(traza_class_record(class)->types[i])) {
			const char *text = traza_value_text(class, values, i, &bytes);

			bytes = strnlen(text, bytes);
		} else if (values[i]) {
			bytes = MIN(traza_value_length(class, values, i), TRAZA_EVENT_SIZE_MAX) *
				class->widths[i];
		}
		payload->bytes[i] = (uint32_t)bytes;
		size += (uint32_t)bytes;
	}
	payload->size = size;
	payload->cut = false;
	if (TRAZA_UNLIKELY(size > TRAZA_PAYLOAD_SIZE_MAX))
		traza_payload_cut(payload, class, values);
}

/* Like traza_put_integer(), it may spoil the rest of its last word. */
TRAZA_INLINE char *traza_payload_put_short(char *at, const uint64_t *values)
{
	const char *bytes = traza_value_address(values[TRAZA_PACKED_BYTES]);
	size_t size = (size_t)values[TRAZA_PACKED_SIZE];

	for (size_t done = 0; done < size; done += 8) {
		memcpy(at + done, bytes + done, 8);
		__asm__ volatile(""); /* or the compiler makes a call of the loop */
	}
	return at + size;
}

TRAZA_INLINE char *traza_payload_put_packed(char *at, const uint64_t *values)
{
	size_t size = (size_t)values[TRAZA_PACKED_SIZE];

	return size > 32 ? mempcpy(at, traza_value_address(values[TRAZA_PACKED_BYTES]), size)
			 : traza_payload_put_short(at, values);
}

TRAZA_INLINE char *traza_payload_put(char *at, const struct traza_payload *payload,
				     const struct traza_class *class, const uint64_t *values)
{
	unsigned int variable = class->variable;

	if (TRAZA_UNLIKELY(class->is_packed))
		return traza_payload_put_packed(at, values);
	for (unsigned int i = 0, count = class->count; i < count; i++, variable >>= 1) {
		if (!(variable & 1)) {
			at = traza_put_integer(at, values[i], class->widths[i]);
		} else if (traza_type_is_text(traza_class_record(class)->types[i])) {
			const char *text = values[i] ? traza_value_address(values[i]) : "(null)";

			at = traza_chars_put(at, text, payload->bytes[i]);
		} else {
			uint32_t bytes = payload->bytes[i];

			at = traza_put_integer(at, bytes >> __builtin_ctz(class->widths[i]), 2);
			if (bytes)
				memcpy(at, traza_value_address(values[i]), bytes);
			at += bytes;
		}
	}
	return at;
}
