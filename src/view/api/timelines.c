/* The routes that give rows, and the spans of their lanes. */
#include <stdio.h>

#include "analysis/states.h"
#include "base/workers.h"
#include "output/put.h"
#include "view/api/call.h"

#define DEFAULT_ROWS 1000
#define MAX_LISTED_ROWS 10000
#define MAX_ARROWS 2000
#define MAX_OFFSET ((UINT64_C(1) << 53) - 1)

static const char *const row_kinds[] = { "thread", "cpu", "irq", "softirq", "device" };
static const char *const lane_kinds[] = { "state", "scope",   "async",	 "syscall", "lock",
					  "event", "running", "handler", "request", NULL };
static const char *const label_classes[TRAZA_LABEL_CLASSES] = {
	"running", "syscall",	"thread", "irq",     "softirq", "interrupted",
	"waiting", "blocked",	"io",	  "unknown", "scope",	"unfinished",
	"lock",	   "condition", "event",  "request",
};

struct traza_error *traza_api_rows(struct traza_api_call *call, struct traza_row_list *out)
{
	out->count = 0;
	for (const char *at = traza_api_text(call, "rows") ?: ""; *at; at += *at == ',') {
		char *end;
		uint64_t id = strtoull(at, &end, 10);

		if (out->count == TRAZA_MAX_ROWS)
			return traza_api_blame(call, "rows",
					       traza_error_new(TRAZA_ERR_USAGE,
							       "there can be at most %d rows",
							       TRAZA_MAX_ROWS));
		if (end == at || (*end && *end != ',') || id >= call->atlas->index->rows)
			return traza_api_blame(
				call, "rows",
				traza_error_new(
					TRAZA_ERR_USAGE,
					"'rows' must be ids from api/rows, with commas between them"));
		out->ids[out->count++] = (uint32_t)id;
		at = end;
	}
	return NULL;
}

static int64_t tid_of(const struct traza_summary_row *row)
{
	return row->kind == TRAZA_ROW_THREAD ? row->number : -1;
}

/* Where a trace names no thread, a CPU stands in. */
void traza_api_row_name(struct traza_api_call *call, const struct traza_summary_row *row)
{
	const char *name = call->atlas->text + row->name;

	if (row->kind == TRAZA_ROW_THREAD && row->number < -1)
		traza_text_printf(&call->out, ",\"name\":\"CPU %" PRId64 "\"", -2 - row->number);
	else
		traza_api_string(&call->out, "name",
				 *name		   ? name
				 : row->number < 0 ? "events"
						   : "thread");
}

static void open_lane(struct traza_text *out, const struct traza_summary_lane *lane)
{
	traza_api_key(out, NULL);
	traza_text_printf(out, "{\"kind\":\"%s\",\"depth\":%" PRIu32, lane_kinds[lane->kind],
			  lane->depth);
}

static uint64_t busy_ns_of(const struct traza_atlas *atlas, const struct traza_summary_row *row)
{
	const struct traza_summary_lane *lane = atlas->lanes + row->first_lane;

	return row->shown_lanes &&
			       (lane->kind == TRAZA_LANE_STATE || lane->kind == TRAZA_LANE_RUNNING)
		       ? lane->root.busy_ns
		       : 0;
}

static void add_row(struct traza_api_call *call, uint32_t id)
{
	const struct traza_atlas *atlas = call->atlas;
	const struct traza_summary_row *row = &atlas->rows[id];
	struct traza_text *out = &call->out;

	traza_api_key(out, NULL);
	traza_text_printf(out, "{\"id\":%" PRIu32 ",\"kind\":\"%s\"", id, row_kinds[row->kind]);
	traza_api_row_name(call, row);
	traza_api_id(out, "tid", tid_of(row));
	traza_api_id(out, "pid", row->pid);
	traza_api_string(out, "process",
			 atlas->text[row->process] ? atlas->text + row->process : NULL);
	traza_api_time(out, "first_ts", row->first);
	traza_api_time(out, "last_ts", row->last);
	traza_text_printf(out, ",\"busy_ns\":%" PRIu64 ",\"lanes\":[", busy_ns_of(atlas, row));
	for (uint32_t i = 0; i < row->shown_lanes; i++) {
		open_lane(out, &atlas->lanes[row->first_lane + i]);
		traza_text_add(out, "}");
	}
	traza_text_add(out, "]}");
}

