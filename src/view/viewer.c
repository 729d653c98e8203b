#include "view/viewer.h"

#include <string.h>

static struct traza_error *add_locked(struct traza_viewer *viewer, const char *kind,
				      const char *const *paths, size_t count)
{
	struct traza_arena *arena = viewer->arena = viewer->arena ?: traza_arena_new();
	struct traza_holding *holding = arena ? TRAZA_ARENA_NEW(arena, struct traza_holding) : NULL;

	TRAZA_NEED(holding);
	*holding = (struct traza_holding){ kind, traza_arena_alloc(arena, count, sizeof(*paths)),
					   count };
	TRAZA_NEED(holding->paths);
	for (size_t i = 0; i < count; i++) {
		holding->paths[i] = traza_arena_string(arena, paths[i], strlen(paths[i]));
		TRAZA_NEED(holding->paths[i]);
	}

	struct traza_holding **place = traza_arena_push(
		arena, &viewer->holdings, &viewer->holding_count, sizeof(struct traza_holding *));

	TRAZA_NEED(place);
	*place = holding;
	return NULL;
}

struct traza_error *traza_viewer_add(struct traza_viewer *viewer, const char *kind,
				     const char *const *paths, size_t count)
{
	pthread_mutex_lock(&viewer->lock);

	struct traza_error *err = add_locked(viewer, kind, paths, count);

	pthread_mutex_unlock(&viewer->lock);
	return err;
}

const struct traza_holding *traza_viewer_holding(struct traza_viewer *viewer, size_t index)
{
	pthread_mutex_lock(&viewer->lock);

	const struct traza_holding *holding =
		index < viewer->holding_count ? viewer->holdings[index] : NULL;

	pthread_mutex_unlock(&viewer->lock);
	return holding;
}

struct traza_error *traza_viewer_show(struct traza_viewer *viewer,
				      const struct traza_holding *holding)
{
	struct traza_exhibit *exhibit;

	TRAZA_TRY(traza_exhibit_open(holding->paths, holding->count, &viewer->depot, &exhibit));
	pthread_mutex_lock(&viewer->lock);

	struct traza_exhibit *earlier = viewer->now.exhibit;

	viewer->now = (struct traza_showing_now){ exhibit, holding, viewer->now.generation + 1 };
	pthread_mutex_unlock(&viewer->lock);
	traza_exhibit_free(earlier);
	return NULL;
}

struct traza_showing_now traza_viewer_now(struct traza_viewer *viewer)
{
	pthread_mutex_lock(&viewer->lock);

	struct traza_showing_now now = viewer->now;

	traza_exhibit_hold(now.exhibit);
	pthread_mutex_unlock(&viewer->lock);
	return now;
}

void traza_viewer_cleanup(struct traza_viewer *viewer)
{
	traza_exhibit_free(viewer->now.exhibit);
	traza_studio_cleanup(&viewer->studio);
	traza_depot_cleanup(&viewer->depot);
	traza_arena_free(viewer->arena);
}
