#include "live/bpf/plan.h"

#include <string.h>

#include "live/bpf/filter.h"
#include "live/bpf/machine.h"
#include "live/bpf/record.h"

#define COMM_BYTES 16
#define KERNEL_STACK_BYTES 16384
#define BERTHS_MAX 1024
#define OPEN_FOR_A_BERTH 32

_Static_assert(TRAZA_BPF_KEYS == TRAZA_MAX_KEYS && TRAZA_BPF_BY == TRAZA_MAX_BY &&
		       TRAZA_BPF_NESTING == TRAZA_MAX_NESTING &&
		       TRAZA_BPF_WORST == TRAZA_MAX_WORST && TRAZA_BPF_TEXT == TRAZA_MAX_TEXT + 1 &&
		       TRAZA_MAX_CLAUSES <= 16,
	       "the program has room for any question");

struct planner {
	struct traza_bpf_design *design;
	const struct traza_question *question;
	struct traza_bpf_events *events;
	/* The terms of --by and the clauses that some begin leaves to its end. */
	uint32_t open_terms;
	uint32_t open_clauses;
	size_t record_sizes[2];
};

/* Terms */

static bool has_term(const struct traza_bpf_event *event, const struct traza_term *term)
{
	int index;

	if (!term->text || (term->half != TRAZA_HALF_EITHER && term->half != event->half))
		return false;
	if (term->variable == TRAZA_VAR_FIELD)
		return traza_bpf_event_field(event, term->path, &index);
	return term->variable != TRAZA_VAR_DURATION || event->half == TRAZA_HALF_END;
}

static bool has_clause(const struct traza_bpf_event *event, const struct traza_clause *clause)
{
	struct traza_term term;

	for (size_t at = 0; traza_clause_next_term(clause, &at, &term);) {
		if (!has_term(event, &term))
			return false;
	}
	return clause->half == TRAZA_HALF_EITHER || clause->half == event->half;
}

/* Asks that the record have the field of @term, if @event does. */
static struct traza_error *use_term(const struct traza_bpf_event *event,
				    const struct traza_term *term)
{
	int index;

	if (term->variable != TRAZA_VAR_FIELD || !has_term(event, term))
		return NULL;

	struct traza_bpf_field *field = traza_bpf_event_field(event, term->path, &index);

	if (field->obstacle || (field->elements && index < 0))
		return traza_error_new(TRAZA_ERR_FAILED, "BPF cannot read %s of %s: %s",
				       field->name, event->name,
				       field->obstacle ?: "it is an array");
	field->used = true;
	return NULL;
}

/* After the record is laid out. */
static struct traza_bpf_value value_of(void *context, const struct traza_term *term)
{
	static const struct traza_bpf_value variables[] = {
		[TRAZA_VAR_PID] = { TRAZA_BPF_SIGNED, TRAZA_BPF_FROM_PID, .size = 4 },
		[TRAZA_VAR_TID] = { TRAZA_BPF_SIGNED, TRAZA_BPF_FROM_TID, .size = 4 },
		[TRAZA_VAR_COMM] = { TRAZA_BPF_STRING, TRAZA_BPF_FROM_COMM, .size = COMM_BYTES },
		[TRAZA_VAR_CPU] = { TRAZA_BPF_SIGNED, TRAZA_BPF_FROM_CPU, .size = 4 },
		[TRAZA_VAR_DURATION] = { TRAZA_BPF_UNSIGNED, TRAZA_BPF_FROM_DURATION, .size = 7 },
		[TRAZA_VAR_NAME] = { TRAZA_BPF_NAME, TRAZA_BPF_FROM_NAME, .size = 2 },
	};
	const struct traza_bpf_event *event = context;
	int index;

	if (term->variable != TRAZA_VAR_FIELD)
		return variables[term->variable];

	struct traza_bpf_value value = traza_bpf_event_field(event, term->path, &index)->value;

	value.at += MAX(index, 0) * value.size;
	return value;
}

/* Sets *@value, and widens the @slot of a key for it. */
static void bind_term(struct traza_bpf_event *event, const struct traza_term *term,
		      struct traza_bpf_value *value, struct traza_bpf_slot *slot)
{
	size_t size = sizeof(__u64);

	if (has_term(event, term))
		*value = value_of(event, term);
	if (value->source == TRAZA_BPF_FROM_COMM)
		size = COMM_BYTES;
	else if (value->kind >= TRAZA_BPF_STRING && value->source == TRAZA_BPF_FROM_RECORD)
		size = MIN(TRAZA_ALIGN_UP(value->size + 1U, 8), TRAZA_BPF_TEXT);
	else if (value->kind >= TRAZA_BPF_STRING)
		size = TRAZA_BPF_TEXT;
	slot->size = (__u16)MAX(slot->size, size);
}

