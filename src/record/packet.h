/* A packet: a run of one thread's events. metadata.c declares the same layout in TSDL. */
#pragma once

#include <string.h>

#include "ctf/framing.h"
#include "pool/chunk.h"

#define TRAZA_UUID_SIZE 16

/*
 * To other readers, @first, @events, @gap and @chunk are padding before an aligned field, since
 * Babeltrace warns of every header field that it does not know.
 */
struct traza_packet_header {
	uint32_t magic;
	uint8_t uuid[TRAZA_UUID_SIZE];
	uint64_t first; /* the chunk's count of events before these */
	uint32_t events;
	uint8_t channel;
	uint8_t gap;
	uint16_t chunk; /* with @first, it lets recovery save no event twice */
	uint32_t stream;

	uint64_t begin;
	uint64_t end;
	uint32_t content_bits;
	uint32_t packet_bits;
	uint64_t discarded;
	uint32_t pid;
	uint32_t tid;
	char comm[TRAZA_COMM_SIZE];
} __attribute__((packed));

_Static_assert(offsetof(struct traza_packet_header, gap) == TRAZA_GAP_BYTE, "readers look there");

/* Events that are to become a packet. */
struct traza_stretch {
	struct traza_segment segment; /* as if it were closed, and held these events alone */
	const char *bytes;
	uint16_t chunk;
};

static inline struct traza_packet_header traza_packet_header_of(const struct traza_stretch *run,
								const uint8_t *uuid,
								unsigned int channel,
								uint32_t stream)
{
	const struct traza_segment *segment = &run->segment;
	uint32_t bits = 8 * (segment->size + (uint32_t)sizeof(struct traza_packet_header));
	struct traza_packet_header header = {
		.magic = TRAZA_PACKET_MAGIC,
		.channel = (uint8_t)channel,
		.stream = stream,
		.gap = segment->gap != 0,
		.chunk = run->chunk,
		.first = segment->first,
		.events = segment->events,
		.begin = segment->begin,
		.end = segment->end,
		.content_bits = bits,
		.packet_bits = bits,
		.pid = segment->pid,
		.tid = segment->tid,
	};

	memcpy(header.uuid, uuid, sizeof(header.uuid));
	memcpy(header.comm, segment->comm, strnlen(segment->comm, sizeof(header.comm) - 1));
	return header;
}

/* The reverse, for a packet whose events are at @bytes. */
static inline struct traza_stretch traza_stretch_of(const struct traza_packet_header *header,
						    const char *bytes)
{
	struct traza_stretch run = {
		.segment = { .first = header->first,
			     .begin = header->begin,
			     .end = header->end,
			     .size = header->packet_bits / 8 - (uint32_t)sizeof(*header),
			     .events = header->events,
			     .pid = header->pid,
			     .tid = header->tid,
			     .gap = header->gap },
		.bytes = bytes,
		.chunk = header->chunk,
	};

	memcpy(run.segment.comm, header->comm, sizeof(header->comm));
	return run;
}

/* The bytes of the whole packet, or 0 unless it is one of ours that ends within @room bytes. */
static inline size_t traza_packet_size(const struct traza_packet_header *header, uint64_t room)
{
	size_t size = header->packet_bits / 8;

	return header->magic == TRAZA_PACKET_MAGIC && size >= sizeof(*header) && size <= room ? size
											      : 0;
}
