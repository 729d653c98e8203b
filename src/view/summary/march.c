/* Charts events in time order: the kernel's, lock waits, and those that name their own threads. */
#include "analysis/lock_names.h"
#include "analysis/pairs.h"
#include "ctf/fields.h"
#include "ctf/merger.h"
#include "view/summary/build.h"
#include "view/summary/kernel.h"

#define RUNS_FOR_PROGRESS 4096

struct march {
	const struct traza_charting *charting;
	struct traza_chart *chart;
	struct traza_kernel_chart kernel;
	struct traza_pairs *pairs;
	struct traza_lock_names *lock_names;
	struct traza_fields fields;
	struct lane_of_stream {
		uint64_t serial;	     /* of its present packet */
		struct traza_chart_row *row; /* of the thread that the packet names, once needed */
	} * streams;
};

static void traza_march_cleanup(struct march *march)
{
	traza_kernel_chart_cleanup(&march->kernel);
	traza_pairs_free(march->pairs);
	traza_lock_names_free(march->lock_names);
	traza_fields_cleanup(&march->fields);
	free(march->streams);
}

/* Of an event of user space that names no thread: the kernel's events may say who had its CPU. */
static struct traza_chart_row *guess_emitter(struct march *march, const struct traza_event *event,
					     const struct traza_origin *origin)
{
	struct traza_chart_row *row = NULL;

	if (march->charting->build->cast->declared & TRAZA_SAW_SWITCHES) {
		traza_chart_fail(march->chart, traza_states_feed(march->kernel.states, event, 1));
		row = traza_kernel_chart_row(&march->kernel,
					     traza_states_emitter(march->kernel.states).thread);
	}
	return row ?: traza_chart_thread(march->chart, origin);
}

/* NULL if it belongs on no thread's row. */
static struct traza_chart_row *emitter_of(struct march *march, const struct traza_event *event)
{
	struct lane_of_stream *stream = &march->streams[event->packet->stream];

	if (event->kind->trace->kernel)
		return traza_kernel_chart_row(&march->kernel,
					      traza_states_emitter(march->kernel.states).thread);
	if (!traza_kind_has_origin(event->kind)) {
		if (event->packet->origin.tid < 0)
			return guess_emitter(march, event, &event->packet->origin);
		stream->row =
			stream->row ?: traza_chart_thread(march->chart, &event->packet->origin);
		return stream->row;
	}
	traza_chart_fail(march->chart, traza_fields_decode(&march->fields, event));
	if (march->chart->error)
		return NULL;

	struct traza_origin origin = traza_event_origin(event, &march->fields);

	return origin.tid < 0 ? guess_emitter(march, event, &origin)
			      : traza_chart_thread(march->chart, &origin);
}

static struct traza_error *take_wait(struct march *march, struct traza_chart_row *row,
				     const struct traza_event *event)
{
	struct traza_chart *chart = march->chart;
	struct traza_lock_wait wait;

	if (!traza_lock_names_is_wait(march->lock_names, event))
		return NULL;
	TRAZA_TRY(traza_lock_names_wait(march->lock_names, event, &wait));

	uint32_t label = traza_chart_label(
		chart, wait.lock->is_condition ? TRAZA_LABEL_CONDITION : TRAZA_LABEL_LOCK,
		wait.lock->name);
	const struct traza_chart_row *holder =
		wait.holder_tid > 0 ? traza_chart_row(chart, TRAZA_ROW_THREAD, wait.holder_tid)
				    : NULL;

	if (wait.tid > 0 && (!row || row->number != wait.tid))
		row = traza_chart_row(chart, TRAZA_ROW_THREAD, wait.tid);
	traza_chart_add(chart, row, TRAZA_LANE_LOCK, 0,
			(struct traza_stripe){ wait.begin, event->time, label });
	if (holder && holder != row && !wait.gave_up)
		traza_chart_add(
			chart, row, TRAZA_LANE_HANDOFF, 0,
			(struct traza_stripe){ event->time, event->time, holder->index * 2 });
	return NULL;
}

static struct traza_error *take_keyed(struct march *march, struct traza_chart_row *row,
				      const struct traza_event *event, uint32_t label)
{
	struct traza_span span;

	TRAZA_TRY(traza_pairs_take(march->pairs, event, &span));
	if (span.duration >= 0)
		traza_chart_fit(
			march->chart, row, TRAZA_LANE_ASYNC,
			(struct traza_stripe){ event->time - span.duration, event->time, label });
	return NULL;
}

