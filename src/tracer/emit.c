/*
 * The entry points for events, and their fast path: one channel takes the event, and the thread's
 * chunk has room. At the first sign of anything else, traza_spread() starts over.
 */
#include "pool/clock.h"
#include "pool/packed.h"
#include "tracer/operands.h"
#include "tracer/payload.h"
#include "tracer/seat.h"
#include "tracer/site.h"
#include "tracer/source.h"
#include "tracer/spread.h"
#include "tracer/sums.h"
#include "tracer/writer.h"

/* How far ahead of the writing the chunk's memory is fetched. */
#define PREFETCH_BYTES 512
/* Strings below this size are written without being measured first. */
#define SHORT_BYTES 256

/* The caller's stack pointer, which is the same whichever entry point it calls. */
#define CALLER_FRAME() ((uintptr_t)__builtin_dwarf_cfa())

#define NOT_BEGUN ((struct traza_begun){ 0 })

static const uint64_t no_values[1];

enum shape {
	NO_FIELDS,
	FIXED_FIELDS,
	WITH_TEXT,
	PACKED,
	SHORT_PACKED, /* copied with no call */
	PLAIN_WORDS,
};

/* The takers of a begin on the fast path are its direct word, less the id. */
TRAZA_INLINE uint64_t takers_of(uint64_t direct)
{
	return direct & ~TRAZA_DIRECT_ID;
}

/* Returns NULL if a string is not short. The class has no arrays. */
TRAZA_INLINE char *put_short_fields(char *at, const struct traza_class *class,
				    const uint64_t *values)
{
	for (size_t i = 0; i < class->count; i++) {
		size_t limit = SHORT_BYTES;

		if (!(class->variable & (1U << i))) {
			at = traza_put_integer(at, values[i], class->widths[i]);
			continue;
		}
		if (traza_class_record(class)->types[i] == TRAZA_TYPE_TEXT)
			limit = MIN(traza_value_length(class, values, i), SHORT_BYTES);
		if (TRAZA_UNLIKELY(!values[i] || limit == 0))
			return NULL;

		size_t length = traza_chars_short_length(traza_value_address(values[i]), limit);

		if (TRAZA_UNLIKELY(length == SHORT_BYTES))
			return NULL;
		at = traza_chars_put(at, traza_value_address(values[i]), length);
	}
	return at;
}

TRAZA_INLINE char *put_plain_words(char *at, const struct traza_class_record *record,
				   const uint64_t *words)
{
	const struct traza_packed_field *field = traza_packed_fields(record);

	for (size_t i = 0, count = record->packed.count; i < count; i++)
		at = traza_put_integer(at, traza_get_integer((const char *)words + 8 * i, 8),
				       field[i].width);
	return at;
}

TRAZA_INLINE char *put_fields(char *at, const struct traza_class *class, const uint64_t *values,
			      enum shape shape)
{
	if (shape == NO_FIELDS)
		return at;
	if (shape == WITH_TEXT)
		return put_short_fields(at, class, values);
	if (shape == PACKED)
		return traza_payload_put_packed(at, values);
	if (shape == SHORT_PACKED)
		return traza_payload_put_short(at, values);
	if (shape == PLAIN_WORDS)
		return put_plain_words(at, traza_class_record(class), values);
	/* By offset, so that no store waits for the one before. */
	for (unsigned int i = 0, count = class->count; i < count; i++)
		traza_put_integer(at + class->offsets[i], values[i], class->widths[i]);
	return at + class->fixed_size;
}

