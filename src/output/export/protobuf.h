/* Writes the wire format of Protocol Buffers into a struct traza_text. */
#pragma once

#include <endian.h>
#include <string.h>

#include "base/text.h"

enum traza_wire_type {
	TRAZA_WIRE_VARINT = 0,
	TRAZA_WIRE_FIXED64 = 1,
	TRAZA_WIRE_BYTES = 2,
};

static inline size_t traza_wire_put_varint(uint8_t *at, uint64_t value)
{
	size_t size = 0;

	for (; value >= 0x80; value >>= 7)
		at[size++] = (uint8_t)value | 0x80;
	at[size] = (uint8_t)value;
	return size + 1;
}

static inline void traza_wire_add_field(struct traza_text *out, unsigned int field,
					enum traza_wire_type type, uint64_t value)
{
	uint8_t bytes[20];
	size_t size = traza_wire_put_varint(bytes, field << 3 | type);

	if (type == TRAZA_WIRE_FIXED64) {
		value = htole64(value);
		memcpy(bytes + size, &value, sizeof(value));
		size += sizeof(value);
	} else {
		size += traza_wire_put_varint(bytes + size, value);
	}
	traza_text_append(out, bytes, size);
}

/* For any integer type, and a bool. */
static inline void traza_wire_add_number(struct traza_text *out, unsigned int field, int64_t value)
{
	traza_wire_add_field(out, field, TRAZA_WIRE_VARINT, (uint64_t)value);
}

/* Starts a message or a string, whose bytes the caller adds. Returns what ends it. */
static inline size_t traza_wire_open(struct traza_text *out, unsigned int field)
{
	traza_wire_add_field(out, field, TRAZA_WIRE_BYTES, 0);
	return out->length;
}

/* Most lengths fit in the one byte that was left for them. */
static inline void traza_wire_close(struct traza_text *out, size_t start)
{
	uint8_t bytes[10];
	size_t length = out->length - start;
	size_t size = traza_wire_put_varint(bytes, length);

	if (size > 1)
		traza_text_append(out, bytes, size - 1);
	if (out->failed)
		return;
	if (size > 1)
		memmove(out->data + start + size - 1, out->data + start, length);
	memcpy(out->data + start - 1, bytes, size);
}