static struct traza_error *bind_number(struct traza_bpf_event *event, const struct traza_term *term,
				       struct traza_bpf_value *value)
{
	if (has_term(event, term))
		*value = value_of(event, term);
	if (value->kind > TRAZA_BPF_BOOL)
		return traza_error_new(TRAZA_ERR_FAILED,
				       "BPF adds up only integers, and %s is none", term->text);
	return NULL;
}

/* One event */

/* Which of the question's terms of --by and clauses an event answers, a bit for each. */
struct share {
	uint32_t terms;
	uint32_t clauses;
};

static struct traza_error *take_share(const struct planner *planner,
				      const struct traza_bpf_event *event, struct share *share)
{
	const struct traza_question *question = planner->question;
	bool is_end = event->half == TRAZA_HALF_END;
	struct traza_term term;

	for (size_t i = 0; i < question->key_count; i++)
		TRAZA_TRY(use_term(event, &question->sides[event->half].keys[i]));
	for (size_t i = 0; i < question->by_count; i++) {
		if ((is_end && !(planner->open_terms >> i & 1)) ||
		    !has_term(event, &question->by[i]))
			continue;
		share->terms |= 1U << i;
		TRAZA_TRY(use_term(event, &question->by[i]));
	}
	for (size_t i = 0; i < question->clause_count; i++) {
		const struct traza_clause *clause = &question->clauses[i];

		if ((is_end && !(planner->open_clauses >> i & 1)) || !has_clause(event, clause))
			continue;
		share->clauses |= 1U << i;
		for (size_t at = 0; traza_clause_next_term(clause, &at, &term);)
			TRAZA_TRY(use_term(event, &term));
	}
	TRAZA_TRY(use_term(event, &question->sum));
	return use_term(event, &question->hist);
}

static bool is_thread_field(const struct traza_bpf_event *event, const char *name)
{
	return event->kevent && strcmp(event->kevent->point.group, "sched") == 0 &&
	       traza_kevent_field(event->kevent, name) &&
	       (strcmp(name, "tid") == 0 || strstr(name, "_tid"));
}

/*
 * The scheduler's events are often about another thread than the running one. Where a pair's key
 * is that thread, it alone decides whose the event is. Else either will do, as in a recording.
 */
static void choose_owner(const struct planner *planner, const struct traza_bpf_event *event,
			 struct traza_bpf_plan *plan)
{
	const char *name = planner->question->sides[event->half].keys[0].path;

	if (planner->question->key_count && is_thread_field(event, name)) {
		plan->owner = TRAZA_BPF_OF_SUBJECT;
	} else {
		name = strcmp(event->name, "sched_switch") == 0 ? "next_tid" : "tid";
		if (planner->design->setup.by_thread || !is_thread_field(event, name) ||
		    (!strstr(event->name, "sched_wak") && strcmp(name, "tid") == 0))
			return;
		plan->owner = TRAZA_BPF_OF_EITHER;
	}
	plan->subject_at = traza_kevent_field(event->kevent, name)->offset;
}

static struct traza_error *bind_share(struct planner *planner, struct traza_bpf_event *event,
				      struct share share, struct traza_bpf_plan *plan)
{
	const struct traza_question *question = planner->question;
	struct traza_bpf_setup *setup = &planner->design->setup;
	uint32_t unanswered = ((1U << question->clause_count) - 1) & ~share.clauses;

	for (size_t i = 0; i < question->key_count; i++) {
		bind_term(event, &question->sides[event->half].keys[i], &plan->keys[i],
			  &setup->key_slots[i]);
		plan->lacks_key |= plan->keys[i].kind == TRAZA_BPF_ABSENT;
	}
	for (size_t i = 0; i < question->by_count; i++) {
		setup->by_slots[i].size = MAX(setup->by_slots[i].size, sizeof(__u64));
		if (share.terms >> i & 1)
			bind_term(event, &question->by[i], &plan->by[i], &setup->by_slots[i]);
	}
	for (unsigned int i = 0; i < question->clause_count; i++) {
		if (share.clauses >> i & 1)
			TRAZA_TRY(traza_bpf_filter_add(plan, &question->clauses[i], i, event->name,
						       value_of, event));
	}
	TRAZA_TRY(bind_number(event, &question->sum, &plan->sum));
	TRAZA_TRY(bind_number(event, &question->hist, &plan->hist));

