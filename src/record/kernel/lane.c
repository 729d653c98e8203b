#include "record/kernel/lane.h"

#include <stdio.h>

#define HEAD_SIZE TRAZA_ALIGN_UP(sizeof(struct traza_klane_shared), 64)
#define EVENT_ROOM (TRAZA_KEVENT_HEADER_LONG + sizeof(struct traza_kthread) + TRAZA_KPLAN_ROOM)

static size_t page_stride(const struct traza_page_layout *layout)
{
	return TRAZA_ALIGN_UP(layout->size + TRAZA_KPLAN_SLACK, 64);
}

size_t traza_klane_size(const struct traza_page_layout *layout, uint32_t packet_size)
{
	return HEAD_SIZE + 2 * page_stride(layout) + TRAZA_ALIGN_UP(packet_size + EVENT_ROOM, 64);
}

void traza_klane_init(struct traza_klane *lane, const struct traza_klane_setting *setting,
		      struct traza_klane_shared *shared)
{
	char *pages = (char *)shared + HEAD_SIZE;
	size_t stride = page_stride(&setting->layout);
	char name[TRAZA_COMM_SIZE + 8];

	*lane = (struct traza_klane){
		.state = shared->states[shared->current & 1],
		.setting = setting,
		.shared = shared,
		.pages = { pages, pages + stride },
		.packet = pages + 2 * stride,
		.ring = -1,
	};
	lane->state.size = MAX(lane->state.size, sizeof(struct traza_kpacket));
	snprintf(name, sizeof(name), "swapper/%u", shared->cpu);
	traza_kthread_init(&lane->idle, 0, 0, name, sizeof(name));
}

static void commit(struct traza_klane *lane)
{
	uint32_t next = !atomic_load_explicit(&lane->shared->current, memory_order_relaxed);

	lane->shared->states[next] = lane->state;
	/* Release, for recovery: the state and its packet are whole before they count. */
	atomic_store_explicit(&lane->shared->current, next, memory_order_release);
	/* Nor may what follows, which spoils the earlier state, be done sooner. */
	atomic_signal_fence(memory_order_seq_cst);
}

bool traza_klane_close(struct traza_klane *lane)
{
	const struct traza_klane_setting *setting = lane->setting;
	struct traza_klane_state *state = &lane->state;
	struct traza_kpacket *packet = (struct traza_kpacket *)lane->packet;

	if (state->events == 0)
		return true;
	state->closing = true;
	commit(lane);
	*packet = (struct traza_kpacket){ .position = state->position,
					  .events = state->events,
					  .stream = lane->key.id,
					  .begin = state->begin,
					  .end = state->end };
	traza_kpacket_set_size(packet, state->size);
	if (setting->log)
		traza_klog_add(setting->log, packet);
	else if (!setting->save(setting->context, packet))
		return false;
	state->closing = false;
	state->events = 0;
	state->size = sizeof(*packet);
	commit(lane);
	return true;
}

/* Opens the page after the cursor's. False if the kernel has none. */
static bool open_next(struct traza_klane *lane, struct traza_page_cursor *cursor, uint64_t *missed)
{
	const struct traza_page_layout *layout = &lane->setting->layout;
	char *page = lane->pages[!lane->state.page];

	*missed = traza_page_open(layout, page, cursor);
	if (cursor->at < cursor->end)
		return true;
	if (read(lane->ring, page, layout->size) <= 0)
		return false;
	*missed = traza_page_open(layout, page, cursor);
	return cursor->at < cursor->end;
}

/* The ring's own counter has the last word. A page that was full has no count at all. */
static void count_losses(struct traza_klane *lane, uint64_t missed)
{
	struct traza_klane_state *state = &lane->state;
	struct traza_ring_counts counts =
		traza_instance_counts(&lane->setting->instance, lane->shared->cpu);
	uint64_t overwritten =
		MIN(missed, counts.overwritten - MIN(state->overwritten, counts.overwritten));
	uint64_t refused = counts.refused - MIN(state->refused, counts.refused);

	state->overwritten += overwritten;
	state->refused += refused;
	/* Those are mostly copies of events that have another lane. */
	if (lane->setting->class != TRAZA_KSTREAM_TRIGGERS)
		state->position += overwritten + refused;
}

bool traza_klane_turn_page(struct traza_klane *lane)
{
	struct traza_klane_state *state = &lane->state;
	struct traza_page_cursor next;
	uint64_t missed;

	state->cursor.at = state->cursor.end;
	commit(lane);
	traza_page_clear(&lane->setting->layout, lane->pages[state->page]);
	if (!open_next(lane, &next, &missed) || (missed && !traza_klane_close(lane)))
		return false;
	if (missed)
		count_losses(lane, missed);
	state->cursor = next;
	state->page = !state->page;
	commit(lane);
	return true;
}

const void *traza_klane_peek(struct traza_klane *lane, bool first, size_t *size)
{
	struct traza_page_record record;
	uint64_t missed;

	if (first) {
		lane->peek = lane->ahead;
		lane->peek_page = lane->state.page;
	}
	while (!traza_page_next(&lane->setting->layout, lane->pages[lane->peek_page], &lane->peek,
				&record)) {
		struct traza_page_cursor next;

		if (lane->peek_page != lane->state.page || !open_next(lane, &next, &missed) ||
		    missed)
			return NULL;
		lane->peek = next;
		lane->peek_page = !lane->peek_page;
	}
	*size = record.size;
	return record.data;
}

bool traza_klane_reckon(struct traza_klane *lane)
{
	if (!traza_klane_close(lane))
		return false;
	count_losses(lane, TRAZA_PAGE_MISSED_UNKNOWN);
	commit(lane);
	return true;
}
