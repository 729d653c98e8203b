#include "analysis/why.h"

#include <string.h>

#include "analysis/matcher.h"
#include "analysis/pairs.h"
#include "analysis/question.h"
#include "analysis/why/pass.h"
#include "analysis/why/settle.h"
#include "pool/lock_events.h"

#define WORTH_FOLLOWING 200 /* a wait is followed if it takes 1/200 of its instance */
#define WORTH_TELLING 10    /* and a lack is told if it bears on a tenth */
#define FAULT_NS 10000	    /* what a minor fault may take, in a virtual machine */
#define FAULT_END "kretprobe:handle_mm_fault"

struct halves {
	const char *name;
	bool seen[2];
};

/* Sets *@out to the record of the scope of which @kind is a half, or to NULL. */
static struct traza_error *find_halves(struct traza_why *why, struct traza_table *table,
				       const struct traza_kind *kind, enum traza_half *half,
				       struct halves **out)
{
	TRAZA_AUTO(text) struct traza_text name = { 0 };
	bool is_probe = (strncmp(kind->name, "usdt:", 5) == 0 || strstr(kind->name, "probe:")) &&
			!strstr(kind->name, "probe:handle_mm_fault");

	*out = NULL;
	/* The halves of traza_begin() need not nest, and the model knows those of the kernel. */
	if ((traza_kind_pairing(kind) & TRAZA_PAIRING_KEYED) ||
	    (kind->trace->kernel && !is_probe) || !traza_half_of_name(kind->name, half, &name))
		return NULL;
	TRAZA_NEED(!name.failed);
	*out = traza_table_get(table, NULL, name.data, name.length);
	if (*out)
		return NULL;
	TRAZA_NEED(*out = TRAZA_ARENA_NEW(why->arena, struct halves));
	TRAZA_NEED((*out)->name = traza_arena_string(why->arena, name.data, name.length));

	void **place = traza_table_put(table, NULL, (*out)->name, name.length);

	TRAZA_NEED(place);
	*place = *out;
	return NULL;
}

/* A scope needs both of its halves, so the first round finds them and the second uses them. */
static struct traza_error *find_brackets(struct traza_why *why, const struct traza_rules *rules)
{
	TRAZA_AUTO(table) struct traza_table table = { 0 };

	for (size_t i = 0; i < 2 * why->kind_count; i++) {
		const struct traza_kind *kind = traza_reader_kind(why->reader, i % why->kind_count);
		enum traza_half half = TRAZA_HALF_BEGIN;
		struct halves *halves;

		TRAZA_TRY(find_halves(why, &table, kind, &half, &halves));
		if (!halves)
			continue;

		struct traza_subject subject = { halves->name, kind->trace->kernel,
						 TRAZA_LEVEL_UNKNOWN };

		/* Traza declares a class at its first event, so one that never ended has no end. */
		halves->seen[half] = true;
		if (((halves->seen[0] && halves->seen[1]) || traza_kind_pairing(kind)) &&
		    (!rules || traza_rules_take_name(rules, &subject)))
			why->brackets[kind->index] =
				(struct traza_bracket){ halves->name, half == TRAZA_HALF_BEGIN };
	}
	return NULL;
}

struct traza_error *traza_why_new(struct traza_reader *reader, const struct traza_rules *scopes,
				  unsigned int depth, struct traza_why **out)
{
	TRAZA_AUTO(why) struct traza_why *why = calloc(1, sizeof(*why));

	TRAZA_NEED(why && (why->arena = traza_arena_new()));
	why->reader = reader;
	why->depth = MIN(depth, TRAZA_WHY_MAX_DEPTH);
	why->kind_count = traza_reader_kind_count(reader);
	TRAZA_NEED(why->brackets = traza_arena_alloc(why->arena, why->kind_count + 1,
						     sizeof(*why->brackets)));
	for (size_t i = 0; i < why->kind_count; i++) {
		const struct traza_kind *kind = traza_reader_kind(reader, i);

		why->has_kernel |= kind->trace->kernel;
		why->has_fault_ends |= strcmp(kind->name, FAULT_END) == 0;
		why->has_locks |= strcmp(kind->name, TRAZA_LOCK_WAIT) == 0 ||
				  strcmp(kind->name, TRAZA_LOCK_SUMMARY) == 0;
	}
	TRAZA_TRY(find_brackets(why, scopes));
	TRAZA_TRY(traza_lock_names_new(reader, &why->locks));
	*out = TRAZA_MOVE(why);
	return NULL;
}

void traza_why_free(struct traza_why *why)
{
	if (!why)
		return;
	traza_lock_names_free(why->locks);
	traza_arena_free(why->arena);
	free(why);
}

static void traza_windows_cleanup(struct traza_windows *windows)
{
	free(windows->items);
}

