#include "view/summary/chart.h"

#include <string.h>

#include "analysis/why.h"

#define MAX_ROOM ((size_t)2 << 20)
#define MAX_GAPS ((size_t)1 << 16)

struct traza_error *traza_chart_init(struct traza_chart *chart, int fd, struct traza_ruling ruling)
{
	*chart = (struct traza_chart){
		.sheet = { fd, PTHREAD_MUTEX_INITIALIZER, sizeof(struct traza_summary_head) },
		.quill.sheet = &chart->sheet,
		.arena = traza_arena_new(),
		.ruling = ruling,
		.cells = calloc(ruling.count, sizeof(*chart->cells)),
	};
	TRAZA_NEED(chart->arena && chart->cells);
	return NULL;
}

static void free_lanes(struct traza_chart_lanes *lanes)
{
	for (size_t i = 0; i < lanes->capacity; i++) {
		free(lanes->items[i].stripes);
		free(lanes->items[i].knots);
	}
	free(lanes->items);
}

void traza_chart_cleanup(struct traza_chart *chart)
{
	for (size_t i = 0; i < chart->row_count; i++) {
		for (size_t kind = 0; kind < TRAZA_LANE_KINDS; kind++)
			free_lanes(&chart->rows[i]->lanes[kind]);
		free(chart->rows[i]->open);
	}
	for (size_t kind = 0; kind < TRAZA_ROW_KINDS; kind++)
		traza_idmap_cleanup(&chart->row_maps[kind]);
	traza_table_cleanup(&chart->label_table);
	traza_quill_cleanup(&chart->quill);
	traza_arena_free(chart->arena);
	traza_error_free(chart->error);
	free(chart->rows);
	free(chart->labels);
	free(chart->gaps);
	free(chart->cells);
}

void traza_chart_fail(struct traza_chart *chart, struct traza_error *err)
{
	if (chart->error)
		traza_error_free(err);
	else
		chart->error = err;
}

/* Passes @allocated on. */
static bool got(struct traza_chart *chart, bool allocated)
{
	if (TRAZA_UNLIKELY(!allocated))
		traza_chart_fail(chart, traza_error_nomem());
	return allocated;
}

struct traza_chart_row *traza_chart_row(struct traza_chart *chart, enum traza_row_kind kind,
					int64_t key)
{
	struct traza_chart_row *row = traza_idmap_get(&chart->row_maps[kind], (uint64_t)key);

	if (TRAZA_LIKELY(row))
		return row;
	row = TRAZA_ARENA_NEW(chart->arena, struct traza_chart_row);
	if (!got(chart, row &&
				traza_array_reserve(&chart->rows, &chart->row_capacity,
						    chart->row_count + 1,
						    sizeof(struct traza_chart_row *)) &&
				traza_idmap_put(&chart->row_maps[kind], (uint64_t)key, row)))
		return NULL;
	*row = (struct traza_chart_row){ (uint32_t)chart->row_count, kind, key, -1,
					 .latest = TRAZA_TIME_MIN };
	return chart->rows[chart->row_count++] = row;
}

void traza_chart_name(struct traza_chart *chart, const char **name, const char *text, size_t length)
{
	length = strnlen(text, length);
	if (length && (!*name || strncmp(*name, text, length) != 0 || (*name)[length]))
		got(chart, (*name = traza_arena_string(chart->arena, text, length)));
}

struct traza_chart_row *traza_chart_thread(struct traza_chart *chart,
					   const struct traza_origin *origin)
{
	struct traza_chart_row *row = traza_chart_row(chart, TRAZA_ROW_THREAD,
						      traza_why_thread(origin->tid, origin->cpu));

	if (!row || origin->tid <= 0)
		return row;
	if (origin->pid >= 0)
		row->pid = origin->pid;
	if (origin->comm)
		traza_chart_name(chart, &row->name, origin->comm, origin->comm_length);
	return row;
}

uint32_t traza_chart_label(struct traza_chart *chart, enum traza_label_class class,
			   const char *text)
{
	static const char owners[TRAZA_LABEL_CLASSES];
	size_t length = strlen(text);
	void *known = traza_table_get(&chart->label_table, &owners[class], text, length);

	if (!known) {
		const char *copy = traza_arena_string(chart->arena, text, length);
		void **place =
			copy ? traza_table_put(&chart->label_table, &owners[class], copy, length)
			     : NULL;

		if (!got(chart, place && traza_array_reserve(&chart->labels, &chart->label_capacity,
							     chart->label_count + 1,
							     sizeof(*chart->labels))))
			return 0;
		chart->labels[chart->label_count++] = (struct traza_chart_label){ class, copy, -1 };
		known = *place = (void *)(uintptr_t)chart->label_count;
	}
	return (uint32_t)((uintptr_t)known - 1) * 2 + (class <= TRAZA_LABEL_SOFTIRQ);
}

