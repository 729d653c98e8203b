/* Numbers at any bit of a buffer, which must have 8 readable bytes after their last. */
#pragma once

#include <endian.h>
#include <string.h>

#include "ctf/value.h"

TRAZA_INLINE uint64_t traza_load64(const uint8_t *bytes, bool big_endian)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return big_endian ? be64toh(word) : le64toh(word);
}

/* @bits is 1 to 64. */
TRAZA_INLINE uint64_t traza_bits_mask(unsigned int bits)
{
	return UINT64_MAX >> (64 - bits);
}

/* The @bits bits at bit @position of @data, in the top of the result; the rest is noise. */
TRAZA_INLINE uint64_t traza_bits_top(const uint8_t *data, uint64_t position, unsigned int bits,
				     bool big_endian)
{
	const uint8_t *at = data + position / 8;
	unsigned int shift = position % 8;
	uint64_t word = traza_load64(at, big_endian);

	if (TRAZA_UNLIKELY(shift)) {
		if (big_endian)
			word = word << shift | at[8] >> (8 - shift);
		else
			word = word >> shift | (uint64_t)at[8] << (64 - shift);
	}
	return big_endian ? word : word << (64 - bits);
}

static inline uint64_t traza_bits_mirror(uint64_t word)
{
	word = (word & 0x5555555555555555) << 1 | (word >> 1 & 0x5555555555555555);
	word = (word & 0x3333333333333333) << 2 | (word >> 2 & 0x3333333333333333);
	word = (word & 0x0f0f0f0f0f0f0f0f) << 4 | (word >> 4 & 0x0f0f0f0f0f0f0f0f);
	return __builtin_bswap64(word);
}

static inline bool traza_field_is_fixed(const struct traza_field_class *class)
{
	return class->kind <= TRAZA_FIELD_FLOAT;
}

/* The bits from one element of the fixed-length @class to the next. */
static inline uint64_t traza_field_stride(const struct traza_field_class *class)
{
	return TRAZA_ALIGN_UP((uint64_t) class->bits, class->alignment);
}

/* What traza_value.u holds for a field of the fixed-length @class. */
TRAZA_INLINE uint64_t traza_bits_read(const uint8_t *data, uint64_t position,
				      const struct traza_field_class *class)
{
	unsigned int spare = 64 - class->bits;
	uint64_t word = traza_bits_top(data, position, class->bits, class->big_endian);

	if (TRAZA_UNLIKELY(class->reversed))
		word = traza_bits_mirror(word) << spare;
	if (TRAZA_UNLIKELY(class->kind == TRAZA_FIELD_FLOAT) && spare) {
		uint32_t narrow_bits = (uint32_t)(word >> 32);
		float narrow;

		memcpy(&narrow, &narrow_bits, sizeof(narrow));

		double wide = narrow;

		memcpy(&word, &wide, sizeof(word));
		return word;
	}
	return class->is_signed ? (uint64_t)((int64_t)word >> spare) : word >> spare;
}

/* A clock after a timestamp gave its bits under @mask: a lower value means that they wrapped. */
TRAZA_INLINE uint64_t traza_clock_advance(uint64_t clock, uint64_t value, uint64_t mask)
{
	return clock + ((value - clock) & mask);
}
