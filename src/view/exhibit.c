#include "view/exhibit.h"

#include <signal.h>
#include <string.h>

#include "base/workers.h"
#include "ctf/merger.h"

static bool is_closing(void *context)
{
	/* Relaxed: it guards no data. */
	return atomic_load_explicit(&((struct traza_exhibit *)context)->closing,
				    memory_order_relaxed);
}

static struct traza_error *build(struct traza_exhibit *exhibit, struct traza_atlas **atlas)
{
	TRAZA_AUTO(rough_file) struct traza_rough_file file = { .fd = -1 };

	TRAZA_TRY(traza_depot_create(exhibit->depot, !exhibit->growing, &file));
	TRAZA_TRY(traza_summaries_build(&(struct traza_build){ exhibit->reader, &exhibit->cast,
							       exhibit->ruling, exhibit->key,
							       file.fd, &exhibit->progress }));
	TRAZA_TRY(traza_atlas_open(file.fd, &exhibit->key, atlas));

	struct traza_summary_key now = traza_depot_key(exhibit->reader);

	if (memcmp(&now, &exhibit->key, sizeof(now)) == 0)
		traza_depot_keep(exhibit->depot, &file, &exhibit->key);
	return NULL;
}

static void *run_builder(void *context)
{
	struct traza_exhibit *exhibit = context;
	const struct traza_patron patron = { is_closing, exhibit };
	struct traza_atlas *atlas = NULL;

	traza_workers_serve(&patron);

	struct traza_error *err = build(exhibit, &atlas);

	traza_workers_serve(NULL);
	pthread_mutex_lock(&exhibit->lock);
	exhibit->atlas = atlas;
	exhibit->failure = err;
	pthread_mutex_unlock(&exhibit->lock);
	return NULL;
}

static void load_cached(struct traza_exhibit *exhibit)
{
	TRAZA_AUTO(fd)
	int fd = exhibit->growing ? -1 : traza_depot_find(exhibit->depot, &exhibit->key);

	if (fd >= 0)
		traza_error_free(traza_atlas_open(fd, &exhibit->key, &exhibit->atlas));
	exhibit->cached = exhibit->atlas;
}

static struct traza_error *start_building(struct traza_exhibit *exhibit)
{
	struct traza_reader *reader = exhibit->reader;

	TRAZA_TRY(traza_reader_first_time(reader, &exhibit->first));
	TRAZA_TRY(traza_reader_last_time(reader, &exhibit->last));
	exhibit->ruling =
		traza_ruling_make(exhibit->first, exhibit->last, traza_reader_size(reader));
	exhibit->last = exhibit->ruling.last;
	TRAZA_TRY(traza_sketch_make(&exhibit->sketch, reader, exhibit->first, exhibit->last));

	sigset_t all, before;

	/* Signals are for the main thread. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);

	int code = pthread_create(&exhibit->builder, NULL, run_builder, exhibit);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	exhibit->has_builder = !code;
	return code ? traza_error_errno(code, "cannot start a thread") : NULL;
}

struct traza_error *traza_exhibit_open(const char *const *paths, size_t count,
				       const struct traza_depot *depot, struct traza_exhibit **out)
{
	TRAZA_AUTO(exhibit) struct traza_exhibit *exhibit = malloc(sizeof(*exhibit));
	const struct traza_trace *trace;

	TRAZA_NEED(exhibit);
	*exhibit = (struct traza_exhibit){ .depot = depot,
					   .lock = PTHREAD_MUTEX_INITIALIZER,
					   .holders = 1,
					   .names_lock = PTHREAD_MUTEX_INITIALIZER,
					   .shelf.lock = PTHREAD_MUTEX_INITIALIZER };
	TRAZA_TRY(traza_reader_open(paths, count, &exhibit->reader));
	TRAZA_TRY(traza_cast_make(&exhibit->cast, exhibit->reader));
	for (size_t i = 0; (trace = traza_reader_trace(exhibit->reader, i)); i++)
		exhibit->growing |= trace->recording;
	exhibit->key = traza_depot_key(exhibit->reader);
	load_cached(exhibit);
	if (exhibit->cached) {
		exhibit->ruling = exhibit->atlas->index->ruling;
		exhibit->first = exhibit->ruling.first;
		exhibit->last = exhibit->ruling.last;
	} else {
		TRAZA_TRY(start_building(exhibit));
	}
	*out = TRAZA_MOVE(exhibit);
	return NULL;
}

struct traza_exhibit *traza_exhibit_hold(struct traza_exhibit *exhibit)
{
	if (!exhibit)
		return NULL;
	pthread_mutex_lock(&exhibit->lock);
	exhibit->holders++;
	pthread_mutex_unlock(&exhibit->lock);
	return exhibit;
}

void traza_exhibit_free(struct traza_exhibit *exhibit)
{
	if (!exhibit)
		return;
	pthread_mutex_lock(&exhibit->lock);

	bool last = --exhibit->holders == 0;

	pthread_mutex_unlock(&exhibit->lock);
	if (!last)
		return;
	atomic_store_explicit(&exhibit->closing, true, memory_order_relaxed);
	if (exhibit->has_builder)
		pthread_join(exhibit->builder, NULL);
	traza_series_shelf_cleanup(&exhibit->shelf);
	traza_lock_names_free(exhibit->lock_names);
	traza_atlas_free(exhibit->atlas);
	traza_error_free(exhibit->failure);
	traza_sketch_cleanup(&exhibit->sketch);
	traza_cast_cleanup(&exhibit->cast);
	traza_reader_free(exhibit->reader);
	free(exhibit);
}

const struct traza_atlas *traza_exhibit_atlas(struct traza_exhibit *exhibit, const char **failure)
{
	pthread_mutex_lock(&exhibit->lock);

	const struct traza_atlas *atlas = exhibit->atlas;

	if (failure)
		*failure = exhibit->failure ? traza_error_message(exhibit->failure) : NULL;
	pthread_mutex_unlock(&exhibit->lock);
	return atlas;
}

double traza_exhibit_count(struct traza_exhibit *exhibit, int64_t begin, int64_t end)
{
	const struct traza_atlas *atlas = traza_exhibit_atlas(exhibit, NULL);

	return atlas ? (double)traza_atlas_count(atlas, begin, end)
		     : traza_sketch_count(&exhibit->sketch, begin, end);
}
