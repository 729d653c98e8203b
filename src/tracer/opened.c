#include "tracer/opened.h"

#define TRIES 64
#define DEPTH_SEARCHED 1024

uint32_t traza_opened_claim_any(const struct traza_tables *tables, uint64_t tag, uint32_t seed)
{
	uint64_t hash = traza_tables_mix(tag, seed);

	for (uint32_t i = 0; i < TRIES; i++, hash = traza_tables_mix(hash, i)) {
		uint32_t place = ((uint32_t)(hash >> 32) & (tables->layout->frame_count - 1)) + 1;

		if (traza_opened_swap(traza_opened_tag(tables, place), TRAZA_SUMS_TAG_FREE, tag))
			return place;
	}
	return 0;
}

uint32_t traza_opened_pull(const struct traza_tables *tables, struct traza_opener opener,
			   uint32_t name, uint64_t time)
{
	uint32_t *link = &opener.stack->top;

	for (uint32_t i = 0; i < DEPTH_SEARCHED; i++) {
		uint32_t place = __atomic_load_n(link, __ATOMIC_RELAXED);

		if (!traza_opened_owns(tables, opener, place))
			break;

		struct traza_sums_frame *frame = traza_opened_frame(tables, place);

		if (traza_opened_is(frame, name, time)) {
			*link = frame->below;
			opener.stack->depth--;
			return place;
		}
		link = &frame->below;
	}
	return 0;
}

uint32_t traza_opened_abandon(const struct traza_tables *tables, struct traza_opener opener)
{
	uint32_t place = __atomic_exchange_n(&opener.stack->top, 0, __ATOMIC_RELAXED);
	uint32_t passed = 0;

	/* A list that was scribbled into a circle ends at a frame that is free by then. */
	while (traza_opened_owns(tables, opener, place)) {
		const struct traza_sums_frame *frame = traza_opened_frame(tables, place);
		uint32_t below = __atomic_load_n(&frame->below, __ATOMIC_RELAXED);

		passed += !frame->refused;
		traza_opened_leave(tables, place, TRAZA_SUMS_TAG_FREE);
		place = below;
	}
	return passed;
}

/* The first place of one of the two lines in which @tag may lie. */
static uint32_t line_of(const struct traza_tables *tables, uint64_t tag, unsigned int which)
{
	uint32_t line = (uint32_t)(tag >> (which * 31)) * TRAZA_SUMS_TAGS_A_LINE;

	return (line & (tables->layout->frame_count - 1)) + 1;
}

static uint32_t take_in_line(const struct traza_tables *tables, uint32_t line, uint64_t tag)
{
	for (uint32_t place = line; place < line + TRAZA_SUMS_TAGS_A_LINE; place++) {
		if (traza_opened_swap(traza_opened_tag(tables, place), tag, TRAZA_SUMS_TAG_BUSY))
			return place;
	}
	return 0;
}

uint32_t traza_opened_take(const struct traza_tables *tables, uint64_t tag)
{
	uint32_t place = take_in_line(tables, line_of(tables, tag, 0), tag);

	return place ? place : take_in_line(tables, line_of(tables, tag, 1), tag);
}

static unsigned int load_of(const struct traza_tables *tables, uint32_t line)
{
	unsigned int load = 0;

	for (uint32_t place = line; place < line + TRAZA_SUMS_TAGS_A_LINE; place++)
		load += atomic_load_explicit(traza_opened_tag(tables, place),
					     memory_order_relaxed) != TRAZA_SUMS_TAG_FREE;
	return load;
}

/* With the emptier of two lines, none overflows until the table is three quarters full. */
uint32_t traza_opened_claim(const struct traza_tables *tables, uint64_t tag)
{
	uint32_t lines[2] = { line_of(tables, tag, 0), line_of(tables, tag, 1) };
	unsigned int load = load_of(tables, lines[0]);
	bool second = load > 0 && load_of(tables, lines[1]) < load;
	uint32_t place = take_in_line(tables, lines[second], TRAZA_SUMS_TAG_FREE);

	return place ? place : take_in_line(tables, lines[!second], TRAZA_SUMS_TAG_FREE);
}

uint32_t traza_opened_evict(const struct traza_tables *tables, uint64_t tag)
{
	uint64_t earliest = UINT64_MAX, its_tag = 0;
	uint32_t oldest = 0;

	for (uint32_t i = 0; i < 2 * TRAZA_SUMS_TAGS_A_LINE; i++) {
		uint32_t place = line_of(tables, tag, i % 2) + i / 2;
		uint64_t found =
			atomic_load_explicit(traza_opened_tag(tables, place), memory_order_relaxed);
		uint64_t time = traza_opened_frame(tables, place)->begin.time;

		if (found > TRAZA_SUMS_TAG_BUSY && !(found & TRAZA_SUMS_TAG_THREAD) &&
		    time < earliest) {
			earliest = time;
			its_tag = found;
			oldest = place;
		}
	}
	return oldest && traza_opened_swap(traza_opened_tag(tables, oldest), its_tag,
					   TRAZA_SUMS_TAG_BUSY)
		       ? oldest
		       : 0;
}
