/*
 * Packets come in no order, so a worker cannot know how deep a scope is. It writes the scopes that
 * lie within its packet by their depth in that, and notes them and the halves that are left over as
 * steps. Replaying the steps in order gives the true depths, with little work for each packet.
 */
#include <string.h>

#include "base/workers.h"
#include "ctf/scan.h"
#include "view/summary/build.h"

#define CACHE_LINE 128
#define LOCAL_DEPTH 64
#define MAX_STEPS ((size_t)1 << 20)

struct step {
	enum step_kind {
		STEP_SCOPES,
		STEP_SINGLES,
		STEP_ENTER, /* of these two, the knot has only a begin and a label */
		STEP_LEAVE,
	} kind;
	uint32_t depth;
	struct traza_knot knot;
};

struct visit {
	int64_t first, last;
	uint64_t serial;
	struct traza_origin origin;
	char comm[32];
	bool after_gap;
	const struct sweeper *sweeper;
	size_t first_step, step_count;
};

struct pen {
	size_t count;
	struct traza_stripe stripes[TRAZA_CHUNK_STRIPES];
};

struct sweeper {
	_Alignas(CACHE_LINE) const struct traza_charting *charting;
	struct traza_quill quill;
	struct traza_error *error;
	size_t most_steps;
	bool gave_up;
	uint64_t events;
	double progress; /* that is not yet told */

	struct step *steps;
	size_t step_count, step_capacity;
	struct visit *visits;
	size_t visit_count, visit_capacity;

	uint64_t serial;
	size_t depth, deepest;
	struct traza_stripe open[LOCAL_DEPTH];
	struct pen *pens; /* for each depth, and then for single events */
};

static void add_step(struct sweeper *sweeper, struct step step)
{
	if (sweeper->step_count == sweeper->most_steps || sweeper->gave_up ||
	    !traza_array_reserve(&sweeper->steps, &sweeper->step_capacity, sweeper->step_count + 1,
				 sizeof(step))) {
		sweeper->gave_up = true;
		return;
	}
	sweeper->steps[sweeper->step_count++] = step;
	sweeper->visits[sweeper->visit_count - 1].step_count++;
}

TRAZA_NOINLINE static void write_pen(struct sweeper *sweeper, size_t index)
{
	struct pen *pen = &sweeper->pens[index];
	struct step step = { index == LOCAL_DEPTH ? STEP_SINGLES : STEP_SCOPES, (uint32_t)index };

	if (pen->count && !sweeper->error) {
		sweeper->error =
			traza_quill_write(&sweeper->quill, pen->stripes, pen->count, &step.knot);
		add_step(sweeper, step);
	}
	pen->count = 0;
}

TRAZA_INLINE void draw(struct sweeper *sweeper, size_t index, struct traza_stripe stripe)
{
	struct pen *pen = &sweeper->pens[index];

	pen->stripes[pen->count++] = stripe;
	if (TRAZA_UNLIKELY(pen->count == TRAZA_CHUNK_STRIPES))
		write_pen(sweeper, index);
}

/* Leaves the open scopes to the replay. Depths count from 0 again. */
TRAZA_NOINLINE static void spill(struct sweeper *sweeper)
{
	for (size_t i = 0; i < sweeper->deepest; i++)
		write_pen(sweeper, i);
	for (size_t i = 0; i < sweeper->depth; i++)
		add_step(sweeper,
			 (struct step){ STEP_ENTER, .knot = { sweeper->open[i].begin,
							      .label = sweeper->open[i].label } });
	sweeper->depth = sweeper->deepest = 0;
}

static void end_packet(struct sweeper *sweeper)
{
	spill(sweeper);
	write_pen(sweeper, LOCAL_DEPTH);
}

