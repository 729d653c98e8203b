/* Measures and writes an event's fields, from the words that the macros pass. */
#pragma once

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
					 unsigned int field)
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

/* Copies a word, and returns something other than 0 if a byte of it is NUL. */
TRAZA_INLINE uint64_t traza_copy_word(char *to, const char *from)
{
	uint64_t word;

	memcpy(&word, from, sizeof(word));
	/* The word that is tested must be the word that is stored, not a second read. */
	__asm__("" : "+r"(word));
	memcpy(to, &word, sizeof(word));
	return (word - UINT64_C(0x0101010101010101)) & ~word & UINT64_C(0x8080808080808080);
}

/*
 * Another thread may shorten a string after it was measured. A NUL inside it would make readers
 * take the rest for the next field, so the copy ends at the first one.
 */
TRAZA_INLINE char *traza_put_text(char *at, const char *text, size_t length)
{
	uint64_t nul = 0;

	if (length < 8) {
		for (char *end = at + length; at < end && (*at = *text++) != '\0';)
			at++;
		*at = '\0';
		return at + 1;
	}
	if (length <= 64) {
		for (size_t i = 0; i + 8 < length; i += 8)
			nul |= traza_copy_word(at + i, text + i);
		nul |= traza_copy_word(at + length - 8, text + length - 8);
	} else {
		memcpy(at, text, length);
		nul = 1;
	}
	if (TRAZA_UNLIKELY(nul))
		length = strnlen(at, length);
	at[length] = '\0';
	return at + length + 1;
}

/* For a class with no strings or arrays. */
TRAZA_INLINE char *traza_payload_put_fixed(char *at, const struct traza_class *class,
					   const uint64_t *values)
{
	for (unsigned int i = 0, count = class->count; i < count; i++)
		at = traza_put_integer(at, values[i], class->widths[i]);
	return at;
}

TRAZA_INLINE char *traza_payload_put(char *at, const struct traza_payload *payload,
				     const struct traza_class *class, const uint64_t *values)
{
	unsigned int variable = class->variable;

	for (unsigned int i = 0, count = class->count; i < count; i++, variable >>= 1) {
		if (!(variable & 1)) {
			at = traza_put_integer(at, values[i], class->widths[i]);
		} else if (traza_type_is_text(traza_class_record(class)->types[i])) {
			const char *text = values[i] ? traza_value_address(values[i]) : "(null)";

			at = traza_put_text(at, text, payload->bytes[i]);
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
