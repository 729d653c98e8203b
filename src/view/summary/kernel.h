/* Charts what the model of states (analysis/states.h) tells of threads, CPUs, interrupts and disks.
 */
#pragma once

#include "analysis/states.h"
#include "view/summary/chart.h"

/* Start from { .chart = ... }. It must not move. */
struct traza_kernel_chart {
	struct traza_chart *chart;
	struct traza_states *states; /* for the caller to feed */

	/* The model's strings never change, so labels are remembered by their addresses. */
	struct traza_idmap labels[TRAZA_LABEL_CLASSES];
	struct traza_known_thread {
		struct traza_chart_row *row;
		const char *name; /* that it had when @label was made */
		uint32_t label;
	} * threads;
	size_t thread_capacity;
};

struct traza_error *traza_kernel_chart_start(struct traza_kernel_chart *kernel,
					     const struct traza_reader *reader);
/* NULL for the idle task, and for no thread. */
struct traza_chart_row *traza_kernel_chart_row(struct traza_kernel_chart *kernel,
					       const struct traza_thread *thread);
/* Ends every interval, and names the rows. */
struct traza_error *traza_kernel_chart_finish(struct traza_kernel_chart *kernel);
void traza_kernel_chart_cleanup(struct traza_kernel_chart *kernel);