struct traza_error *traza_why_split(struct traza_why *why, struct traza_why_instance *instances,
				    size_t count)
{
	TRAZA_AUTO(windows)
	struct traza_windows windows = { calloc(count + 1, sizeof(*windows.items)), count };

	TRAZA_NEED(windows.items);
	for (size_t i = 0; i < count; i++) {
		struct traza_why_instance *each = &instances[i];

		each->end = MAX(each->begin, each->end);
		each->thread_name = "";
		each->split = (struct traza_why_split){ 0 };
		windows.items[i] = (struct traza_window){
			each->tid,
			each->begin,
			each->end,
			each->handed_over ? TRAZA_TIME_MIN : each->begin,
			&each->split,
			&each->thread_name,
			each->shallow ? 0 : traza_why_duration(each) / WORTH_FOLLOWING + 1,
		};
	}
	for (unsigned int level = 0; windows.count > 0 && level <= why->depth; level++) {
		TRAZA_AUTO(accounts) struct traza_accounts accounts = { why->arena };

		TRAZA_TRY(traza_why_pass(why, &windows, &accounts));
		free(windows.items);
		windows = accounts.next;
		accounts.next.items = NULL;
	}
	for (size_t i = 0; i < count; i++)
		TRAZA_TRY(traza_why_settle(why->arena, &instances[i].split,
					   traza_why_duration(&instances[i])));
	return NULL;
}

int traza_why_label_order(const struct traza_why_label *a, const struct traza_why_label *b)
{
	return TRAZA_COMPARE(a->cause, b->cause)
		       ?: TRAZA_COMPARE(a->activity, b->activity)
		       ?: strcmp(a->name, b->name)
		       ?: strcmp(a->detail, b->detail)
		       ?: strcmp(a->scope, b->scope);
}

uint64_t traza_why_find(const struct traza_why_split *split, const struct traza_why_label *label)
{
	uint64_t ns = 0;

	for (size_t i = 0; i < split->count; i++) {
		if (traza_why_label_order(&split->parts[i]->label, label) == 0)
			ns += split->parts[i]->ns;
	}
	return ns;
}

static int by_growth(const void *a, const void *b)
{
	const struct traza_why_part *left = *(struct traza_why_part *const *)a;
	const struct traza_why_part *right = *(struct traza_why_part *const *)b;

	return TRAZA_COMPARE(traza_why_growth(right), traza_why_growth(left))
		       ?: TRAZA_COMPARE(right->ns, left->ns)
		       ?: traza_why_label_order(&left->label, &right->label);
}

void traza_why_compare(struct traza_why_instance *slow, const struct traza_why_instance *median)
{
	struct traza_why_split *split = &slow->split;

	for (size_t i = 0; i < split->count; i++)
		split->parts[i]->median_ns =
			traza_why_find(&median->split, &split->parts[i]->label);
	if (split->count)
		qsort(split->parts, split->count, sizeof(struct traza_why_part *), by_growth);
}

static unsigned int lacks_of_part(const struct traza_why *why, const struct traza_why_part *part)
{
	const struct traza_why_label *label = &part->label;
	unsigned int declared = why->coverage.declared;
	unsigned int locks = why->has_locks ? 0 : TRAZA_LACK_LOCKS;
	unsigned int wakeups =
		label->activity == TRAZA_ACTIVITY_WAITING && !(declared & TRAZA_SAW_WAKEUPS)
			? TRAZA_LACK_WAKEUPS
			: 0;
	unsigned int faults =
		!why->has_fault_ends && part->faults >= MAX(part->ns / WORTH_TELLING / FAULT_NS, 20)
			? TRAZA_LACK_FAULT_ENDS
			: 0;

	switch (label->cause) {
	case TRAZA_CAUSE_RUNNING:
		return faults ?: TRAZA_LACK_SCOPES;
	case TRAZA_CAUSE_OWN:
		return locks;
	case TRAZA_CAUSE_SCOPE:
		return label->activity == TRAZA_ACTIVITY_RUNNING ? faults : locks;
	case TRAZA_CAUSE_SYSCALL:
		return wakeups | (strncmp(label->name, "futex", 5) == 0 ? locks : 0);
	case TRAZA_CAUSE_BLOCKED:
		return wakeups | (!(declared & TRAZA_SAW_SYSCALLS) || why->coverage.some_syscalls
					  ? TRAZA_LACK_SYSCALLS
					  : 0);
	case TRAZA_CAUSE_CPU:
		return why->coverage.targeted && !part->agent_count ? TRAZA_LACK_OTHERS : 0;
	case TRAZA_CAUSE_UNKNOWN:
		return TRAZA_LACK_COVERAGE;
	default:
		return 0;
	}
}

// NOLINTNEXTLINE(misc-no-recursion): splits are at most TRAZA_WHY_MAX_DEPTH deep.
static unsigned int lacks_of(const struct traza_why *why, const struct traza_why_split *split,
			     uint64_t worth)
{
	unsigned int lacks = 0;

	for (size_t i = 0; i < split->count; i++) {
		const struct traza_why_part *part = split->parts[i];

		lacks |= part->ns >= worth ? lacks_of_part(why, part) : 0;
		for (size_t j = 0; j < part->agent_count && part->agents[j]->ns >= worth; j++) {
			const struct traza_why_agent *agent = part->agents[j];

			if (agent->untraced)
				lacks |= TRAZA_LACK_OTHERS;
			else if (agent->kind == TRAZA_AGENT_WAKER ||
				 agent->kind == TRAZA_AGENT_HOLDER)
				lacks |= agent->split.count ? lacks_of(why, &agent->split, worth)
							    : TRAZA_LACK_DEPTH;
		}
	}
	return lacks;
}

unsigned int traza_why_lacks(const struct traza_why *why, const struct traza_why_instance *instance)
{
	return lacks_of(why, &instance->split, traza_why_duration(instance) / WORTH_TELLING) |
	       (why->coverage.declared & TRAZA_SAW_SWITCHES ? 0 : TRAZA_LACK_SWITCHES) |
	       (instance->tid < 0 ? TRAZA_LACK_THREADS : 0);
}
