/* Compiles the text of a filter to the body of a rule. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "select/layout.h"

#define TRAZA_FILTER_NESTING_MAX 64 /* parentheses and prefix operators */

/* Writes the ops, @source and the strings to the empty @body, as layout.h has them, unpadded. */
struct traza_error *traza_filter_compile(const char *source, struct traza_text *body,
					 uint32_t *op_count);
