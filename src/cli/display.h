/* Shows answers as they grow: as text, redrawn in place on a terminal; as JSON; for Prometheus. */
#pragma once

#include "cli/asking.h"

/* Start from { .args = ..., .way = ... }, under TRAZA_AUTO(display). */
struct traza_display {
	const struct traza_ask_args *args;
	const char *way;
	const char *label; /* may be NULL */
	bool redraws;	   /* set it if an answer replaces the one before, where that can be done */

	struct traza_destination destination; /* private, like the rest */
	struct traza_group *earlier;
	uint64_t earlier_ns;
	size_t lines; /* that the next answer is to replace */
	bool shown;
	struct traza_answer told; /* has the notes that were given */
};

/* Opens the files, and writes an empty answer to @question for Prometheus. */
struct traza_error *traza_display_open(struct traza_display *display,
				       const struct traza_question *question);

enum traza_showing {
	TRAZA_SHOW_QUIETLY, /* for Prometheus alone */
	TRAZA_SHOW_SO_FAR,
	TRAZA_SHOW_FINAL,
};

struct traza_error *traza_display_show(struct traza_display *display,
				       const struct traza_answer *answer, uint64_t elapsed_ns,
				       enum traza_showing showing);
void traza_display_cleanup(struct traza_display *display);
