/* A pool as its recorder holds it: the file, the mapping, and a private copy of its shape. */
#pragma once

#include "record/locks/book.h"
#include "record/notes.h"
#include "record/runtime.h"
#include "select/rules.h"

#define TRAZA_BUFFER_DEFAULT ((uint64_t)32 << 20)
#define TRAZA_BUFFER_MIN ((uint64_t)TRAZA_CHUNKS_MIN * TRAZA_CHUNK_SIZE_MIN)
#define TRAZA_BUFFER_MAX ((uint64_t)TRAZA_CHUNKS_MAX * TRAZA_CHUNK_SIZE_MAX)

struct traza_channel_spec {
	char name[TRAZA_CHANNEL_NAME_MAX + 1];
	uint64_t buffer; /* in bytes; 0 is the default, or less if only less fits */
	enum traza_full_mode full;
	const struct traza_rules *rules;
	uint32_t annex_size; /* for pool/sums.h */
};

struct traza_buffer {
	int fd; /* -1 for a copy in memory, in which no process lives */
	struct traza_pool *pool;
	struct traza_pool_shape shape;
	uint32_t rules_version;
	struct traza_book *book; /* NULL unless locks are recorded */
};

/*
 * Makes the pool @id in @runtime, with all its memory, and locks it as a living recorder's. Its
 * clock and its rules are to be set before it is posted. A size that does not fit is refused.
 */
struct traza_error *traza_buffer_create(struct traza_runtime *runtime, uint64_t id,
					const struct traza_channel_spec *channels, size_t count,
					struct traza_buffer **out);
/* Writers of a @patient pool wait for a snapshot, where they would else drop events. */
void traza_buffer_set_notes(struct traza_buffer *buffer, const struct traza_notes *notes,
			    bool patient);
/* Programs take them up when the gate is next raised. @trigger may be NULL. */
struct traza_error *traza_buffer_set_rules(struct traza_buffer *buffer,
					   const struct traza_channel_spec *channels,
					   const struct traza_rules *trigger, bool paused);

/* Makes it a pool of sums, once its rules are set and before it is posted. */
struct traza_error *traza_buffer_add_question(struct traza_buffer *buffer, const void *question,
					      uint32_t size);

/* Whether the process with @number in this pool still runs the program that took it. */
bool traza_buffer_process_lives(const struct traza_buffer *buffer, uint32_t number, uint32_t pid);
/* The events that a channel's writers have dropped, as the pool has it. */
uint64_t traza_buffer_dropped(const struct traza_buffer *buffer, unsigned int channel);

/* Removes the file. Closed chunks give their memory back, though a program still maps them. */
void traza_buffer_remove(struct traza_buffer *buffer, const struct traza_runtime *runtime);
void traza_buffer_free(struct traza_buffer *buffer); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(buffer)

static inline struct traza_chunk *traza_buffer_chunk(const struct traza_buffer *buffer,
						     unsigned int channel, uint32_t index)
{
	return &traza_pool_chunks(buffer->pool, &buffer->shape.channels[channel])[index];
}

static inline char *traza_buffer_data(const struct traza_buffer *buffer, unsigned int channel,
				      uint32_t index)
{
	return traza_pool_data(buffer->pool, &buffer->shape.channels[channel], index);
}

static inline bool traza_buffer_is_ring(const struct traza_buffer *buffer, unsigned int channel)
{
	return buffer->shape.channels[channel].full == TRAZA_FULL_OVERWRITE;
}
