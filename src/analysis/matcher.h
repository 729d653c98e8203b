/* Applies selectors and filters to the events of a trace. Each thread needs its own matcher. */
#pragma once

#include "ctf/fields.h"
#include "ctf/reader.h"
#include "select/audit.h"
#include "select/rules.h"

#define TRAZA_NO_DURATION (-1)

/* The rules, as they apply to one kind. Private. */
struct traza_binding {
	bool bound;
	bool needs_fields;
	enum traza_verdict verdict;
	struct traza_filter *filter;
	struct traza_bound_path {
		char *text;
		struct traza_path *path;
		bool direct;
	} * paths;
	size_t path_count;
	size_t path_capacity;
};

/* Start from { .rules = ... }, which it borrows. */
struct traza_matcher {
	const struct traza_rules *rules;
	bool timed; /* any event may have a $duration */
	/* If set, it is the origin of each event that is tested, whatever the trace says. */
	const struct traza_origin *origin;
	struct traza_binding *bindings; /* by kind; each is made at the kind's first event */
	size_t capacity;
	struct traza_fields fields;
};

struct traza_error *traza_matcher_evaluate(struct traza_matcher *matcher,
					   const struct traza_event *event, int64_t duration,
					   bool *selected);

/* @duration is that of the scope which @event ends, or TRAZA_NO_DURATION. */
TRAZA_INLINE struct traza_error *traza_matcher_test(struct traza_matcher *matcher,
						    const struct traza_event *event,
						    int64_t duration, bool *selected)
{
	size_t index = event->kind->index;

	if (index >= matcher->capacity || !matcher->bindings[index].bound ||
	    matcher->bindings[index].verdict == TRAZA_VERDICT_FILTER)
		return traza_matcher_evaluate(matcher, event, duration, selected);
	*selected = matcher->bindings[index].verdict == TRAZA_VERDICT_ALWAYS;
	return NULL;
}

void traza_matcher_cleanup(struct traza_matcher *matcher);

/* Whether @rules could select an event of @kind. */
bool traza_rules_may_take(const struct traza_rules *rules, const struct traza_kind *kind);
/* Finds the selectors and fields of @rules that no kind of @reader has. */
struct traza_error *traza_rules_audit(const struct traza_rules *rules,
				      const struct traza_reader *reader, struct traza_audit **out);
