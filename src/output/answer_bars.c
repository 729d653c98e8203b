/* Draws a histogram, with rows whose edges are round numbers. */
#include <stdio.h>
#include <string.h>

#include "base/units.h"
#include "output/answers.h"

#define MAX_ROWS 140 /* two for each power of two, and a few */
#define PLEASANT_ROWS 18
#define MAX_EMPTY_ROWS 2 /* more in a row are drawn as one */
#define MAX_BAR 40
#define MIN_BAR 8

/* The edges between one power of ten and the next, in tenths. Each list ends with 100. */
static const uint8_t ladders[][12] = {
	{ 10, 12, 15, 20, 25, 30, 40, 50, 60, 80, 100 },
	{ 10, 15, 20, 30, 50, 70, 100 },
	{ 10, 20, 50, 100 },
	{ 10, 30, 100 },
};

struct scale {
	const uint8_t *ladder; /* NULL for powers of two, */
	bool each;	       /* or for a row to each value */
};

struct row {
	uint64_t near; /* the magnitudes that it holds; both are included */
	uint64_t far;
	bool negative;
	bool elided;
	uint64_t count;
};

struct drawing {
	struct row rows[MAX_ROWS];
	size_t count;
};

static struct row row_of(const struct scale *scale, struct traza_whole value)
{
	uint64_t size = value.size, unit = 1;
	const uint8_t *edge = scale->ladder;

	if (scale->each || (!size && !edge))
		return (struct row){ size, size, value.negative };
	if (!edge) {
		unit <<= traza_top_bit(size);
		return (struct row){ unit, unit - 1 + unit, value.negative };
	}
	if (size < 10)
		return (struct row){ 0, 9 };
	while (size / unit >= 100)
		unit *= 10;
	while (size / unit >= edge[1])
		edge++;
	return (struct row){ edge[0] * unit,
			     unit > UINT64_MAX / edge[1] ? UINT64_MAX : edge[1] * unit - 1 };
}

static struct row row_after(const struct scale *scale, const struct row *row)
{
	if (row->negative)
		return row_of(scale, (struct traza_whole){ row->near - 1, row->near > 1 });
	return row_of(scale, (struct traza_whole){ row->far + 1 });
}

static bool is_same(const struct row *a, const struct row *b)
{
	return a->near == b->near && a->negative == b->negative;
}

static void add_row(struct drawing *drawing, struct row row)
{
	drawing->rows[MIN(drawing->count, MAX_ROWS - 1)] = row;
	drawing->count = MIN(drawing->count + 1, MAX_ROWS);
}

/* Adds the empty rows between the last one and @row. */
static void fill_gap(struct drawing *drawing, const struct scale *scale, const struct row *row)
{
	size_t before = drawing->count;
	struct row next = row_after(scale, &drawing->rows[before - 1]);

	for (size_t empty = 0; !is_same(&next, row); next = row_after(scale, &next)) {
		if (++empty > MAX_EMPTY_ROWS) {
			drawing->count = before;
			return add_row(drawing, (struct row){ .elided = true });
		}
		add_row(drawing, next);
	}
}

static void lay_out(struct drawing *drawing, const struct traza_group *group,
		    const struct scale *scale)
{
	struct traza_bin bin;

	drawing->count = 0;
	for (unsigned int place = 0; traza_group_next_bin(group, &place, &bin);) {
		struct row row = row_of(scale, bin.middle);

		if (!drawing->count || !is_same(&row, &drawing->rows[drawing->count - 1])) {
			if (drawing->count)
				fill_gap(drawing, scale, &row);
			add_row(drawing, row);
		}
		drawing->rows[drawing->count - 1].count += bin.count;
	}
}

static void choose_rows(struct drawing *drawing, const struct traza_group *group, bool durations)
{
	for (size_t i = 0; durations && i < TRAZA_COUNT(ladders); i++) {
		lay_out(drawing, group, &(struct scale){ ladders[i] });
		if (drawing->count <= PLEASANT_ROWS)
			break;
	}
	if (durations)
		return;
	lay_out(drawing, group, &(struct scale){ .each = true });
	if (drawing->count > PLEASANT_ROWS ||
	    MAX(group->values.max, group->negatives.max) >= (uint64_t)2 * TRAZA_BUCKET_STEPS)
		lay_out(drawing, group, &(struct scale){ 0 });
}

/* A round duration needs no zeros after its point. */
static struct traza_figure edge_text(uint64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	struct traza_figure figure;
	double value = (double)ns;
	size_t unit = 0;

	for (; value >= 1000 && unit + 1 < TRAZA_COUNT(units); unit++)
		value /= 1000;
	snprintf(figure.text, sizeof(figure.text), "%g %s", value, units[unit]);
	return figure;
}

/* Its two edges; the second is empty where the row has one value. */
static void label(const struct row *row, bool durations, struct traza_figure edges[2])
{
	if (durations) {
		edges[0] = edge_text(row->near);
		edges[1] = edge_text(row->far + (row->far < UINT64_MAX));
		return;
	}
	for (size_t i = 0; i < 2; i++)
		snprintf(edges[i].text, sizeof(edges[i].text), "%s%.30s", row->negative ? "-" : "",
			 traza_count_format(i == row->negative ? row->near : row->far).text);
	if (row->near == row->far)
		edges[1].text[0] = '\0';
}

struct widths {
	int edges[2];
	int count;
	uint64_t most;
};

static struct widths measure(const struct drawing *drawing, bool durations)
{
	struct widths widths = { 0 };

	for (const struct row *row = drawing->rows; row < drawing->rows + drawing->count; row++) {
		struct traza_figure edges[2];

		label(row, durations, edges);
		for (size_t i = 0; i < 2 && !row->elided; i++)
			widths.edges[i] = MAX(widths.edges[i], (int)strlen(edges[i].text));
		widths.most = MAX(widths.most, row->count);
	}
	widths.count = (int)strlen(traza_count_format(widths.most).text);
	return widths;
}

void traza_group_draw(struct traza_text *out, const struct traza_group *group, bool durations,
		      const struct traza_text_style *style)
{
	struct drawing drawing;

	choose_rows(&drawing, group, durations);

	struct widths widths = measure(&drawing, durations);
	int used =
		widths.edges[0] + widths.edges[1] + widths.count + (int)sizeof("   -     100.0%  ");
	int bar = style->width ? MIN(MAX((int)style->width - used, MIN_BAR), MAX_BAR) : MAX_BAR;

	for (const struct row *row = drawing.rows; row < drawing.rows + drawing.count; row++) {
		struct traza_figure edges[2];

		if (row->elided) {
			traza_text_printf(out, "  %s%*s%s\n", style->faint, widths.edges[0], ":",
					  style->plain);
			continue;
		}
		label(row, durations, edges);
		traza_text_printf(out, "  %s%*s", row->count ? "" : style->faint, widths.edges[0],
				  edges[0].text);
		if (widths.edges[1])
			traza_text_printf(out, " %s %-*s", edges[1].text[0] ? ".." : "  ",
					  widths.edges[1], edges[1].text);
		traza_text_printf(out, "  %*s", widths.count, traza_count_format(row->count).text);
		if (row->count) {
			traza_text_printf(out, "  %6s",
					  traza_share_format((double)row->count /
							     (double)traza_group_values(group))
						  .text);
			traza_render_bar(out,
					 MAX(bar * (double)row->count / (double)widths.most, 0.125),
					 style);
		}
		traza_text_printf(out, "%s\n", row->count ? "" : style->plain);
	}
}