/* With level 0 marked. Returns false if the event was not written. */
TRAZA_INLINE bool write_direct(const struct traza_class *class, uint64_t direct,
			       const uint64_t *values, enum shape shape, uint64_t now)
{
	const struct traza_recent *recent = &traza_thread.recent;

	if (TRAZA_UNLIKELY((direct & ~TRAZA_DIRECT_ID) != recent->key ||
			   recent->birth !=
				   atomic_load_explicit(&traza_self.birth, memory_order_relaxed)))
		return false;

	struct traza_writer writer = { recent->chunk, recent->data, recent->idle };

	if (!traza_writer_take(&writer))
		return false;

	uint64_t previous = atomic_load_explicit(&writer.chunk->last, memory_order_relaxed);
	uint32_t most = shape == WITH_TEXT ? class->count * SHORT_BYTES
			: shape == PACKED || shape == SHORT_PACKED
				? (uint32_t)values[TRAZA_PACKED_SIZE]
			: shape == PLAIN_WORDS ? class->fixed_size
					       : 0;
	char *at = NULL;

	if (TRAZA_LIKELY(now - previous < TRAZA_HEADER_TIME_SPAN &&
			 traza_fill_bytes(writer.fill) + most <= recent->limit)) {
		at = traza_writer_position(&writer);
		__builtin_prefetch(at + PREFETCH_BYTES, 1);
		at = put_fields(traza_put_short_header(at, (uint16_t)(direct >> 32), now), class,
				values, shape);
		if (shape != WITH_TEXT || TRAZA_LIKELY(at)) {
			traza_writer_commit(&writer, at, now);
			return true;
		}
	}
	traza_writer_release(&writer);
	return false;
}

/* For a @direct word of this generation. Returns the event's time, or 0 if it was not written. */
TRAZA_INLINE uint64_t try_direct(const struct traza_class *class, uint64_t direct,
				 const uint64_t *values, uintptr_t frame, enum shape shape)
{
	if (TRAZA_UNLIKELY(traza_thread.frames[0]))
		return 0;

	/* The clock is read first, and the CPU does the rest while it waits for that. */
	uint64_t now = traza_clock_read(TRAZA_CLOCK_BEST);

	traza_thread_mark(0, frame);

	bool written = write_direct(class, direct, values, shape, now);

	traza_thread_mark(0, 0);
	return written ? now : 0;
}

static TRAZA_NOINLINE struct traza_begun
emit_passed(struct traza_class *class, const uint64_t *values, uintptr_t frame, uint64_t sifted)
{
	uint64_t time = class->is_packed  ? try_direct(class, sifted, values, frame, PACKED)
			: class->variable ? try_direct(class, sifted, values, frame, WITH_TEXT)
					  : try_direct(class, sifted, values, frame, FIXED_FIELDS);

	return time ? (struct traza_begun){ takers_of(sifted), time }
		    : traza_spread(class, values, frame, NOT_BEGUN);
}

static TRAZA_NOINLINE struct traza_begun
emit_filtered(struct traza_class *class, const uint64_t *values, uintptr_t frame, uint64_t sifted)
{
	if (!traza_operands_pass(atomic_load_explicit(&class->sieve, memory_order_relaxed), class,
				 values))
		return NOT_BEGUN;
	return emit_passed(class, values, frame, sifted);
}

static TRAZA_NOINLINE struct traza_begun emit_summed(struct traza_class *class,
						     const uint64_t *values, uintptr_t frame,
						     uint64_t summed, struct traza_begun begun)
{
	unsigned int place = traza_direct_place(summed);
	/* The key first, as in traza_spread(). */
	uint32_t key = class->routes[place].key;
	const struct traza_plan *plan = class->routes[place].plan;

	if (TRAZA_UNLIKELY(!plan->role))
		return traza_spread(class, values, frame, begun);

	uint64_t time = plan->role->counts ? 0 : traza_clock_read(plan->clock);

	time = traza_sums_take(&(struct traza_summand){ class, values, plan->role, key, place, time,
							begun.time, summed, plan->clock });
	return (struct traza_begun){ summed, time };
}

/* For an event that no single channel takes. */
static TRAZA_NOINLINE struct traza_begun emit_elsewhere(struct traza_class *class,
							const uint64_t *values, uintptr_t frame,
							struct traza_begun begun)
{
	uint64_t summed = atomic_load_explicit(&class->summed, memory_order_acquire);
	const struct traza_role *role = class->seated;

