/*
 * What reading gives: events, which are views of a stream's bytes, and the packets, kinds and
 * traces that they belong to. Fields are decoded only when asked for.
 */
#pragma once

#include "ctf/value.h"

/* An event that goes past one of these is damage. */
#define TRAZA_MAX_EVENT_BYTES (UINT32_C(256) << 20)
#define TRAZA_MAX_EVENT_VALUES (UINT32_C(1) << 22) /* an array of numbers counts as one */
#define TRAZA_MAX_EMPTY_ELEMENTS (UINT32_C(1) << 16)

/* The time of an event that has no clock, and the open ends of a range. */
#define TRAZA_TIME_MIN INT64_MIN
#define TRAZA_TIME_MAX INT64_MAX

/* Who emitted an event. A number is -1, and @comm NULL, where the trace does not say. */
struct traza_origin {
	int64_t pid;
	int64_t tid;
	int64_t cpu;
	const char *comm; /* not NUL-terminated */
	size_t comm_length;
};

/* A folder with a `metadata` file. It lasts as long as its reader. */
struct traza_trace {
	char *path;
	struct traza_model *model;
	struct traza_kind *kinds; /* one for each of model->events */
	bool kernel;
	bool archived;
	bool recording; /* its recorder is alive */
	bool abandoned; /* its recorder died before it was complete */
	bool replaced;	/* while following, by one with newer metadata */

	struct traza_layout *layouts; /* private, like the rest */
	uint32_t packet_slots;	      /* above every slot of a packet's header and context */
	bool ends_hold;		      /* its producer puts no event after a packet's end */
	bool gap_in_padding;	    /* it is Traza's own, which hides the gap from other readers */
	int gap_member;		    /* of the packet header, or -1 */
	struct traza_origin origin; /* as far as the environment tells */
};

/* Where the members of a struct traza_origin are among some fields. Private. */
struct traza_origin_places {
	struct traza_member_place {
		uint8_t scope; /* 0 if there is no such field */
		uint32_t member;
	} pid, tid, comm, cpu;
	bool any;
};

/* An event class of one trace. It lasts as long as its reader. */
struct traza_kind {
	size_t index;	  /* dense, and unique in the reader: index your tables with it */
	const char *name; /* "<unknown>" if the class has none */
	const struct traza_event_class *class;
	const struct traza_trace *trace;

	const struct traza_layout *layout; /* private, like the rest */
	const struct traza_step *plan;
	bool reads_header;
	struct traza_origin_places origin;
};

struct traza_packet {
	uint64_t serial; /* differs for every packet that a reader gives, and is never 0 */
	const struct traza_trace *trace;
	const struct traza_stream_class *class;
	size_t stream;	    /* dense, and unique in the reader */
	uint64_t stream_id; /* as in the trace; numbered by path if it has none */
	const char *path;   /* of its file */
	uint64_t offset;    /* in that file, in bytes */

	uint32_t roles; /* in its header and context: they tell which of the next four it has */
	uint64_t begin_cycles;
	uint64_t end_cycles;
	uint64_t discarded;
	uint64_t sequence_number;

	struct traza_value header; /* these are structures, or have no class */
	struct traza_value context;
	struct traza_origin origin; /* as far as the context and the environment tell */
	bool after_gap;		    /* its thread lost events just before it */
	bool after_damage;	    /* part of its stream, just before it, could not be read */
};

/* Keeps @packet valid until it is released. Call both from the thread that may call its merger. */
void traza_packet_retain(const struct traza_packet *packet);
void traza_packet_release(const struct traza_packet *packet); /* Accepts NULL. */

struct traza_event {
	int64_t time; /* nanoseconds from the clock's origin; TRAZA_TIME_MIN if there is no clock */
	uint64_t cycles;
	const struct traza_kind *kind;
	const struct traza_packet *packet;

	/*
	 * To keep an event, retain its packet, and point @data to a copy of traza_event_size()
	 * bytes, which has TRAZA_EVENT_SLACK more bytes after it.
	 */
	const uint8_t *data;
	uint64_t position; /* of its first bit, in the packet */
	uint32_t header_bits;
	uint32_t bits;
};

#define TRAZA_EVENT_SLACK 64

static inline size_t traza_event_size(const struct traza_event *event)
{
	return (size_t)((event->position & 7) + event->bits + 7) / 8;
}

static inline bool traza_event_has_time(const struct traza_event *event)
{
	return event->time != TRAZA_TIME_MIN;
}

/* The time at which @clock reads @cycles, rounded as Babeltrace does. It saturates. */
int64_t traza_clock_time(const struct traza_clock_class *clock, uint64_t cycles);

/* Events or packets that the producer dropped, at some time between @begin and @end. */
struct traza_loss {
	uint64_t events;
	uint64_t packets;
	int64_t begin; /* TRAZA_TIME_MIN and TRAZA_TIME_MAX where the trace does not say */
	int64_t end;
	/* The stream was cut from a longer one, and @events may all have been lost before it. */
	bool maybe_earlier;
	const struct traza_packet *packet; /* that told of it */
};
