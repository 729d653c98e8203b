/* A table of results, which an analysis fills and output/render.h shows as text, JSON or CSV. */
#pragma once

#include "base/error.h"

enum traza_column_kind {
	TRAZA_COLUMN_TEXT,     /* .text, which may come from a trace */
	TRAZA_COLUMN_COUNT,    /* .number */
	TRAZA_COLUMN_DURATION, /* .number, in nanoseconds */
	TRAZA_COLUMN_SIZE,     /* .number, in bytes */
	TRAZA_COLUMN_ID,       /* .id: the number of a thread or a CPU; negative if unknown */
	TRAZA_COLUMN_TIME,     /* .time, as an event has it; INT64_MIN if there is none */
	TRAZA_COLUMN_RATE,     /* .real, a second; NAN if it is unknown */
	TRAZA_COLUMN_SHARE,    /* .real, from 0 to 1 */
};

struct traza_column {
	const char *title; /* for people: "p99" */
	const char *key;   /* for programs: "p99_ns" */
	enum traza_column_kind kind;
	bool shy;    /* text leaves it out where it is 0, or empty, in every row */
	bool hidden; /* only JSON and CSV have it */
	bool right;  /* a text that is a figure, and is aligned as one */
};

union traza_cell {
	const char *text; /* borrowed */
	uint64_t number;
	int64_t id;
	int64_t time;
	double real;
};

/* Start from TRAZA_RESULTS(). */
struct traza_results {
	const struct traza_column *columns;
	size_t column_count;
	union traza_cell *cells; /* row by row */
	size_t row_count;
	size_t capacity;
};

#define TRAZA_RESULTS(array) ((struct traza_results){ (array), TRAZA_COUNT(array) })

/* Copies a cell for each column from @row. */
struct traza_error *traza_results_add(struct traza_results *results, const union traza_cell *row);
/* Puts the largest number in @column first. Equal rows go by their first column, which is text. */
void traza_results_sort(struct traza_results *results, size_t column);
/*
 * The same for any table and column: texts, ids and times rise, and figures fall. Equal rows go by
 * all their columns.
 */
void traza_results_order(struct traza_results *results, size_t column);
void traza_results_cleanup(struct traza_results *results);

static inline union traza_cell *traza_results_row(const struct traza_results *results, size_t row)
{
	return results->cells + row * results->column_count;
}
