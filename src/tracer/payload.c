#include "tracer/payload.h"

/* The most bytes that each string or array may keep, so that short ones stay whole. */
static uint32_t fair_share(const struct traza_payload *payload, const struct traza_class *class)
{
	uint32_t room = TRAZA_PAYLOAD_SIZE_MAX - class->fixed_size;
	unsigned int left = class->variable;
	uint32_t share = 0;

	for (unsigned int before = 0; left && left != before;) {
		before = left;
		share = room / (uint32_t)__builtin_popcount(left);
		for (unsigned int i = 0; i < class->count; i++) {
			if ((left & (1U << i)) && payload->bytes[i] <= share) {
				room -= payload->bytes[i];
				left &= ~(1U << i);
			}
		}
	}
	return share;
}

/* Backs off from the middle of a UTF-8 character. */
static uint32_t whole_characters(const char *text, uint32_t bytes)
{
	for (uint32_t back = 0; back < 4 && back < bytes; back++) {
		if ((text[bytes - back] & 0xc0) != 0x80)
			return bytes - back;
	}
	return bytes;
}

void traza_payload_cut(struct traza_payload *payload, const struct traza_class *class,
		       const uint64_t *values)
{
	uint32_t share = fair_share(payload, class);

	for (unsigned int i = 0; i < class->count; i++) {
		if (!(class->variable & (1U << i)) || payload->bytes[i] <= share)
			continue;

		uint32_t kept = share - share % class->widths[i];

		if (traza_type_is_text(traza_class_record(class)->types[i]))
			kept = whole_characters(traza_value_address(values[i]), kept);
		payload->size -= payload->bytes[i] - kept;
		payload->bytes[i] = kept;
	}
	payload->cut = true;
}
