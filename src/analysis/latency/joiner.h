/*
 * Takes events in time order, and sums them by the rules of question.h. They may come from one
 * reader after another. No pair spans events that were lost or damaged.
 */
#pragma once

#include "analysis/latency/openings.h"

#define TRAZA_GAP_SLOTS 4096

/* Start from { 0 }. */
struct traza_joiner {
	struct traza_answer *answer;
	struct traza_openings openings;

	struct traza_sifted *end; /* private, like the rest */
	/* A begin may have lost its end if its age is at most one of these. */
	uint64_t any_gap;
	uint64_t global_gap;
	uint64_t *gaps;	    /* of threads and processes, by a hash of their number */
	int64_t dark_until; /* events may have been lost at any time up to this */
	uint64_t *serials;  /* by stream: the last packet whose gap was noted */
	size_t serial_capacity;
};

/* Borrows @answer. */
struct traza_error *traza_joiner_init(struct traza_joiner *joiner, struct traza_answer *answer);
void traza_joiner_cleanup(struct traza_joiner *joiner);

/* Takes the next @count events, which share a packet. @sieve is that of their reader. */
struct traza_error *traza_joiner_take(struct traza_joiner *joiner, struct traza_sieve *sieve,
				      const struct traza_event *events, size_t count);
/* The same for a half that was sifted before. The question has no use for $duration. */
struct traza_error *traza_joiner_take_sifted(struct traza_joiner *joiner, enum traza_half half,
					     struct traza_sifted *sifted);
/* This thread lost events here; or, if @tid is negative, any may have. */
void traza_joiner_take_gap(struct traza_joiner *joiner, int64_t pid, int64_t tid);
/* For a pass's on_loss. */
void traza_joiner_take_loss(struct traza_joiner *joiner, const struct traza_loss *loss);
/* Brings the answer's count of open begins up to date. */
void traza_joiner_settle(struct traza_joiner *joiner);

struct traza_error *traza_pair_add_case(struct traza_answer *answer,
					const struct traza_sifted *begin,
					const struct traza_sifted *end,
					struct traza_case *description);
struct traza_group *traza_pair_group(struct traza_answer *answer, const struct traza_sifted *begin,
				     const struct traza_sifted *end);

/* Adds a pair, if it passes the filters. It may empty @description, which is its begin's or NULL.
 */
TRAZA_INLINE struct traza_error *traza_pair_add(struct traza_answer *answer,
						const struct traza_sifted *begin,
						const struct traza_sifted *end,
						struct traza_case *description)
{
	const struct traza_question *question = answer->question;
	uint64_t duration = (uint64_t)end->time - (uint64_t)begin->time;
	unsigned int passed = begin->tested | (end->tested & ~end->failed);

	if (begin->failed || passed != (1U << question->clause_count) - 1)
		return NULL;

	struct traza_group *group = begin->group ?: traza_pair_group(answer, begin, end);

	if (TRAZA_UNLIKELY(!group || !traza_histogram_add(&group->values, duration)))
		return traza_error_nomem();
	group->count++;
	if (TRAZA_UNLIKELY(traza_answer_wants_case(answer, duration)))
		return traza_pair_add_case(answer, begin, end, description);
	return NULL;
}
