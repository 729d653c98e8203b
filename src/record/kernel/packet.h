/* A packet of a kernel trace: a run of one CPU's events. metadata.c declares the same in TSDL. */
#pragma once

#include "pool/event.h"
#include "record/packet.h"

/* Each has event classes of its own. All but the last come from tracefs instances. */
enum traza_kstream_class {
	TRAZA_KSTREAM_EVENTS,
	TRAZA_KSTREAM_REQUESTS,	  /* to disks, which the kernel cannot filter by who made them */
	TRAZA_KSTREAM_INTERRUPTS, /* of the recorder, which -a would leave out along with it */
	TRAZA_KSTREAM_TRIGGERS,	  /* that set off snapshots */
	TRAZA_KSTREAM_STATE,	  /* its events have no context */
};

#define TRAZA_KPLANS TRAZA_KSTREAM_STATE

/*
 * To other readers, @position and @events are padding. A stream's position counts its events, kept
 * or lost, so a packet that starts beyond where the last one ended follows a loss of just that
 * many. That one sum serves the kernel's losses, rings, full disks, pieces and recovery.
 */
struct traza_kpacket {
	uint32_t magic;
	uint8_t uuid[TRAZA_UUID_SIZE];
	uint64_t position; /* after its events */
	uint32_t events;
	uint8_t class;
	uint8_t zero[3];
	uint32_t stream;

	uint64_t begin;
	uint64_t end;
	uint32_t content_bits;
	uint32_t packet_bits;
	uint64_t discarded;
	uint32_t cpu;
} __attribute__((packed));

_Static_assert(offsetof(struct traza_kpacket, cpu) == offsetof(struct traza_packet_header, pid),
	       "both halves of a trace declare one packet header");

static inline size_t traza_kpacket_size(const struct traza_kpacket *packet)
{
	return packet->packet_bits / 8;
}

static inline void traza_kpacket_set_size(struct traza_kpacket *packet, size_t size)
{
	packet->magic = TRAZA_PACKET_MAGIC;
	packet->content_bits = packet->packet_bits = (uint32_t)(8 * size);
}

/* An event starts with a 16-bit id and 24 bits of time; or with the escape, the id and 64 bits. */
#define TRAZA_KEVENT_ESCAPE UINT16_MAX
#define TRAZA_KEVENT_HEADER_SHORT 5
#define TRAZA_KEVENT_HEADER_LONG 12

TRAZA_INLINE void traza_put24(char *out, uint32_t value)
{
	memcpy(out, (const char *)&value + (TRAZA_LITTLE_ENDIAN ? 0 : 1), 3);
}

/* @before is the time of the packet's last event, or its begin. */
TRAZA_INLINE uint32_t traza_kevent_header_size(uint64_t time, uint64_t before)
{
	return time - before < 1 << 24 ? TRAZA_KEVENT_HEADER_SHORT : TRAZA_KEVENT_HEADER_LONG;
}

TRAZA_INLINE void traza_kevent_header_put(char *out, uint32_t size, uint16_t id, uint64_t time)
{
	if (TRAZA_LIKELY(size == TRAZA_KEVENT_HEADER_SHORT)) {
		memcpy(out, &id, sizeof(id));
		traza_put24(out + 2, (uint32_t)time);
		return;
	}
	memset(out, 0xff, 2);
	memcpy(out + 2, &id, sizeof(id));
	memcpy(out + 4, &time, sizeof(time));
}
