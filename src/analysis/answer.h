/* The answer to a question (question.h), which each way of answering adds into. One thread. */
#pragma once

#include "analysis/question.h"
#include "base/histogram.h"
#include "base/text.h"

enum traza_datum_kind {
	TRAZA_DATUM_ABSENT,
	TRAZA_DATUM_SIGNED,
	TRAZA_DATUM_UNSIGNED, /* the same key as a signed one of its value, like the next two */
	TRAZA_DATUM_HEX,
	TRAZA_DATUM_BOOL,
	TRAZA_DATUM_FLOAT,
	TRAZA_DATUM_TEXT, /* also an enumeration, as its first label, if it has one */
};

/* The value of a field. Text ends at a NUL or after @length bytes. */
struct traza_datum {
	enum traza_datum_kind kind;
	uint32_t length;
	union {
		int64_t i;
		uint64_t u;
		double f;
		const char *text;
	};
};

/* The total of a field is the two parts together. */
struct traza_sum {
	int64_t integer;
	double real; /* floats, and what @integer could not hold */
};

void traza_sum_add(struct traza_sum *sum, struct traza_datum value);

struct traza_group {
	uint64_t count; /* of pairs or events. Whoever adds to a histogram adds to this as well */
	struct traza_sum sum;
	/* Durations in nanoseconds, or the field of --hist rounded to the nearest integer. */
	struct traza_histogram values;
	struct traza_histogram negatives; /* the magnitudes of the field's values below 0 */
	uint64_t hash;			  /* private */
	struct traza_datum key[];	  /* one for each term of --by */
};

/* One of the slowest pairs. A number that is not known is -1. */
struct traza_case {
	uint64_t duration;
	int64_t time; /* of its begin: nanoseconds since the clock's origin, when live the epoch */
	int64_t pid;  /* these four are the begin's */
	int64_t tid;
	int64_t cpu;
	char comm[32];
	char *name; /* its $name, from malloc(); may be NULL */
	/* The fields of its halves: as many as the way could keep. */
	struct traza_case_field {
		char *name;
		struct traza_datum value;
		enum traza_half half;
	} * fields;
	size_t field_count;
	size_t field_capacity;
	uint64_t spots[2]; /* in a trace: where each half is, until its fields are looked up */
};

/* Start from { .question = ... }, which it borrows. */
struct traza_answer {
	const struct traza_question *question;

	struct traza_group **groups; /* in no order; with no --by, at most one */
	size_t group_count;
	struct traza_group *other; /* all that found no room for its group; or NULL */
	struct traza_case *worst;  /* the slowest first */
	size_t worst_count;

	uint64_t unmatched_begins; /* given up: replaced, or their ends were lost */
	uint64_t unmatched_ends;
	uint64_t open;	    /* begins whose ends have not come yet */
	uint64_t untracked; /* begins that found no room in the table, or were too deep */
	uint64_t lost;	    /* events that never reached the way */
	uint64_t lost_packets;
	/* The time that it is about. A live way leaves these to the driver. */
	bool has_span;
	int64_t first;
	int64_t last;
	struct traza_text notes; /* warnings, each a line */

	size_t group_capacity; /* private, like the rest */
	struct traza_group **slots;
	size_t slot_count;
};

/*
 * The group of @key, which has a datum for each term of --by and is copied. It is `other` once
 * there are max_groups, or if @key is NULL while there are terms. NULL when memory runs out.
 */
struct traza_group *traza_answer_group(struct traza_answer *answer, const struct traza_datum *key);

/* Widens the time that @answer is about. INT64_MIN is no time. */
static inline void traza_answer_cover(struct traza_answer *answer, int64_t first, int64_t last)
{
	if (first == INT64_MIN)
		return;
	answer->first = answer->has_span ? MIN(answer->first, first) : first;
	answer->last = answer->has_span ? MAX(answer->last, last) : last;
	answer->has_span = true;
}

/* Whether a pair that took @duration would be among the worst. */
static inline bool traza_answer_wants_case(const struct traza_answer *answer, uint64_t duration)
{
	return answer->worst_count < answer->question->worst ||
	       (answer->worst_count && duration > answer->worst[answer->worst_count - 1].duration);
}

/*
 * Makes a place among the worst, with nothing known but @duration. It is valid until the next call.
 * NULL if it is not wanted, or memory runs out.
 */
struct traza_case *traza_answer_add_case(struct traza_answer *answer, uint64_t duration);
/* Copies @name and @value. Returns false when memory runs out. */
bool traza_case_add_field(struct traza_case *worst, enum traza_half half, const char *name,
			  struct traza_datum value);
void traza_case_cleanup(struct traza_case *worst);

/* Adds a warning, unless it has that one. */
TRAZA_FORMAT(2, 3) void traza_answer_note(struct traza_answer *answer, const char *format, ...);

void traza_group_free(struct traza_group *group); /* Accepts NULL. */
/* The warning for a @term that was to be summed or drawn, and is text. */
void traza_answer_note_text(struct traza_answer *answer, const struct traza_term *term);

/* These two return false when memory runs out. */
bool traza_group_merge(struct traza_group *group, const struct traza_group *other);
bool traza_answer_merge(struct traza_answer *answer, const struct traza_answer *other);

/* Leaves it empty, with its question. */
void traza_answer_cleanup(struct traza_answer *answer);
