#include "base/histogram.h"

#define STEPS TRAZA_BUCKET_STEPS

TRAZA_INLINE uint64_t *counter_of(struct traza_histogram *histogram, unsigned int bucket)
{
	uint64_t **buckets = &histogram->groups[bucket / STEPS];

	if (TRAZA_UNLIKELY(!*buckets))
		*buckets = calloc(STEPS, sizeof(**buckets));
	return *buckets ? *buckets + bucket % STEPS : NULL;
}

void traza_histogram_add_range(struct traza_histogram *histogram, uint64_t min, uint64_t max,
			       uint64_t total)
{
	histogram->min = histogram->count ? MIN(histogram->min, min) : min;
	histogram->max = MAX(histogram->max, max);
	if (__builtin_add_overflow(histogram->total, total, &histogram->total))
		histogram->total = UINT64_MAX;
}

/* Apart, so that the usual case saves no registers. */
static TRAZA_NOINLINE bool add_to_new_group(struct traza_histogram *histogram, uint64_t value)
{
	return counter_of(histogram, traza_bucket_of(value)) &&
	       traza_histogram_add(histogram, value);
}

bool traza_histogram_add(struct traza_histogram *histogram, uint64_t value)
{
	unsigned int bucket = traza_bucket_of(value);
	uint64_t *buckets = histogram->groups[bucket / STEPS];

	if (TRAZA_UNLIKELY(!buckets))
		return add_to_new_group(histogram, value);
	traza_histogram_add_range(histogram, value, value, value);
	histogram->count++;
	buckets[bucket % STEPS]++;
	return true;
}

bool traza_histogram_add_bucket(struct traza_histogram *histogram, unsigned int bucket,
				uint64_t count)
{
	if (!count || bucket >= TRAZA_BUCKET_COUNT)
		return true;

	uint64_t *counter = counter_of(histogram, bucket);

	if (!counter)
		return false;
	histogram->count += count;
	*counter += count;
	return true;
}

uint64_t traza_histogram_bucket(const struct traza_histogram *histogram, unsigned int bucket)
{
	const uint64_t *buckets = histogram->groups[bucket / STEPS];

	return buckets ? buckets[bucket % STEPS] : 0;
}

bool traza_histogram_merge(struct traza_histogram *histogram, const struct traza_histogram *other)
{
	if (!other->count)
		return true;
	for (size_t group = 0; group < TRAZA_HISTOGRAM_GROUPS; group++) {
		if (!other->groups[group])
			continue;

		uint64_t *buckets = histogram->groups[group] ?: calloc(STEPS, sizeof(*buckets));

		if (!buckets)
			return false;
		histogram->groups[group] = buckets;
		for (size_t step = 0; step < STEPS; step++)
			buckets[step] += other->groups[group][step];
	}
	traza_histogram_add_range(histogram, other->min, other->max, other->total);
	histogram->count += other->count;
	return true;
}

static uint64_t middle_of(unsigned int bucket)
{
	return traza_bucket_low(bucket) + traza_bucket_width(bucket) / 2;
}

uint64_t traza_histogram_percentile(const struct traza_histogram *histogram, double percent)
{
	double wanted = (double)histogram->count * percent / 100;
	uint64_t seen = 0;

	if (wanted <= 1)
		return histogram->min;
	if (wanted > (double)(histogram->count - 1))
		return histogram->max;
	for (unsigned int group = 0; group < TRAZA_HISTOGRAM_GROUPS; group++) {
		for (unsigned int step = 0; histogram->groups[group] && step < STEPS; step++) {
			seen += histogram->groups[group][step];
			if ((double)seen >= wanted)
				return MIN(MAX(middle_of(group * STEPS + step), histogram->min),
					   histogram->max);
		}
	}
	return histogram->max;
}

void traza_histogram_cleanup(struct traza_histogram *histogram)
{
	for (size_t i = 0; i < TRAZA_HISTOGRAM_GROUPS; i++)
		free(histogram->groups[i]);
	*histogram = (struct traza_histogram){ 0 };
}
