/*
 * Writes text at the speed that printing events needs. Each function takes the place to write at,
 * and returns the place after what it wrote. Those that take no struct traza_text may also write up
 * to TRAZA_PUT_SPARE bytes of noise; traza_put_room() makes room for both.
 */
#pragma once

#include <endian.h>
#include <string.h>

#include "base/text.h"

#define TRAZA_PUT_SPARE 256

char *traza_put_grow(struct traza_text *out, char *at, size_t need);

/*
 * Makes room for @need bytes and the spare at @at, which is in @out and may move. Returns NULL if
 * memory runs out; every function that takes @out passes a NULL on.
 */
TRAZA_INLINE char *traza_put_room(struct traza_text *out, char *at, size_t need)
{
	if (TRAZA_LIKELY(at && (size_t)(out->data + out->capacity - at) > need + TRAZA_PUT_SPARE))
		return at;
	return at ? traza_put_grow(out, at, need) : NULL;
}

/* The end of @out, with the spare room; or NULL. */
char *traza_put_start(struct traza_text *out);
/* Makes @at the end of @out. Returns false if it is NULL. */
bool traza_put_finish(struct traza_text *out, char *at);

#define TRAZA_PUT(at, literal) \
	((char *)memcpy(at, literal, sizeof(literal) - 1) + sizeof(literal) - 1)

TRAZA_INLINE char *traza_put_bytes(struct traza_text *out, char *at, const void *bytes,
				   size_t length)
{
	at = traza_put_room(out, at, length);
	return at ? (char *)memcpy(at, bytes, length) + length : NULL;
}

TRAZA_INLINE char *traza_put_string(struct traza_text *out, char *at, const char *string)
{
	return traza_put_bytes(out, at, string, strlen(string));
}

/* The same as traza_put_bytes(), but faster, for @bytes that have the spare room after them. */
TRAZA_INLINE char *traza_put_piece(struct traza_text *out, char *at, const char *bytes,
				   size_t length)
{
	at = traza_put_room(out, at, length);
	if (TRAZA_UNLIKELY(!at))
		return NULL;
	memcpy(at, bytes, 32);
	if (length > 32) {
		memcpy(at + 32, bytes + 32, 32);
		if (TRAZA_UNLIKELY(length > 64))
			memcpy(at + 64, bytes + 64, length - 64);
	}
	return at + length;
}

/* The eight digits of @value, which is below 10^8, one to a byte, the first in the lowest. */
TRAZA_INLINE uint64_t traza_eight_digits(uint32_t value)
{
	uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
	uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
	uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
	uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;

	return tens | (twos - tens * 10) << 8;
}

TRAZA_INLINE char *traza_put_digits(char *at, uint64_t digits, unsigned int count)
{
	digits = htole64(digits | 0x3030303030303030);
	memcpy(at, &digits, sizeof(digits));
	return at + count;
}

/* Entry N is added to a number of N + 1 bits, so that the count of its digits is in the top half.
 */
extern const uint64_t traza_digit_counters[27] __attribute__((visibility("hidden")));

/* The count does not wait for the digits, so neither does whatever is written next. */
TRAZA_INLINE char *traza_put_small(char *at, uint32_t value)
{
	unsigned int count = (value + traza_digit_counters[31 - __builtin_clz(value | 1)]) >> 32;

	return traza_put_digits(at, traza_eight_digits(value) >> (64 - count * 8), count);
}

char *traza_put_large(char *at, uint64_t value);

TRAZA_INLINE char *traza_put_unsigned(char *at, uint64_t value)
{
	return value < 100000000 ? traza_put_small(at, (uint32_t)value)
				 : traza_put_large(at, value);
}

TRAZA_INLINE char *traza_put_signed(char *at, int64_t value)
{
	if (TRAZA_LIKELY(value >= 0))
		return traza_put_unsigned(at, (uint64_t)value);
	*at = '-';
	return traza_put_unsigned(at + 1, -(uint64_t)value);
}

/* A point and nine digits. */
TRAZA_INLINE char *traza_put_nanoseconds(char *at, uint32_t ns)
{
	at[0] = '.';
	at[1] = (char)('0' + ns / 100000000);
	return traza_put_digits(at + 2, traza_eight_digits(ns % 100000000), 8);
}

/* With zeros before it, to at least @width digits, which is at most 20. */
char *traza_put_padded(char *at, uint64_t value, unsigned int width);
/* In digits of @bits bits each, upper case: as many as it needs, and at least @width. */
char *traza_put_radix(char *at, uint64_t value, unsigned int bits, unsigned int width);
/* Two digits, lower case. */
char *traza_put_hex_byte(char *at, uint8_t byte);
/* As printf's %g. */
char *traza_put_general(char *at, double value);
/* The fewest digits that read back as the same finite @value, which is a float if @single. */
char *traza_put_exact(char *at, double value, bool single);
