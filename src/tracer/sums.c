#include "tracer/sums.h"

#include "tracer/attachment.h"
#include "tracer/operands.h"
#include "tracer/seat.h"

#define KEY_WORDS_MAX (TRAZA_SUMS_BY_MAX * TRAZA_SUMS_VALUE_WORDS)

struct summing {
	struct traza_summand *event;
	const struct traza_role *role;
	struct traza_tables tables;
	struct traza_opener opener;
};

TRAZA_INLINE struct traza_operand read_slot(const struct traza_summand *event, int32_t slot)
{
	const struct traza_class *class = event->class;

	if ((uint32_t)slot < TRAZA_FIELDS_MAX && class->integers >> slot & 1)
		return class->signs >> slot & 1 ? traza_operand_signed((int64_t)event->values[slot])
						: traza_operand_unsigned(event->values[slot]);
	if (slot == TRAZA_SLOT_LACKS)
		return traza_operand_absent();
	if (slot == TRAZA_SLOT_NAME)
		return traza_operand_text(traza_class_record(class)->name,
					  event->role->name_length);
	return traza_operands_read(class, event->values, slot);
}

/* Writes the value at @slot as part of a key, for @term. Returns its words: 0 if it is absent. */
static size_t put_value(uint64_t *at, const struct traza_summand *event, int32_t slot,
			unsigned int term)
{
	struct traza_operand value = read_slot(event, slot);
	uint8_t type = slot < 0 ? 0 : traza_operands_type(event->class, slot);
	const char *label = type & TRAZA_TYPE_ENUM
				    ? traza_operands_label(event->class, event->values, slot)
				    : NULL;

	if (value.kind == TRAZA_OPERAND_ABSENT)
		return 0;
	if (label)
		value = traza_operand_text(label, SIZE_MAX);
	if (value.kind != TRAZA_OPERAND_TEXT) {
		at[0] = TRAZA_SUMS_VALUE_HEAD(term, traza_sums_kind_of(type), sizeof(value.u));
		at[1] = value.u;
		return 2;
	}

	size_t length = strnlen(value.text, MIN(value.length, TRAZA_SUMS_TEXT_MAX));

	at[(length + 7) / 8] = 0;
	at[0] = TRAZA_SUMS_VALUE_HEAD(term, TRAZA_SUMS_TEXT, length);
	memcpy(at + 1, value.text, length);
	return 1 + (length + 7) / 8;
}

TRAZA_INLINE size_t put_terms(uint64_t *key, const struct traza_summand *event, unsigned int terms)
{
	size_t words = 0;

	for (; terms; terms &= terms - 1) {
		unsigned int term = (unsigned int)__builtin_ctz(terms);

		words += put_value(key + words, event, event->role->by[term], term);
	}
	return words;
}

static TRAZA_NOINLINE bool passes_filters(const struct traza_summand *event, unsigned int clauses,
					  uint64_t duration)
{
	if (clauses & event->role->failing)
		return false;
	for (; clauses; clauses &= clauses - 1) {
		const struct traza_filter *filter = event->role->filters[__builtin_ctz(clauses)];

		if (filter &&
		    !traza_operands_pass_timed(filter, event->class, event->values, duration))
			return false;
	}
	return true;
}

TRAZA_INLINE bool passes(const struct traza_summand *event, unsigned int clauses, uint64_t duration)
{
	return !clauses || passes_filters(event, clauses, duration);
}

static void draw_value(struct traza_tables_entry *entry, struct traza_operand value)
{
	if (value.kind == TRAZA_OPERAND_FLOAT && !__builtin_isnan(value.f)) {
		double magnitude = __builtin_fabs(value.f) + 0.5;

		entry->drawn = true;
		entry->magnitude = magnitude < 0x1p64 ? (uint64_t)magnitude : UINT64_MAX;
		entry->negative = value.f < 0 && entry->magnitude;
	} else if (value.kind == TRAZA_OPERAND_SIGNED || value.kind == TRAZA_OPERAND_UNSIGNED) {
		entry->drawn = true;
		entry->negative = value.kind == TRAZA_OPERAND_SIGNED && value.i < 0;
		entry->magnitude = entry->negative ? -value.u : value.u;
	}
}

static TRAZA_NOINLINE void count(const struct summing *summing)
{
	const struct traza_summand *event = summing->event;
	const struct traza_role *role = summing->role;
	struct traza_tables_entry entry = { 0 };
	uint64_t key[KEY_WORDS_MAX];

	if (!passes(event, role->clauses, 0))
		return;

	struct traza_operand drawn = read_slot(event, role->hist);

	entry.sum = read_slot(event, role->sum);
	draw_value(&entry, drawn);
	if (TRAZA_UNLIKELY(entry.sum.kind == TRAZA_OPERAND_TEXT))
		traza_tables_counters(&summing->tables)->sum_was_text = true;
	if (TRAZA_UNLIKELY(drawn.kind == TRAZA_OPERAND_TEXT))
		traza_tables_counters(&summing->tables)->hist_was_text = true;
	traza_tables_add(&summing->tables, role->terms ? key : NULL,
			 put_terms(key, event, role->as[0].terms), &entry);
}