	if (plan->role == TRAZA_BPF_BEGIN) {
		plan->deferred = unanswered;
		planner->open_clauses |= unanswered;
		planner->open_terms |= ~share.terms;
	} else {
		plan->failed |= plan->role == TRAZA_BPF_END ? unanswered & planner->open_clauses
							    : unanswered;
	}
	plan->inspects = share.terms || plan->op_count || plan->failed || plan->sum.kind ||
			 plan->hist.kind || (plan->role == TRAZA_BPF_COUNT && question->by_count);
	return NULL;
}

static struct traza_error *number_plan(struct traza_bpf_design *design,
				       const struct traza_bpf_plan *plan, size_t *number)
{
	for (*number = 0; *number < design->plan_count; ++*number) {
		/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): it has no padding. */
		if (memcmp(&design->plans[*number], plan, sizeof(*plan)) == 0)
			return NULL;
	}
	if (design->plan_count == TRAZA_BPF_COPIES_MAX)
		return traza_error_new(TRAZA_ERR_FAILED,
				       "the events would take more than %d BPF programs",
				       TRAZA_BPF_COPIES_MAX);
	if (!traza_array_reserve(&design->plans, &design->plan_capacity, design->plan_count + 1,
				 sizeof(*plan)))
		return traza_error_nomem();
	design->plans[design->plan_count++] = *plan;
	return NULL;
}

static void tabulate_states(const struct traza_bpf_event *event, struct traza_bpf_setup *setup)
{
	for (size_t i = 0; i < event->field_count; i++) {
		const struct traza_bpf_field *field = &event->fields[i];

		for (int bits = 0;
		     field->value.source == TRAZA_BPF_FROM_STATE && bits < TRAZA_BPF_STATES; bits++)
			setup->states[bits] =
				(__u16)traza_kfield_translate(field->kfield, 1 << bits >> 1);
	}
}

static struct traza_error *plan_event(struct planner *planner, struct traza_bpf_event *event)
{
	struct traza_bpf_design *design = planner->design;
	struct traza_bpf_setup *setup = &design->setup;
	struct traza_bpf_plan plan = { .hook = event->hook };
	enum traza_bpf_keeping keeping = setup->reads_files ? TRAZA_BPF_KEEP_ALL_BUT_FILES
					 : setup->worst	    ? TRAZA_BPF_KEEP_ALL
							    : TRAZA_BPF_KEEP_USED;
	struct share share = { 0 };
	size_t size;

	plan.role = planner->question->shape == TRAZA_SHAPE_COUNT ? TRAZA_BPF_COUNT
		    : event->half == TRAZA_HALF_BEGIN		  ? TRAZA_BPF_BEGIN
								  : TRAZA_BPF_END;
	TRAZA_TRY(take_share(planner, event, &share));
	TRAZA_TRY(traza_bpf_record_lay_out(event, keeping, &plan, &size));
	TRAZA_TRY(bind_share(planner, event, share, &plan));
	choose_owner(planner, event, &plan);
	tabulate_states(event, setup);

	planner->record_sizes[event->half] = MAX(planner->record_sizes[event->half], size);
	if (!setup->exec_event && strcmp(event->name, "syscall_entry_execve") == 0)
		setup->exec_event = event->tag.event;
	design->has_threads |= plan.needs_files;
	setup->knows_tids |= plan.owner != TRAZA_BPF_OF_CURRENT && setup->target != TRAZA_BPF_ALL;
	if (plan.role == TRAZA_BPF_BEGIN && plan.owner != TRAZA_BPF_OF_SUBJECT &&
	    plan.keys[0].source != TRAZA_BPF_FROM_TID)
		setup->keyed_by_tid = false;
	return number_plan(design, &plan, &event->plan);
}

/* The whole question */

/* Whether the begins are calls of the very functions whose returns are the ends. */
static bool pairs_calls_with_returns(const struct planner *planner)
{
	const struct traza_bpf_event *events = planner->events->items;

	if (planner->question->shape == TRAZA_SHAPE_FUNCTION)
		return true;
	return planner->events->count == 2 && events[0].probe &&
	       !traza_bpf_event_is_return(&events[0]) && traza_bpf_event_is_return(&events[1]) &&
	       strcmp(events[0].probe->function, events[1].probe->function) == 0 &&
	       events[0].site->offset == events[1].site->offset;
}

