#include "analysis/inquiry.h"

#include <stdio.h>
#include <string.h>

#include "analysis/latency/emitters.h"
#include "analysis/latency/lookup.h"
#include "analysis/latency/sweep.h"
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

struct traza_error *traza_question_check_names(const struct traza_question *question,
					       const struct traza_reader *reader)
{
	TRAZA_AUTO(selection) struct traza_selection selection = { 0 };
	TRAZA_AUTO(audit) struct traza_audit *audit = NULL;

	TRAZA_TRY(traza_question_audit_rules(question, &selection));
	TRAZA_TRY(traza_rules_audit(selection.rules, reader, &audit));

	const char *warning = traza_audit_next_warning(audit);

	if (!warning)
		return NULL;
	for (size_t i = 0; strstr(warning, "matches") && i < traza_reader_kind_count(reader); i++)
		TRAZA_TRY(traza_question_refuse_lone(question, traza_reader_kind(reader, i)->name));
	return traza_error_hint(traza_error_new(TRAZA_ERR_USAGE, "%s", warning),
				"'traza list TRACE' shows a trace's events and their fields.");
}

struct run {
	const struct traza_inquiry *inquiry;
	struct traza_answer *answer;
	struct traza_sieve sieve;
	struct traza_joiner joiner;
	struct traza_emitters emitters;
	bool losses_told;
	bool in_order;
	int64_t interval_end;
};

static void traza_run_cleanup(struct run *run)
{
	traza_emitters_cleanup(&run->emitters);
	traza_joiner_cleanup(&run->joiner);
	traza_sieve_cleanup(&run->sieve);
}

static void note_loss(void *context, const struct traza_loss *loss)
{
	struct run *run = context;
	const struct traza_pass *pass = &run->inquiry->pass;

	if (run->emitters.states)
		traza_emitters_lose(&run->emitters, loss);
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

static struct traza_error *complete(struct run *run)
{
	struct traza_answer *answer = run->answer;

	traza_joiner_settle(&run->joiner);
	TRAZA_TRY(traza_answer_look_up(answer, run->inquiry->reader));
	for (size_t i = 0; run->emitters.states && i < answer->worst_count; i++) {
		struct traza_case *worst = &answer->worst[i];
		const struct traza_thread *thread =
			traza_states_find(run->emitters.states, worst->tid);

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
	bool wanted = casting->parts[TRAZA_HALF_BEGIN] || casting->parts[TRAZA_HALF_END];

	if (run->emitters.states)
		TRAZA_TRY(traza_emitters_take(&run->emitters, event, wanted));
	if (event->time < run->inquiry->pass.begin)
		return NULL;
	if (run->inquiry->on_interval && traza_event_has_time(event))
		TRAZA_TRY(pass_time(run, event->time));
	traza_answer_cover(run->answer, event->time, event->time);
	if (!wanted && !casting->resumes &&
	    !(event->packet->after_gap | event->packet->after_damage))
		return NULL;
	return traza_joiner_take(&run->joiner, &run->sieve, event, 1);
}

/* How many of @events can go to the joiner at once. */
static size_t count_plain(struct run *run, const struct traza_event *events, size_t count)
{
	if (run->inquiry->on_interval)
		return 0;
	if (!run->emitters.states)
		return count;
	return events->time < run->inquiry->pass.begin
		       ? 0
		       : traza_emitters_skip(&run->emitters, events, count);
}

static struct traza_error *take_run(struct run *run, const struct traza_event *events, size_t count)
{
	for (const struct traza_event *end = events + count; events < end;) {
		size_t plain = count_plain(run, events, (size_t)(end - events));

		if (!plain) {
			TRAZA_TRY(take_one(run, events++));
			continue;
		}
		traza_answer_cover(run->answer, events->time, events[plain - 1].time);
		TRAZA_TRY(traza_joiner_take(&run->joiner, &run->sieve, events, plain));
		events += plain;
	}
	return NULL;
}

static struct traza_error *take_in_order(struct run *run, struct traza_pass pass)
{
	TRAZA_AUTO(merger) struct traza_merger *merger = NULL;

	run->in_order = true;
	pass.begin = run->emitters.states ? TRAZA_TIME_MIN : pass.begin;
	TRAZA_TRY(traza_merger_new(run->inquiry->reader, &pass, &merger));
	for (;;) {
		const struct traza_event *events;
		size_t count;

		TRAZA_TRY(traza_merger_next_run(merger, &events, &count));
		if (!count)
			return NULL;
		TRAZA_TRY(take_run(run, events, count));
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

	TRAZA_TRY(traza_emitters_init(&run.emitters, answer->question, reader));
	TRAZA_TRY(traza_sieve_init(&run.sieve, answer, reader,
				   run.emitters.states ? &run.emitters.origin : NULL));
	TRAZA_TRY(check_clocks(&run));
	TRAZA_TRY(traza_joiner_init(&run.joiner, answer));
	traza_sieve_note_gaps(&run.sieve, reader);
	if (!inquiry->on_interval && traza_sweep_suits(&run.sieve, reader)) {
		TRAZA_TRY(traza_sweep(&run.joiner, reader, &pass, &done));
		run.losses_told = true;
	}
	if (!done)
		TRAZA_TRY(take_in_order(&run, pass));
	return complete(&run);
}
