/* Reads the pages of a tracefs ring, whose layout the running kernel describes. */
#pragma once

#include <string.h>

#include "base/error.h"

/* From events/header_page and events/header_event. It has no pointers, so it can be stored. */
struct traza_page_layout {
	uint32_t size; /* of a whole page */
	uint32_t time_at;
	uint32_t commit_at;
	uint32_t commit_size;
	uint32_t data_at;

	/* An entry starts with 32 bits: its type, and the time since the one before. */
	uint32_t type_bits;
	uint32_t longest; /* the highest type that is a record's length, in words */
	uint32_t padding;
	uint32_t time_extend;
	uint32_t time_stamp;
};

/* A place in a page. */
struct traza_page_cursor {
	uint64_t time; /* of the entry before it */
	uint32_t at;
	uint32_t end;
};

struct traza_page_record {
	const char *data;
	uint32_t size;
};

#define TRAZA_PAGE_MISSED_UNKNOWN UINT64_MAX

/* @header_page and @header_event are the texts of those files. */
struct traza_error *traza_page_layout_parse(const char *header_page, const char *header_event,
					    struct traza_page_layout *out);

/* Puts @cursor at the start of @page. Returns how many events were overwritten just before it. */
uint64_t traza_page_open(const struct traza_page_layout *layout, const char *page,
			 struct traza_page_cursor *cursor);
/* Makes @page one that has no events. */
void traza_page_clear(const struct traza_page_layout *layout, char *page);

/* Passes an entry that is no record: padding, or a time that takes more bits. @word follows it. */
void traza_page_pass(const struct traza_page_layout *layout, struct traza_page_cursor *cursor,
		     uint32_t type, uint32_t delta, uint32_t word);

/* Moves past the next record, whose time the cursor then has. False at the end of the page. */
TRAZA_INLINE bool traza_page_next(const struct traza_page_layout *layout, const char *page,
				  struct traza_page_cursor *cursor, struct traza_page_record *out)
{
	while (cursor->at + 2 * sizeof(uint32_t) <= cursor->end) {
		uint32_t words[2];

		memcpy(words, page + cursor->at, sizeof(words));
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
		uint32_t type = words[0] & ((1U << layout->type_bits) - 1);
		uint32_t delta = words[0] >> layout->type_bits;
#else
		uint32_t type = words[0] >> (32 - layout->type_bits);
		uint32_t delta = words[0] & (UINT32_MAX >> layout->type_bits);
#endif
		if (TRAZA_UNLIKELY(type > layout->longest)) {
			struct traza_page_cursor passed = *cursor;

			traza_page_pass(layout, &passed, type, delta, words[1]);
			*cursor = passed;
			continue;
		}

		/* A long record has its length in a word of its own, which counts itself. */
		uint32_t start = cursor->at + (type ? 4 : 8);
		uint32_t size = type ? 4 * type : words[1] - 4;

		if (TRAZA_UNLIKELY(size > cursor->end - start))
			break;
		*out = (struct traza_page_record){ page + start, size };
		cursor->at = start + TRAZA_ALIGN_UP(size, 4);
		cursor->time += delta;
		return true;
	}
	cursor->at = cursor->end;
	return false;
}
