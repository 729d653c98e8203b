/* Turns the content of one packet into events, a batch at a time. */
#pragma once

#include "ctf/packet.h"

/* Start from { 0 }. It is used again for each packet. */
struct traza_cursor {
	struct traza_frame *frame; /* borrowed */
	uint64_t position;	   /* this and @end are bits in the packet */
	uint64_t end;
	uint64_t clock;
	uint64_t floor;	  /* the cycles of the latest event; it carries over to the next packet */
	uint64_t ceiling; /* the most that an event of this packet may have */
	bool big_endian;
	bool broken;	/* the rest of the packet could not be read */
	bool trial;	/* it only looks ahead, and records no damage */
	bool at_junk;	/* the next event failed to decode; see resync.h */
	uint32_t tries; /* at finding events after junk */
	uint64_t *slots;
	size_t slot_capacity;
};

struct traza_error *traza_cursor_start(struct traza_cursor *cursor, struct traza_frame *frame);
/*
 * Puts the next events, at most @capacity, at @events; *@count is 0 when the packet has no more.
 * They are views of @window, and last until it is used again.
 */
struct traza_error *traza_cursor_fill(struct traza_cursor *cursor, struct traza_window *window,
				      struct traza_event *events, size_t capacity, size_t *count);
void traza_cursor_cleanup(struct traza_cursor *cursor);

/* The damage of an event at @cycles that comes after one at @floor. */
struct traza_error *traza_time_ran_backward(const struct traza_clock_class *clock, uint64_t floor,
					    uint64_t cycles);

/* Keeps the events from @begin to @end, and returns how many. Sets *@past if the last is later. */
size_t traza_events_clip(struct traza_event *events, size_t count, int64_t begin, int64_t end,
			 bool *past);
