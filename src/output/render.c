#include "output/render.h"

#include <inttypes.h>
#include <math.h>

#include "base/units.h"
#include "output/clock.h"
#include "output/json.h"

#define MAX_COLUMNS 32
#define GAP 2
#define MAX_TEXT_WIDTH 64 /* a longer name pushes its own row out, not all of them */
#define MIN_BAR 8
#define MAX_BAR 24

static void add_cell(struct traza_text *out, enum traza_column_kind kind, union traza_cell cell,
		     bool utc)
{
	switch (kind) {
	case TRAZA_COLUMN_TEXT:
		traza_text_add_visible(out, cell.text, strlen(cell.text));
		break;
	case TRAZA_COLUMN_COUNT:
		traza_text_add(out, traza_count_format(cell.number).text);
		break;
	case TRAZA_COLUMN_DURATION:
		traza_text_add(out, cell.number ? traza_duration_format(cell.number).text : "-");
		break;
	case TRAZA_COLUMN_SIZE:
		traza_text_add(out, cell.number ? traza_size_format(cell.number).text : "-");
		break;
	case TRAZA_COLUMN_ID:
		if (cell.id < 0)
			traza_text_add(out, "-");
		else
			traza_text_printf(out, "%" PRId64, cell.id);
		break;
	case TRAZA_COLUMN_TIME:
		if (cell.time == INT64_MIN)
			traza_text_add(out, "-");
		else
			traza_text_add(out,
				       traza_time_format(cell.time, TRAZA_TIME_OF_DAY, utc).text);
		break;
	case TRAZA_COLUMN_RATE:
		traza_text_add(out, isnan(cell.real) ? "-" : traza_rate_format(cell.real).text);
		break;
	case TRAZA_COLUMN_SHARE:
		traza_text_add(out, traza_share_format(cell.real).text);
		break;
	}
}

/* Counts characters, which is right for all but the wide scripts. */
static size_t width_of(const char *text)
{
	size_t width = 0;

	for (; *text; text++)
		width += ((uint8_t)*text & 0xc0) != 0x80;
	return width;
}

struct grid {
	const struct traza_results *results;
	size_t column_count;
	size_t widths[MAX_COLUMNS]; /* 0 for a column that is left out */
	size_t total;
	size_t bar_column; /* SIZE_MAX if there is none */
	double largest_share;
	bool utc;
	size_t last_shown;
	struct traza_text cell;
};

static void traza_grid_cleanup(struct grid *grid)
{
	traza_text_cleanup(&grid->cell);
}

static const char *cell_text(struct grid *grid, size_t row, size_t column)
{
	traza_text_clear(&grid->cell);
	add_cell(&grid->cell, grid->results->columns[column].kind,
		 traza_results_row(grid->results, row)[column], grid->utc);
	return traza_text_string(&grid->cell);
}

static void measure(struct grid *grid, size_t index)
{
	const struct traza_column *column = &grid->results->columns[index];
	size_t width = width_of(column->title);
	bool shown = !column->shy;

	if (column->hidden)
		return;
	for (size_t row = 0; row < grid->results->row_count; row++) {
		union traza_cell cell = traza_results_row(grid->results, row)[index];
		size_t cell_width = width_of(cell_text(grid, row, index));

		width = MAX(width, MIN(cell_width, MAX_TEXT_WIDTH));
		shown = shown || (column->kind == TRAZA_COLUMN_TEXT ? cell_width : cell.number);
		if (column->kind == TRAZA_COLUMN_SHARE) {
			grid->bar_column = index;
			grid->largest_share = MAX(grid->largest_share, cell.real);
		}
	}
	grid->widths[index] = shown ? width : 0;
	grid->total += shown ? width + GAP : 0;
	if (shown)
		grid->last_shown = index;
}

static void add_aligned(struct traza_text *out, const struct grid *grid, size_t column,
			const char *text)
{
	size_t width = width_of(text);
	int padding = (int)(MAX(grid->widths[column], width) - width);
	int gap = column ? GAP : 0;

	if (!grid->widths[column] || (column == grid->last_shown && !width))
		return;
	if (grid->results->columns[column].kind != TRAZA_COLUMN_TEXT ||
	    grid->results->columns[column].right)
		traza_text_printf(out, "%*s%s", gap + padding, "", text);
	else
		traza_text_printf(out, "%*s%s%*s", gap, "", text,
				  column < grid->last_shown ? padding : 0, "");
}

/* Takes off the padding before empty cells at the end of a row. */
static void trim_line(struct traza_text *out)
{
	while (out->length && out->data[out->length - 1] == ' ')
		out->data[--out->length] = '\0';
}

