/*
 * How an event is laid out, in a chunk and on disk alike: a header, then its fields, with no
 * padding, in the machine's byte order. The header has one of three forms:
 *
 *	compact		id (below 254), low 24 bits of the time		4 bytes
 *	wide		254, 16-bit id, low 24 bits of the time		6 bytes
 *	full		255, 16-bit id, 64-bit time			11 bytes
 *
 * A string ends in NUL. Bytes and arrays follow a 16-bit count.
 */
#pragma once

#include <string.h>

#include "base/util.h"
#include "traza/private/abi.h"

#define TRAZA_HEADER_WIDE 254
#define TRAZA_HEADER_FULL 255
#define TRAZA_HEADER_TIME_BITS 24
#define TRAZA_HEADER_TIME_SPAN (UINT64_C(1) << TRAZA_HEADER_TIME_BITS)
#define TRAZA_HEADER_SIZE_MIN 4
#define TRAZA_HEADER_SIZE_MAX 11

#define TRAZA_EVENT_SIZE_MAX 32768
#define TRAZA_PAYLOAD_SIZE_MAX (TRAZA_EVENT_SIZE_MAX - TRAZA_HEADER_SIZE_MAX)

#define TRAZA_LITTLE_ENDIAN (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)

static inline bool traza_type_is_text(uint8_t type)
{
	return type == TRAZA_TYPE_STRING || type == TRAZA_TYPE_TEXT;
}

static inline bool traza_type_is_counted(uint8_t type)
{
	return type == TRAZA_TYPE_BYTES || (type & TRAZA_TYPE_ARRAY);
}

static inline bool traza_type_is_signed(uint8_t type)
{
	return (type & TRAZA_TYPE_BASE) <= TRAZA_TYPE_I64;
}

/* The bytes of a value, or of one element or character. */
static inline uint8_t traza_type_width(uint8_t type)
{
	static const uint8_t widths[] = { 0, 1, 2, 4, 8, 1, 2, 4, 8, 1, 1, 4, 8, 1, 1, 1 };

	return widths[type & TRAZA_TYPE_BASE];
}

/* Writes the low @width bytes of @value, and spoils the rest of the 8 bytes at @at. */
TRAZA_INLINE char *traza_put_integer(char *at, uint64_t value, unsigned int width)
{
	if (!TRAZA_LITTLE_ENDIAN)
		value <<= 64 - 8 * width;
	memcpy(at, &value, sizeof(value));
	return at + width;
}

/* Reads an unsigned integer of exactly @width bytes. */
TRAZA_INLINE uint64_t traza_get_integer(const char *at, unsigned int width)
{
	uint64_t value = 0;

	memcpy((char *)&value + (TRAZA_LITTLE_ENDIAN ? 0 : 8 - width), at, width);
	return value;
}

/* For an event that comes less than TRAZA_HEADER_TIME_SPAN ticks after the one before. */
TRAZA_INLINE char *traza_put_short_header(char *at, uint32_t id, uint64_t time)
{
	if (TRAZA_LITTLE_ENDIAN && TRAZA_LIKELY(id < TRAZA_HEADER_WIDE)) {
		uint32_t header = id | (uint32_t)time << 8;

		memcpy(at, &header, sizeof(header));
		return at + sizeof(header);
	}
	if (id < TRAZA_HEADER_WIDE)
		at = traza_put_integer(at, id, 1);
	else
		at = traza_put_integer(traza_put_integer(at, TRAZA_HEADER_WIDE, 1), id, 2);
	return traza_put_integer(at, time, 3);
}

/* @previous is the time of the event before, and not after @time. */
TRAZA_INLINE char *traza_put_header(char *at, uint32_t id, uint64_t time, uint64_t previous)
{
	if (time - previous < TRAZA_HEADER_TIME_SPAN)
		return traza_put_short_header(at, id, time);
	at = traza_put_integer(traza_put_integer(at, TRAZA_HEADER_FULL, 1), id, 2);
	return traza_put_integer(at, time, 8);
}

/* Reads a header, and moves *@time on to its event's. Returns its size, or 0 if it is cut short. */
TRAZA_INLINE size_t traza_get_header(const char *at, size_t room, uint32_t *id, uint64_t *time)
{
	uint8_t form = room ? (uint8_t)at[0] : 0;
	size_t size = form < TRAZA_HEADER_WIDE ? 4 : form == TRAZA_HEADER_WIDE ? 6 : 11;

	if (room < size)
		return 0;
	*id = form < TRAZA_HEADER_WIDE ? form : (uint32_t)traza_get_integer(at + 1, 2);
	if (form == TRAZA_HEADER_FULL)
		*time = traza_get_integer(at + 3, 8);
	else
		*time += (traza_get_integer(at + size - 3, 3) - *time) % TRAZA_HEADER_TIME_SPAN;
	return size;
}