static bool matches(const struct traza_atlas *atlas, const struct traza_summary_row *row,
		    const char *match)
{
	char numbers[48] = "";

	if (tid_of(row) >= 0)
		snprintf(numbers, sizeof(numbers), "%" PRId64 "\n%" PRId64, row->number,
			 row->pid < 0 ? row->number : row->pid);
	return strcasestr(atlas->text + row->name, match) ||
	       strcasestr(atlas->text + row->process, match) || strstr(numbers, match);
}

struct traza_error *traza_route_rows(struct traza_api_call *call)
{
	const struct traza_atlas *atlas = call->atlas;
	const char *match = traza_api_text(call, "match");
	int64_t offset = 0, limit = DEFAULT_ROWS, total = 0;
	int resources = 0;

	TRAZA_TRY(traza_api_choice(
		call, "group", (const char *const[]){ "threads", "resources", NULL }, &resources));
	TRAZA_TRY(traza_api_integer(call, "offset", 0, INT32_MAX, &offset));
	TRAZA_TRY(traza_api_integer(call, "limit", 0, MAX_LISTED_ROWS, &limit));
	traza_text_add(&call->out, "{\"rows\":[");
	for (size_t i = 0; i < atlas->order_count; i++) {
		const struct traza_summary_row *row = &atlas->rows[atlas->order[i]];

		if ((row->kind != TRAZA_ROW_THREAD) != resources ||
		    (match && !matches(atlas, row, match)))
			continue;
		if (total >= offset && total - offset < limit)
			add_row(call, atlas->order[i]);
		total++;
	}
	traza_text_printf(&call->out, "],\"total\":%" PRId64, total);
	traza_api_lacks(call, "lacks", resources ? TRAZA_RESOURCES_NEED : TRAZA_THREADS_NEED);
	traza_text_add(&call->out, "}");
	return NULL;
}

/* Stripes that are narrower than a pixel gather in a crowd, and like crowds join in a band. */
struct drawing {
	struct traza_axis axis;
	uint64_t grain;
	struct traza_text *out;
	char *at;
	bool *used; /* by the index of a label */
	struct band {
		int64_t begin, end;
		uint64_t count;
		struct traza_vote vote;
	} crowd, band;

	struct traza_text arrows;
	const char *arrow_kind;
	uint32_t row;
	uint64_t arrow_count, arrows_left_out;
	int64_t last_arrow; /* its pixel, in this lane */
};

static void traza_drawing_cleanup(struct drawing *drawing)
{
	traza_text_cleanup(&drawing->arrows);
	free(drawing->used);
}

static int64_t offset_of(const struct drawing *drawing, int64_t time)
{
	if (time < drawing->axis.begin)
		return -(int64_t)MIN(traza_time_between(time, drawing->axis.begin), MAX_OFFSET);
	return (int64_t)MIN(traza_time_between(drawing->axis.begin, time), MAX_OFFSET);
}

static void put_band(struct drawing *drawing, struct band *band)
{
	char *at = band->count ? traza_put_room(drawing->out, drawing->at, 0) : NULL;

	if (!at)
		return;
	at = traza_put_signed(at[-1] == '[' ? at : TRAZA_PUT(at, ","),
			      offset_of(drawing, band->begin));
	at = traza_put_signed(TRAZA_PUT(at, ","), offset_of(drawing, band->end));
	at = traza_put_unsigned(TRAZA_PUT(at, ","), band->vote.label / 2);
	drawing->at = traza_put_unsigned(TRAZA_PUT(at, ","), band->count);
	drawing->used[band->vote.label / 2] = true;
	band->count = 0;
}

static void end_crowd(struct drawing *drawing)
{
	struct band *crowd = &drawing->crowd;
	struct band *band = &drawing->band;

	if (!crowd->count)
		return;
	if (band->count && band->vote.label == crowd->vote.label &&
	    traza_time_between(band->end, MAX(band->end, crowd->begin)) < drawing->grain) {
		band->end = MAX(band->end, crowd->end);
		band->count += crowd->count;
	} else {
		put_band(drawing, band);
		*band = *crowd;
	}
	crowd->count = 0;
}

