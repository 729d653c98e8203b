/* The slowest instances of a scope and its median one, each split by why.h. */
#pragma once

#include "analysis/answer.h"
#include "analysis/why.h"

struct traza_slowest_spec {
	struct traza_reader *reader;
	struct traza_pass
		pass; /* an instance counts if it lies in the range. Losses are told once */
	/* Its @worst is how many to explain. A filter is added to it. */
	struct traza_question *question;
	const struct traza_rules *scopes; /* these two are as for traza_why_new() */
	unsigned int depth;
};

/* Start from { 0 }, under TRAZA_AUTO(slowest). */
struct traza_slowest {
	struct traza_answer answer;	   /* about all instances */
	const struct traza_histogram *all; /* NULL if there is none */
	/* The slowest first, and then the median one. With only one instance, that stands alone. */
	struct traza_why_instance *instances;
	const struct traza_case **cases; /* for each of those: its name, and its fields */
	size_t slow_count;
	bool has_median;
	unsigned int lacks; /* enum traza_lack, for the slow ones */

	struct traza_answer middle; /* private, like the rest */
	struct traza_why *why;
};

struct traza_error *traza_slowest_find(const struct traza_slowest_spec *spec,
				       struct traza_slowest *slowest);
void traza_slowest_cleanup(struct traza_slowest *slowest);

static inline const struct traza_why_instance *
traza_slowest_median(const struct traza_slowest *slowest)
{
	return slowest->has_median ? &slowest->instances[slowest->slow_count] : NULL;
}