/* In eighths of a character: U+2588 is a full block, and the next seven are ever narrower. */
void traza_render_bar(struct traza_text *out, double length, const struct traza_text_style *style)
{
	int eighths = (int)(length * 8 + 0.5);

	if (!eighths)
		return;
	traza_text_printf(out, "%*s%s", GAP, "", style->faint);
	for (; eighths > 0; eighths -= 8)
		traza_text_printf(out, "\xe2\x96%c", 0x90 - MIN(eighths, 8));
	traza_text_add(out, style->plain);
}

void traza_render_text(struct traza_text *out, const struct traza_results *results,
		       const struct traza_text_style *style)
{
	TRAZA_AUTO(grid)
	struct grid grid = { results, MIN(results->column_count, MAX_COLUMNS),
			     .bar_column = SIZE_MAX, .utc = style->utc };

	for (size_t i = 0; i < grid.column_count; i++)
		measure(&grid, i);

	bool has_bars = grid.largest_share > 0 && style->width > grid.total + MIN_BAR;
	double scale =
		has_bars ? (double)MIN(style->width - grid.total - 1, MAX_BAR) / grid.largest_share
			 : 0;

	traza_text_add(out, style->heading);
	for (size_t i = 0; i < grid.column_count; i++)
		add_aligned(out, &grid, i, results->columns[i].title);
	traza_text_printf(out, "%s\n", style->plain);
	for (size_t row = 0; row < results->row_count; row++) {
		for (size_t i = 0; i < grid.column_count; i++)
			add_aligned(out, &grid, i, cell_text(&grid, row, i));
		trim_line(out);
		if (has_bars)
			traza_render_bar(
				out, traza_results_row(results, row)[grid.bar_column].real * scale,
				style);
		traza_text_add(out, "\n");
	}
	out->failed |= grid.cell.failed;
}

void traza_render_json_string(struct traza_text *out, const char *text)
{
	traza_put_finish(out, traza_json_string(out, traza_put_start(out), text, strlen(text)));
}

void traza_render_json_real(struct traza_text *out, double value)
{
	if (isfinite(value))
		traza_text_printf(out, "%.9g", value);
	else
		traza_text_add(out, "null");
}

/* Adds a whole number, or @none where the cell has no value. */
static void add_integer(struct traza_text *out, enum traza_column_kind kind, union traza_cell cell,
			const char *none)
{
	if (kind != TRAZA_COLUMN_ID && kind != TRAZA_COLUMN_TIME)
		traza_text_printf(out, "%" PRIu64, cell.number);
	else if (kind == TRAZA_COLUMN_ID ? cell.id < 0 : cell.time == INT64_MIN)
		traza_text_add(out, none);
	else
		traza_text_printf(out, "%" PRId64, cell.id);
}

void traza_render_json(struct traza_text *out, const struct traza_results *results)
{
	traza_text_add(out, "[");
	for (size_t row = 0; row < results->row_count; row++) {
		traza_text_add(out, row ? ",{" : "{");
		for (size_t i = 0; i < results->column_count; i++) {
			const struct traza_column *column = &results->columns[i];
			union traza_cell cell = traza_results_row(results, row)[i];

			traza_text_printf(out, "%s\"%s\":", i ? "," : "", column->key);
			if (column->kind == TRAZA_COLUMN_TEXT)
				traza_render_json_string(out, cell.text);
			else if (column->kind >= TRAZA_COLUMN_RATE)
				traza_render_json_real(out, cell.real);
			else
				add_integer(out, column->kind, cell, "null");
		}
		traza_text_add(out, "}");
	}
	traza_text_add(out, "]");
}

void traza_render_csv(struct traza_text *out, const struct traza_results *results)
{
	for (size_t i = 0; i < results->column_count; i++)
		traza_text_printf(out, "%s%s", i ? "," : "", results->columns[i].key);
	traza_text_add(out, "\n");
	for (size_t row = 0; row < results->row_count; row++) {
		for (size_t i = 0; i < results->column_count; i++) {
			enum traza_column_kind kind = results->columns[i].kind;
			union traza_cell cell = traza_results_row(results, row)[i];

			traza_text_add(out, i ? "," : "");
			if (kind == TRAZA_COLUMN_TEXT)
				traza_put_finish(out, traza_csv_text(out, traza_put_start(out),
								     cell.text, strlen(cell.text)));
			else if (kind < TRAZA_COLUMN_RATE)
				add_integer(out, kind, cell, "");
			else if (!isnan(cell.real))
				traza_render_json_real(out, cell.real);
		}
		traza_text_add(out, "\n");
	}
}
