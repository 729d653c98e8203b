#include "view/series.h"

#include <math.h>
#include <string.h>

#include "analysis/query.h"
#include "base/text.h"
#include "base/workers.h"
#include "ctf/arena.h"
#include "ctf/scan.h"

#define CACHE_LINE 128
#define HELD_BINS 256

struct binning {
	const struct traza_series_spec *spec;
	const struct traza_axis *axis;
	const struct traza_ruling
		*ruling; /* if it is set, the bins are its cells, and not pixels */
	struct traza_sample *bins;
	pthread_mutex_t lock;	   /* of the bins */
	struct traza_path **paths; /* by kind; NULL if there is no field */
	size_t kind_count;
};

struct binner {
	_Alignas(CACHE_LINE) struct binning *binning;
	struct traza_matcher matcher;
	struct traza_fields fields;
	size_t count; /* of bins that it has not handed in */
	uint32_t numbers[HELD_BINS];
	struct traza_sample held[HELD_BINS];
};

static void traza_binning_cleanup(struct binning *binning)
{
	for (size_t i = 0; binning->paths && i < binning->kind_count; i++)
		traza_path_free(binning->paths[i]);
	free(binning->paths);
}

TRAZA_INLINE void add_sample(struct traza_sample *sum, struct traza_sample part)
{
	sum->min = sum->count > 0 ? MIN(sum->min, part.min) : part.min;
	sum->max = sum->count > 0 ? MAX(sum->max, part.max) : part.max;
	sum->count += part.count;
	sum->sum += part.sum;
}

static void hand_in(struct binner *binner)
{
	pthread_mutex_lock(&binner->binning->lock);
	for (size_t i = 0; i < binner->count; i++)
		add_sample(&binner->binning->bins[binner->numbers[i]], binner->held[i]);
	pthread_mutex_unlock(&binner->binning->lock);
	binner->count = 0;
}

TRAZA_INLINE uint32_t bin_of(const struct binning *binning, int64_t time)
{
	return binning->ruling ? traza_ruling_cell(binning->ruling, time)
			       : traza_axis_pixel(binning->axis, time);
}

TRAZA_INLINE void hold(struct binner *binner, uint32_t bin, struct traza_sample sample)
{
	if (TRAZA_LIKELY(binner->count && binner->numbers[binner->count - 1] == bin)) {
		add_sample(&binner->held[binner->count - 1], sample);
		return;
	}
	if (binner->count == HELD_BINS)
		hand_in(binner);
	binner->numbers[binner->count] = bin;
	binner->held[binner->count++] = sample;
}

/* NAN if it is no number. */
static double number_of(const struct traza_value *value)
{
	if (!value->class || value->class->kind > TRAZA_FIELD_VARINT)
		return NAN;
	if (value->class->kind == TRAZA_FIELD_FLOAT)
		return value->f;
	return value->class->is_signed ? (double)value->i : (double)value->u;
}

TRAZA_INLINE struct traza_error *take_selected(struct binner *binner,
					       const struct traza_event *event)
{
	const struct binning *binning = binner->binning;
	const struct traza_path *path = binning->paths ? binning->paths[event->kind->index] : NULL;
	struct traza_value value = { 0 };

	if (path && traza_path_is_direct(path)) {
		traza_path_read(path, event, &value);
	} else if (path) {
		TRAZA_TRY(traza_fields_decode(&binner->fields, event));
		value = traza_path_get(path, &binner->fields);
	}

	double number = binning->paths ? number_of(&value) : 0;

	if (isfinite(number))
		hold(binner, bin_of(binning, event->time),
		     (struct traza_sample){ 1, number, number, number });
	return NULL;
}

static struct traza_error *take_batch(void *worker, const struct traza_event *events, size_t count)
{
	struct binner *binner = worker;
	const struct binning *binning = binner->binning;
	uint32_t bin = bin_of(binning, events->time);

	if (!binning->paths && !binner->matcher.rules->count &&
	    bin == bin_of(binning, events[count - 1].time)) {
		hold(binner, bin, (struct traza_sample){ (double)count });
		return NULL;
	}
	for (const struct traza_event *event = events; event < events + count; event++) {
		bool selected;

		if (binning->paths && !binning->paths[event->kind->index])
			continue;
		TRAZA_TRY(
			traza_matcher_test(&binner->matcher, event, TRAZA_NO_DURATION, &selected));
		if (selected)
			TRAZA_TRY(take_selected(binner, event));
	}
	return NULL;
}

/* For a filter that uses $duration. */
static struct traza_error *take_in_order(struct binner *binner, const struct traza_pass *pass)
{
	const struct traza_series_spec *spec = binner->binning->spec;
	TRAZA_AUTO(query) struct traza_query *query = NULL;
	struct traza_run run;

	TRAZA_TRY(traza_query_new(
		&(struct traza_query_spec){ spec->reader, spec->rules, *pass, TRAZA_NO_LIMIT },
		&query));
	do {
		TRAZA_TRY(traza_query_next(query, &run));
		for (size_t i = 0; i < run.count; i++)
			TRAZA_TRY(take_selected(binner, &run.events[i]));
	} while (run.count);
	return NULL;
}

static struct traza_error *find_paths(struct binning *binning)
{
	const struct traza_series_spec *spec = binning->spec;

	binning->kind_count = traza_reader_kind_count(spec->reader);
	binning->paths = calloc(binning->kind_count + 1, sizeof(struct traza_path *));
	TRAZA_NEED(binning->paths);
	for (size_t i = 0; i < binning->kind_count; i++)
		TRAZA_TRY(traza_path_new(traza_reader_kind(spec->reader, i), spec->field,
					 &binning->paths[i]));
	return NULL;
}

