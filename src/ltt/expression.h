/*
 * LTTV's filters: comparisons of a name with a value, joined by & | ^ and turned by !. As in LTTV,
 * those three have no precedence, and group from the right.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "ltt/row.h"

#define TRAZA_EXPRESSION_DEPTH_MAX 64

/* Start from { 0 }, which passes every row. */
struct traza_expression {
	struct traza_lttv_term *terms; /* private, like the rest */
	size_t count;
	size_t capacity;
};

/* Narrows @expression to the rows that also pass @text. After an error it can only be freed. */
struct traza_error *traza_expression_add(struct traza_expression *expression, const char *text);
bool traza_expression_passes(const struct traza_expression *expression,
			     const struct traza_lttv_row *row);
void traza_expression_cleanup(struct traza_expression *expression);

/* Adds a line for each name that a filter can use. */
void traza_expression_list_names(struct traza_text *out);