static struct traza_error *take_event(struct march *march, const struct traza_event *event,
				      enum traza_part_played part)
{
	struct traza_chart_row *row = emitter_of(march, event);
	uint32_t label = march->charting->labels[event->kind->index];

	if (row)
		row->latest = event->time;
	if (part == TRAZA_PLAYS_WAIT)
		return take_wait(march, row, event);
	if (part == TRAZA_PLAYS_KEYED)
		return take_keyed(march, row, event, label);
	if (part == TRAZA_PLAYS_ENTER)
		traza_chart_enter(march->chart, row, label, event->time);
	else if (part == TRAZA_PLAYS_LEAVE)
		traza_chart_leave(march->chart, row, label, event->time);
	else
		traza_chart_add(march->chart, row, TRAZA_LANE_EVENT, 0,
				(struct traza_stripe){ event->time, event->time, label });
	return NULL;
}

static struct traza_error *start_packet(struct march *march, const struct traza_packet *packet)
{
	march->streams[packet->stream] = (struct lane_of_stream){ packet->serial };
	if (!(packet->after_gap || packet->after_damage) || packet->origin.tid <= 0)
		return NULL;

	struct traza_chart_row *row = traza_chart_thread(march->chart, &packet->origin);

	traza_chart_abandon(march->chart, row, row ? row->latest : 0);
	return traza_pairs_take_gap(march->pairs, &packet->origin);
}

static struct traza_error *take_run(struct march *march, const struct traza_event *events,
				    size_t count)
{
	const struct traza_actor *actors = march->charting->build->cast->actors;
	const struct traza_packet *packet = events->packet;
	size_t fed = packet->trace->kernel ? 0 : count;

	if (march->charting->unswept) {
		march->chart->events += count;
		if (traza_event_has_time(events))
			traza_chart_count(march->chart, events, count);
	}
	if (march->streams[packet->stream].serial != packet->serial)
		TRAZA_TRY(start_packet(march, packet));
	for (size_t i = 0; i < count; i++) {
		enum traza_part_played part = actors[events[i].kind->index].part;

		if (part == TRAZA_PLAYS_NOTHING)
			continue;
		if (fed <= i) {
			TRAZA_TRY(
				traza_states_feed(march->kernel.states, events + fed, i + 1 - fed));
			fed = i + 1;
		}
		TRAZA_TRY(take_event(march, &events[i], part));
	}
	if (fed < count)
		TRAZA_TRY(traza_states_feed(march->kernel.states, events + fed, count - fed));
	return TRAZA_MOVE(march->chart->error);
}

static void on_loss(void *context, const struct traza_loss *loss)
{
	struct march *march = context;

	traza_states_lose(march->kernel.states, loss);
	if (march->charting->unswept)
		traza_chart_lose(march->chart, loss);
}

static void tell_progress(const struct traza_charting *charting, int64_t time)
{
	const struct traza_ruling *ruling = &charting->build->ruling;
	uint64_t done = (uint64_t)charting->share * traza_ruling_cell(ruling, time) / ruling->count;

	/* Relaxed: it is only shown. */
	atomic_store_explicit(charting->build->progress,
			      TRAZA_PROGRESS_DONE - charting->share + (unsigned int)done,
			      memory_order_relaxed);
}

struct traza_error *traza_charting_march(const struct traza_charting *charting, bool all_traces)
{
	struct traza_reader *reader = charting->build->reader;
	TRAZA_AUTO(march) struct march march = { charting, charting->chart, { charting->chart } };
	TRAZA_AUTO(merger) struct traza_merger *merger = NULL;
	const struct traza_pass pass = { TRAZA_TIME_MIN, TRAZA_TIME_MAX, .on_loss = on_loss,
					 .context = &march,
					 .wants = all_traces ? NULL : traza_trace_needs_order };

	march.streams = calloc(traza_reader_stream_count(reader) + 1, sizeof(*march.streams));
	TRAZA_NEED(march.streams);
	TRAZA_TRY(traza_kernel_chart_start(&march.kernel, reader));
	TRAZA_TRY(traza_pairs_new(&march.pairs));
	TRAZA_TRY(traza_lock_names_new(reader, &march.lock_names));
	TRAZA_TRY(traza_merger_new(reader, &pass, &merger));
	for (unsigned int runs = 0;; runs++) {
		const struct traza_event *events;
		size_t count;

		TRAZA_TRY(traza_merger_next_run(merger, &events, &count));
		if (!count)
			return traza_kernel_chart_finish(&march.kernel);
		TRAZA_TRY(take_run(&march, events, count));
		if (runs % RUNS_FOR_PROGRESS == 0)
			tell_progress(charting, events->time);
	}
}
