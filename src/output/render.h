/* Shows a table of results as text, JSON or CSV. Each sets out->failed when memory runs out. */
#pragma once

#include "base/results.h"
#include "base/text.h"

struct traza_text_style {
	const char *heading; /* escape sequences, or "" */
	const char *faint;
	const char *plain;
	unsigned int width; /* of a terminal, on which shares get bars as far as they fit; or 0 */
	bool utc;	    /* for times, which are shown as print shows them */
};

/* Aligned columns, with units that suit each figure. Control characters are made visible. */
void traza_render_text(struct traza_text *out, const struct traza_results *results,
		       const struct traza_text_style *style);
/* A gap, and a bar of @length characters. */
void traza_render_bar(struct traza_text *out, double length, const struct traza_text_style *style);
/* An array with an object for each row. */
void traza_render_json(struct traza_text *out, const struct traza_results *results);
/* A line of keys, and one for each row. */
void traza_render_csv(struct traza_text *out, const struct traza_results *results);

/* Adds a JSON string; and a JSON number, or null if @value is not finite. */
void traza_render_json_string(struct traza_text *out, const char *text);
void traza_render_json_real(struct traza_text *out, double value);
