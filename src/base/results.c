#include "base/results.h"

#include <math.h>
#include <string.h>

struct traza_error *traza_results_add(struct traza_results *results, const union traza_cell *row)
{
	size_t row_size = results->column_count * sizeof(*row);

	if (!traza_array_reserve(&results->cells, &results->capacity, results->row_count + 1,
				 row_size))
		return traza_error_nomem();
	memcpy(traza_results_row(results, results->row_count++), row, row_size);
	return NULL;
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const union traza_cell *a = left;
	const union traza_cell *b = right;
	size_t column = *(const size_t *)context;

	if (a[column].number != b[column].number)
		return a[column].number > b[column].number ? -1 : 1;
	return strcmp(a[0].text, b[0].text);
}

void traza_results_sort(struct traza_results *results, size_t column)
{
	if (results->row_count)
		qsort_r(results->cells, results->row_count,
			results->column_count * sizeof(*results->cells), compare_rows, &column);
}

static int compare_cells(enum traza_column_kind kind, union traza_cell a, union traza_cell b)
{
	switch (kind) {
	case TRAZA_COLUMN_TEXT:
		return strverscmp(a.text, b.text);
	case TRAZA_COLUMN_ID:
	case TRAZA_COLUMN_TIME:
		return TRAZA_COMPARE(a.id, b.id);
	case TRAZA_COLUMN_RATE:
	case TRAZA_COLUMN_SHARE:
		return TRAZA_COMPARE(isnan(b.real) ? -1 : b.real, isnan(a.real) ? -1 : a.real);
	default:
		return TRAZA_COMPARE(b.number, a.number);
	}
}

struct order {
	const struct traza_results *results;
	size_t column;
};

static int compare_in_order(const void *left, const void *right, void *context)
{
	const union traza_cell *a = left;
	const union traza_cell *b = right;
	const struct order *order = context;
	const struct traza_column *columns = order->results->columns;
	int sign = compare_cells(columns[order->column].kind, a[order->column], b[order->column]);

	for (size_t i = 0; !sign && i < order->results->column_count; i++)
		sign = compare_cells(columns[i].kind, a[i], b[i]);
	return sign;
}

void traza_results_order(struct traza_results *results, size_t column)
{
	struct order order = { results, column };

	if (results->row_count)
		qsort_r(results->cells, results->row_count,
			results->column_count * sizeof(*results->cells), compare_in_order, &order);
}

void traza_results_cleanup(struct traza_results *results)
{
	free(results->cells);
	*results = (struct traza_results){ results->columns, results->column_count };
}
