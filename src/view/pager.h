/* Goes through the selected events from any place, forward or backward, with no index. */
#pragma once

#include "analysis/pairs.h"
#include "analysis/query.h"

/* An event, by its time and its place among all the events of that time; or the gap before it. */
struct traza_spot {
	int64_t time;
	uint64_t number;
};

static inline int traza_spot_compare(struct traza_spot a, struct traza_spot b)
{
	return TRAZA_COMPARE(a.time, b.time) ?: TRAZA_COMPARE(a.number, b.number);
}

/* Start from { 0 }, under TRAZA_AUTO(pager). */
struct traza_pager {
	/* The present event, which is NULL at the end, and valid until the next step. */
	const struct traza_event *event;
	struct traza_spot spot;
	bool selected;
	int64_t duration; /* if a filter uses $duration, as in struct traza_run */

	struct traza_merger *merger; /* private, like the rest */
	struct traza_matcher matcher;
	struct traza_pairs *pairs;
	struct traza_spot from;
	bool started;
};

/* Its first step is to the event at @from, or the next after that; its last is no later than @end.
 */
struct traza_error *traza_pager_open(struct traza_pager *pager, struct traza_reader *reader,
				     const struct traza_rules *rules, struct traza_spot from,
				     int64_t end);
/* To the next event, selected or not. */
struct traza_error *traza_pager_step(struct traza_pager *pager);
void traza_pager_cleanup(struct traza_pager *pager);

struct traza_look_back {
	struct traza_reader *reader;
	const struct traza_rules *rules;
	struct traza_spot before;
	int64_t floor;	/* no event before this time counts */
	uint64_t guess; /* at the nanoseconds that @count events take */
	size_t count;
	int64_t deadline; /* as traza_pager_clock() gives it */
};

/*
 * Finds a place from which there are @count selected events up to @before; or fewer, if it reaches
 * the floor or the deadline first. *@empty is true if there are none.
 */
struct traza_error *traza_pager_look_back(const struct traza_look_back *look,
					  struct traza_spot *from, bool *empty);
int64_t traza_pager_clock(void);
