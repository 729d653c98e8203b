#include "view/pager.h"

#include <time.h>

#include "ctf/arena.h"
#include "view/summary/format.h"

/* A window that proves to have more is given up for a narrower one. */
#define WINDOW_EVENTS 500000

int64_t traza_pager_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * TRAZA_NS_PER_SEC + now.tv_nsec;
}

static bool uses_duration(const struct traza_rules *rules)
{
	return rules->variables & (1 << TRAZA_VAR_DURATION);
}

struct traza_error *traza_pager_open(struct traza_pager *pager, struct traza_reader *reader,
				     const struct traza_rules *rules, struct traza_spot from,
				     int64_t end)
{
	const struct traza_pass pass =
		traza_pass_widen(&(struct traza_pass){ from.time, end }, rules);

	pager->matcher.rules = rules;
	pager->from = from;
	if (uses_duration(rules))
		TRAZA_TRY(traza_pairs_new(&pager->pairs));
	return traza_merger_new(reader, &pass, &pager->merger);
}

struct traza_error *traza_pager_step(struct traza_pager *pager)
{
	struct traza_span span = { .duration = TRAZA_NO_DURATION };

	do {
		TRAZA_TRY(traza_merger_next(pager->merger, &pager->event));
		if (!pager->event)
			return NULL;
		if (pager->started && pager->event->time <= pager->spot.time)
			pager->spot.number++;
		else
			pager->spot = (struct traza_spot){ pager->event->time };
		pager->started = true;
		if (pager->pairs)
			TRAZA_TRY(traza_pairs_take(pager->pairs, pager->event, &span));
	} while (traza_spot_compare(pager->spot, pager->from) < 0);
	pager->duration = span.duration;
	return traza_matcher_test(&pager->matcher, pager->event, span.duration, &pager->selected);
}

void traza_pager_cleanup(struct traza_pager *pager)
{
	traza_merger_free(pager->merger);
	traza_matcher_cleanup(&pager->matcher);
	traza_pairs_free(pager->pairs);
}

struct window {
	struct traza_spot from, before;
	bool may_give_up;
	struct traza_spot *ring; /* the last @room selected events */
	size_t room;

	uint64_t found;
	bool gave_up;
	int64_t reached;
};

static struct traza_error *read_window(const struct traza_look_back *look, struct window *window)
{
	TRAZA_AUTO(pager) struct traza_pager pager = { 0 };

	TRAZA_TRY(traza_pager_open(&pager, look->reader, look->rules, window->from,
				   window->before.time));
	for (uint64_t steps = 0; !window->gave_up; steps++) {
		TRAZA_TRY(traza_pager_step(&pager));
		if (!pager.event || traza_spot_compare(pager.spot, window->before) >= 0)
			break;
		if (pager.selected)
			window->ring[window->found++ % window->room] = pager.spot;
		window->reached = pager.spot.time;
		window->gave_up = window->may_give_up && steps >= WINDOW_EVENTS &&
				  traza_time_between(window->reached, window->before.time) > 1;
	}
	return NULL;
}

struct traza_error *traza_pager_look_back(const struct traza_look_back *look,
					  struct traza_spot *from, bool *empty)
{
	TRAZA_AUTO(heap) struct traza_spot *ring = calloc(look->count, sizeof(*ring));
	bool from_start = uses_duration(look->rules);
	uint64_t width = from_start ? UINT64_MAX : MAX(look->guess, 1);
	const struct traza_spot floor = { look->floor };
	size_t wanted = look->count;

	TRAZA_NEED(ring);
	for (*from = look->before; wanted && traza_spot_compare(*from, floor) > 0;) {
		uint64_t reach = MIN(width, traza_time_between(floor.time, from->time));
		struct window window = { { (int64_t)((uint64_t)from->time - reach) },
					 *from,
					 !from_start,
					 ring,
					 wanted };

		TRAZA_TRY(read_window(look, &window));
		if (window.gave_up) {
			width = traza_time_between(window.reached, from->time) / 2;
			continue;
		}
		*from = window.found >= wanted ? ring[window.found % wanted] : window.from;
		wanted -= (size_t)MIN(window.found, wanted);
		width = width > UINT64_MAX / 2 ? UINT64_MAX : width * 2;
		if (traza_pager_clock() > look->deadline)
			break;
	}
	*empty = wanted == look->count;
	return NULL;
}
