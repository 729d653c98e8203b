/* The routes that give a figure for each pixel: events, a field, and the use of CPUs. */
#include <math.h>

#include "analysis/matcher.h"
#include "analysis/states.h"
#include "output/json.h"
#include "view/api/call.h"

/* A range with no more events than this is read from the trace itself. */
#define READ_EVENTS 400000

/* Whether the cells are too coarse for @axis, or its events few. */
static bool is_for_reading(struct traza_exhibit *exhibit, const struct traza_axis *axis)
{
	return traza_axis_grain(axis) < UINT64_C(1) << exhibit->ruling.shift ||
	       traza_exhibit_count(exhibit, axis->begin, axis->end) <= READ_EVENTS;
}

static struct traza_error *sample(struct traza_exhibit *exhibit,
				  const struct traza_series_spec *spec,
				  const struct traza_axis *axis, struct traza_sample *pixels)
{
	bool reads_from_start = spec->rules->variables & (1 << TRAZA_VAR_DURATION);
	bool fine_enough = traza_axis_grain(axis) >= UINT64_C(1) << exhibit->ruling.shift;

	if (reads_from_start && fine_enough
		    ? is_for_reading(exhibit,
				     &(struct traza_axis){ exhibit->first, exhibit->last, 1 })
		    : is_for_reading(exhibit, axis))
		return traza_series_read(spec, axis, pixels);
	return traza_series_recall(&exhibit->shelf, &exhibit->ruling, spec, axis, pixels);
}

/* Rounds so that the sum stays right, and a pixel that has something never shows nothing. */
static void add_counts(struct traza_text *out, const struct traza_sample *pixels, uint32_t width)
{
	double owed = 0;

	traza_text_add(out, ",\"counts\":[");
	for (uint32_t i = 0; i < width; i++) {
		double shown = pixels[i].count > 0 ? MAX(floor(pixels[i].count + owed + 0.5),
							 pixels[i].count >= 0.5)
						   : 0;

		owed += pixels[i].count - shown;
		traza_text_printf(out, i ? ",%" PRIu64 : "%" PRIu64, (uint64_t)shown);
	}
	traza_text_add(out, "]");
}

static void spread_cells(const struct traza_atlas *atlas, const struct traza_axis *axis,
			 double *sums)
{
	const struct traza_ruling *ruling = &atlas->index->ruling;
	uint32_t last = traza_ruling_cell(ruling, axis->end);

	for (uint32_t cell = traza_ruling_cell(ruling, axis->begin); cell <= last; cell++) {
		int64_t time = traza_ruling_time(ruling, cell);
		uint64_t length = MIN(traza_time_between(time, ruling->last),
				      (UINT64_C(1) << ruling->shift) - 1);

		if (atlas->cells[cell])
			traza_axis_spread(axis, sums, time, (double)length + 1, atlas->cells[cell]);
	}
}

/* From the summaries, or else from the sketch. */
static struct traza_error *count_all(const struct traza_api_call *call,
				     const struct traza_axis *axis, struct traza_sample *pixels)
{
	const struct traza_sketch *sketch = &call->exhibit->sketch;
	TRAZA_AUTO(heap) double *sums = calloc(axis->width, sizeof(*sums));

	TRAZA_NEED(sums);
	if (call->atlas)
		spread_cells(call->atlas, axis, sums);
	for (size_t i = 0; !call->atlas && i < sketch->count; i++) {
		const struct traza_stroke *stroke = &sketch->strokes[i];

		traza_axis_spread(axis, sums, stroke->begin,
				  (double)traza_time_between(stroke->begin, stroke->end) + 1,
				  stroke->events);
	}
	for (uint32_t i = 0; i < axis->width; i++)
		pixels[i].count = sums[i];
	return NULL;
}

