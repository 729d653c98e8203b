/* Answers a question (question.h) about the traces of a reader, for any range of time. */
#pragma once

#include "analysis/answer.h"
#include "ctf/reader.h"

struct traza_inquiry {
	struct traza_reader *reader;
	/* A pair counts if both of its halves are in the range. */
	struct traza_pass pass;
	/*
	 * If @on_interval is set, it gets pass.context and the answer so far at the end of each
	 * @interval_ns that has events, but for the last.
	 */
	uint64_t interval_ns;
	struct traza_error *(*on_interval)(void *context, const struct traza_answer *answer);
};

/* If the question is of a scope, spells its halves as @reader has them. */
struct traza_error *traza_question_fit(struct traza_question *question,
				       const struct traza_reader *reader);
/* Fails, with the nearest name, if @question names an event or a field that @reader lacks. */
struct traza_error *traza_question_check_names(const struct traza_question *question,
					       const struct traza_reader *reader);
/* Fills the empty @answer, on every core where it can. */
struct traza_error *traza_inquire(const struct traza_inquiry *inquiry, struct traza_answer *answer);
