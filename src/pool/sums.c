#include "pool/sums.h"

enum traza_sums_kind traza_sums_kind_of(uint8_t type)
{
	uint8_t base = type & TRAZA_TYPE_BASE;

	if (traza_type_is_text(type) || base == TRAZA_TYPE_CHAR)
		return TRAZA_SUMS_TEXT;
	if (base == TRAZA_TYPE_FLOAT || base == TRAZA_TYPE_DOUBLE)
		return TRAZA_SUMS_FLOAT;
	if (base == TRAZA_TYPE_BOOL)
		return TRAZA_SUMS_BOOL;
	if (type & TRAZA_TYPE_HEX)
		return TRAZA_SUMS_HEX;
	return traza_type_is_signed(type) ? TRAZA_SUMS_SIGNED : TRAZA_SUMS_UNSIGNED;
}

/* Offsets past the limit are cut short, and are then never used. */
static uint32_t place(uint64_t *end, uint64_t count, uint64_t size)
{
	uint64_t at = *end;

	*end = TRAZA_ALIGN_UP(at + count * size, TRAZA_SUMS_UNIT);
	return (uint32_t)at;
}

bool traza_sums_lay_out(const struct traza_sums_question *question,
			struct traza_sums_layout *layout)
{
	uint32_t frames = question->frame_count;
	uint64_t end = sizeof(struct traza_sums_counters);

	if (frames < 2 * TRAZA_SUMS_TAGS_A_LINE || (frames & (frames - 1)) ||
	    question->group_limit > TRAZA_SUMS_SIZE_MAX / TRAZA_SUMS_UNIT ||
	    question->heap_units < TRAZA_SUMS_RESERVE_UNITS)
		return false;
	*layout = (struct traza_sums_layout){
		.frame_count = frames,
		.frame_size = (uint32_t)sizeof(struct traza_sums_frame) +
			      question->by_count * TRAZA_SUMS_VALUE_WORDS * 8,
		.index_count = 8,
		.group_limit = question->group_limit,
		.case_count = question->case_count,
		.heap_units = question->heap_units,
	};
	while (layout->index_count < 2 * layout->group_limit)
		layout->index_count *= 2;
	layout->tags_at = place(&end, frames, sizeof(uint64_t));
	layout->index_at = place(&end, layout->index_count, sizeof(uint64_t));
	layout->cases_at = place(&end, layout->case_count, sizeof(struct traza_sums_case));
	layout->heap_at = place(&end, layout->heap_units, TRAZA_SUMS_UNIT);
	layout->frames_at = place(&end, frames, layout->frame_size);
	layout->size = (uint32_t)end;
	return end <= TRAZA_SUMS_SIZE_MAX;
}
