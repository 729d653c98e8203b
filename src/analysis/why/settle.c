#include "analysis/why/settle.h"

#include <string.h>

#define SMALL 100	/* a file is small with less than 1/100 of its split */
#define FEWEST_FOLDED 8 /* and so many of one call are taken together */
#define MAX_FOLDED_AGENTS 32

static bool is_foldable(const struct traza_why_part *part, uint64_t whole)
{
	const struct traza_why_label *label = &part->label;

	for (size_t i = 0; i < part->agent_count; i++) {
		if (part->agents[i]->split.count)
			return false;
	}
	return label->cause == TRAZA_CAUSE_SYSCALL && label->detail[0] &&
	       (part->ns < whole / SMALL || strcmp(label->detail, TRAZA_WHY_MANY_FILES) == 0);
}

static int by_call(const void *a, const void *b)
{
	struct traza_why_label left = (*(struct traza_why_part *const *)a)->label;
	struct traza_why_label right = (*(struct traza_why_part *const *)b)->label;

	left.detail = right.detail = "";
	return traza_why_label_order(&left, &right);
}

static struct traza_error *fold_agent(struct traza_arena *arena, struct traza_why_part *into,
				      struct traza_why_agent *agent)
{
	for (size_t i = 0; i < into->agent_count; i++) {
		struct traza_why_agent *known = into->agents[i];

		if (known->kind == agent->kind && known->tid == agent->tid &&
		    strcmp(known->name, agent->name) == 0) {
			known->ns += agent->ns;
			return NULL;
		}
	}
	if (into->agent_count < MAX_FOLDED_AGENTS) {
		TRAZA_NEED(TRAZA_ARENA_PUSH(arena, into->agents, into->agent_count));
		into->agents[into->agent_count - 1] = agent;
	}
	return NULL;
}

/* Takes the foldable ones of @parts, which are of one call, into the first, and clears the others.
 */
static struct traza_error *fold_call(struct traza_arena *arena, struct traza_why_part **parts,
				     size_t count, uint64_t whole)
{
	struct traza_why_part *into = NULL;
	size_t foldable = 0;

	for (size_t i = 0; i < count; i++)
		foldable += is_foldable(parts[i], whole);
	for (size_t i = 0; foldable >= FEWEST_FOLDED && i < count; i++) {
		if (!is_foldable(parts[i], whole))
			continue;
		if (!into) {
			into = parts[i];
			into->label.detail = TRAZA_WHY_MANY_FILES;
			continue;
		}

		const struct traza_why_part *part = TRAZA_MOVE(parts[i]);

		into->ns += part->ns;
		into->count += part->count;
		into->faults += part->faults;
		for (size_t j = 0; j < part->agent_count; j++)
			TRAZA_TRY(fold_agent(arena, into, part->agents[j]));
	}
	return NULL;
}

/* A thousand quick calls on as many files are one cause, and may be the largest. */
static struct traza_error *fold_files(struct traza_arena *arena, struct traza_why_split *split,
				      uint64_t whole)
{
	struct traza_why_part **parts = split->parts;
	size_t kept = 0;

	if (split->count < FEWEST_FOLDED)
		return NULL;
	qsort(parts, split->count, sizeof(struct traza_why_part *), by_call);
	for (size_t first = 0, end = 1; end <= split->count; end++) {
		if (end == split->count || by_call(&parts[first], &parts[end]) != 0) {
			TRAZA_TRY(fold_call(arena, parts + first, end - first, whole));
			first = end;
		}
	}
	for (size_t i = 0; i < split->count; i++) {
		if (parts[i])
			parts[kept++] = parts[i];
	}
	split->count = kept;
	return NULL;
}

static int by_part(const void *a, const void *b)
{
	const struct traza_why_part *left = *(struct traza_why_part *const *)a;
	const struct traza_why_part *right = *(struct traza_why_part *const *)b;

	return TRAZA_COMPARE(right->ns, left->ns)
		       ?: traza_why_label_order(&left->label, &right->label);
}

static int by_agent(const void *a, const void *b)
{
	const struct traza_why_agent *left = *(struct traza_why_agent *const *)a;
	const struct traza_why_agent *right = *(struct traza_why_agent *const *)b;

	return TRAZA_COMPARE(right->ns, left->ns)
		       ?: TRAZA_COMPARE(left->tid, right->tid)
		       ?: strcmp(left->name, right->name);
}

// NOLINTNEXTLINE(misc-no-recursion): splits are at most TRAZA_WHY_MAX_DEPTH deep.
struct traza_error *traza_why_settle(struct traza_arena *arena, struct traza_why_split *split,
				     uint64_t ns)
{
	TRAZA_TRY(fold_files(arena, split, ns));
	for (size_t i = 0; i < split->count; i++) {
		struct traza_why_part *part = split->parts[i];

		ns -= part->ns;
		for (size_t j = 0; j < part->agent_count; j++) {
			struct traza_why_agent *agent = part->agents[j];

			if (agent->split.count)
				TRAZA_TRY(traza_why_settle(arena, &agent->split, agent->ns));
		}
		if (part->agent_count)
			qsort(part->agents, part->agent_count, sizeof(struct traza_why_agent *),
			      by_agent);
	}
	if (ns) {
		struct traza_why_part *rest = TRAZA_ARENA_NEW(arena, struct traza_why_part);
		struct traza_why_part **all =
			traza_arena_alloc(arena, split->count + 1, sizeof(struct traza_why_part *));

		TRAZA_NEED(rest && all);
		*rest = (struct traza_why_part){ { TRAZA_CAUSE_OTHER, 0, "", "", "" }, ns };
		for (size_t i = 0; i < split->count; i++)
			all[i] = split->parts[i];
		all[split->count++] = rest;
		split->parts = all;
	}
	if (split->count)
		qsort(split->parts, split->count, sizeof(struct traza_why_part *), by_part);
	return NULL;
}
