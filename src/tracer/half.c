#include "tracer/half.h"

#include "tracer/payload.h"

void traza_half_keep_rest(struct traza_sums_half *half, const struct traza_class *class,
			  const uint64_t *values)
{
	char *at = (char *)&half->fields[class->count];

	if (class->is_packed) {
		size_t size = (size_t)MIN(values[TRAZA_PACKED_SIZE], sizeof(half->fields));

		half->packed_size = (uint32_t)size;
		memcpy(half->fields, traza_value_address(values[TRAZA_PACKED_BYTES]), size);
	}
	for (unsigned int left = class->variable; left; left &= left - 1) {
		unsigned int i = (unsigned int)__builtin_ctz(left);
		size_t room = (size_t)((char *)(half + 1) - at);
		size_t length;

		if (!traza_type_is_text(traza_class_record(class)->types[i]))
			continue;

		const char *text = traza_value_text(class, values, i, &length);

		if (left & (left - 1))
			room /= (size_t)__builtin_popcount(left);
		half->fields[i] = length = strnlen(text, MIN(length, room));
		at = mempcpy(at, text, length);
	}
}