	if ((uint32_t)summed != traza_generation_now() || (begun.takers && begun.takers != summed))
		return traza_spread(class, values, frame, begun);
	if (role) {
		uint64_t now = traza_clock_read(TRAZA_CLOCK_BEST);

		if (role->halves == TRAZA_SUMS_BEGIN
			    ? traza_seat_begin(class, role, summed, values, now)
			    : traza_seat_end(role, summed, role->name ? begun.time : 0, now))
			return (struct traza_begun){ summed, now };
	}
	return emit_summed(class, values, frame, summed, begun);
}

/* An event that its one filter refuses costs no clock read. */
static TRAZA_NOINLINE struct traza_begun emit_indirect(struct traza_class *class,
						       const uint64_t *values, uintptr_t frame)
{
	uint64_t sifted = atomic_load_explicit(&class->sifted, memory_order_acquire);

	if ((uint32_t)sifted != traza_generation_now())
		return emit_elsewhere(class, values, frame, NOT_BEGUN);

	uint32_t verdict =
		traza_filter_try_integers(atomic_load_explicit(&class->sieve, memory_order_relaxed),
					  values, class->integers, class->signs);

	if (verdict == TRAZA_FILTER_REJECT)
		return NOT_BEGUN;
	return (verdict == TRAZA_FILTER_ACCEPT ? emit_passed : emit_filtered)(class, values, frame,
									      sifted);
}

/* @begun is of the scope that this event ends, if it ends one. */
TRAZA_INLINE struct traza_begun emit(struct traza_class *class, const uint64_t *values,
				     uintptr_t frame, enum shape shape,
				     const struct traza_begun *begun)
{
	uint64_t direct = atomic_load_explicit(&class->direct, memory_order_relaxed);

	if (TRAZA_LIKELY((uint32_t)direct == traza_generation_now() &&
			 (!begun || begun->takers == takers_of(direct)))) {
		uint64_t time = try_direct(class, direct, values, frame, shape);

		if (TRAZA_LIKELY(time))
			return (struct traza_begun){ takers_of(direct), time };
	}
	return begun ? emit_elsewhere(class, no_values, frame, *begun)
		     : emit_indirect(class, values, frame);
}

/* Apart, so that the simplest events save few registers. */
static TRAZA_NOINLINE void emit_text(struct traza_class *class, const uint64_t *values,
				     uintptr_t frame)
{
	emit(class, values, frame, WITH_TEXT, NULL);
}

static TRAZA_NOINLINE struct traza_begun begin_text(struct traza_class *class,
						    const uint64_t *values, uintptr_t frame)
{
	return emit(class, values, frame, WITH_TEXT, NULL);
}

static TRAZA_NOINLINE struct traza_begun begin_fixed(struct traza_class *class,
						     const uint64_t *values, uintptr_t frame)
{
	return emit(class, values, frame, FIXED_FIELDS, NULL);
}

static TRAZA_NOINLINE void emit_any(struct traza_class *class, const uint64_t *values,
				    uintptr_t frame)
{
	if (class->variable)
		emit_text(class, values, frame);
	else
		emit(class, values, frame, FIXED_FIELDS, NULL);
}

/*
 * write_direct() for the commonest event, in as few instructions as it can have: they are hidden
 * behind the clock read only while the core's other hardware thread is idle.
 */
