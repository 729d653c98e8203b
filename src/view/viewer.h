/* What one `traza view` has: the traces that it may open, the one on view, and its recording. */
#pragma once

#include "view/exhibit.h"
#include "view/studio.h"

/* Some traces that are opened together. It lasts as long as its viewer, and never changes. */
struct traza_holding {
	const char *kind; /* "given", "recording" or "snapshot" */
	const char **paths;
	size_t count;
};

/* Start from TRAZA_VIEWER, under TRAZA_AUTO(viewer). Any thread may call the functions. */
struct traza_viewer {
	struct traza_depot depot; /* the caller opens it */
	struct traza_studio studio;

	pthread_mutex_t lock; /* for the rest */
	struct traza_arena *arena;
	struct traza_holding **holdings;
	size_t holding_count;
	struct traza_showing_now {
		struct traza_exhibit *exhibit; /* these two are NULL if nothing is on view */
		const struct traza_holding *holding;
		uint64_t generation;
	} now;
};

#define TRAZA_VIEWER                                                      \
	((struct traza_viewer){ .studio.lock = PTHREAD_MUTEX_INITIALIZER, \
				.lock = PTHREAD_MUTEX_INITIALIZER })

/* Copies @paths. These are the only ones that can ever be opened. */
struct traza_error *traza_viewer_add(struct traza_viewer *viewer, const char *kind,
				     const char *const *paths, size_t count);
/* NULL past the last. */
const struct traza_holding *traza_viewer_holding(struct traza_viewer *viewer, size_t index);
/* Reads @holding afresh. After an error, what was on view stays. */
struct traza_error *traza_viewer_show(struct traza_viewer *viewer,
				      const struct traza_holding *holding);
/* The caller holds its exhibit. */
struct traza_showing_now traza_viewer_now(struct traza_viewer *viewer);
void traza_viewer_cleanup(struct traza_viewer *viewer);
