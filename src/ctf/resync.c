#include "ctf/resync.h"

#include "ctf/plan.h"

#define MAX_JUNK_BYTES 4096
#define MAX_TRIES 65536 /* in one file, which bounds the time that a file of junk takes */
#define TRIAL_BYTES 8192
#define TRIAL_EVENTS 16
#define FIRST_EVENTS 4

/*
 * Whether a run of events starts at the byte @offset. Junk that decodes has a random timestamp, so
 * the true ones after it either run backward or take the clock through a whole wrap.
 */
static struct traza_error *try_offset(const struct traza_cursor *cursor,
				      struct traza_window *window, uint64_t offset, bool *fits)
{
	uint64_t wrap = cursor->frame->layout->shapes[0].timestamp.mask;
	struct traza_cursor trial = *cursor;
	uint64_t previous = cursor->clock;
	size_t total = 0;

	*fits = false;
	trial.trial = true;
	trial.position = offset * 8;
	trial.end = MIN(cursor->end, (offset + TRIAL_BYTES) * 8);
	for (; total < TRIAL_EVENTS; total++) {
		struct traza_event event;
		size_t count;

		TRAZA_TRY(traza_cursor_fill(&trial, window, &event, 1, &count));
		if (!count)
			break;
		if (event.cycles < previous ||
		    (total < FIRST_EVENTS && event.cycles - cursor->clock > wrap))
			return NULL;
		previous = event.cycles;
	}
	*fits = total == TRIAL_EVENTS || (total >= FIRST_EVENTS && trial.position == cursor->end);
	return NULL;
}

struct traza_error *traza_cursor_resync(struct traza_cursor *cursor, bool *found)
{
	TRAZA_AUTO(window) struct traza_window window = { .most = TRAZA_WINDOW_MAX };
	const struct traza_layout *layout = cursor->frame->layout;
	uint64_t start = cursor->position / 8;
	uint64_t end = MIN(start + MAX_JUNK_BYTES + 1, cursor->end / 8);

	*found = false;
	if (cursor->frame->sized || !layout->shape_count || !layout->shapes[0].timestamp.mask)
		return NULL;
	for (uint64_t offset = start + 1; !*found && offset < end && cursor->tries < MAX_TRIES;
	     offset++, cursor->tries++) {
		TRAZA_TRY(try_offset(cursor, &window, offset, found));
		if (*found)
			cursor->position = offset * 8;
	}
	return NULL;
}
