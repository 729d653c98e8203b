#include "kernel/page.h"

/* The kernel keeps two flags above the length of a page's data. */
#define MISSED_EVENTS (UINT32_C(1) << 31)
#define MISSED_STORED (UINT32_C(1) << 30)

#define PAGE_SIZE_MAX (UINT32_C(1) << 20)

/* The first number after @first, and then after @second. */
static bool number_after(const char *text, const char *first, const char *second, uint32_t *out)
{
	const char *at = strstr(text, first);
	char *end;

	at = at ? strstr(at, second) : NULL;
	if (!at)
		return false;
	at += strlen(second);
	*out = (uint32_t)strtoul(at, &end, 10);
	return end != at;
}

static bool is_sound(const struct traza_page_layout *layout)
{
	return layout->size <= PAGE_SIZE_MAX && layout->data_at < layout->size &&
	       (layout->commit_size == 4 || layout->commit_size == 8) &&
	       (uint64_t)layout->commit_at + layout->commit_size <= layout->data_at &&
	       (uint64_t)layout->time_at + sizeof(uint64_t) <= layout->data_at &&
	       layout->type_bits > 0 && layout->type_bits < 16;
}

struct traza_error *traza_page_layout_parse(const char *header_page, const char *header_event,
					    struct traza_page_layout *out)
{
	bool whole = number_after(header_page, " timestamp;", "offset:", &out->time_at) &&
		     number_after(header_page, " commit;", "offset:", &out->commit_at) &&
		     number_after(header_page, " commit;", "size:", &out->commit_size) &&
		     number_after(header_page, " data;", "offset:", &out->data_at) &&
		     number_after(header_page, " data;", "size:", &out->size) &&
		     number_after(header_event, "type_len", ":", &out->type_bits) &&
		     number_after(header_event, "data max", "==", &out->longest) &&
		     number_after(header_event, "padding", "==", &out->padding) &&
		     number_after(header_event, "time_extend", "==", &out->time_extend);

	if (!number_after(header_event, "time_stamp", "==", &out->time_stamp))
		out->time_stamp = UINT32_MAX;
	out->size += out->data_at;
	if (whole && is_sound(out))
		return NULL;
	return traza_error_new(
		TRAZA_ERR_FAILED,
		"this kernel describes its trace buffers in a way that Traza does not know (see events/header_page and events/header_event in tracefs)");
}

/* A long of the kernel's, which may be wider than ours. */
static uint64_t read_long(const struct traza_page_layout *layout, const char *at)
{
	uint32_t narrow;
	uint64_t wide;

	if (layout->commit_size == sizeof(narrow)) {
		memcpy(&narrow, at, sizeof(narrow));
		return narrow;
	}
	memcpy(&wide, at, sizeof(wide));
	return wide;
}

uint64_t traza_page_open(const struct traza_page_layout *layout, const char *page,
			 struct traza_page_cursor *cursor)
{
	uint32_t commit = (uint32_t)read_long(layout, page + layout->commit_at);

	memcpy(&cursor->time, page + layout->time_at, sizeof(cursor->time));
	cursor->at = layout->data_at;
	cursor->end = MIN(layout->data_at + (commit & (MISSED_STORED - 1)), layout->size);
	if (!(commit & MISSED_EVENTS))
		return 0;
	/* The count follows the data, if the page has room for it. */
	if (!(commit & MISSED_STORED) || layout->size - cursor->end < layout->commit_size)
		return TRAZA_PAGE_MISSED_UNKNOWN;
	return read_long(layout, page + cursor->end);
}

void traza_page_clear(const struct traza_page_layout *layout, char *page)
{
	memset(page + layout->commit_at, 0, layout->commit_size);
}

void traza_page_pass(const struct traza_page_layout *layout, struct traza_page_cursor *cursor,
		     uint32_t type, uint32_t delta, uint32_t word)
{
	unsigned int delta_bits = 32 - layout->type_bits;
	uint64_t wide = (uint64_t)word << delta_bits | delta;

	if (type == layout->time_extend) {
		cursor->time += wide;
		cursor->at += 8;
	} else if (type == layout->time_stamp) {
		/* It lacks the highest bits, which go on from the time before. */
		cursor->time = wide | cursor->time >> (32 + delta_bits) << (32 + delta_bits);
		cursor->at += 8;
	} else if (type == layout->padding && delta != 0 && word <= cursor->end - cursor->at - 4) {
		/* A record that a filter took back. The next one's time counts from its. */
		cursor->time += delta;
		cursor->at += 4 + word;
	} else {
		cursor->at = cursor->end;
	}
}