static void end_band(struct drawing *drawing)
{
	end_crowd(drawing);
	put_band(drawing, &drawing->band);
}

static void take_knot(void *context, const struct traza_knot *knot)
{
	struct drawing *drawing = context;
	struct band *crowd = &drawing->crowd;
	uint64_t length = traza_time_between(knot->begin, knot->end);

	if (length > drawing->grain) {
		end_band(drawing);
		put_band(drawing,
			 &(struct band){ knot->begin, knot->end, knot->count, { knot->label } });
		return;
	}
	if (crowd->count &&
	    traza_time_between(crowd->begin, MAX(crowd->begin, knot->begin)) > drawing->grain)
		end_crowd(drawing);
	if (!crowd->count)
		*crowd = (struct band){ knot->begin, knot->end };
	crowd->end = MAX(crowd->end, knot->end);
	crowd->count += knot->count;
	traza_vote_cast(&crowd->vote, knot->label, length + 1);
}

static void take_arrow(void *context, const struct traza_knot *knot)
{
	struct drawing *drawing = context;
	int64_t pixel = traza_axis_pixel(&drawing->axis, knot->end);

	if (knot->count > 1 || pixel == drawing->last_arrow || drawing->arrow_count == MAX_ARROWS) {
		drawing->arrows_left_out += knot->count;
		return;
	}
	drawing->last_arrow = pixel;
	traza_text_printf(&drawing->arrows,
			  "%s{\"kind\":\"%s\",\"from\":%" PRIu32 ",\"to\":%" PRIu32
			  ",\"start\":%" PRId64 ",\"end\":%" PRId64 "}",
			  drawing->arrow_count++ ? "," : "", drawing->arrow_kind, knot->label / 2,
			  drawing->row, offset_of(drawing, knot->begin),
			  offset_of(drawing, knot->end));
}

static struct traza_error *draw_row(const struct traza_atlas *atlas, struct drawing *drawing,
				    bool arrows)
{
	const struct traza_summary_row *row = &atlas->rows[drawing->row];
	const struct traza_summary_lane *lane = &atlas->lanes[row->first_lane];
	struct traza_lane_walk walk = { drawing->axis.begin, drawing->axis.end, drawing->grain,
					take_knot, drawing };
	struct traza_text *out = drawing->out;

	traza_api_key(out, NULL);
	traza_text_printf(out, "{\"id\":%" PRIu32 ",\"lanes\":[", drawing->row);
	for (uint32_t i = 0; i < row->shown_lanes; i++, lane++) {
		TRAZA_TRY(traza_workers_check());
		open_lane(out, lane);
		drawing->at = traza_put_string(out, traza_put_start(out), ",\"spans\":[");
		TRAZA_TRY(traza_atlas_walk(atlas, lane, &walk));
		end_band(drawing);
		TRAZA_NEED(!out->failed &&
			   traza_put_finish(out, traza_put_string(out, drawing->at, "]}")));
	}
	traza_text_add(out, "]}");
	walk.visit = take_arrow;
	for (uint32_t i = row->shown_lanes; arrows && i < row->lane_count; i++, lane++) {
		drawing->arrow_kind = lane->kind == TRAZA_LANE_WAKEUP ? "wakeup" : "lock";
		drawing->last_arrow = -1;
		TRAZA_TRY(traza_atlas_walk(atlas, lane, &walk));
	}
	return NULL;
}

/* Opens an object. */
static void open_label(struct traza_api_call *call, size_t index)
{
	const struct traza_summary_label *label = &call->atlas->labels[index];

	traza_text_add(&call->out, "{");
	traza_api_string(&call->out, "text", call->atlas->text + label->text);
	traza_api_string(&call->out, "class", label_classes[label->class]);
	if (label->tid >= 0)
		traza_api_id(&call->out, "tid", label->tid);
}

