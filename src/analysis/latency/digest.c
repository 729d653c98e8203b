#include "analysis/digest.h"

#include <string.h>

struct traza_whole traza_group_percentile(const struct traza_group *group, double percent)
{
	const struct traza_histogram *below = &group->negatives, *above = &group->values;

	if (!below->count)
		return (struct traza_whole){ traza_histogram_percentile(above, percent) };

	double wanted = (double)traza_group_values(group) * percent / 100;
	uint64_t rank = MAX((uint64_t)wanted + ((double)(uint64_t)wanted < wanted), 1);
	bool negative = rank <= below->count;
	const struct traza_histogram *side = negative ? below : above;

	rank = negative ? below->count + 1 - rank : rank - below->count;
	percent = ((double)rank - 0.5) * 100 / (double)side->count;
	return (struct traza_whole){ traza_histogram_percentile(side, percent), negative };
}

double traza_group_mean(const struct traza_group *group)
{
	return ((double)group->values.total - (double)group->negatives.total) /
	       (double)MAX(traza_group_values(group), 1);
}

bool traza_group_next_bin(const struct traza_group *group, unsigned int *place,
			  struct traza_bin *bin)
{
	while (*place < 2 * TRAZA_BUCKET_COUNT) {
		bool negative = *place < TRAZA_BUCKET_COUNT;
		unsigned int bucket =
			negative ? TRAZA_BUCKET_COUNT - 1 - *place : *place - TRAZA_BUCKET_COUNT;
		const struct traza_histogram *side = negative ? &group->negatives : &group->values;
		uint64_t count = traza_histogram_bucket(side, bucket);

		*place += side->groups[bucket / TRAZA_BUCKET_STEPS] ? 1 : TRAZA_BUCKET_STEPS;
		if (!count)
			continue;

		uint64_t low = traza_bucket_low(bucket), width = traza_bucket_width(bucket);
		struct traza_whole near = { low, negative }, far = { low + width - 1, negative };

		*bin = (struct traza_bin){ negative ? far : near,
					   negative ? near : far,
					   { MIN(MAX(low + width / 2, side->min), side->max),
					     negative },
					   count };
		return true;
	}
	return false;
}

static bool subtract_histogram(struct traza_histogram *out, const struct traza_histogram *now,
			       const struct traza_histogram *before)
{
	for (unsigned int i = 0; now->count > before->count && i < TRAZA_BUCKET_COUNT; i++) {
		uint64_t count = traza_histogram_bucket(now, i);
		uint64_t middle = traza_bucket_low(i) + traza_bucket_width(i) / 2;

		count -= MIN(count, traza_histogram_bucket(before, i));
		if (!count)
			continue;
		middle = MIN(MAX(middle, now->min), now->max);
		traza_histogram_add_range(out, middle, middle, 0);
		if (!traza_histogram_add_bucket(out, i, count))
			return false;
	}
	out->total = now->total - MIN(before->total, now->total);
	return true;
}

static bool subtract(struct traza_group *out, const struct traza_group *now,
		     const struct traza_group *before)
{
	out->count = now->count - MIN(before->count, now->count);
	out->sum.real = now->sum.real - before->sum.real;
	out->sum.integer = (int64_t)((uint64_t)now->sum.integer - (uint64_t)before->sum.integer);
	return subtract_histogram(&out->values, &now->values, &before->values) &&
	       subtract_histogram(&out->negatives, &now->negatives, &before->negatives);
}

static double weight_of(const struct traza_question *question, const struct traza_group *group,
			enum traza_order_by order)
{
	switch (order) {
	case TRAZA_SORT_TOTAL:
		if (question->sum.text)
			return (double)group->sum.integer + group->sum.real;
		return (double)(question->shape == TRAZA_SHAPE_COUNT ? group->count
								     : group->values.total);
	case TRAZA_SORT_COUNT:
		return (double)group->count;
	case TRAZA_SORT_MEAN:
		return traza_group_mean(group);
	case TRAZA_SORT_P50:
		return traza_whole_real(traza_group_percentile(group, 50));
	case TRAZA_SORT_P99:
		return traza_whole_real(traza_group_percentile(group, 99));
	case TRAZA_SORT_MAX:
		return traza_whole_real(traza_group_percentile(group, 100));
	default:
		return 0;
	}
}

/* Negative integers, other integers, floats, texts, and last what is absent. */
static int rank_of(const struct traza_datum *datum)
{
	if (datum->kind == TRAZA_DATUM_ABSENT)
		return TRAZA_DATUM_TEXT + 1;
	return datum->kind > TRAZA_DATUM_BOOL ? (int)datum->kind
					      : datum->kind != TRAZA_DATUM_SIGNED || datum->i >= 0;
}

static int compare_data(const struct traza_datum *a, const struct traza_datum *b)
{
	if (rank_of(a) != rank_of(b))
		return rank_of(a) - rank_of(b);
	if (a->kind == TRAZA_DATUM_TEXT)
		return strcmp(a->text, b->text);
	return (a->kind == TRAZA_DATUM_FLOAT ? TRAZA_COMPARE(a->f, b->f) : 0)
		       ?: TRAZA_COMPARE(a->u, b->u);
}

struct weighed {
	const struct traza_group *group;
	double weight;
	size_t key_count;
};

static int compare_weighed(const void *left, const void *right)
{
	const struct weighed *a = left, *b = right;
	int order = TRAZA_COMPARE(b->weight, a->weight);

	for (size_t i = 0; !order && i < a->key_count; i++)
		order = compare_data(&a->group->key[i], &b->group->key[i]);
	return order;
}

struct traza_error *traza_digest_make(struct traza_digest *digest,
				      const struct traza_answer *answer, enum traza_order_by order,
				      const struct traza_group *earlier)
{
	TRAZA_AUTO(heap) struct weighed *rows = calloc(answer->group_count + 1, sizeof(*rows));
	size_t count = 0;

	digest->answer = answer;
	digest->total = calloc(1, sizeof(*digest->total));
	digest->recent = earlier ? calloc(1, sizeof(*digest->recent)) : NULL;
	digest->groups = calloc(answer->group_count + 1, sizeof(struct traza_group *));
	if (!rows || !digest->total || !digest->groups || (earlier && !digest->recent) ||
	    (answer->other && !traza_group_merge(digest->total, answer->other)))
		return traza_error_nomem();
	for (size_t i = 0; i < answer->group_count; i++) {
		const struct traza_group *group = answer->groups[i];
		double weight = weight_of(answer->question, group, order);

		if (!traza_group_merge(digest->total, group))
			return traza_error_nomem();
		if (group->count)
			rows[count++] =
				(struct weighed){ group, __builtin_isnan(weight) ? 0 : weight,
						  answer->question->by_count };
	}
	qsort(rows, count, sizeof(*rows), compare_weighed);
	for (; digest->group_count < count; digest->group_count++)
		digest->groups[digest->group_count] = rows[digest->group_count].group;
	return !earlier || subtract(digest->recent, digest->total, earlier) ? NULL
									    : traza_error_nomem();
}

void traza_digest_cleanup(struct traza_digest *digest)
{
	traza_group_free(digest->total);
	traza_group_free(digest->recent);
	free(digest->groups);
	*digest = (struct traza_digest){ 0 };
}
