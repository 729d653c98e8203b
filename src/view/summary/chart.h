/* Summaries in the making: rows, their lanes, and labels. One thread at a time. */
#pragma once

#include "analysis/idmap.h"
#include "ctf/arena.h"
#include "ctf/reader.h"
#include "ctf/table.h"
#include "output/totals.h"
#include "view/summary/quill.h"

struct traza_chart_lane {
	struct traza_stripe *stripes; /* not yet written */
	size_t stripe_count, stripe_capacity;
	struct traza_knot *knots;
	size_t knot_count, knot_capacity;
	int64_t end;
};

struct traza_chart_row {
	uint32_t index;
	enum traza_row_kind kind;
	int64_t number;
	int64_t pid;
	const char *name;    /* these two are NULL if they are unknown, */
	const char *process; /* and last as long as the chart */
	struct traza_chart_lanes {
		struct traza_chart_lane *items; /* by depth */
		size_t capacity;
	} lanes[TRAZA_LANE_KINDS];

	struct traza_stripe *open; /* scopes, the innermost last */
	size_t depth, open_capacity;
	size_t too_deep; /* more that are open, and are not kept */
	int64_t latest;	 /* the time of its last event */
};

/* Start from traza_chart_init(), under TRAZA_AUTO(chart). It must not move. */
struct traza_chart {
	struct traza_sheet sheet;
	struct traza_quill quill;
	struct traza_arena *arena;
	struct traza_ruling ruling;
	uint32_t *cells;
	uint64_t events;
	struct traza_lost lost;

	struct traza_chart_row **rows;
	size_t row_count, row_capacity;
	struct traza_idmap row_maps[TRAZA_ROW_KINDS];
	struct traza_chart_label {
		enum traza_label_class class;
		const char *text;
		int64_t tid;
	} * labels;
	size_t label_count, label_capacity;
	struct traza_table label_table;
	struct traza_summary_gap *gaps;
	size_t gap_count, gap_capacity;

	size_t room; /* stripes that all lanes together can hold */
	bool too_deep, too_many_overlap;
	struct traza_error *error; /* the first */
};

/* Borrows @fd, which is an empty file. */
struct traza_error *traza_chart_init(struct traza_chart *chart, int fd, struct traza_ruling ruling);
void traza_chart_cleanup(struct traza_chart *chart);

/*
 * The functions below leave their errors in chart->error, for the caller to look at now and then.
 * Each takes a NULL row, which is what a failure gives, and does nothing with it.
 */

/* Takes @err, which may be NULL. */
void traza_chart_fail(struct traza_chart *chart, struct traza_error *err);
/* The row that has @key among those of its kind. A new one has that as its number. */
struct traza_chart_row *traza_chart_row(struct traza_chart *chart, enum traza_row_kind kind,
					int64_t key);
/* The row of the thread @origin, which learns its name and process. */
struct traza_chart_row *traza_chart_thread(struct traza_chart *chart,
					   const struct traza_origin *origin);
void traza_chart_name(struct traza_chart *chart, const char **name, const char *text,
		      size_t length);
uint32_t traza_chart_label(struct traza_chart *chart, enum traza_label_class class,
			   const char *text);

/* What would overlap the lane's last stripe is cut off. */
void traza_chart_add(struct traza_chart *chart, struct traza_chart_row *row,
		     enum traza_lane_kind kind, size_t depth, struct traza_stripe stripe);
/* The same at depth 0; but one that goes on from the last, under its label, becomes part of it. */
void traza_chart_extend(struct traza_chart *chart, struct traza_chart_row *row,
			enum traza_lane_kind kind, struct traza_stripe stripe);
/* The same, in the first lane of @kind that has room. Stripes come in the order of their ends. */
void traza_chart_fit(struct traza_chart *chart, struct traza_chart_row *row,
		     enum traza_lane_kind kind, struct traza_stripe stripe);
/* Adds stripes that are written already. */
void traza_chart_add_knot(struct traza_chart *chart, struct traza_chart_row *row,
			  enum traza_lane_kind kind, size_t depth, const struct traza_knot *knot);

void traza_chart_enter(struct traza_chart *chart, struct traza_chart_row *row, uint32_t label,
		       int64_t time);
/* Ends the innermost scope that has @label, if there is one. Those inside it are unfinished. */
void traza_chart_leave(struct traza_chart *chart, struct traza_chart_row *row, uint32_t label,
		       int64_t time);
/* Ends every open scope, as unfinished. */
void traza_chart_abandon(struct traza_chart *chart, struct traza_chart_row *row, int64_t time);

/* Adds @events, which have times, to the cells. Several threads may do this at once. */
void traza_chart_count(struct traza_chart *chart, const struct traza_event *events, size_t count);
/* For the on_loss of a pass, whose context is the chart. */
void traza_chart_lose(void *context, const struct traza_loss *loss);
void traza_chart_sort_gaps(struct traza_chart *chart);
/* Writes the stripes that the lanes hold. */
void traza_chart_flush(struct traza_chart *chart);
/* Completes the file, with the damage that @reader has found. */
struct traza_error *traza_chart_save(struct traza_chart *chart, struct traza_reader *reader,
				     const struct traza_summary_key *key);
