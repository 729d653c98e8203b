/*
 * What `traza latency` or `traza count` asks, and the rules by which every way of answering it
 * comes to the same answer.
 *
 * PAIRING
 * - With no keys, an end closes the innermost open begin of its thread. A way may give up on begins
 *   more than TRAZA_MAX_NESTING deep: they count as `untracked`, and their ends as nothing.
 * - With keys, an end closes the begin whose keys are equal, on any thread, process or CPU. Numbers
 *   are equal by their 64 bits, sign-extended. An event that lacks a key is unmatched.
 * - The halves of traza_begin() and traza_end(), when the question is of a scope and gives no keys,
 *   have their process and their first field as keys.
 * - Keyed pairs and system calls do not nest: a second begin takes the place of the open one, which
 *   is an unmatched begin. So a begin whose end was lost never meets a later end.
 * - Unless the shape is TRAZA_SHAPE_EVENTS, only halves of the same name pair.
 * - An event that is on both sides first ends and then begins.
 * - An end with no open begin is unmatched, whatever the filters say of it.
 *
 * WHICH HALF IS LOOKED AT
 * - A term of --by, and a clause of the filter, is taken from the begin if the begin's class has
 *   all that it names, and else from the end; unless its `half` says which. So $pid, $tid, $comm
 *   and $cpu are the begin's, and $duration, which only the end has, is the pair's length.
 * - $name in --by is the name that the halves share ("db:commit", "read", the function), or the
 *   begin's for TRAZA_SHAPE_EVENTS. In a clause it is the event's own.
 * - A pair counts if every clause passes. A begin that fails one is still opened, so that its end
 *   closes it and no other, but it is never counted: not as unmatched, nor as still open.
 * - A clause that neither half can answer fails. Such a term of --by is absent from its group.
 *
 * COUNTING uses the first side alone. An event that lacks the field to sum or to draw still counts.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "select/selection.h"

#define TRAZA_MAX_KEYS 4
#define TRAZA_MAX_BY 8
#define TRAZA_MAX_CLAUSES 16
#define TRAZA_MAX_NESTING 64
#define TRAZA_MAX_WORST 100
#define TRAZA_MAX_TEXT 127 /* bytes of a text that tell groups apart; the rest is cut */

#define TRAZA_DEFAULT_WORST 5
#define TRAZA_DEFAULT_GROUPS 10000
#define TRAZA_DEFAULT_OPEN 65536

enum traza_shape {
	TRAZA_SHAPE_COUNT,
	TRAZA_SHAPE_EVENTS,   /* any BEGIN and END */
	TRAZA_SHAPE_SCOPE,    /* NAME_begin and NAME_end, or NAME_entry and NAME_exit */
	TRAZA_SHAPE_SYSCALL,  /* kernel:syscall_entry_NAME and kernel:syscall_exit_NAME */
	TRAZA_SHAPE_FUNCTION, /* kprobe: and kretprobe:, or uprobe: and uretprobe: */
};

enum traza_half {
	TRAZA_HALF_BEGIN,
	TRAZA_HALF_END,
	TRAZA_HALF_EITHER,
};

/* A field or a variable. $duration and $level are never terms. */
struct traza_term {
	char *text; /* as typed; NULL where the question has no such term */
	enum traza_variable variable;
	const char *path; /* as a subject's resolve takes it: "" for a variable */
	enum traza_half half;
};

/* A --filter, cut at each outermost &&. Its rules have that one filter, for all events. */
struct traza_clause {
	char *text;
	struct traza_rules *rules;
	enum traza_half half;
};

struct traza_side {
	char *selectors;	   /* in full, as -e takes them: "db:commit_begin" */
	struct traza_rules *rules; /* those, less any -x, and no filter */
	unsigned int kinds;	   /* the TRAZA_SELECTOR_* among them */
	struct traza_term keys[TRAZA_MAX_KEYS];
};

struct traza_question {
	enum traza_shape shape;
	char *operand;		    /* the one that names a scope, as typed; else NULL */
	char *title;		    /* for people: "db:commit", "a -> b" */
	struct traza_side sides[2]; /* by enum traza_half */
	size_t key_count;
	struct traza_term by[TRAZA_MAX_BY];
	size_t by_count;
	struct traza_clause clauses[TRAZA_MAX_CLAUSES];
	size_t clause_count;
	struct traza_term sum;
	struct traza_term hist;

