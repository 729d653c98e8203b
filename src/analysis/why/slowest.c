#include "analysis/slowest.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/inquiry.h"
#include "analysis/matcher.h"
#include "analysis/pairs.h"
#include "ctf/merger.h"

/* The histogram knows the median within 0.8%, so the slowest of those up to there stands for it. */
static struct traza_error *find_median(const struct traza_slowest_spec *spec,
				       struct traza_slowest *slowest)
{
	struct traza_inquiry inquiry = { spec->reader, { spec->pass.begin, spec->pass.end } };
	uint64_t median = traza_histogram_percentile(slowest->all, 50);
	char filter[64];

	snprintf(filter, sizeof(filter), "$duration <= %" PRIu64,
		 MIN(median + median / 125,
		     slowest->all->max - (slowest->all->min < slowest->all->max)));
	TRAZA_TRY(traza_question_add_filter(spec->question, filter, TRAZA_HALF_END));

	struct traza_question one = *spec->question;

	one.worst = 1;
	slowest->middle.question = &one;

	struct traza_error *err = traza_inquire(&inquiry, &slowest->middle);

	slowest->middle.question = spec->question;
	return err;
}

/* What one thread began and another ended is told from the end: that thread's waits lead back. */
static struct traza_error *find_ending_thread(const struct traza_slowest_spec *spec,
					      const struct traza_case *found,
					      struct traza_why_instance *instance)
{
	struct traza_pass moment = { instance->end, instance->end };
	TRAZA_AUTO(merger) struct traza_merger *merger = NULL;
	TRAZA_AUTO(fields) struct traza_fields fields = { 0 };
	const struct traza_event *event;

	TRAZA_TRY(traza_merger_new(spec->reader, &moment, &merger));
	for (;;) {
		TRAZA_TRY(traza_merger_next(merger, &event));
		if (!event)
			return NULL;
		if (!(traza_kind_pairing(event->kind) & TRAZA_PAIRING_KEYED) ||
		    !traza_rules_may_take(spec->question->sides[TRAZA_HALF_END].rules, event->kind))
			continue;
		TRAZA_TRY(traza_fields_decode(&fields, event));

		struct traza_origin origin = traza_event_origin(event, &fields);

		if (origin.pid != found->pid || origin.tid <= 0)
			continue;
		instance->tid = origin.tid;
		instance->handed_over = origin.tid != found->tid;
		if (!instance->handed_over)
			return NULL;
	}
}

static struct traza_error *add_instance(const struct traza_slowest_spec *spec,
					struct traza_slowest *slowest, size_t index,
					const struct traza_case *found)
{
	slowest->cases[index] = found;
	slowest->instances[index] = (struct traza_why_instance){
		.begin = found->time,
		.end = (int64_t)((uint64_t)found->time + found->duration),
		.tid = traza_why_thread(found->tid, found->cpu),
	};
	return find_ending_thread(spec, found, &slowest->instances[index]);
}

static struct traza_error *choose(const struct traza_slowest_spec *spec,
				  struct traza_slowest *slowest)
{
	const struct traza_answer *answer = &slowest->answer;

	if (slowest->all->count > 1)
		TRAZA_TRY(find_median(spec, slowest));
	slowest->has_median = slowest->middle.worst_count > 0;
	slowest->instances = calloc(answer->worst_count + 1, sizeof(*slowest->instances));
	slowest->cases = calloc(answer->worst_count + 1, sizeof(struct traza_case *));
	if (!slowest->instances || !slowest->cases)
		return traza_error_nomem();
	for (size_t i = 0; i < answer->worst_count; i++) {
		if (i > 0 && slowest->has_median &&
		    answer->worst[i].duration <= slowest->middle.worst->duration)
			break;
		TRAZA_TRY(add_instance(spec, slowest, slowest->slow_count++, &answer->worst[i]));
	}
	return slowest->has_median
		       ? add_instance(spec, slowest, slowest->slow_count, slowest->middle.worst)
		       : NULL;
}

struct traza_error *traza_slowest_find(const struct traza_slowest_spec *spec,
				       struct traza_slowest *slowest)
{
	struct traza_answer *answer = &slowest->answer;

	answer->question = slowest->middle.question = spec->question;
	TRAZA_TRY(traza_inquire(&(struct traza_inquiry){ spec->reader, spec->pass }, answer));
	if (!answer->worst_count)
		return NULL;
	slowest->all = &answer->groups[0]->values;
	TRAZA_TRY(choose(spec, slowest));
	if (slowest->has_median)
		slowest->instances[slowest->slow_count].shallow = true;
	TRAZA_TRY(traza_why_new(spec->reader, spec->scopes, spec->depth, &slowest->why));
	TRAZA_TRY(traza_why_split(slowest->why, slowest->instances,
				  slowest->slow_count + slowest->has_median));
	for (size_t i = 0; i < slowest->slow_count; i++) {
		if (slowest->has_median)
			traza_why_compare(&slowest->instances[i], traza_slowest_median(slowest));
		slowest->lacks |= traza_why_lacks(slowest->why, &slowest->instances[i]);
	}
	return NULL;
}

void traza_slowest_cleanup(struct traza_slowest *slowest)
{
	if (slowest->answer.question) {
		traza_answer_cleanup(&slowest->answer);
		traza_answer_cleanup(&slowest->middle);
	}
	traza_why_free(slowest->why);
	free(slowest->instances);
	free(slowest->cases);
}