static void add_losses(struct traza_api_call *call, const struct traza_axis *axis)
{
	const struct traza_atlas *atlas = call->atlas;
	size_t count = atlas ? atlas->index->gaps : 0;

	traza_text_add(&call->out, ",\"losses\":[");
	for (size_t i = 0; i < count && atlas->gaps[i].begin <= axis->end;) {
		struct traza_summary_gap gap = atlas->gaps[i++];

		if (gap.end < axis->begin)
			continue;
		while (i < count && atlas->gaps[i].begin <= axis->end &&
		       (atlas->gaps[i].end < axis->begin ||
			traza_gap_absorb(&gap, &atlas->gaps[i], traza_axis_grain(axis))))
			i++;
		traza_api_key(&call->out, NULL);
		traza_api_open_range(&call->out, gap.begin, gap.end);
		traza_text_printf(&call->out, ",\"events\":%" PRIu64 ",\"packets\":%" PRIu64 "}",
				  gap.events, gap.packets);
	}
	traza_text_add(&call->out, "]");
}

struct traza_error *traza_route_density(struct traza_api_call *call)
{
	struct traza_series_spec spec = { call->exhibit->reader };
	struct traza_axis axis;

	TRAZA_TRY(traza_api_axis(call, &axis));
	TRAZA_TRY(traza_api_rules(call, &spec.rules));

	TRAZA_AUTO(heap) struct traza_sample *pixels = calloc(axis.width, sizeof(*pixels));

	TRAZA_NEED(pixels);
	if (spec.rules->count || is_for_reading(call->exhibit, &axis))
		TRAZA_TRY(sample(call->exhibit, &spec, &axis, pixels));
	else
		TRAZA_TRY(count_all(call, &axis, pixels));
	traza_api_open_range(&call->out, axis.begin, axis.end);
	traza_text_printf(&call->out, ",\"approximate\":%s", call->atlas ? "false" : "true");
	add_counts(&call->out, pixels, axis.width);
	add_losses(call, &axis);
	traza_text_add(&call->out, "}");
	return NULL;
}

enum figure {
	FIGURE_MIN,
	FIGURE_MAX,
	FIGURE_MEAN,
};

static void add_figures(struct traza_text *out, const char *key, enum figure figure,
			const struct traza_sample *pixels, uint32_t width)
{
	traza_api_key(out, key);
	traza_text_add(out, "[");
	for (const struct traza_sample *pixel = pixels; pixel < pixels + width; pixel++) {
		double value = figure == FIGURE_MIN   ? pixel->min
			       : figure == FIGURE_MAX ? pixel->max
						      : pixel->sum / MAX(pixel->count, 1e-300);

		traza_api_key(out, NULL);
		if (pixel->count > 0 && isfinite(value))
			traza_text_printf(out, "%.15g", value);
		else
			traza_text_add(out, "null");
	}
	traza_text_add(out, "]");
}

/* Fails, with the nearest name, if no selected event has the field. */
static struct traza_error *check_field(const struct traza_series_spec *spec)
{
	TRAZA_AUTO(selection) struct traza_selection selection = { 0 };
	TRAZA_AUTO(audit) struct traza_audit *audit = NULL;
	const struct traza_kind *kind;

	for (size_t i = 0; (kind = traza_reader_kind(spec->reader, i)); i++) {
		TRAZA_AUTO(path) struct traza_path *path = NULL;

		TRAZA_TRY(traza_path_new(kind, spec->field, &path));
		if (path && traza_rules_may_take(spec->rules, kind))
			return NULL;
	}
	TRAZA_TRY(traza_selection_filter(&selection, spec->field));
	TRAZA_TRY(traza_rules_audit(traza_selection_rules(&selection), spec->reader, &audit));
	return traza_error_new(TRAZA_ERR_USAGE, "%s",
			       traza_audit_next_warning(audit)
				       ?: "none of the selected events has this field");
}

struct traza_error *traza_route_plot(struct traza_api_call *call)
{
	struct traza_series_spec spec = { call->exhibit->reader };
	struct traza_axis axis;

	TRAZA_TRY(traza_api_axis(call, &axis));
	TRAZA_TRY(traza_api_rules(call, &spec.rules));
	TRAZA_TRY(traza_api_need(call, "field", &spec.field));
	TRAZA_TRY(traza_api_blame(call, "field", check_field(&spec)));

	TRAZA_AUTO(heap) struct traza_sample *pixels = calloc(axis.width, sizeof(*pixels));

