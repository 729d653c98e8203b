/*
 * The way from one CPU's ring in one instance to packets. Pages are read straight into shared
 * memory and packets are made there, and the lane's state is committed between the steps. So
 * another process can go on from wherever a recorder was killed, and miss or repeat no event.
 */
#pragma once

#include "kernel/instance.h"
#include "kernel/kplan.h"
#include "record/kernel/log.h"
#include "record/kernel/output.h"
#include "record/kernel/threads.h"

struct traza_klane_state {
	struct traza_page_cursor cursor; /* after the last record that was dealt with */
	uint64_t position;		 /* as in a packet */
	uint64_t overwritten;		 /* in the kernel's ring, as far as they are counted */
	uint64_t refused;		 /* likewise */
	uint64_t begin;			 /* of the open packet */
	uint64_t end;			 /* the time of the last event, in whichever packet */
	uint32_t size;			 /* of the open packet, with its header */
	uint32_t events;
	uint8_t page; /* that the cursor is in. The other is empty, or comes next. */
	bool closing; /* the packet may have been passed on already */
};

/* Two pages and the open packet follow it. */
struct traza_klane_shared {
	uint32_t cpu;
	_Atomic uint32_t current; /* of @states */
	struct traza_klane_state states[2];
	/* Where its stream starts, and what earlier pieces hold, for an even and an odd piece. */
	struct traza_klane_start {
		uint64_t position;
		uint64_t events;
	} starts[2];
};

/* What the lanes of one instance have in common. */
struct traza_klane_setting {
	struct traza_page_layout layout;
	struct traza_instance instance;
	enum traza_kstream_class class;
	unsigned int channel;
	uint32_t packet_size;	/* at which a packet is closed */
	struct traza_klog *log; /* where packets go; if NULL, to @save */
	/* Returns false to have the lane keep @packet, and stop. */
	bool (*save)(void *context, struct traza_kpacket *packet);
	void *context;
};

struct traza_klane {
	struct traza_klane_state state;
	struct traza_page_record record; /* the next one, if traza_klane_look() found one */
	struct traza_page_cursor ahead;	 /* after that, and with its time */
	struct traza_page_cursor peek;
	uint8_t peek_page;

	const struct traza_klane_setting *setting;
	struct traza_klane_shared *shared;
	char *pages[2];
	char *packet;
	int ring; /* -1 if it cannot be read */
	struct traza_kstream_key key;
	struct traza_kthread idle;
	uint64_t elsewhere; /* in recovery: the events that another trace accounts for */
};

/* The shared memory that one takes, a multiple of 64 bytes. */
size_t traza_klane_size(const struct traza_page_layout *layout, uint32_t packet_size);
/* Goes on from the state at @shared, which is all zeros but for the CPU in a new one. */
void traza_klane_init(struct traza_klane *lane, const struct traza_klane_setting *setting,
		      struct traza_klane_shared *shared);

/* Goes to the next page, if the kernel has one. */
bool traza_klane_turn_page(struct traza_klane *lane);

/* Finds the next record, and leaves it in the lane. False if there is none yet. */
TRAZA_INLINE bool traza_klane_look(struct traza_klane *lane)
{
	for (;;) {
		lane->ahead = lane->state.cursor;
		if (traza_page_next(&lane->setting->layout, lane->pages[lane->state.page],
				    &lane->ahead, &lane->record))
			return true;
		if (!traza_klane_turn_page(lane))
			return false;
	}
}

/* The records after that one, as far as the end of the next page. NULL at the end. */
const void *traza_klane_peek(struct traza_klane *lane, bool first, size_t *size);

/* Passes on the open packet, if it has events. False if it is kept, and nothing may be added. */
bool traza_klane_close(struct traza_klane *lane);
/* For a ring that is off and empty: counts the losses that no page has told of. */
bool traza_klane_reckon(struct traza_klane *lane);