static struct traza_error *fill(struct binning *binning, int64_t begin, int64_t end)
{
	const struct traza_series_spec *spec = binning->spec;
	const struct traza_pass pass = { MAX(begin, TRAZA_TIME_MIN + 1), end };
	size_t count = traza_scan_workers(spec->reader);
	TRAZA_AUTO(heap)
	struct binner *binners = aligned_alloc(CACHE_LINE, count * sizeof(*binners));

	TRAZA_NEED(binners);
	if (spec->field)
		TRAZA_TRY(find_paths(binning));
	for (size_t i = 0; i < count; i++)
		binners[i] = (struct binner){ binning, { spec->rules } };

	struct traza_error *err = spec->rules->variables & (1 << TRAZA_VAR_DURATION)
					  ? take_in_order(binners, &pass)
					  : traza_scan(spec->reader, &pass, take_batch, binners,
						       count, sizeof(*binners));

	for (size_t i = 0; i < count; i++) {
		hand_in(&binners[i]);
		traza_matcher_cleanup(&binners[i].matcher);
		traza_fields_cleanup(&binners[i].fields);
	}
	return err;
}

struct traza_error *traza_series_read(const struct traza_series_spec *spec,
				      const struct traza_axis *axis, struct traza_sample *pixels)
{
	TRAZA_AUTO(binning)
	struct binning binning = { spec, axis, NULL, pixels, PTHREAD_MUTEX_INITIALIZER };

	return fill(&binning, axis->begin, axis->end);
}

/* A cell that lies across pixels shares out its count, and gives each of them its extremes. */
static void project(const struct traza_ruling *ruling, const struct traza_sample *cells,
		    const struct traza_axis *axis, struct traza_sample *pixels)
{
	uint32_t last = traza_ruling_cell(ruling, axis->end);

	for (uint32_t cell = traza_ruling_cell(ruling, axis->begin); cell <= last; cell++) {
		if (cells[cell].count <= 0)
			continue;

		int64_t time = traza_ruling_time(ruling, cell);
		uint64_t length = MIN(traza_time_between(time, ruling->last),
				      (UINT64_C(1) << ruling->shift) - 1);
		double from = traza_axis_place(axis, time);
		double to = from + ((double)length + 1) * axis->scale;

		for (uint32_t pixel = traza_axis_pixel(axis, time);
		     pixel < axis->width && pixel < to; pixel++) {
			double share = (MIN(to, pixel + 1.0) - MAX(from, pixel)) / (to - from);

			if (share > 0)
				add_sample(&pixels[pixel],
					   (struct traza_sample){ cells[cell].count * share,
								  cells[cell].min, cells[cell].max,
								  cells[cell].sum * share });
		}
	}
}

static void put_first(struct traza_series_shelf *shelf, size_t index,
		      struct traza_shelved_series item)
{
	memmove(shelf->items + 1, shelf->items, index * sizeof(item));
	shelf->items[0] = item;
}

static bool project_if_shelved(struct traza_series_shelf *shelf, const struct traza_text *key,
			       const struct traza_ruling *ruling, const struct traza_axis *axis,
			       struct traza_sample *pixels)
{
	bool found = false;

	pthread_mutex_lock(&shelf->lock);
	for (size_t i = 0; i < TRAZA_SHELF_SERIES && !found; i++) {
		struct traza_shelved_series item = shelf->items[i];

		found = item.key_length == key->length &&
			memcmp(item.key, key->data, key->length) == 0;
		if (found) {
			put_first(shelf, i, item);
			project(ruling, item.cells, axis, pixels);
		}
	}
	pthread_mutex_unlock(&shelf->lock);
	return found;
}

struct traza_error *traza_series_recall(struct traza_series_shelf *shelf,
					const struct traza_ruling *ruling,
					const struct traza_series_spec *spec,
					const struct traza_axis *axis, struct traza_sample *pixels)
{
	TRAZA_AUTO(text) struct traza_text key = { 0 };

	traza_text_append(&key, spec->rules, spec->rules->size);
	traza_text_add(&key, spec->field ?: "");
	TRAZA_NEED(!key.failed);
	if (project_if_shelved(shelf, &key, ruling, axis, pixels))
		return NULL;

	TRAZA_AUTO(heap) struct traza_sample *cells = calloc(ruling->count, sizeof(*cells));
	TRAZA_AUTO(binning)
	struct binning binning = { spec, NULL, ruling, cells, PTHREAD_MUTEX_INITIALIZER };

	TRAZA_NEED(cells);
	TRAZA_TRY(fill(&binning, ruling->first, ruling->last));
	project(ruling, cells, axis, pixels);
	pthread_mutex_lock(&shelf->lock);
	free(shelf->items[TRAZA_SHELF_SERIES - 1].key);
	free(shelf->items[TRAZA_SHELF_SERIES - 1].cells);
	put_first(shelf, TRAZA_SHELF_SERIES - 1,
		  (struct traza_shelved_series){ TRAZA_MOVE(key.data), key.length,
						 TRAZA_MOVE(cells) });
	pthread_mutex_unlock(&shelf->lock);
	return NULL;
}

void traza_series_shelf_cleanup(struct traza_series_shelf *shelf)
{
	for (size_t i = 0; i < TRAZA_SHELF_SERIES; i++) {
		free(shelf->items[i].key);
		free(shelf->items[i].cells);
	}
}