TRAZA_NOINLINE static struct traza_chart_lane *
add_lanes(struct traza_chart *chart, struct traza_chart_lanes *lanes, size_t depth)
{
	if (depth >= TRAZA_MAX_SCOPE_DEPTH) {
		chart->too_deep = true;
		return NULL;
	}

	/* There may be very many rows, and most have one lane of a kind. */
	struct traza_chart_lane *items = reallocarray(lanes->items, depth + 1, sizeof(*items));

	if (!got(chart, items))
		return NULL;
	for (lanes->items = items; lanes->capacity <= depth; lanes->capacity++)
		items[lanes->capacity] = (struct traza_chart_lane){ .end = TRAZA_TIME_MIN };
	return &items[depth];
}

TRAZA_INLINE struct traza_chart_lane *lane_of(struct traza_chart *chart,
					      struct traza_chart_row *row,
					      enum traza_lane_kind kind, size_t depth)
{
	struct traza_chart_lanes *lanes = row ? &row->lanes[kind] : NULL;

	if (!lanes)
		return NULL;
	return TRAZA_LIKELY(depth < lanes->capacity) ? &lanes->items[depth]
						     : add_lanes(chart, lanes, depth);
}

static void push_knot(struct traza_chart *chart, struct traza_chart_lane *lane,
		      const struct traza_knot *knot)
{
	if (got(chart, traza_array_reserve(&lane->knots, &lane->knot_capacity, lane->knot_count + 1,
					   sizeof(*knot))))
		lane->knots[lane->knot_count++] = *knot;
}

static void write_lane(struct traza_chart *chart, struct traza_chart_lane *lane)
{
	struct traza_knot knot;

	if (lane->stripe_count && !chart->error) {
		chart->error =
			traza_quill_write(&chart->quill, lane->stripes, lane->stripe_count, &knot);
		if (!chart->error)
			push_knot(chart, lane, &knot);
	}
	lane->stripe_count = 0;
}

static void flush_lanes(struct traza_chart *chart, struct traza_chart_lanes *lanes)
{
	for (size_t i = 0; i < lanes->capacity; i++) {
		write_lane(chart, &lanes->items[i]);
		free(TRAZA_MOVE(lanes->items[i].stripes));
		lanes->items[i].stripe_capacity = 0;
	}
}

void traza_chart_flush(struct traza_chart *chart)
{
	for (size_t i = 0; i < chart->row_count; i++) {
		for (size_t kind = 0; kind < TRAZA_LANE_KINDS; kind++)
			flush_lanes(chart, &chart->rows[i]->lanes[kind]);
	}
	chart->room = 0;
}

TRAZA_NOINLINE static bool make_room(struct traza_chart *chart, struct traza_chart_lane *lane)
{
	if (lane->stripe_count == TRAZA_CHUNK_STRIPES) {
		write_lane(chart, lane);
		return true;
	}
	if (chart->room > MAX_ROOM)
		traza_chart_flush(chart);
	chart->room += lane->stripe_capacity ?: 8;
	return got(chart, traza_array_reserve(&lane->stripes, &lane->stripe_capacity,
					      lane->stripe_count + 1, sizeof(*lane->stripes)));
}

void traza_chart_add(struct traza_chart *chart, struct traza_chart_row *row,
		     enum traza_lane_kind kind, size_t depth, struct traza_stripe stripe)
{
	struct traza_chart_lane *lane = lane_of(chart, row, kind, depth);

	if (!lane || (lane->stripe_count == lane->stripe_capacity && !make_room(chart, lane)))
		return;
	stripe.begin = MAX(stripe.begin, lane->end);
	lane->end = stripe.end = MAX(stripe.end, stripe.begin);
	lane->stripes[lane->stripe_count++] = stripe; // NOLINT(*NullDereference): there is room
}

void traza_chart_extend(struct traza_chart *chart, struct traza_chart_row *row,
			enum traza_lane_kind kind, struct traza_stripe stripe)
{
	struct traza_chart_lane *lane = lane_of(chart, row, kind, 0);
	struct traza_stripe *last =
		lane && lane->stripe_count ? &lane->stripes[lane->stripe_count - 1] : NULL;

	if (last && last->end == stripe.begin && last->label == stripe.label)
		lane->end = last->end = MAX(last->end, stripe.end);
	else
		traza_chart_add(chart, row, kind, 0, stripe);
}

void traza_chart_fit(struct traza_chart *chart, struct traza_chart_row *row,
		     enum traza_lane_kind kind, struct traza_stripe stripe)
{
	if (!row)
		return;

	const struct traza_chart_lanes *lanes = &row->lanes[kind];
	size_t earliest = 0;
	size_t depth = 0;