TRAZA_INLINE void keep_half(struct traza_sums_half *half, const struct traza_summand *event)
{
	traza_half_keep(half, event->class, (uint16_t)event->key, event->values, event->time);
}

static TRAZA_NOINLINE void keep_case(const struct summing *summing,
				     const struct traza_sums_frame *frame, uint64_t duration)
{
	struct traza_sums_case *worst = traza_tables_claim_case(&summing->tables, duration);

	if (!worst)
		return;
	worst->halves[0] = frame->begin;
	if (!summing->role->keyed)
		traza_half_keep_comm(&worst->halves[0]);
	keep_half(&worst->halves[1], summing->event);
	traza_tables_file_case(worst, duration);
}

static TRAZA_NOINLINE void add_by_terms(const struct summing *summing,
					const struct traza_sums_frame *frame,
					const struct traza_tables_entry *entry)
{
	const struct traza_role *role = summing->role;
	unsigned int left = frame->terms & role->as[1].terms;
	size_t words = frame->key_words;
	uint64_t key[KEY_WORDS_MAX];

	/* The frame is in shared memory, so its sizes are not believed. */
	words = MIN(words,
		    (size_t)__builtin_popcount(role->terms & ~left) * TRAZA_SUMS_VALUE_WORDS);
	for (size_t i = 0; i < words; i++)
		key[i] = *(const volatile uint64_t *)&frame->key[i];
	words += put_terms(key + words, summing->event, left);
	traza_tables_add(&summing->tables, key, words, entry);
}

TRAZA_INLINE void add_pair(const struct summing *summing, const struct traza_sums_frame *frame)
{
	uint64_t duration =
		traza_role_duration(summing->role, frame->begin.time, summing->event->time);
	struct traza_tables_entry entry = { .drawn = true, .magnitude = duration };

	if (frame->refused || !passes(summing->event, frame->clauses, duration))
		return;
	if (summing->role->terms)
		add_by_terms(summing, frame, &entry);
	else
		traza_tables_add(&summing->tables, NULL, 0, &entry);
	if (TRAZA_UNLIKELY(traza_tables_wants_case(&summing->tables, duration)))
		keep_case(summing, frame, duration);
}

TRAZA_INLINE void fill_frame(const struct summing *summing, struct traza_sums_frame *frame,
			     bool passed)
{
	const struct traza_role *role = summing->role;

	frame->name = role->name;
	frame->refused = !passed;
	frame->begin.time = summing->event->time;
	if (!passed)
		return;
	frame->clauses = role->clauses & ~role->early;
	frame->terms = role->terms & ~role->as[0].terms;
	frame->key_words = (uint8_t)put_terms(frame->key, summing->event, role->as[0].terms);
	keep_half(&frame->begin, summing->event);
}

/* Keeps the page faults of a frame's first use out of the pair's time. */
static void time_again(const struct summing *summing, struct traza_sums_frame *frame)
{
	if (summing->role->halves == TRAZA_SUMS_BEGIN)
		frame->begin.time = summing->event->time = traza_clock_read(summing->event->clock);
}

#define COUNT_ONE(summing, counter)                                                       \
	atomic_fetch_add_explicit(&traza_tables_counters(&(summing)->tables)->counter, 1, \
				  memory_order_relaxed)

/*
 * A thread with no room gives up all of its begins and starts over, so those that never end cannot
 * keep later ones from being timed. With none left below it, an end cannot meet the wrong one.
 */
static TRAZA_NOINLINE uint32_t start_over(const struct summing *summing)
{
	atomic_fetch_add(&traza_tables_counters(&summing->tables)->untracked,
			 traza_opened_abandon(&summing->tables, summing->opener));
	return traza_opened_push(&summing->tables, summing->opener, summing->role->depth_limit);
}

TRAZA_INLINE void begin_nested(const struct summing *summing, bool first)
{
	bool passed = passes(summing->event, summing->role->early, 0);
	uint32_t place =
		traza_opened_push(&summing->tables, summing->opener, summing->role->depth_limit)
			?: start_over(summing);

	if (TRAZA_LIKELY(place))
		fill_frame(summing, traza_opened_frame(&summing->tables, place), passed);
	else if (passed)
		COUNT_ONE(summing, untracked);
	if (TRAZA_UNLIKELY(first) && place)
		time_again(summing, traza_opened_frame(&summing->tables, place));
}

TRAZA_INLINE void close_frame(const struct summing *summing, uint32_t place)
{
	if (TRAZA_UNLIKELY(!place)) {
		COUNT_ONE(summing, unmatched_ends);
		return;
	}
	add_pair(summing, traza_opened_frame(&summing->tables, place));
	traza_opened_leave(&summing->tables, place, TRAZA_SUMS_TAG_FREE);
}