	size_t worst; /* how many of the slowest pairs to keep */
	/* A way may have less room than these two ask for, as long as it counts what overflows. */
	size_t max_groups;
	size_t max_open;
};

static inline size_t traza_question_side_count(const struct traza_question *question)
{
	return question->shape == TRAZA_SHAPE_COUNT ? 1 : 2;
}

/* The TRAZA_SELECTOR_* of both sides. */
static inline unsigned int traza_question_kinds(const struct traza_question *question)
{
	return question->sides[0].kinds | question->sides[1].kinds;
}

/* Whether it is a pattern or a list. */
static inline bool traza_side_is_plural(const struct traza_side *side)
{
	char first = side->selectors[__builtin_strcspn(side->selectors, "*?,(")];

	return first && first != '(';
}

/* Whether a second begin leaves the first open. traza_begin() never does. */
static inline bool traza_question_nests(const struct traza_question *question)
{
	return !question->key_count && question->shape != TRAZA_SHAPE_SYSCALL;
}

/* The part of the event's @name that is its $name in --by: *@length bytes, from the result. */
const char *traza_question_name(const struct traza_question *question, const char *name,
				size_t *length);

/*
 * Whether the event @name looks like a half of a scope or of a probed function. If so, it adds the
 * name of the whole to @whole: "db:commit", "uprobe:libc:malloc".
 */
bool traza_half_of_name(const char *name, enum traza_half *half, struct traza_text *whole);

/* Adds the selectors of @list to @out, with the event of @half for each "syscall:NAME". */
struct traza_error *traza_spell_calls(struct traza_text *out, const char *list,
				      enum traza_half half);

/*
 * Start from TRAZA_QUESTION. These take the text of a command line, and copy it. Their errors are
 * TRAZA_ERR_USAGE.
 */
#define TRAZA_QUESTION                                                \
	((struct traza_question){ .worst = TRAZA_DEFAULT_WORST,       \
				  .max_groups = TRAZA_DEFAULT_GROUPS, \
				  .max_open = TRAZA_DEFAULT_OPEN })

struct traza_error *traza_question_count(struct traza_question *question, const char *selectors);
/* @end is NULL where @begin names a scope, a system call or a function. */
struct traza_error *traza_question_time(struct traza_question *question, const char *begin,
					const char *end);
/*
 * A scope's halves may be named in several ways, and the likeliest is taken at first. This takes
 * the way numbered @index from 0, or sets *@exists to false. Call it before any of those below.
 */
struct traza_error *traza_question_respell(struct traza_question *question, size_t index,
					   bool *exists);
/* For a scope whose halves were not found: an error if @event, which exists, is what was named. */
struct traza_error *traza_question_refuse_lone(const struct traza_question *question,
					       const char *event);
/* After traza_question_count() or traza_question_time(). */
struct traza_error *traza_question_exclude(struct traza_question *question, const char *selectors);
/* "FIELD" or "A=B", or several with commas between them. */
struct traza_error *traza_question_add_keys(struct traza_question *question, const char *list);
struct traza_error *traza_question_add_by(struct traza_question *question, const char *list);
struct traza_error *traza_question_add_filter(struct traza_question *question,
					      const char *expression, enum traza_half half);
/* "rows", "$comm" or "end:status". */
struct traza_error *traza_term_parse(struct traza_term *term, const char *text, size_t length);
/* Adds the -x options of @side to @selection. */
struct traza_error *traza_side_add_excludes(const struct traza_side *side,
					    struct traza_selection *selection);
/* The next field or variable that @clause names. Start with *@place at 0. It borrows the path. */
bool traza_clause_next_term(const struct traza_clause *clause, size_t *place,
			    struct traza_term *term);
/* Rules in which select/audit.h finds every event and field of @question that does not exist. */
struct traza_error *traza_question_audit_rules(const struct traza_question *question,
					       struct traza_selection *selection);
void traza_question_cleanup(struct traza_question *question);
