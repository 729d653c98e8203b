/*
 * The file that holds the summaries of a set of traces. It is a cache, in the machine's own byte
 * order and layout, and is never migrated: its key covers the program that wrote it.
 *
 * A row (a thread, a CPU, ...) has lanes. A lane is a series of stripes that do not overlap, kept
 * as a tree of knots. A knot sums up all below it, so drawing stops at the first knot that fits in
 * a pixel, and takes the same time however long the lane is. Each knot has a check of what it
 * points to, so only what is read is verified.
 *
 *	head | leaves and knots, in no order | index, rows, lanes, labels, gaps, notes, cells, text
 */
#pragma once

#include "base/util.h"

#define TRAZA_SUMMARY_MAGIC UINT64_C(0x31776569767a7274) /* "trzview1" */
#define TRAZA_LEAF_STRIPES 32
#define TRAZA_KNOT_CHILDREN 16
#define TRAZA_MAX_SCOPE_DEPTH 128
#define TRAZA_MAX_OVERLAP 32 /* lanes for the requests of a device, and the like */

enum traza_row_kind {
	TRAZA_ROW_THREAD,
	TRAZA_ROW_CPU,
	TRAZA_ROW_IRQ,
	TRAZA_ROW_SOFTIRQ,
	TRAZA_ROW_DEVICE,
	TRAZA_ROW_KINDS,
};

/* In the order in which they are shown. */
enum traza_lane_kind {
	TRAZA_LANE_STATE,
	TRAZA_LANE_SCOPE,
	TRAZA_LANE_ASYNC,
	TRAZA_LANE_SYSCALL,
	TRAZA_LANE_LOCK,
	TRAZA_LANE_EVENT,
	TRAZA_LANE_RUNNING,
	TRAZA_LANE_HANDLER,
	TRAZA_LANE_REQUEST,
	/* These two hold arrows, whose label is twice the row that they come from. */
	TRAZA_LANE_WAKEUP,
	TRAZA_LANE_HANDOFF,
	TRAZA_LANE_KINDS,
};

enum traza_label_class {
	TRAZA_LABEL_RUNNING, /* up to TRAZA_LABEL_SOFTIRQ, a CPU is in use */
	TRAZA_LABEL_SYSCALL,
	TRAZA_LABEL_THREAD,
	TRAZA_LABEL_IRQ,
	TRAZA_LABEL_SOFTIRQ,
	TRAZA_LABEL_INTERRUPTED,
	TRAZA_LABEL_WAITING,
	TRAZA_LABEL_BLOCKED,
	TRAZA_LABEL_IO,
	TRAZA_LABEL_UNKNOWN,
	TRAZA_LABEL_SCOPE,
	TRAZA_LABEL_UNFINISHED,
	TRAZA_LABEL_LOCK,
	TRAZA_LABEL_CONDITION,
	TRAZA_LABEL_EVENT,
	TRAZA_LABEL_REQUEST,
	TRAZA_LABEL_CLASSES,
};

/* A label is twice its index, and 1 more if a CPU is in use under it. */
#define TRAZA_LABEL_BUSY 1U

struct traza_stripe {
	int64_t begin, end;
	uint32_t label;
};

struct traza_knot {
	int64_t begin, end;
	uint64_t busy_ns;
	uint64_t offset; /* of what is below, from the array that holds this knot; it wraps */
	uint32_t count;	 /* of stripes; it saturates */
	uint32_t label;	 /* that prevails */
	uint32_t check;
	uint16_t bytes;	   /* of what is below */
	uint16_t children; /* knots; 0 if stripes are below, each as three LEB128 numbers */
};

struct traza_summary_key {
	uint64_t place;	   /* of the traces: it names the file */
	uint64_t state[2]; /* of their files, and of this program */
};

struct traza_summary_head {
	uint64_t magic;
	struct traza_summary_key key;
	uint64_t index_offset;
	uint64_t index_bytes; /* to the end of the file */
	uint64_t index_check;
};

/* Events are counted in cells of 2^shift nanoseconds. */
struct traza_ruling {
	int64_t first, last;
	uint32_t shift;
	uint32_t count;
};

struct traza_summary_index {
	struct traza_ruling ruling;
	uint64_t events;
	uint64_t lost_events, lost_packets, lost_earlier;
	uint32_t rows, lanes, labels, gaps, notes, text_bytes;
};

/* Below, a name or a text is an offset in the text. */

struct traza_summary_row {
	int64_t number; /* a tid as traza_why_thread() gives it, or that of a CPU or an IRQ */
	int64_t pid;	/* -1 if it is unknown */
	int64_t first, last;
	uint32_t kind;
	uint32_t name, process;
	uint32_t first_lane, lane_count;
	uint32_t shown_lanes; /* those before the arrows */
};

struct traza_summary_lane {
	struct traza_knot root; /* its offset is from the start of the file */
	uint32_t kind, depth;
};

struct traza_summary_label {
	int64_t tid; /* of TRAZA_LABEL_THREAD; else -1 */
	uint32_t class, text;
};

/* Events were lost somewhere in it. Gaps are sorted by their begins. */
struct traza_summary_gap {
	int64_t begin, end;
	uint64_t events, packets;
};

struct traza_summary_note {
	uint32_t is_damage; /* else a limit was reached */
	uint32_t text;
};

/* For accidents, not for adversaries. */
uint64_t traza_summary_hash(uint64_t seed, const void *bytes, size_t length);

/* Cells for events from @first to @last, in traces of @bytes. */
struct traza_ruling traza_ruling_make(int64_t first, int64_t last, uint64_t bytes);

static inline uint32_t traza_ruling_cell(const struct traza_ruling *ruling, int64_t time)
{
	uint64_t cell = ((uint64_t)time - (uint64_t)ruling->first) >> ruling->shift;

	return time < ruling->first ? 0 : (uint32_t)MIN(cell, ruling->count - 1);
}

static inline int64_t traza_ruling_time(const struct traza_ruling *ruling, uint32_t cell)
{
	return (int64_t)((uint64_t)ruling->first + ((uint64_t)cell << ruling->shift));
}

/* From @begin to @end, which is no earlier. */
static inline uint64_t traza_time_between(int64_t begin, int64_t end)
{
	return (uint64_t)end - (uint64_t)begin;
}

/* Finds the label that has most of the weight, if any has. Start from { 0 }. */
struct traza_vote {
	uint32_t label;
	uint64_t lead;
};

static inline void traza_vote_cast(struct traza_vote *vote, uint32_t label, uint64_t weight)
{
	bool agrees = label == vote->label;
	bool wins = weight > vote->lead;

	vote->lead = agrees ? vote->lead + weight
		     : wins ? weight - vote->lead
			    : vote->lead - weight;
	vote->label = wins ? label : vote->label;
}

/* Adds @next to @gap, which begins no later, if at most @near nanoseconds lie between them. */
bool traza_gap_absorb(struct traza_summary_gap *gap, const struct traza_summary_gap *next,
		      uint64_t near);
