/* Text and field values as JSON and as CSV cells, in the manner of put.h. */
#pragma once

#include "ctf/value.h"
#include "output/put.h"

/* Bad UTF-8 becomes U+FFFD, and every control character is escaped. */
char *traza_json_string(struct traza_text *out, char *at, const char *text, size_t length);
/* A number or, if it is not finite, "NaN", "Infinity" or "-Infinity". */
char *traza_json_real(char *at, double value, bool single);
char *traza_json_value(struct traza_text *out, char *at, const struct traza_value *value);

/* Whether a field of @class is data, and not only a part of the format. */
static inline bool traza_field_is_data(const struct traza_field_class *class)
{
	return !class->hidden && class->mark != TRAZA_MARK_LENGTH;
}

/* A cell that a spreadsheet takes for text: a leading ' keeps it from being a formula. */
char *traza_csv_text(struct traza_text *out, char *at, const char *text, size_t length);