static void start_packet(struct sweeper *sweeper, const struct traza_event *event)
{
	const struct traza_packet *packet = event->packet;

	end_packet(sweeper);
	sweeper->serial = packet->serial;
	if (sweeper->visit_count == sweeper->most_steps ||
	    !traza_array_reserve(&sweeper->visits, &sweeper->visit_capacity,
				 sweeper->visit_count + 1, sizeof(*sweeper->visits))) {
		sweeper->gave_up = true;
		return;
	}

	struct visit *visit = &sweeper->visits[sweeper->visit_count++];

	*visit = (struct visit){ event->time,
				 event->time,
				 packet->serial,
				 packet->origin,
				 .after_gap = packet->after_gap || packet->after_damage,
				 .sweeper = sweeper,
				 .first_step = sweeper->step_count };
	visit->origin.comm_length =
		packet->origin.comm ? MIN(packet->origin.comm_length, sizeof(visit->comm)) : 0;
	memcpy(visit->comm, packet->origin.comm ?: "", visit->origin.comm_length);
}

TRAZA_INLINE void enter(struct sweeper *sweeper, uint32_t label, int64_t time)
{
	if (TRAZA_UNLIKELY(sweeper->depth == LOCAL_DEPTH))
		spill(sweeper);
	sweeper->open[sweeper->depth++] = (struct traza_stripe){ time, time, label };
	sweeper->deepest = MAX(sweeper->deepest, sweeper->depth);
}

TRAZA_INLINE void leave(struct sweeper *sweeper, uint32_t label, int64_t time)
{
	size_t depth = sweeper->depth;

	if (TRAZA_LIKELY(depth && sweeper->open[depth - 1].label == label)) {
		sweeper->depth = --depth;
		draw(sweeper, depth,
		     (struct traza_stripe){ sweeper->open[depth].begin, time, label });
		return;
	}
	spill(sweeper);
	add_step(sweeper, (struct step){ STEP_LEAVE, .knot = { time, .label = label } });
}

static void chart_events(struct sweeper *sweeper, const struct traza_event *events, size_t count)
{
	const struct traza_actor *actors = sweeper->charting->build->cast->actors;
	const uint32_t *labels = sweeper->charting->labels;

	if (events->packet->serial != sweeper->serial)
		start_packet(sweeper, events);
	if (sweeper->gave_up)
		return;
	sweeper->visits[sweeper->visit_count - 1].last = events[count - 1].time;
	for (const struct traza_event *event = events; event < events + count; event++) {
		size_t kind = event->kind->index;

		if (actors[kind].part == TRAZA_PLAYS_ENTER)
			enter(sweeper, labels[kind], event->time);
		else if (actors[kind].part == TRAZA_PLAYS_LEAVE)
			leave(sweeper, labels[kind], event->time);
		else if (actors[kind].part == TRAZA_PLAYS_SINGLE)
			draw(sweeper, LOCAL_DEPTH,
			     (struct traza_stripe){ event->time, event->time, labels[kind] });
	}
}

static void tell_progress(struct sweeper *sweeper, const struct traza_event *events, size_t count)
{
	const struct traza_build *build = sweeper->charting->build;
	uint64_t bits = events[count - 1].position + events[count - 1].bits - events->position;

	sweeper->progress += (double)bits / 8 / (double)traza_reader_size(build->reader) *
			     sweeper->charting->share;
	if (sweeper->progress < TRAZA_PROGRESS_DONE / 1024.0)
		return;
	/* Relaxed: it is only shown. */
	atomic_fetch_add_explicit(build->progress, (unsigned int)sweeper->progress,
				  memory_order_relaxed);
	sweeper->progress = 0;
}

static struct traza_error *take_batch(void *worker, const struct traza_event *events, size_t count)
{
	struct sweeper *sweeper = worker;

	sweeper->events += count;
	tell_progress(sweeper, events, count);
	if (!traza_event_has_time(events))
		return NULL;
	traza_chart_count(sweeper->charting->chart, events, count);
	if (!sweeper->gave_up &&
	    !sweeper->charting->build->cast->actors[events->kind->index].in_order)
		chart_events(sweeper, events, count);
	return TRAZA_MOVE(sweeper->error);
}

