/* Some events, or a field of theirs, summed up in bins of time. */
#pragma once

#include <pthread.h>

#include "ctf/reader.h"
#include "select/rules.h"
#include "view/axis.h"

#define TRAZA_SHELF_SERIES 6

struct traza_series_spec {
	struct traza_reader *reader;
	const struct traza_rules *rules;
	const char *field; /* NULL to count events; else only those in which it is a number count */
};

/* The last three mean something only where there is a field, and a count. */
struct traza_sample {
	double count;
	double min, max, sum;
};

/* Reads the range, on every core, into a zeroed sample for each pixel. */
struct traza_error *traza_series_read(const struct traza_series_spec *spec,
				      const struct traza_axis *axis, struct traza_sample *pixels);

/* The series that were used last, each for the whole trace. Any thread may use it. */
struct traza_series_shelf {
	pthread_mutex_t lock;
	struct traza_shelved_series {
		char *key;
		size_t key_length;
		struct traza_sample *cells;
	} items[TRAZA_SHELF_SERIES]; /* the latest first */
};

/* As traza_series_read(), but from cells of @ruling, which are read first unless @shelf has them.
 */
struct traza_error *traza_series_recall(struct traza_series_shelf *shelf,
					const struct traza_ruling *ruling,
					const struct traza_series_spec *spec,
					const struct traza_axis *axis, struct traza_sample *pixels);
void traza_series_shelf_cleanup(struct traza_series_shelf *shelf);
