/*
 * One stream file that is being written, in the layout of describe.h. Packets gather in memory and
 * go to the file whole; no descriptor stays open, so there may be any number of outlets.
 */
#pragma once

#include <endian.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

/* A caller ends a packet, and flushes, at about this size. */
#define TRAZA_OUTLET_BYTES ((size_t)64 << 10)

/* A header that has a gap is padded to this size, with the gap where record/packet.h has it. */
#define TRAZA_GAP_HEADER_BYTES 64

/* Start from zeros, and set the first group. Running out of memory shows at the next flush. */
struct traza_outlet {
	int dir;	     /* borrowed */
	char *path;	     /* in @dir; owned */
	const uint8_t *uuid; /* or NULL */
	uint64_t class_id;
	uint64_t id;
	unsigned int id_bits;
	bool has_clock;
	bool has_gap;

	/* For the open packet, or the next. The caller raises them to tell of losses. */
	uint64_t discarded;
	uint64_t sequence_number;

	struct traza_text bytes;
	unsigned int unused_bits; /* in the last of those */
	size_t packet_at;
	size_t context_at;
	bool in_packet;
	bool has_events; /* the open packet */
	uint64_t begin;	 /* of the open packet */
	uint64_t clock;	 /* the latest time that was written, which no event may precede */
	uint64_t file_bytes;
};

/* The rest of the packet's context comes next. @begin is raised to the outlet's clock. */
void traza_outlet_begin_packet(struct traza_outlet *outlet, uint64_t begin, bool gap);
/* The event's contexts and payload come next. The packet's start moves back to its first event. */
void traza_outlet_begin_event(struct traza_outlet *outlet, uint64_t class_id, uint64_t cycles);
/* @end is raised to the packet's last event. Does nothing if no packet is open. */
void traza_outlet_end_packet(struct traza_outlet *outlet, uint64_t end);
/* Writes the ended packets; none may be open. On failure the file is cut back to what it was. */
struct traza_error *traza_outlet_flush(struct traza_outlet *outlet);
void traza_outlet_cleanup(struct traza_outlet *outlet);

static inline size_t traza_outlet_packet_bytes(const struct traza_outlet *outlet)
{
	return outlet->bytes.length - outlet->packet_at;
}

/* Adds the low @bits of @value, starting on a byte. */
static inline void traza_outlet_put(struct traza_outlet *outlet, uint64_t value, unsigned int bits)
{
	struct traza_text *bytes = &outlet->bytes;
	uint64_t little = htole64(value & UINT64_MAX >> (64 - bits));

	outlet->unused_bits = -bits & 7;
	if (TRAZA_LIKELY(bytes->capacity > bytes->length + sizeof(little))) {
		memcpy(bytes->data + bytes->length, &little, sizeof(little));
		bytes->length += (bits + 7) / 8;
	} else {
		traza_text_append(bytes, &little, (bits + 7) / 8);
	}
}

static inline void traza_outlet_put_bytes(struct traza_outlet *outlet, const void *bytes,
					  size_t length)
{
	outlet->unused_bits = 0;
	if (length)
		traza_text_append(&outlet->bytes, bytes, length);
}