/* The end of a scope knows its own begin, so one that longjmp() left open is passed over. */
TRAZA_INLINE void end_nested(const struct summing *summing)
{
	const struct traza_summand *event = summing->event;
	bool exact = event->summed && summing->role->name;

	close_frame(summing, traza_opened_pop(&summing->tables, summing->opener,
					      summing->role->name, exact ? event->began : 0));
}

/* Returns 0 if the event lacks a key. */
static uint64_t tag_of_keys(const struct summing *summing, unsigned int half)
{
	const struct traza_role *role = summing->role;
	uint64_t hash = traza_tables_mix(role->name,
					 role->by_process ? summing->opener.tag >> 32 << 32 : 0);

	for (unsigned int i = 0; i < role->key_count; i++) {
		struct traza_operand value = read_slot(summing->event, role->as[half].keys[i]);

		if (value.kind == TRAZA_OPERAND_ABSENT)
			return 0;
		if (value.kind != TRAZA_OPERAND_TEXT) {
			hash = traza_tables_mix(hash, value.u);
			continue;
		}
		for (size_t at = 0; at < value.length && value.text[at]; at++)
			hash = traza_tables_mix(hash, (uint8_t)value.text[at]);
		hash = traza_tables_mix(hash, UINT64_MAX);
	}
	return traza_opened_key_tag(hash);
}

static void begin_keyed(const struct summing *summing)
{
	const struct traza_tables *tables = &summing->tables;
	bool passed = passes(summing->event, summing->role->early, 0);
	uint64_t tag = tag_of_keys(summing, 0);
	uint32_t place = tag ? traza_opened_take(tables, tag) : 0;

	if (place ? !traza_opened_frame(tables, place)->refused : !tag && passed)
		COUNT_ONE(summing, unmatched_begins);
	if (!tag)
		return;
	place = place ? place : traza_opened_claim(tables, tag);
	if (!place && passed && (place = traza_opened_evict(tables, tag)) &&
	    !traza_opened_frame(tables, place)->refused)
		COUNT_ONE(summing, untracked);
	if (!place) {
		if (passed)
			COUNT_ONE(summing, untracked);
		return;
	}
	fill_frame(summing, traza_opened_frame(tables, place), passed);
	traza_half_keep_comm(&traza_opened_frame(tables, place)->begin);
	time_again(summing, traza_opened_frame(tables, place));
	traza_opened_leave(tables, place, tag);
}

static TRAZA_NOINLINE void pair_by_keys(const struct summing *summing)
{
	if (summing->role->halves & TRAZA_SUMS_END) {
		uint64_t tag = tag_of_keys(summing, 1);

		close_frame(summing, tag ? traza_opened_take(&summing->tables, tag) : 0);
	}
	if (summing->role->halves & TRAZA_SUMS_BEGIN)
		begin_keyed(summing);
}

TRAZA_INLINE void pair_by_thread(const struct summing *summing, uint16_t serial)
{
	bool first = summing->opener.stack->serial != serial;

	if (TRAZA_UNLIKELY(first))
		*summing->opener.stack = (struct traza_thread_stack){ .serial = serial };
	if (summing->role->halves & TRAZA_SUMS_END)
		end_nested(summing);
	if (summing->role->halves & TRAZA_SUMS_BEGIN)
		begin_nested(summing, first);
}

uint64_t traza_sums_take(struct traza_summand *event)
{
	const struct traza_role *role = event->role;
	uint16_t serial = (uint16_t)(event->key >> 16);

	if (TRAZA_UNLIKELY(!role->halves))
		return event->time;
	if (TRAZA_UNLIKELY(!traza_thread_is_identified()))
		traza_thread_identify();

	/* Threads are numbered in turn, so the first few dozen share no counter. */
	uint32_t turn = traza_thread.number / TRAZA_LEVELS;
	struct traza_attachment *attachment = traza_attachment_hold_as(event->place, serial, turn);

	if (TRAZA_UNLIKELY(!attachment))
		return event->time;

	uint32_t process = traza_attachment_number(attachment);
	struct summing summing = {
		event,
		role,
		{ (char *)attachment->pool + role->annex_at, &role->layout,
		  (turn + process * 7) % TRAZA_SUMS_SHARDS },
		{ TRAZA_SUMS_TAG_THREAD | (uint64_t)process << 32 | traza_thread.number,
		  &traza_thread.stacks[event->place] },
	};

	if (role->counts)
		count(&summing);
	else if (role->keyed)
		pair_by_keys(&summing);
	else
		pair_by_thread(&summing, serial);
	if (role->plain && event->summed)
		traza_seat_take(event->summed, &summing.tables, summing.opener.tag,
				traza_attachment_users(attachment, turn));
	traza_attachment_release_as(attachment, turn);
	return event->time;
}
