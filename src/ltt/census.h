/* The statistics of lttv --stats for one trace: events and CPU time, by mode, CPU and thread. */
#pragma once

#include "analysis/states.h"
#include "base/text.h"
#include "ltt/row.h"

/* Start from { 0 }. */
struct traza_census {
	struct traza_census_sums {
		uint64_t events[TRAZA_MODE_COUNT];
		uint64_t ns[TRAZA_MODE_COUNT];
	} all, *cpus, *threads; /* private, like the rest; by index */
	size_t cpu_capacity;
	size_t thread_capacity;
	struct traza_census_type {
		const char *channel;
		const char *event;
		uint64_t count;
	} * types; /* by kind */
	size_t type_capacity;
};

/* What LTTV calls @mode: "USER_MODE". */
const char *traza_lttv_mode_name(enum traza_mode mode);

/* The observer that tells @census of CPU time. */
struct traza_observer traza_census_observer(struct traza_census *census);
/* Borrows the names of the event and of its channel from @row. */
struct traza_error *traza_census_count(struct traza_census *census, const struct traza_kind *kind,
				       const struct traza_emitter *emitter,
				       const struct traza_lttv_row *row);
/* Adds the tree of figures to @out. It can count no more afterwards. */
void traza_census_describe(struct traza_census *census, const struct traza_states *states,
			   struct traza_text *out);
void traza_census_cleanup(struct traza_census *census);
