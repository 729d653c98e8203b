/*
 * Builds the summaries of a reader's traces, in two passes. A sweep counts every event, on every
 * core, and charts the traces that have one thread to a packet. A march charts the others, in time
 * order; if that is all of them, it counts too and there is no sweep.
 */
#pragma once

#include <stdatomic.h>

#include "analysis/cast.h"
#include "view/summary/chart.h"

#define TRAZA_PROGRESS_DONE (1U << 20)

struct traza_build {
	struct traza_reader *reader;
	const struct traza_cast *cast;
	struct traza_ruling ruling;
	struct traza_summary_key key;
	int fd;		       /* an empty file */
	atomic_uint *progress; /* rises to about TRAZA_PROGRESS_DONE */
};

struct traza_error *traza_summaries_build(const struct traza_build *build);

/* The rest is for the passes. */

struct traza_charting {
	const struct traza_build *build;
	struct traza_chart *chart;
	const uint32_t *labels; /* by kind */
	unsigned int share;	/* of the progress that the pass stands for */
	bool unswept;
};

/* Sets *@gave_up, and charts nothing, if the packets are too small for it to be worth the memory.
 */
struct traza_error *traza_charting_sweep(const struct traza_charting *charting, bool *gave_up);
struct traza_error *traza_charting_march(const struct traza_charting *charting, bool all_traces);
