/*
 * Gathers an event's fields, as a provider hands them over one by one, and then emits it. Stages
 * are the process's, not a thread's, so a field's expression or a signal handler may have events
 * too.
 */
#pragma once

#include "pool/packed.h"
#include "tracer/chars.h"
#include "tracer/source.h"
#include "tracer/thread.h"

#define TRAZA_STAGES 64 /* beyond so many at once, each event maps its own */

/* Its members are private. */
struct traza_stage {
	_Alignas(64) _Atomic bool taken;
	bool mapped;
	bool cut;
	uint8_t hidden; /* the flag of the fields that it takes at present */
	struct traza_class *class;
	char *at; /* where a plain event goes on; else NULL */
	const struct traza_packed_field *next;
	const struct traza_packed_field *end;
	size_t size;
	size_t hidden_size;
	size_t spare; /* what strings and sequences may still take */
	_Alignas(8) char bytes[2 * TRAZA_EVENT_SIZE_MAX];
};

extern struct traza_stage traza_stages[TRAZA_STAGES] __attribute__((visibility("hidden")));

/* Returns NULL if memory has run out; the event is then counted as lost. */
struct traza_stage *traza_stage_open(struct traza_class *class);

/*
 * Adds the next field that is not hidden. @size is in bytes, without a string's NUL, and text may
 * end sooner. What does not fit in an event is cut.
 */
void traza_stage_put(struct traza_stage *stage, const void *bytes, size_t size);
/* Between these two, which come before any other field, it takes the hidden ones instead. */
void traza_stage_begin_hidden(struct traza_stage *stage);
void traza_stage_end_hidden(struct traza_stage *stage);

/* Emits the event, and frees the stage. */
void traza_stage_close(struct traza_stage *stage);

/* The stage that comes @skip after this thread's usual one, if it is free. */
TRAZA_INLINE struct traza_stage *traza_stage_try(uint32_t skip)
{
	struct traza_stage *stage =
		&traza_stages[(traza_thread.number / TRAZA_LEVELS + skip) % TRAZA_STAGES];

	/* Acquire, pairs with traza_stage_free(). */
	return atomic_exchange_explicit(&stage->taken, true, memory_order_acquire) ? NULL : stage;
}

TRAZA_INLINE void traza_stage_free(struct traza_stage *stage)
{
	atomic_store_explicit(&stage->taken, false, memory_order_release);
}

/* Returns @width. Sizes that the compiler knows need no call. */
TRAZA_INLINE size_t traza_stage_copy_scalar(char *at, const void *bytes, size_t width)
{
	if (width == 8)
		memcpy(at, bytes, 8);
	else if (width == 4)
		memcpy(at, bytes, 4);
	else if (width == 2)
		memcpy(at, bytes, 2);
	else
		*at = *(const char *)bytes;
	return width;
}

/*
 * A plain event has only numbers and strings, hides none, and is known to fit. Its fields are then
 * appended as they come, with no look at its class. Returns NULL if the usual stage is taken.
 */
TRAZA_INLINE struct traza_stage *traza_stage_open_plain(struct traza_class *class)
{
	struct traza_stage *stage = traza_stage_try(0);

	if (stage) {
		stage->class = class;
		stage->at = stage->bytes;
	}
	return stage;
}

/* These three take a stage of either kind, and are quick for a plain one. */
TRAZA_INLINE void traza_stage_put_bytes(struct traza_stage *stage, const void *bytes, size_t size)
{
	char *at = stage->at;

	if (TRAZA_LIKELY(at))
		stage->at = at + traza_stage_copy_scalar(at, bytes, size);
	else
		traza_stage_put(stage, bytes, size);
}

TRAZA_INLINE void traza_stage_put_string(struct traza_stage *stage, const char *text, size_t length)
{
	if (TRAZA_LIKELY(stage->at))
		stage->at = traza_chars_put(stage->at, text, length);
	else
		traza_stage_put(stage, text, length);
}

TRAZA_INLINE void traza_stage_finish(struct traza_stage *stage)
{
	if (TRAZA_UNLIKELY(!stage->at)) {
		traza_stage_close(stage);
		return;
	}
	traza_packed_emit_whole(stage->class, stage->bytes, (size_t)(stage->at - stage->bytes));
	traza_stage_free(stage);
}