static void replay_visit(struct traza_chart *chart, struct visit *visit)
{
	visit->origin.comm = visit->comm;

	struct traza_chart_row *row = traza_chart_thread(chart, &visit->origin);

	if (!row)
		return;
	if (visit->after_gap)
		traza_chart_abandon(chart, row, row->latest);
	row->latest = visit->last;
	for (size_t i = 0; i < visit->step_count; i++) {
		const struct step *step = &visit->sweeper->steps[visit->first_step + i];

		if (step->kind == STEP_SCOPES)
			traza_chart_add_knot(chart, row, TRAZA_LANE_SCOPE, row->depth + step->depth,
					     &step->knot);
		else if (step->kind == STEP_SINGLES)
			traza_chart_add_knot(chart, row, TRAZA_LANE_EVENT, 0, &step->knot);
		else if (step->kind == STEP_ENTER)
			traza_chart_enter(chart, row, step->knot.label, step->knot.begin);
		else
			traza_chart_leave(chart, row, step->knot.label, step->knot.begin);
	}
}

static int compare_visits(const void *left, const void *right)
{
	const struct visit *a = *(const struct visit *const *)left;
	const struct visit *b = *(const struct visit *const *)right;

	return TRAZA_COMPARE(a->first, b->first) ?: TRAZA_COMPARE(a->last, b->last) ?: TRAZA_COMPARE(a->serial, b->serial);
}

struct sweep {
	struct sweeper sweepers[TRAZA_MAX_WORKERS];
	size_t count;
};

static void traza_sweep_cleanup(struct sweep *sweep)
{
	for (size_t i = 0; i < sweep->count; i++) {
		struct sweeper *sweeper = &sweep->sweepers[i];

		traza_quill_cleanup(&sweeper->quill);
		traza_error_free(sweeper->error);
		free(sweeper->steps);
		free(sweeper->visits);
		free(sweeper->pens);
	}
}

static struct traza_error *replay(struct sweep *sweep, struct traza_chart *chart)
{
	size_t count = 0;

	for (size_t i = 0; i < sweep->count; i++)
		count += sweep->sweepers[i].visit_count;

	TRAZA_AUTO(heap) struct visit **visits = calloc(count + 1, sizeof(struct visit *));

	TRAZA_NEED(visits);
	count = 0;
	for (size_t i = 0; i < sweep->count; i++) {
		for (size_t j = 0; j < sweep->sweepers[i].visit_count; j++)
			visits[count++] = &sweep->sweepers[i].visits[j];
	}
	qsort(visits, count, sizeof(struct visit *), compare_visits);
	for (size_t i = 0; i < count; i++)
		replay_visit(chart, visits[i]);
	return TRAZA_MOVE(chart->error);
}

struct traza_error *traza_charting_sweep(const struct traza_charting *charting, bool *gave_up)
{
	struct traza_reader *reader = charting->build->reader;
	struct traza_chart *chart = charting->chart;
	const struct traza_pass pass = { TRAZA_TIME_MIN, TRAZA_TIME_MAX,
					 .on_loss = traza_chart_lose, .context = chart };
	TRAZA_AUTO(sweep) struct sweep sweep = { .count = traza_scan_workers(reader) };

	for (size_t i = 0; i < sweep.count; i++) {
		sweep.sweepers[i] =
			(struct sweeper){ charting,
					  { &chart->sheet },
					  .most_steps = MAX_STEPS / sweep.count,
					  .pens = calloc(LOCAL_DEPTH + 1, sizeof(struct pen)) };
		TRAZA_NEED(sweep.sweepers[i].pens);
	}
	TRAZA_TRY(traza_scan(reader, &pass, take_batch, sweep.sweepers, sweep.count,
			     sizeof(sweep.sweepers[0])));
	for (struct sweeper *sweeper = sweep.sweepers; sweeper < sweep.sweepers + sweep.count;
	     sweeper++) {
		end_packet(sweeper);
		TRAZA_TRY(TRAZA_MOVE(sweeper->error));
		TRAZA_TRY(traza_quill_flush(&sweeper->quill));
		chart->events += sweeper->events;
		*gave_up |= sweeper->gave_up;
	}
	return *gave_up ? NULL : replay(&sweep, chart);
}
