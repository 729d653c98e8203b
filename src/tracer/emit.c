/*
 * The entry points for events, and their fast path: one channel takes the event, and the thread's
 * chunk has room. At the first sign of anything else, traza_spread() starts over.
 */
#include "pool/clock.h"
#include "tracer/payload.h"
#include "tracer/site.h"
#include "tracer/spread.h"
#include "tracer/writer.h"

/* How far ahead of the writing the chunk's memory is fetched. */
#define PREFETCH_BYTES 512

/* The caller's stack pointer, which is the same whichever entry point it calls. */
#define CALLER_FRAME() ((uintptr_t)__builtin_dwarf_cfa())

#define NOT_BEGUN ((struct traza_begun){ 0 })

enum shape {
	NO_FIELDS,
	FIXED_FIELDS,
	ANY_FIELDS
};

TRAZA_INLINE unsigned int lane_of(uint64_t direct)
{
	return (unsigned int)(direct >> 48);
}

TRAZA_INLINE uint64_t takers_of(uint64_t direct)
{
	return traza_takers((uint32_t)direct, lane_of(direct));
}

/* With level 0 marked. Returns the time of the event, or 0 if it was not written. */
TRAZA_INLINE uint64_t write_direct(const struct traza_class *class, uint64_t direct,
				   const uint64_t *values, enum shape shape)
{
	struct traza_payload payload;
	struct traza_writer writer;

	if (TRAZA_UNLIKELY((uint32_t)direct != traza_generation_now()))
		return 0;
	if (shape == ANY_FIELDS) {
		traza_payload_measure(&payload, class, values);
		if (TRAZA_UNLIKELY(payload.cut))
			return 0;
	} else {
		payload.size = shape == NO_FIELDS ? 0 : class->fixed_size;
	}
	if (!traza_writer_resume(&writer, lane_of(direct), 0))
		return 0;

	uint64_t now = traza_clock_read(TRAZA_CLOCK_BEST);
	uint64_t previous = atomic_load_explicit(&writer.chunk->last, memory_order_relaxed);

	if (TRAZA_UNLIKELY(now - previous >= TRAZA_HEADER_TIME_SPAN ||
			   !traza_writer_has_room(&writer, payload.size))) {
		traza_writer_release(&writer);
		return 0;
	}

	char *at = traza_writer_position(&writer);

	__builtin_prefetch(at + PREFETCH_BYTES, 1);
	at = traza_put_short_header(at, (uint16_t)(direct >> 32), now);
	if (shape == FIXED_FIELDS)
		at = traza_payload_put_fixed(at, class, values);
	else if (shape == ANY_FIELDS)
		at = traza_payload_put(at, &payload, class, values);
	traza_writer_commit(&writer, at, now);
	return now;
}

/* @begun is of the scope that this event ends, if it ends one. */
TRAZA_INLINE struct traza_begun emit(struct traza_class *class, const uint64_t *values,
				     uintptr_t frame, enum shape shape,
				     const struct traza_begun *begun)
{
	if (TRAZA_LIKELY(!traza_thread.frames[0])) {
		/* The mark comes first: from here on, no handler can give this level a new chunk.
		 */
		traza_thread_mark(0, frame);

		uint64_t direct = atomic_load_explicit(&class->direct, memory_order_acquire);
		bool follows = !begun || begun->takers == takers_of(direct);
		uint64_t time = follows ? write_direct(class, direct, values, shape) : 0;

		traza_thread_mark(0, 0);
		if (TRAZA_LIKELY(time))
			return (struct traza_begun){ takers_of(direct), time };
	}
	return traza_spread(class, values, frame, begun ? *begun : NOT_BEGUN);
}

/* Apart, so that events of numbers alone need no stack frame. */
static TRAZA_NOINLINE struct traza_begun emit_any(struct traza_class *class, const uint64_t *values,
						  uintptr_t frame)
{
	return emit(class, values, frame, ANY_FIELDS, NULL);
}

TRAZA_INLINE struct traza_begun emit_site(const struct traza_site *site, const uint64_t *values,
					  uintptr_t frame)
{
	struct traza_class *class = traza_site_class(site);

	/* Only a debugger wants it. */
	if (TRAZA_UNLIKELY(!class))
		return NOT_BEGUN;
	if (class->variable)
		return emit_any(class, values, frame);
	return emit(class, values, frame, FIXED_FIELDS, NULL);
}

void traza_site_emit(struct traza_site *site, const uint64_t *values)
{
	emit_site(site, values, CALLER_FRAME());
}

struct traza_begun traza_site_begin(struct traza_site *site, const uint64_t *values)
{
	return emit_site(site, values, CALLER_FRAME());
}

static TRAZA_NOINLINE void end_watched(struct traza_site *site, struct traza_begun begun,
				       uintptr_t frame)
{
	traza_site_fire_probe(site, NULL);
	if (begun.takers)
		traza_spread(traza_site_class(site)->end, NULL, frame, begun);
}

void traza_site_end(struct traza_site *site, uint64_t takers, uint64_t time)
{
	struct traza_begun begun = { takers, time };

	if (TRAZA_UNLIKELY(traza_site_is_watched(site)))
		end_watched(site, begun, CALLER_FRAME());
	else if (TRAZA_LIKELY(takers))
		emit(traza_site_class(site)->end, NULL, CALLER_FRAME(), NO_FIELDS, &begun);
}
