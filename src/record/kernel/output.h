/*
 * One kernel trace that is being written: a file for each stream. It is valid at every moment, and
 * whatever a stream's position passes over is counted in it as lost. One thread at a time.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "record/kernel/packet.h"

#define TRAZA_KERNEL_FOLDER "kernel"

/* What tells one stream from the others, in every trace of a recording. */
struct traza_kstream_key {
	char name[56]; /* of its file */
	uint32_t id;
	uint32_t cpu;
	uint8_t class;
};

struct traza_kstream {
	struct traza_kstream_key key;
	uint64_t position;
	uint64_t events;
	uint64_t size;
	struct traza_kpacket last; /* if it has any */
};

struct traza_koutput {
	int folder;
	uint8_t uuid[TRAZA_UUID_SIZE];
	uint64_t time; /* from which its losses count */
	uint64_t metadata_bytes;
	uint64_t bytes; /* these three are of all its streams */
	uint64_t events;
	uint64_t lost;
	uint64_t state_events;		/* among @events */
	int failure;			/* the errno value of the first write that failed */
	struct traza_kstream **streams; /* by id */
	size_t capacity;
	size_t stream_count;
};

/* Makes its folder in @parent, or with @resume takes up the one that is there. */
struct traza_error *traza_koutput_open(int parent, const uint8_t *uuid, uint64_t time, bool resume,
				       struct traza_koutput **out);
/* Replaces the metadata by @text. Returns 0 or an errno value. */
int traza_koutput_describe(struct traza_koutput *output, const struct traza_text *text);

/*
 * Adds a stream that starts at @position; or, if its file exists, goes on after the last whole
 * packet of that. It gets its file with its first event or loss. NULL if memory has run out.
 */
struct traza_kstream *traza_koutput_add_stream(struct traza_koutput *output,
					       const struct traza_kstream_key *key,
					       uint64_t position);
/* NULL if it was not added. */
struct traza_kstream *traza_koutput_stream(const struct traza_koutput *output, uint32_t id);

/* Writes @packet, whose header it completes, unless it is there already. Returns whether it is. */
bool traza_koutput_append(struct traza_koutput *output, struct traza_kstream *stream,
			  struct traza_kpacket *packet);
/* Counts all up to @position as lost by @time. It takes no room if the file has a packet. */
void traza_koutput_settle(struct traza_koutput *output, struct traza_kstream *stream,
			  uint64_t position, uint64_t time);
/* Counts @count more as lost at @time, and not in all the time since the stream's last packet. */
void traza_koutput_lose_at(struct traza_koutput *output, struct traza_kstream *stream,
			   uint64_t count, uint64_t time);
/* Appends the newest packets of a stream of @from, about @bytes of them, to its twin in @to. */
void traza_koutput_copy_newest(struct traza_koutput *to, const struct traza_koutput *from,
			       uint32_t id, uint64_t bytes);

/* Gives up the room that it holds for the last losses. */
void traza_koutput_release_room(struct traza_koutput *output);
/* The most that its last losses and its finish can add. */
uint64_t traza_koutput_closing_bytes(const struct traza_koutput *output);
/* Marks the trace as complete, even on a full disk. */
void traza_koutput_finish(struct traza_koutput *output);
void traza_koutput_free(struct traza_koutput *output); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(koutput)