static void choose_pairing(const struct planner *planner)
{
	const struct traza_question *question = planner->question;
	const struct traza_bpf_machine *machine = traza_bpf_machine();
	struct traza_bpf_setup *setup = &planner->design->setup;

	setup->by_thread = !question->key_count;
	while (setup->berth_mask + 1U < MIN(question->max_open / OPEN_FOR_A_BERTH, BERTHS_MAX))
		setup->berth_mask = (__u16)(setup->berth_mask * 2 + 1);
	setup->nests = traza_question_nests(question);
	setup->same_name = question->shape != TRAZA_SHAPE_EVENTS;
	setup->by_stack = setup->by_thread && machine && pairs_calls_with_returns(planner);
	setup->worst = (__u8)question->worst;
	setup->reads_files = setup->worst && setup->by_thread && !setup->nests;
	setup->keyed_by_tid = question->key_count == 1 && !setup->same_name;
	setup->ends_anywhere = !setup->by_thread;
	setup->exec_abandons = setup->exit_abandons = setup->by_thread;
	setup->stack_reach = KERNEL_STACK_BYTES;
	for (size_t i = 0; i < planner->events->count; i++) {
		const struct traza_bpf_event *event = &planner->events->items[i];
		bool in_user_space = traza_bpf_event_in_user_space(event);
		bool of_program = in_user_space ||
				  (event->kevent && strstr(event->kevent->point.group, "syscalls"));

		if (event->half == TRAZA_HALF_BEGIN)
			setup->exec_abandons &= in_user_space;
		else
			setup->exit_abandons &= of_program || traza_bpf_event_is_return(event);
		if (event->half == TRAZA_HALF_END && of_program)
			setup->ends_anywhere = false;
		if (in_user_space)
			setup->stack_reach = INT64_MAX;
	}
}

static size_t place_slots(struct traza_bpf_slot *slots, size_t count)
{
	size_t size = sizeof(__u64);

	for (size_t i = 0; i < count; size += slots[i++].size)
		slots[i].at = (__u16)size;
	return size;
}

static void describe_machine(struct traza_bpf_setup *setup)
{
	const struct traza_bpf_machine *machine = traza_bpf_machine();

	if (!machine)
		return;
	setup->stack_at = machine->stack;
	setup->return_pops = machine->return_pops;
	setup->number_at = machine->number;
	setup->mode_at = machine->mode;
	setup->mode_mask = machine->mode_mask;
	setup->mode_32_bit = machine->mode_32_bit;
}

static struct traza_error *check_extent(const struct planner *planner)
{
	const struct traza_bpf_setup *setup = &planner->design->setup;
	size_t attachments = 0;

	for (size_t i = 0; i < planner->events->count; i++)
		attachments += !traza_bpf_event_is_call(&planner->events->items[i]);
	if (attachments > TRAZA_BPF_ATTACHMENTS_MAX)
		return traza_error_new(TRAZA_ERR_FAILED,
				       "BPF takes at most %d tracepoints and probes, not %zu",
				       TRAZA_BPF_ATTACHMENTS_MAX, attachments);
	/* A thread has one stack of begins, which is right only if the scopes nest in each other.
	 */
	if (setup->nests && setup->same_name && !setup->by_stack && planner->events->name_count > 1)
		return traza_error_new(TRAZA_ERR_FAILED, "BPF times one scope at a time");
	return NULL;
}

struct traza_error *traza_bpf_design_make(struct traza_bpf_design *design,
					  const struct traza_question *question,
					  enum traza_bpf_target target,
					  struct traza_bpf_events *events)
{
	struct planner planner = { design, question, events };
	struct traza_bpf_setup *setup = &design->setup;

	setup->target = target;
	setup->key_count = (__u8)question->key_count;
	setup->by_count = (__u8)question->by_count;
	setup->signs = question->shape != TRAZA_SHAPE_COUNT ? 1 : question->hist.text ? 2 : 0;
	describe_machine(setup);
	if (question->shape != TRAZA_SHAPE_COUNT)
		choose_pairing(&planner);
	design->has_threads = setup->by_thread || target != TRAZA_BPF_ALL;
	TRAZA_TRY(check_extent(&planner));
	for (size_t i = 0; i < events->count; i++)
		TRAZA_TRY(plan_event(&planner, &events->items[i]));

	setup->pair_key_size = (__u16)place_slots(setup->key_slots, setup->key_count);
	setup->keyed_by_tid &= setup->pair_key_size == 2 * sizeof(__u64);
	if (setup->by_count)
		setup->group_key_size = (__u16)place_slots(setup->by_slots, setup->by_count);
	setup->frame_size = (__u16)(sizeof(struct traza_bpf_frame) + setup->group_key_size +
				    planner.record_sizes[TRAZA_HALF_BEGIN]);
	setup->end_size = (__u16)planner.record_sizes[TRAZA_HALF_END];
	return NULL;
}

void traza_bpf_design_cleanup(struct traza_bpf_design *design)
{
	free(design->plans);
}
