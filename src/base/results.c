#include "base/results.h"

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

void traza_results_cleanup(struct traza_results *results)
{
	free(results->cells);
	*results = (struct traza_results){ results->columns, results->column_count };
}
