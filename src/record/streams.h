/*
 * The stream files of one channel. Readers need the packets of a file in time order, so a packet
 * goes to the file that ended last before it begins, or to a new one.
 */
#pragma once

#include "record/notes.h"
#include "record/packet.h"

#define TRAZA_RUNS_MAX 256 /* in one write */

struct traza_stream_file {
	uint64_t end; /* the time at which its last packet ends */
	uint64_t size;
	uint64_t used; /* when it was last written, by the set's own count */
	int fd;	       /* or -1 */
};

/* Whole packets that follow each other in a file. */
struct traza_extent {
	uint64_t begin; /* the time of the first */
	uint64_t at;
	uint32_t size;
	uint32_t file;
};

struct traza_streams {
	int folder; /* borrowed, as are the next two */
	const char *name;
	const uint8_t *uuid;
	unsigned int channel;

	struct traza_stream_file *files;
	size_t count;
	size_t capacity;
	size_t open;
	uint64_t writes;
	uint64_t bytes;
	struct traza_extent *recent; /* a ring of the latest that were written */
	uint64_t extents;	     /* that were ever put there */
};

struct traza_stream_name {
	char text[TRAZA_CHANNEL_NAME_MAX + 32];
};

struct traza_stream_name traza_streams_file_name(const struct traza_streams *streams, size_t index);

/*
 * Appends a packet for each of @runs, which follow each other in time. Sets *@written to the number
 * that are on disk; a file never keeps part of one. Returns 0 or an errno value.
 */
int traza_streams_append(struct traza_streams *streams, const struct traza_stretch *runs,
			 size_t count, size_t *written);

/*
 * Reads back about the last @bytes that begin by @until, and all that was appended after them:
 * oldest first, some packets at a time.
 */
void traza_streams_read_recent(struct traza_streams *streams, uint64_t bytes, uint64_t until,
			       void (*visit)(void *context, const char *packets, size_t size),
			       void *context);

/* Closes the files. They are opened again as they are needed. */
void traza_streams_rest(struct traza_streams *streams);
void traza_streams_cleanup(struct traza_streams *streams);
