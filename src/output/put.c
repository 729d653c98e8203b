#include "output/put.h"

#include <math.h>
#include <stdio.h>

#define REAL_BYTES 32

static const double powers_of_ten[] = { 1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9 };

/* Numbers have @digits digits, and one more from @next on. */
#define COUNTER(digits, next) ((((uint64_t)(digits) + 1) << 32) - (next))

const uint64_t traza_digit_counters[27] = {
	COUNTER(1, 10),	       COUNTER(1, 10),	      COUNTER(1, 10),	     COUNTER(1, 10),
	COUNTER(2, 100),       COUNTER(2, 100),	      COUNTER(2, 100),	     COUNTER(3, 1000),
	COUNTER(3, 1000),      COUNTER(3, 1000),      COUNTER(4, 10000),     COUNTER(4, 10000),
	COUNTER(4, 10000),     COUNTER(4, 10000),     COUNTER(5, 100000),    COUNTER(5, 100000),
	COUNTER(5, 100000),    COUNTER(6, 1000000),   COUNTER(6, 1000000),   COUNTER(6, 1000000),
	COUNTER(7, 10000000),  COUNTER(7, 10000000),  COUNTER(7, 10000000),  COUNTER(7, 10000000),
	COUNTER(8, 100000000), COUNTER(8, 100000000), COUNTER(8, 100000000),
};

char *traza_put_large(char *at, uint64_t value)
{
	const uint64_t e8 = 100000000;
	uint64_t high = value / e8;

	if (high < e8) {
		at = traza_put_small(at, (uint32_t)high);
	} else {
		at = traza_put_small(at, (uint32_t)(high / e8));
		at = traza_put_digits(at, traza_eight_digits((uint32_t)(high % e8)), 8);
	}
	return traza_put_digits(at, traza_eight_digits((uint32_t)(value % e8)), 8);
}

char *traza_put_grow(struct traza_text *out, char *at, size_t need)
{
	size_t used = out->data ? (size_t)(at - out->data) : 0;

	if (need > SIZE_MAX / 4 || !traza_array_reserve(&out->data, &out->capacity,
							used + need + TRAZA_PUT_SPARE + 1, 1)) {
		out->failed = true;
		return NULL;
	}
	return out->data + used;
}

char *traza_put_start(struct traza_text *out)
{
	return traza_put_grow(out, out->data ? out->data + out->length : NULL, 0);
}

bool traza_put_finish(struct traza_text *out, char *at)
{
	at = traza_put_room(out, at, 0);
	if (!at)
		return false;
	*at = '\0';
	out->length = (size_t)(at - out->data);
	return true;
}

char *traza_put_padded(char *at, uint64_t value, unsigned int width)
{
	char digits[32];
	size_t length = (size_t)(traza_put_unsigned(digits, value) - digits);

	memset(at, '0', 20);
	at += MAX(width, length) - length;
	memcpy(at, digits, 20);
	return at + length;
}

char *traza_put_radix(char *at, uint64_t value, unsigned int bits, unsigned int width)
{
	unsigned int count = MAX((64 - __builtin_clzll(value | 1) + bits - 1) / bits, width);

	for (unsigned int i = count; i-- > 0; value >>= bits)
		at[i] = "0123456789ABCDEF"[value & ((1U << bits) - 1)];
	return at + count;
}

char *traza_put_hex_byte(char *at, uint8_t byte)
{
	at[0] = "0123456789abcdef"[byte >> 4];
	at[1] = "0123456789abcdef"[byte & 15];
	return at + 2;
}

/* @scaled over 10^@decimals, with no zeros at the end. */
static char *put_decimal(char *at, bool negative, uint64_t scaled, unsigned int decimals)
{
	uint64_t unit = (uint64_t)powers_of_ten[decimals];

	*at = '-';
	at = traza_put_unsigned(at + negative, scaled / unit);
	if (scaled % unit == 0)
		return at;
	*at++ = '.';
	at = traza_put_padded(at, scaled % unit, decimals);
	while (at[-1] == '0')
		at--;
	return at;
}

/* The common sizes are done here, unless they are too near a tie to be sure of the rounding. */
char *traza_put_general(char *at, double value)
{
	double size = fabs(value);
	unsigned int decimals = 0;

	if (size == 0)
		return put_decimal(at, signbit(value), 0, 0);
	if (size >= 1.00001e-4 && size < 999999) {
		while (size * powers_of_ten[decimals] < 1e5)
			decimals++;

		double scaled = size * powers_of_ten[decimals];
		double rest = scaled - (uint32_t)scaled;

		if (fabs(rest - 0.5) > 1e-6)
			return put_decimal(at, value < 0, (uint32_t)scaled + (rest > 0.5),
					   decimals);
	}
	return at + snprintf(at, REAL_BYTES, "%g", value);
}

static bool same_real(double a, double b, bool single)
{
	return single ? (float)a == (float)b : a == b;
}

char *traza_put_exact(char *at, double value, bool single)
{
	double size = fabs(value);
	int length = 0;

	/* Both numbers are exact in a double, so their quotient is what the digits would read as.
	 */
	for (unsigned int decimals = 0; size < 1e6 && decimals < TRAZA_COUNT(powers_of_ten);
	     decimals++) {
		uint64_t scaled = (uint64_t)(size * powers_of_ten[decimals] + 0.5);

		if (!same_real((double)scaled / powers_of_ten[decimals], size, single))
			continue;
		at = put_decimal(at, signbit(value), scaled, decimals);
		return decimals ? at : TRAZA_PUT(at, ".0");
	}
	for (int digits = single ? 6 : 15; digits <= 17; digits++) {
		length = snprintf(at, REAL_BYTES, "%.*g", digits, value);
		if (same_real(strtod(at, NULL), value, single))
			break;
	}
	return strpbrk(at, ".e") ? at + length : TRAZA_PUT(at + length, ".0");
}