struct traza_error *traza_route_timeline(struct traza_api_call *call)
{
	struct traza_text *out = &call->out;
	uint32_t label_count = call->atlas->index->labels;
	TRAZA_AUTO(drawing)
	struct drawing drawing = { .out = out, .used = calloc(label_count + 1, sizeof(bool)) };
	struct traza_row_list rows;
	int64_t arrows = 0;

	TRAZA_NEED(drawing.used);
	TRAZA_TRY(traza_api_axis(call, &drawing.axis));
	TRAZA_TRY(traza_api_rows(call, &rows));
	TRAZA_TRY(traza_api_integer(call, "arrows", 0, 1, &arrows));
	drawing.grain = traza_axis_grain(&drawing.axis);
	traza_api_open_range(out, drawing.axis.begin, drawing.axis.end);
	traza_text_add(out, ",\"rows\":[");
	for (size_t i = 0; i < rows.count; i++) {
		drawing.row = rows.ids[i];
		TRAZA_TRY(traza_api_walked(call, draw_row(call->atlas, &drawing, arrows)));
	}
	traza_text_add(out, "],\"labels\":{");
	for (uint32_t i = 0; i < label_count; i++) {
		if (!drawing.used[i])
			continue;
		traza_api_key(out, NULL);
		traza_text_printf(out, "\"%" PRIu32 "\":", i);
		open_label(call, i);
		traza_text_add(out, "}");
	}
	TRAZA_NEED(!drawing.arrows.failed);
	traza_text_printf(out, "},\"arrows\":[%s],\"arrows_left_out\":%" PRIu64 "}",
			  traza_text_string(&drawing.arrows), drawing.arrows_left_out);
	return NULL;
}

static struct traza_error *add_span(struct traza_api_call *call,
				    const struct traza_summary_row *row, uint32_t kind,
				    const struct traza_knot *span)
{
	const struct traza_summary_label *label = &call->atlas->labels[span->label / 2];
	struct traza_text *out = &call->out;

	open_label(call, span->label / 2);
	if (label->tid < 0)
		traza_api_id(out, "tid", tid_of(row));
	traza_api_time(out, "begin_ts", span->begin);
	traza_api_time(out, "end_ts", span->end);
	traza_text_printf(out, ",\"duration_ns\":%" PRIu64,
			  traza_time_between(span->begin, span->end));
	TRAZA_TRY(traza_api_event_at(call, kind == TRAZA_LANE_LOCK ? span->end : span->begin,
				     tid_of(row), call->atlas->text + label->text));
	traza_text_add(out, "}");
	return NULL;
}

struct traza_error *traza_route_span(struct traza_api_call *call)
{
	const struct traza_atlas *atlas = call->atlas;
	int64_t id = 0, depth = 0, time = 0, within = 0;
	struct traza_knot span = { 0 };
	const char *given;
	int kind = 0;

	TRAZA_TRY(traza_api_need(call, "row", &given));
	TRAZA_TRY(traza_api_need(call, "lane", &given));
	TRAZA_TRY(traza_api_need(call, "ts", &given));
	TRAZA_TRY(traza_api_integer(call, "row", 0, (int64_t)atlas->index->rows - 1, &id));
	TRAZA_TRY(traza_api_choice(call, "lane", lane_kinds, &kind));
	TRAZA_TRY(traza_api_integer(call, "depth", 0, TRAZA_MAX_SCOPE_DEPTH, &depth));
	TRAZA_TRY(traza_api_integer(call, "ts", INT64_MIN, INT64_MAX, &time));
	TRAZA_TRY(traza_api_integer(call, "within", 0, INT64_MAX, &within));

	const struct traza_summary_row *row = &atlas->rows[id];

	for (uint32_t i = 0; i < row->shown_lanes; i++) {
		const struct traza_summary_lane *lane = &atlas->lanes[row->first_lane + i];

		if (lane->kind == (uint32_t)kind && lane->depth == depth)
			TRAZA_TRY(traza_api_walked(
				call,
				traza_atlas_nearest(atlas, lane, time, (uint64_t)within, &span)));
	}
	traza_text_add(&call->out, span.count ? "{\"span\":" : "{\"span\":null");
	if (span.count)
		TRAZA_TRY(add_span(call, row, (uint32_t)kind, &span));
	traza_text_add(&call->out, "}");
	return NULL;
}
