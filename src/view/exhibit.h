/* The traces that are on view, and their summaries, which a thread of its own builds. */
#pragma once

#include "analysis/lock_names.h"
#include "view/series.h"
#include "view/summary/atlas.h"
#include "view/summary/build.h"
#include "view/summary/cache.h"
#include "view/summary/sketch.h"

/* Any thread that holds it may use it. The members up to @lock never change. */
struct traza_exhibit {
	struct traza_reader *reader;
	struct traza_cast cast;
	int64_t first, last; /* TRAZA_TIME_MIN if no event has a time */
	struct traza_ruling ruling;
	struct traza_sketch sketch; /* empty if @cached */
	bool cached;
	bool growing;
	const struct traza_depot *depot;
	struct traza_summary_key key;

	pthread_mutex_t lock;
	struct traza_atlas *atlas; /* one of these two is set when the building ends */
	struct traza_error *failure;
	unsigned int holders;

	atomic_uint progress;
	atomic_bool closing;
	bool has_builder;
	pthread_t builder;

	pthread_mutex_t names_lock;
	struct traza_lock_names *lock_names; /* made when it is first needed */
	struct traza_series_shelf shelf;
};

/* Borrows @depot. The caller is the first holder. */
struct traza_error *traza_exhibit_open(const char *const *paths, size_t count,
				       const struct traza_depot *depot, struct traza_exhibit **out);
struct traza_exhibit *traza_exhibit_hold(struct traza_exhibit *exhibit); /* Accepts NULL. */
/* Lets go of it. Accepts NULL. */
void traza_exhibit_free(struct traza_exhibit *exhibit);
TRAZA_DEFINE_CLEANUP(exhibit)

/* NULL until the summaries are ready. @failure may be NULL; else it says why they never will be. */
const struct traza_atlas *traza_exhibit_atlas(struct traza_exhibit *exhibit, const char **failure);
/* About how many events are in the range. */
double traza_exhibit_count(struct traza_exhibit *exhibit, int64_t begin, int64_t end);
