#include "analysis/inquiry.h"

#include <stdio.h>
#include <string.h>

#include "analysis/latency/lookup.h"
#include "analysis/latency/sweep.h"
#include "analysis/states.h"
#include "ctf/merger.h"

static bool has_side(const struct traza_side *side, const struct traza_reader *reader)
{
	for (size_t i = 0; i < traza_reader_kind_count(reader); i++) {
		if (traza_rules_may_take(side->rules, traza_reader_kind(reader, i)))
			return true;
	}
	return false;
}

struct traza_error *traza_question_fit(struct traza_question *question,
				       const struct traza_reader *reader)
{
	size_t best = 0;
	int most = 0;
	bool exists;

	for (size_t i = 0; most < 2; i++) {
		TRAZA_TRY(traza_question_respell(question, i, &exists));
		if (!exists)
			break;

		int sides = has_side(&question->sides[0], reader) +
			    has_side(&question->sides[1], reader);

		best = sides > most ? i : best;
		most = MAX(most, sides);
	}
	return traza_question_respell(question, best, &exists);
}

struct run {
	const struct traza_inquiry *inquiry;
	struct traza_answer *answer;
	struct traza_sieve sieve;
	struct traza_joiner joiner;
	/* Where a kernel trace leaves its threads to be worked out from their switches. */
	struct traza_states *states;
	struct traza_origin origin;
	bool losses_told;
	bool in_order;
	int64_t interval_end;
};

static void traza_run_cleanup(struct run *run)
{
	traza_states_free(run->states);
	traza_joiner_cleanup(&run->joiner);
	traza_sieve_cleanup(&run->sieve);
}

static void note_loss(void *context, const struct traza_loss *loss)
{
	struct run *run = context;
	const struct traza_pass *pass = &run->inquiry->pass;

	if (run->states)
		traza_states_lose(run->states, loss);
	if (run->in_order)
		traza_joiner_take_loss(&run->joiner, loss);
	if (run->losses_told || loss->end < pass->begin)
		return;
	if (!loss->maybe_earlier) {
		run->answer->lost += MIN(loss->events, UINT64_MAX - run->answer->lost);
		run->answer->lost_packets += MIN(loss->packets, ~run->answer->lost_packets);
	}
	if (pass->on_loss)
		pass->on_loss(pass->context, loss);
}

/* The variables that pairing, groups and filters need, as in struct traza_rules. */
static uint32_t variables_of(const struct traza_question *question)
{
	bool by_thread = question->shape != TRAZA_SHAPE_COUNT && !question->key_count;
	uint32_t variables = (uint32_t)by_thread << TRAZA_VAR_TID;

	for (size_t i = 0; i < 2 * question->key_count; i++)
		variables |= 1U << question->sides[i % 2].keys[i / 2].variable;
	for (size_t i = 0; i < question->by_count; i++)
		variables |= 1U << question->by[i].variable;
	for (size_t i = 0; i < question->clause_count; i++)
		variables |= question->clauses[i].rules->variables;
	return variables;
}

static bool needs_states(const struct traza_question *question, const struct traza_reader *reader)
{
	uint32_t variables = variables_of(question);
	bool lacking = false, switches = false;

	for (size_t i = 0; i < traza_reader_kind_count(reader); i++) {
		const struct traza_kind *kind = traza_reader_kind(reader, i);
		struct traza_origin origin = traza_kind_origin(kind);
		uint32_t lacks = (origin.pid < 0) << TRAZA_VAR_PID |
				 (origin.tid < 0) << TRAZA_VAR_TID | !origin.comm << TRAZA_VAR_COMM;

		switches |= kind->trace->kernel && strstr(kind->name, "sched_switch");
		for (size_t half = 0; half < traza_question_side_count(question); half++)
			lacking |= (lacks & variables) &&
				   traza_rules_may_take(question->sides[half].rules, kind);
	}
	return lacking && switches;
}

/* What the event says of itself, and else what the model knows. */
static struct traza_error *find_origin(struct run *run, const struct traza_event *event)
{
	struct traza_origin *origin = &run->origin;

	if (traza_kind_has_origin(event->kind))
		TRAZA_TRY(traza_fields_decode(&run->sieve.fields, event));
	*origin = traza_event_origin(event, &run->sieve.fields);

	const struct traza_thread *thread = origin->tid < 0
						    ? traza_states_emitter(run->states).thread
						    : traza_states_find(run->states, origin->tid);

	if (!thread)
		return NULL;
	origin->tid = thread->tid;
	origin->pid = origin->pid < 0 ? traza_thread_pid(thread) : origin->pid;
	if (thread->name[0]) {
		origin->comm = thread->name;
		origin->comm_length = strlen(thread->name);
	} else if (traza_kind_has_origin(event->kind)) {
		origin->comm = NULL; /* it lies in fields that the sieve decodes again */
	}
	return NULL;
}

