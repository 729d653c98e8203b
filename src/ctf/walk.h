/*
 * Goes through the packets of one stream in order: across its files, and past damage. Some
 * producers give one stream id to files that overlap in time, so it is damage only if time runs
 * backward within a file.
 */
#pragma once

#include "ctf/catalog.h"
#include "ctf/cursor.h"

/* How far a walk is in one file. */
struct traza_place {
	uint64_t offset;    /* of the next packet */
	uint64_t unscanned; /* where a search for packets among junk may start */
	int64_t time;	    /* the next packet does not come before this and @sequence_number */
	uint64_t sequence_number;
	bool waiting; /* for the rest of the next packet to be written */
};

/* Start from { .stream = ..., .pass = ... }; both are borrowed. */
struct traza_walk {
	const struct traza_stream *stream;
	const struct traza_pass *pass;
	struct traza_place *places; /* for the stream's files */
	size_t place_count;
	size_t place_capacity;
	size_t *queue; /* a heap of the files that may have more, by their next packets */
	size_t queue_count;
	size_t queue_capacity;
	bool ended;
	bool jumped;  /* over packets, so their counters are unknown */
	bool damaged; /* since the last packet */
	uint64_t clock;
	uint64_t serial; /* of the last packet */

	struct traza_last_packet {
		const struct traza_file *file; /* NULL before the first */
		uint64_t size, begin_cycles, end_cycles, discarded, sequence_number;
		int64_t end;
	} last;
};

/* Takes in the files that the stream has now, and moves in each to shortly before @time. */
struct traza_error *traza_walk_prepare(struct traza_walk *walk, struct traza_window *window,
				       int64_t time);
/* Reads the next packet that may have events of the pass into @frame, and reports losses. */
struct traza_error *traza_walk_next(struct traza_walk *walk, struct traza_window *window,
				    struct traza_frame *frame, bool *found);
/* Takes what the next packet needs to know from @cursor, which has finished the last. */
void traza_walk_carry(struct traza_walk *walk, const struct traza_cursor *cursor);
/* Closes the files that were read to their end and deleted, and returns how many. */
size_t traza_walk_close_deleted(struct traza_walk *walk);
void traza_walk_cleanup(struct traza_walk *walk);
