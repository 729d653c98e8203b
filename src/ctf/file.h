/*
 * Stream files, and the windows through which they are read. They are read and not mapped, so a
 * file that shrinks is a short read instead of a signal, and none is too large for 32 bits.
 */
#pragma once

#include <pthread.h>

#include "ctf/event.h"

/* What the threads of one reader write to together. */
struct traza_ledger {
	pthread_mutex_t lock;
	uint64_t progress; /* bytes */
	uint64_t serial;   /* the highest that was handed out for packets */
	struct traza_damage {
		struct traza_error *err;
		uint64_t offset;
		bool told; /* a caller has its message, which must stay */
	} * damage;
	size_t damage_count;
	size_t damage_capacity;
};

struct traza_file {
	char *path;
	struct traza_ledger *ledger;
	const struct traza_trace *trace;
	int fd;	       /* -1 if descriptors are scarce: each read then opens @path */
	bool archived; /* @fd is borrowed, and has this file at @base */
	uint64_t base;
	uint64_t size;
	bool any_uuid; /* its first packet has another UUID than its metadata */
	size_t damage; /* 1 + its place in the ledger, or 0; under the ledger's lock */

	uint64_t searched;     /* its size when it was last found to have no packet */
	bool placed;	       /* it is in a stream, and these describe its first good packet */
	uint64_t first_offset; /* bytes */
	int64_t first_time;
};

/* Reads up to @length bytes. A failure, or a file shorter than it was, is recorded as damage. */
size_t traza_file_fetch(struct traza_file *file, uint64_t offset, void *out, size_t length);
/* Takes @err. Only the earliest place in each file is kept. Returns @err if it is no damage. */
struct traza_error *traza_file_damage(struct traza_file *file, uint64_t offset,
				      struct traza_error *err);
/* Whether a short last packet is a write in progress. */
bool traza_file_is_growing(const struct traza_file *file);

/* Takes @err, which is damage that belongs to no stream file. */
struct traza_error *traza_ledger_add(struct traza_ledger *ledger, struct traza_error *err);
/* Adds to one of the counters of @ledger, and returns the sum. */
uint64_t traza_ledger_count(struct traza_ledger *ledger, uint64_t *counter, uint64_t amount);
void traza_ledger_cleanup(struct traza_ledger *ledger);

#define TRAZA_WINDOW_MIN ((size_t)4 << 10)
#define TRAZA_WINDOW_MAX ((size_t)128 << 10)

/* A piece of one file, with TRAZA_EVENT_SLACK bytes after it. Start from { .most = N }. */
struct traza_window {
	size_t most;  /* bytes to read ahead, once reading proves to be sequential */
	size_t ahead; /* the same, for now */
	const struct traza_file *file;
	uint64_t offset;
	size_t length;
	uint8_t *data;
	size_t capacity;
};

/* The bytes from @offset of @file that @window holds. */
static inline size_t traza_window_holds(const struct traza_window *window,
					const struct traza_file *file, uint64_t offset)
{
	if (window->file != file || offset - window->offset > window->length)
		return 0;
	return window->length - (size_t)(offset - window->offset);
}

static inline const uint8_t *traza_window_at(const struct traza_window *window, uint64_t offset)
{
	return window->data + (offset - window->offset);
}

/* Makes @window hold @want bytes from @offset, or all that the file has; *@held says how many. */
struct traza_error *traza_window_load(struct traza_window *window, struct traza_file *file,
				      uint64_t offset, size_t want, size_t *held);
void traza_window_cleanup(struct traza_window *window);