TRAZA_INLINE bool write_simple(const struct traza_class *class, uint64_t simple,
			       const uint64_t *values, uint64_t now)
{
	const struct traza_recent *recent = &traza_thread.recent;
	/* If lane and generation agree, only the id is left. */
	uint64_t rest = simple ^ recent->key;
	uint64_t id = rest >> 32 | rest << 32;

	if (TRAZA_UNLIKELY(id >= TRAZA_HEADER_WIDE ||
			   recent->birth !=
				   atomic_load_explicit(&traza_self.birth, memory_order_relaxed)))
		return false;

	struct traza_writer writer = { .chunk = recent->chunk, .idle = recent->idle };

	if (!traza_writer_take(&writer))
		return false;
	if (TRAZA_UNLIKELY(now - atomic_load_explicit(&writer.chunk->last, memory_order_relaxed) >=
				   TRAZA_HEADER_TIME_SPAN ||
			   traza_fill_bytes(writer.fill) > recent->limit)) {
		traza_writer_release(&writer);
		return false;
	}

	char *at = traza_put_short_header(recent->data + traza_fill_bytes(writer.fill),
					  (uint32_t)id, now);

	__builtin_prefetch(at + PREFETCH_BYTES, 1);
	/* The first field needs no offset, and the macros pass a word even if there is none. */
	traza_put_integer(at, values[0], MAX(class->widths[0], 1));
	for (size_t i = 1; i < class->count; i++)
		traza_put_integer(at + class->offsets[i], values[i], class->widths[i]);
	traza_writer_publish(&writer, class->simple_step, now);
	return true;
}

/* A site with no class is wanted by a debugger alone. */
void traza_site_emit(struct traza_site *site, const uint64_t *values)
{
	struct traza_class *class = traza_site_class(site);

	if (TRAZA_UNLIKELY(!class))
		return;

	uint64_t simple = atomic_load_explicit(&class->simple, memory_order_relaxed);

	if (TRAZA_LIKELY((uint32_t)simple == traza_generation_now() && !traza_thread.frames[0])) {
		uint64_t now = traza_clock_read(TRAZA_CLOCK_BEST);

		traza_thread_mark(0, CALLER_FRAME());

		bool written = write_simple(class, simple, values, now);

		traza_thread_mark(0, 0);
		if (TRAZA_LIKELY(written))
			return;
	}
	emit_any(class, values, CALLER_FRAME());
}

void traza_packed_emit(struct traza_class *class, const uint64_t *values)
{
	if (TRAZA_UNLIKELY(values[TRAZA_PACKED_WAS_CUT]))
		traza_spread(class, values, CALLER_FRAME(), NOT_BEGUN);
	else
		emit(class, values, CALLER_FRAME(), PACKED, NULL);
}

static TRAZA_NOINLINE void emit_bytes(struct traza_class *class, const void *bytes, size_t size,
				      uintptr_t frame)
{
	emit(class, (uint64_t[TRAZA_PACKED_VALUES]){ (uintptr_t)bytes, size, size }, frame, PACKED,
	     NULL);
}

void traza_packed_emit_whole(struct traza_class *class, const void *bytes, size_t size)
{
	uint64_t direct = atomic_load_explicit(&class->direct, memory_order_relaxed);

	if (TRAZA_UNLIKELY(size > SHORT_BYTES || (uint32_t)direct != traza_generation_now() ||
			   !try_direct(class, direct, (uint64_t[]){ (uintptr_t)bytes, size },
				       CALLER_FRAME(), SHORT_PACKED)))
		emit_bytes(class, bytes, size, CALLER_FRAME());
}

bool traza_packed_try_words(const struct traza_class *class, const void *words)
{
	uint64_t direct = atomic_load_explicit(&class->direct, memory_order_relaxed);

	return (uint32_t)direct == traza_generation_now() &&
	       try_direct(class, direct, words, CALLER_FRAME(), PLAIN_WORDS);
}

struct traza_begun traza_site_begin(struct traza_site *site, const uint64_t *values)
{
	struct traza_class *class = traza_site_class(site);

	if (TRAZA_UNLIKELY(!class))
		return NOT_BEGUN;
	if (class->count == 0)
		return emit(class, values, CALLER_FRAME(), NO_FIELDS, NULL);
	return (class->variable ? begin_text : begin_fixed)(class, values, CALLER_FRAME());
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