	for (; depth < lanes->capacity && lanes->items[depth].end > stripe.begin; depth++) {
		if (lanes->items[depth].end < lanes->items[earliest].end)
			earliest = depth;
	}
	chart->too_many_overlap |= depth == TRAZA_MAX_OVERLAP;
	traza_chart_add(chart, row, kind, depth == TRAZA_MAX_OVERLAP ? earliest : depth, stripe);
}

void traza_chart_add_knot(struct traza_chart *chart, struct traza_chart_row *row,
			  enum traza_lane_kind kind, size_t depth, const struct traza_knot *knot)
{
	struct traza_chart_lane *lane = lane_of(chart, row, kind, depth);

	if (!lane)
		return;
	write_lane(chart, lane);
	push_knot(chart, lane, knot);
	lane->end = MAX(lane->end, knot->end);
}

void traza_chart_enter(struct traza_chart *chart, struct traza_chart_row *row, uint32_t label,
		       int64_t time)
{
	if (row && row->depth == TRAZA_MAX_SCOPE_DEPTH) {
		row->too_deep++;
		chart->too_deep = true;
	} else if (row && got(chart, traza_array_reserve(&row->open, &row->open_capacity,
							 row->depth + 1, sizeof(*row->open)))) {
		row->open[row->depth++] = (struct traza_stripe){ time, time, label };
	}
}

static void close_scope(struct traza_chart *chart, struct traza_chart_row *row, int64_t time,
			bool finished)
{
	struct traza_stripe stripe = row->open[--row->depth];

	stripe.end = time;
	if (!finished && !chart->error)
		stripe.label = traza_chart_label(chart, TRAZA_LABEL_UNFINISHED,
						 chart->labels[stripe.label / 2].text);
	traza_chart_add(chart, row, TRAZA_LANE_SCOPE, row->depth, stripe);
}

void traza_chart_leave(struct traza_chart *chart, struct traza_chart_row *row, uint32_t label,
		       int64_t time)
{
	size_t depth = row ? row->depth : 0;

	if (row && row->too_deep) {
		row->too_deep--;
		return;
	}
	while (depth && row->open[depth - 1].label != label)
		depth--;
	while (depth && row->depth >= depth)
		close_scope(chart, row, time, row->depth == depth);
}

void traza_chart_abandon(struct traza_chart *chart, struct traza_chart_row *row, int64_t time)
{
	for (; row && row->depth; row->too_deep = 0)
		close_scope(chart, row, time, false);
}

void traza_chart_count(struct traza_chart *chart, const struct traza_event *events, size_t count)
{
	const struct traza_ruling ruling = chart->ruling;

	for (size_t from = 0, to; from < count; from = to) {
		uint32_t cell = traza_ruling_cell(&ruling, events[from].time);

		to = traza_ruling_cell(&ruling, events[count - 1].time) == cell ? count : from + 1;
		while (to < count && traza_ruling_cell(&ruling, events[to].time) == cell)
			to++;
		/* Relaxed: the cells are read only after the workers are joined. */
		__atomic_fetch_add(&chart->cells[cell], (uint32_t)(to - from), __ATOMIC_RELAXED);
	}
}

static int compare_gaps(const void *left, const void *right)
{
	const struct traza_summary_gap *a = left;
	const struct traza_summary_gap *b = right;

	return TRAZA_COMPARE(a->begin, b->begin);
}

void traza_chart_sort_gaps(struct traza_chart *chart)
{
	if (chart->gap_count)
		qsort(chart->gaps, chart->gap_count, sizeof(*chart->gaps), compare_gaps);
}

/* Joins the gaps that are nearest each other, until half are left. */
static void thin_gaps(struct traza_chart *chart)
{
	traza_chart_sort_gaps(chart);
	for (uint64_t near = 1; chart->gap_count > MAX_GAPS / 2; near *= 2) {
		struct traza_summary_gap *last = chart->gaps;

		for (size_t i = 1; i < chart->gap_count; i++) {
			if (!traza_gap_absorb(last, &chart->gaps[i], near))
				*++last = chart->gaps[i];
		}
		chart->gap_count = (size_t)(last - chart->gaps) + 1;
	}
}

void traza_chart_lose(void *context, const struct traza_loss *loss)
{
	struct traza_chart *chart = context;
	const struct traza_ruling *ruling = &chart->ruling;
	int64_t begin = MIN(MAX(loss->begin, ruling->first), ruling->last);

	traza_lost_add(&chart->lost, loss);
	if (chart->gap_count == MAX_GAPS)
		thin_gaps(chart);
	if (!loss->maybe_earlier &&
	    got(chart, traza_array_reserve(&chart->gaps, &chart->gap_capacity, chart->gap_count + 1,
					   sizeof(*chart->gaps))))
		chart->gaps[chart->gap_count++] =
			(struct traza_summary_gap){ begin, MAX(MIN(loss->end, ruling->last), begin),
						    loss->events, loss->packets };
}