static struct traza_error *complete(struct run *run)
{
	struct traza_answer *answer = run->answer;

	traza_joiner_settle(&run->joiner);
	TRAZA_TRY(traza_answer_look_up(answer, run->inquiry->reader));
	for (size_t i = 0; run->states && i < answer->worst_count; i++) {
		struct traza_case *worst = &answer->worst[i];
		const struct traza_thread *thread = traza_states_find(run->states, worst->tid);

		if (thread && !worst->comm[0])
			snprintf(worst->comm, sizeof(worst->comm), "%s", thread->name);
	}
	return NULL;
}

/* Ends the present interval if @time is past it, and starts the one in which @time lies. */
static struct traza_error *pass_time(struct run *run, int64_t time)
{
	const struct traza_inquiry *inquiry = run->inquiry;
	struct traza_answer *answer = run->answer;

	if (answer->has_span && time < run->interval_end)
		return NULL;
	if (answer->has_span) {
		answer->last = run->interval_end;
		TRAZA_TRY(complete(run));
		TRAZA_TRY(inquiry->on_interval(inquiry->pass.context, answer));
	}

	uint64_t elapsed = answer->has_span ? (uint64_t)time - (uint64_t)answer->first : 0;

	if (__builtin_add_overflow(time, inquiry->interval_ns - elapsed % inquiry->interval_ns,
				   &run->interval_end))
		run->interval_end = TRAZA_TIME_MAX;
	return NULL;
}

static struct traza_error *take_one(struct run *run, const struct traza_event *event)
{
	const struct traza_casting *casting = &run->sieve.castings[event->kind->index];

	if (run->states)
		TRAZA_TRY(traza_states_feed(run->states, event, 1));
	if (event->time < run->inquiry->pass.begin)
		return NULL;
	if (run->inquiry->on_interval && traza_event_has_time(event))
		TRAZA_TRY(pass_time(run, event->time));
	traza_answer_cover(run->answer, event->time, event->time);
	if (run->states && (casting->parts[0] || casting->parts[1]))
		TRAZA_TRY(find_origin(run, event));
	return traza_joiner_take(&run->joiner, &run->sieve, event, 1);
}

static struct traza_error *take_in_order(struct run *run, struct traza_pass pass)
{
	TRAZA_AUTO(merger) struct traza_merger *merger = NULL;
	bool singly = run->states || run->inquiry->on_interval;

	run->in_order = true;
	pass.begin = run->states ? TRAZA_TIME_MIN : pass.begin;
	TRAZA_TRY(traza_merger_new(run->inquiry->reader, &pass, &merger));
	for (;;) {
		const struct traza_event *events;
		size_t count;

		TRAZA_TRY(traza_merger_next_run(merger, &events, &count));
		if (!count)
			return NULL;
		for (size_t i = 0; singly && i < count; i++)
			TRAZA_TRY(take_one(run, &events[i]));
		if (singly)
			continue;
		traza_answer_cover(run->answer, events->time, events[count - 1].time);
		TRAZA_TRY(traza_joiner_take(&run->joiner, &run->sieve, events, count));
	}
}

static struct traza_error *check_clocks(const struct run *run)
{
	const struct traza_sieve *sieve = &run->sieve;

	for (size_t i = 0; sieve->question->shape != TRAZA_SHAPE_COUNT && i < 2 * sieve->kind_count;
	     i++) {
		const struct traza_kind *kind = traza_reader_kind(run->inquiry->reader, i / 2);

		if (sieve->castings[i / 2].parts[i % 2] && !kind->class->stream->clock)
			return traza_error_new(TRAZA_ERR_FAILED,
					       "'%s' has no clock, so its events have no time",
					       kind->name);
	}
	return NULL;
}

struct traza_error *traza_inquire(const struct traza_inquiry *inquiry, struct traza_answer *answer)
{
	TRAZA_AUTO(run) struct run run = { inquiry, answer };
	struct traza_reader *reader = inquiry->reader;
	struct traza_pass pass = { inquiry->pass.begin, inquiry->pass.end, .on_loss = note_loss,
				   .context = &run };
	bool done = false;

	if (needs_states(answer->question, reader))
		TRAZA_TRY(traza_states_new(reader, NULL, &run.states));
	TRAZA_TRY(traza_sieve_init(&run.sieve, answer->question, reader,
				   run.states ? &run.origin : NULL));
	TRAZA_TRY(check_clocks(&run));
	TRAZA_TRY(traza_joiner_init(&run.joiner, answer));
	traza_sieve_note_gaps(&run.sieve, reader, answer);
	if (!inquiry->on_interval && traza_sweep_suits(&run.sieve, reader)) {
		TRAZA_TRY(traza_sweep(&run.joiner, reader, &pass, &done));
		run.losses_told = true;
	}
	if (!done)
		TRAZA_TRY(take_in_order(&run, pass));
	return complete(&run);
}
