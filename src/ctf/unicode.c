#include "ctf/unicode.h"

#include <string.h>

#define REPLACEMENT 0xfffd

static uint32_t read_unit(const uint8_t *bytes, size_t unit, bool big_endian)
{
	uint32_t value = 0;

	for (size_t i = 0; i < unit; i++)
		value = value << 8 | bytes[big_endian ? i : unit - 1 - i];
	return value;
}

size_t traza_unicode_length(const uint8_t *bytes, size_t limit, size_t unit)
{
	size_t length = 0;

	if (unit == 1)
		return strnlen((const char *)bytes, limit);
	while (limit - length >= unit && read_unit(bytes + length, unit, true))
		length += unit;
	return length;
}

static char *put_utf8(char *out, uint32_t point)
{
	static const uint8_t leads[] = { 0x00, 0xc0, 0xe0, 0xf0 };

	if (point > 0x10ffff || (point >= 0xd800 && point < 0xe000))
		point = REPLACEMENT;

	unsigned int extra = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

	*out++ = (char)(leads[extra] | point >> (6 * extra));
	while (extra--)
		*out++ = (char)(0x80 | (point >> (6 * extra) & 0x3f));
	return out;
}

size_t traza_unicode_to_utf8(char *out, const uint8_t *bytes, size_t length,
			     enum traza_encoding encoding)
{
	bool big_endian = encoding == TRAZA_UTF16BE || encoding == TRAZA_UTF32BE;
	size_t unit = traza_encoding_unit(encoding);
	char *next = out;

	for (size_t i = 0; i < length; i += unit) {
		uint32_t point = read_unit(bytes + i, unit, big_endian);

		if (unit == 2 && (point & 0xfc00) == 0xd800 && i + unit < length) {
			uint32_t low = read_unit(bytes + i + unit, unit, big_endian);

			if ((low & 0xfc00) == 0xdc00) {
				point = 0x10000 + ((point & 0x3ff) << 10 | (low & 0x3ff));
				i += unit;
			}
		}
		next = put_utf8(next, point);
	}
	return (size_t)(next - out);
}
