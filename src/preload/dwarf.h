/* A checked cursor over DWARF's encodings. After a failure every read gives 0. */
#pragma once

#include "pool/event.h"

#define TRAZA_DWARF_PCREL 0x10
#define TRAZA_DWARF_RELATION 0x70
#define TRAZA_DWARF_FORMAT 0x0f

struct traza_dwarf {
	const uint8_t *at;
	const uint8_t *end;
	bool failed;
};

static inline bool traza_dwarf_more(const struct traza_dwarf *in)
{
	return !in->failed && in->at < in->end;
}

/* Takes the next @size bytes off @in. */
static inline struct traza_dwarf traza_dwarf_take(struct traza_dwarf *in, uint64_t size)
{
	in->failed |= size > (uint64_t)(in->end - in->at);
	if (in->failed)
		return (struct traza_dwarf){ in->at, in->at, true };
	in->at += size;
	return (struct traza_dwarf){ in->at - size, in->at };
}

TRAZA_INLINE uint64_t traza_dwarf_fixed(struct traza_dwarf *in, unsigned int width)
{
	struct traza_dwarf bytes = traza_dwarf_take(in, width);

	return bytes.failed ? 0 : traza_get_integer((const char *)bytes.at, width);
}

static inline uint64_t traza_dwarf_leb(struct traza_dwarf *in, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 63; shift += 7) {
		uint64_t byte = traza_dwarf_fixed(in, 1);

		value |= (byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return is_signed && (byte & 0x40) ? value | ~UINT64_C(0x7f) << shift
							  : value;
	}
	in->failed = true;
	return 0;
}

static inline uint64_t traza_dwarf_uleb(struct traza_dwarf *in)
{
	return traza_dwarf_leb(in, false);
}

/* In two's complement, so that arithmetic on nonsense wraps. */
static inline uint64_t traza_dwarf_sleb(struct traza_dwarf *in)
{
	return traza_dwarf_leb(in, true);
}

/* A DW_EH_PE_* value that is absolute, or relative to its own place. */
static inline uintptr_t traza_dwarf_pointer(struct traza_dwarf *in, uint8_t encoding)
{
	uintptr_t base =
		(encoding & TRAZA_DWARF_RELATION) == TRAZA_DWARF_PCREL ? (uintptr_t)in->at : 0;

	switch (encoding & TRAZA_DWARF_FORMAT) {
	case 0x00:
		return base + (uintptr_t)traza_dwarf_fixed(in, sizeof(uintptr_t));
	case 0x01:
		return base + (uintptr_t)traza_dwarf_uleb(in);
	case 0x02:
		return base + (uintptr_t)traza_dwarf_fixed(in, 2);
	case 0x03:
		return base + (uintptr_t)traza_dwarf_fixed(in, 4);
	case 0x04:
	case 0x0c:
		return base + (uintptr_t)traza_dwarf_fixed(in, 8);
	case 0x09:
		return base + (uintptr_t)traza_dwarf_sleb(in);
	case 0x0a:
		return base + (uintptr_t)(int16_t)traza_dwarf_fixed(in, 2);
	case 0x0b:
		return base + (uintptr_t)(int32_t)traza_dwarf_fixed(in, 4);
	default:
		in->failed = true;
		return 0;
	}
}
