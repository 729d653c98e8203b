/* What `traza latency` and `traza count` share: their options, and their run on a trace or live. */
#pragma once

#include "analysis/digest.h"
#include "cli/destination.h"
#include "cli/reading.h"
#include "cli/record_options.h"

struct traza_ask_args {
	/* Options that can be judged only once the events are known. */
	struct traza_ask_parts {
		struct traza_ask_part {
			enum traza_ask_part_kind {
				TRAZA_ASK_FILTER_BEGIN = TRAZA_HALF_BEGIN,
				TRAZA_ASK_FILTER_END = TRAZA_HALF_END,
				TRAZA_ASK_FILTER = TRAZA_HALF_EITHER,
				TRAZA_ASK_EXCLUDE,
				TRAZA_ASK_KEY,
				TRAZA_ASK_BY,
			} kind;
			const char *value;
		} * items;
		size_t count;
		size_t capacity;
	} parts;
	const char *sum;
	const char *hist;
	uint64_t worst;
	uint64_t max_groups;
	uint64_t max_open;

	uint64_t top;
	int sort;
	bool json;
	uint64_t interval_ns;
	const char *prometheus;
	struct traza_destination_args destination;

	struct traza_read_args read;

	uint64_t pid;
	bool children;
	bool all;
	bool wait_all;
	uint64_t duration_ns;
	uint64_t buffer;
	int way;
};

extern const struct traza_ask_args traza_ask_defaults;
/* For TRAZA_OPTION_GROUP() at the offset 0: those of pairs alone, and those of both commands. */
extern const struct traza_option traza_pairing_options[];
extern const struct traza_option traza_ask_options[];

static inline bool traza_ask_is_live(const struct traza_ask_args *args,
				     const struct traza_invocation *invocation)
{
	return invocation->program || args->all || args->pid != TRAZA_UNSET;
}

/* Checks the options against each other. The operands that are left are traces. */
struct traza_error *traza_ask_check(const struct traza_ask_args *args,
				    const struct traza_invocation *invocation);
/* Adds the options to @question, which has its events. */
struct traza_error *traza_ask_complete(const struct traza_ask_args *args, bool live,
				       struct traza_question *question);
/* The name of the way that --way asks for, or NULL. */
const char *traza_ask_way(const struct traza_ask_args *args);

/* Completes @question, answers it and shows the answer. The operands that are left are traces. */
struct traza_error *traza_ask(const struct traza_ask_args *args, struct traza_question *question,
			      struct traza_invocation *invocation);
/* An error if the only operand is a trace, where @wanted should have come first. */
struct traza_error *traza_ask_refuse_trace(const struct traza_invocation *invocation,
					   const char *wanted);