	TRAZA_NEED(pixels);
	TRAZA_TRY(sample(call->exhibit, &spec, &axis, pixels));
	traza_api_open_range(&call->out, axis.begin, axis.end);
	add_counts(&call->out, pixels, axis.width);
	add_figures(&call->out, "min", FIGURE_MIN, pixels, axis.width);
	add_figures(&call->out, "max", FIGURE_MAX, pixels, axis.width);
	add_figures(&call->out, "mean", FIGURE_MEAN, pixels, axis.width);
	traza_text_add(&call->out, "}");
	return NULL;
}

struct usage {
	struct traza_axis axis;
	double *busy; /* the share of each pixel, for one row */
	double *total;
};

static void take_busy(void *context, const struct traza_knot *knot)
{
	struct usage *usage = context;

	if (knot->busy_ns)
		traza_axis_spread(&usage->axis, usage->busy, knot->begin,
				  (double)traza_time_between(knot->begin, knot->end),
				  (double)knot->busy_ns * usage->axis.scale);
}

/* With three decimals. */
static void add_shares(struct traza_text *out, const char *key, const double *shares,
		       uint32_t width)
{
	traza_api_key(out, key);

	char *at = traza_put_string(out, traza_put_start(out), "[");

	for (uint32_t i = 0; i < width && (at = traza_put_room(out, at, 0)); i++) {
		uint64_t thousandths = (uint64_t)(shares[i] * 1000 + 0.5);

		at = traza_put_unsigned(i ? TRAZA_PUT(at, ",") : at, thousandths / 1000);
		if (thousandths % 1000)
			at = traza_put_padded(TRAZA_PUT(at, "."), thousandths % 1000, 3);
	}
	traza_put_finish(out, traza_put_string(out, at, "]"));
}

static struct traza_error *add_usage(struct traza_api_call *call, struct usage *usage, uint32_t id)
{
	const struct traza_summary_row *row = &call->atlas->rows[id];
	const struct traza_summary_lane *lane = &call->atlas->lanes[row->first_lane];
	const struct traza_axis *axis = &usage->axis;
	const struct traza_lane_walk walk = { axis->begin, axis->end, traza_axis_grain(axis),
					      take_busy, usage };

	memset(usage->busy, 0, axis->width * sizeof(*usage->busy));
	if (row->lane_count && (lane->kind == TRAZA_LANE_STATE || lane->kind == TRAZA_LANE_RUNNING))
		TRAZA_TRY(traza_api_walked(call, traza_atlas_walk(call->atlas, lane, &walk)));
	for (uint32_t i = 0; i < axis->width; i++)
		usage->total[i] += usage->busy[i];
	traza_api_key(&call->out, NULL);
	traza_text_printf(&call->out, "{\"row\":%" PRIu32, id);
	traza_api_row_name(call, row);
	add_shares(&call->out, "busy", usage->busy, axis->width);
	traza_text_add(&call->out, "}");
	return NULL;
}

struct traza_error *traza_route_cpu(struct traza_api_call *call)
{
	const struct traza_atlas *atlas = call->atlas;
	struct traza_row_list rows;
	struct usage usage;

	TRAZA_TRY(traza_api_axis(call, &usage.axis));
	TRAZA_TRY(traza_api_rows(call, &rows));

	TRAZA_AUTO(heap) double *figures = calloc(usage.axis.width, 2 * sizeof(*figures));

	TRAZA_NEED(figures);
	usage.busy = figures;
	usage.total = figures + usage.axis.width;
	traza_api_open_range(&call->out, usage.axis.begin, usage.axis.end);
	traza_text_add(&call->out, ",\"series\":[");
	for (size_t i = 0; i < rows.count; i++)
		TRAZA_TRY(add_usage(call, &usage, rows.ids[i]));
	for (size_t i = 0; !rows.count && i < atlas->order_count; i++) {
		if (atlas->rows[atlas->order[i]].kind == TRAZA_ROW_CPU)
			TRAZA_TRY(add_usage(call, &usage, atlas->order[i]));
	}
	traza_text_add(&call->out, "]");
	add_shares(&call->out, "total", usage.total, usage.axis.width);
	traza_api_lacks(call, "lacks", TRAZA_SAW_SWITCHES);
	traza_text_add(&call->out, "}");
	return NULL;
}
