#include "base/histogram.h"

#define STEPS TRAZA_HISTOGRAM_STEPS

/* Groups 0 and 1 hold each value below 128 alone; every later one has buckets twice as wide. */
static unsigned int shift_of(unsigned int group)
{
	return group ? group - 1 : 0;
}

bool traza_histogram_add(struct traza_histogram *histogram, uint64_t value)
{
	unsigned int group =
		value < STEPS ? 0 : 64 - TRAZA_HISTOGRAM_STEP_BITS - __builtin_clzll(value);
	uint64_t **buckets = &histogram->groups[group];

	if (TRAZA_UNLIKELY(!*buckets)) {
		*buckets = calloc(STEPS, sizeof(**buckets));
		if (!*buckets)
			return false;
	}
	(*buckets)[(value >> shift_of(group)) % STEPS]++;
	histogram->min = histogram->count++ ? MIN(histogram->min, value) : value;
	histogram->max = MAX(histogram->max, value);
	if (__builtin_add_overflow(histogram->total, value, &histogram->total))
		histogram->total = UINT64_MAX;
	return true;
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
	histogram->min = histogram->count ? MIN(histogram->min, other->min) : other->min;
	histogram->max = MAX(histogram->max, other->max);
	histogram->count += other->count;
	if (__builtin_add_overflow(histogram->total, other->total, &histogram->total))
		histogram->total = UINT64_MAX;
	return true;
}

static uint64_t middle_of(unsigned int group, unsigned int step)
{
	uint64_t low = (uint64_t)(group ? STEPS + step : step) << shift_of(group);

	return low + (UINT64_C(1) << shift_of(group)) / 2;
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
				return MIN(MAX(middle_of(group, step), histogram->min),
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
