#include "live/sums_question.h"

#include "base/text.h"

#define FRAMES_MIN (2 * TRAZA_SUMS_TAGS_A_LINE)
#define SPARE_CASES 8 /* for threads that are writing one */
/* The heap for each group that is asked for: its key, its cell, and a histogram of four rows. */
#define GROUP_BYTES 384
#define HISTOGRAM_BYTES 2560
#define HEAP_BYTES_MIN (4 << 20)

_Static_assert(TRAZA_MAX_KEYS <= TRAZA_SUMS_KEYS_MAX && TRAZA_MAX_BY <= TRAZA_SUMS_BY_MAX &&
		       TRAZA_MAX_CLAUSES <= TRAZA_SUMS_CLAUSES_MAX &&
		       TRAZA_MAX_TEXT == TRAZA_SUMS_TEXT_MAX,
	       "every question fits");

static uint32_t add(struct traza_text *block, const void *bytes, size_t size)
{
	size_t at = block->length;

	traza_text_append(block, bytes, size);
	traza_text_append(block, &(uint64_t){ 0 }, -size % 8);
	return (uint32_t)at;
}

static uint16_t halves_of(enum traza_half half)
{
	return half == TRAZA_HALF_EITHER ? TRAZA_SUMS_BEGIN | TRAZA_SUMS_END : 1U << half;
}

static struct traza_sums_term add_term(struct traza_text *block, const struct traza_term *term)
{
	if (!term->text)
		return (struct traza_sums_term){ 0 };
	return (struct traza_sums_term){ add(block, term->path, strlen(term->path) + 1),
					 (uint16_t)term->variable, halves_of(term->half) };
}

static void add_parts(struct traza_text *block, struct traza_sums_question *flat,
		      const struct traza_question *question)
{
	for (size_t half = 0; half < 2; half++) {
		const struct traza_side *side =
			&question->sides[MIN(half, traza_question_side_count(question) - 1)];

		flat->sides_at[half] = add(block, side->rules, side->rules->size);
		for (size_t i = 0; i < question->key_count; i++)
			flat->keys[half][i] = add_term(block, &side->keys[i]);
	}
	for (size_t i = 0; i < question->clause_count; i++) {
		const struct traza_clause *clause = &question->clauses[i];

		flat->clauses[i].rules_at = add(block, clause->rules, clause->rules->size);
		flat->clauses[i].halves = halves_of(clause->half);
	}
	for (size_t i = 0; i < question->by_count; i++)
		flat->by[i] = add_term(block, &question->by[i]);
	flat->sum = add_term(block, &question->sum);
	flat->hist = add_term(block, &question->hist);
	add(block, "", 1); /* so that no path can run off the end */
}

static void size_tables(struct traza_sums_question *flat, const struct traza_question *question,
			uint64_t room)
{
	bool counts = question->shape == TRAZA_SHAPE_COUNT;
	uint64_t each = GROUP_BYTES + (!counts || question->hist.text ? HISTOGRAM_BYTES : 0);
	uint64_t groups = question->by_count ? MIN(question->max_groups, TRAZA_SUMS_SIZE_MAX) : 0;
	uint64_t open = counts ? 0 : MIN(question->max_open, TRAZA_SUMS_SIZE_MAX);
	uint64_t heap = groups ? MAX(groups * each, HEAP_BYTES_MIN) : 0;
	struct traza_sums_layout layout;

	flat->case_count = !counts && question->worst ? (uint32_t)question->worst + SPARE_CASES : 0;
	for (;; open /= 2, heap /= 2) {
		flat->frame_count = FRAMES_MIN;
		while (flat->frame_count < open)
			flat->frame_count *= 2;
		flat->group_limit = (uint32_t)MIN(groups, heap / GROUP_BYTES);
		flat->heap_units =
			TRAZA_SUMS_RESERVE_UNITS + TRAZA_SUMS_UNITS(MIN(heap, TRAZA_SUMS_SIZE_MAX));
		if ((traza_sums_lay_out(flat, &layout) && layout.size <= room) || (!open && !heap))
			return;
	}
}

struct traza_error *traza_sums_question_new(const struct traza_question *question, uint64_t room,
					    struct traza_sums_question **out)
{
	TRAZA_AUTO(text) struct traza_text block = { 0 };
	struct traza_sums_question flat = {
		.version = TRAZA_SUMS_VERSION,
		.shape = question->shape == TRAZA_SHAPE_COUNT	? TRAZA_SUMS_COUNT
			 : question->shape == TRAZA_SHAPE_SCOPE ? TRAZA_SUMS_SCOPE
								: TRAZA_SUMS_EVENTS,
		.key_count = (uint8_t)question->key_count,
		.by_count = (uint8_t)question->by_count,
		.clause_count = (uint8_t)question->clause_count,
	};

	add(&block, &flat, sizeof(flat));
	add_parts(&block, &flat, question);
	size_tables(&flat, question, room);
	if (block.failed)
		return traza_error_nomem();
	flat.size = (uint32_t)block.length;
	memcpy(block.data, &flat, sizeof(flat));
	*out = (struct traza_sums_question *)TRAZA_MOVE(block.data);
	return NULL;
}
