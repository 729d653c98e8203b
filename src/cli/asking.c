#include "cli/asking.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "analysis/inquiry.h"
#include "base/program.h"
#include "cli/console.h"
#include "cli/display.h"
#include "cli/signals.h"
#include "live/driver.h"
#include "live/names.h"
#include "symbols/image.h"

#define EXPORT_PERIOD_NS TRAZA_NS_PER_SEC /* of --prometheus, with no --interval */

struct trace_run {
	struct traza_reading reading;
	struct traza_display display;
};

static void traza_trace_run_cleanup(struct trace_run *run)
{
	traza_display_cleanup(&run->display);
	traza_reading_cleanup(&run->reading);
}

static void note_loss(void *context, const struct traza_loss *loss)
{
	traza_reading_note_loss(&((struct trace_run *)context)->reading, loss);
}

static uint64_t span_of(const struct traza_answer *answer)
{
	return (uint64_t)answer->last - (uint64_t)answer->first;
}

static struct traza_error *show_interval(void *context, const struct traza_answer *answer)
{
	return traza_display_show(&((struct trace_run *)context)->display, answer, span_of(answer),
				  TRAZA_SHOW_SO_FAR);
}

static struct traza_error *ask_of_trace(const struct traza_ask_args *args,
					struct traza_question *question,
					struct traza_invocation *invocation)
{
	TRAZA_AUTO(trace_run) struct trace_run run = { .display = { args, "trace" } };
	TRAZA_AUTO(answer) struct traza_answer answer = { question };
	bool stepwise = args->interval_ns != TRAZA_UNSET;

	run.reading.quiet_losses = true;
	TRAZA_TRY(traza_reading_open(&run.reading, &args->read, invocation));

	struct traza_inquiry inquiry = { run.reading.spec.reader, run.reading.spec.pass,
					 args->interval_ns, stepwise ? show_interval : NULL };

	inquiry.pass.on_loss = note_loss;
	inquiry.pass.context = &run;
	TRAZA_TRY(traza_question_fit(question, inquiry.reader));
	TRAZA_TRY(traza_ask_complete(args, false, question));
	TRAZA_TRY(traza_question_check_names(question, inquiry.reader));
	TRAZA_TRY(traza_display_open(&run.display, question));
	if (!stepwise)
		traza_reading_show_progress(&run.reading);
	TRAZA_TRY(traza_inquire(&inquiry, &answer));
	traza_reading_hide_progress(&run.reading);
	TRAZA_TRY(traza_display_show(&run.display, &answer, span_of(&answer), TRAZA_SHOW_FINAL));
	run.reading.found_nothing = !answer.has_span;
	return traza_reading_finish(&run.reading, invocation);
}

static struct traza_error *watch(struct traza_driver *driver, struct traza_display *display,
				 const struct traza_question *question)
{
	const struct traza_ask_args *args = display->args;
	bool stepwise = args->interval_ns != TRAZA_UNSET;
	uint64_t period = stepwise ? args->interval_ns : args->prometheus ? EXPORT_PERIOD_NS : 0;

	for (bool over = false; !over;) {
		TRAZA_AUTO(answer) struct traza_answer answer = { question };
		uint64_t now = traza_driver_elapsed(driver);

		TRAZA_TRY(traza_driver_run(
			driver, period ? now - now % period + period : UINT64_MAX, &over));
		now = traza_driver_elapsed(driver);
		TRAZA_TRY(traza_driver_read(driver, &answer));
		TRAZA_TRY(traza_display_show(display, &answer, now,
					     over	? TRAZA_SHOW_FINAL
					     : stepwise ? TRAZA_SHOW_SO_FAR
							: TRAZA_SHOW_QUIETLY));
	}
	return NULL;
}

/* The command is waited for whatever went wrong, and its own failure counts first. */
static struct traza_error *end_command(struct traza_driver *driver, struct traza_error *err,
				       struct traza_invocation *invocation)
{
	bool failed = err && traza_error_code(err) != EPIPE;

	if (failed)
		traza_console_error(err);
	traza_error_free(err);
	if (traza_driver_command_runs(driver))
		traza_console_note("The watching has ended. %s runs on, and traza waits for it.",
				   invocation->program[0]);
	invocation->status = traza_command_exit_status(traza_driver_wait(driver), failed);
	return NULL;
}

static void announce(const struct traza_driver_spec *spec, const struct traza_way *way,
		     const struct traza_text *declined)
{
	if (declined->length)
		traza_console_note("The events are %s, which costs more: %s.", way->label,
				   declined->data);
	if (spec->target.kind != TRAZA_LIVE_COMMAND)
		traza_console_note("%s %s, %s%s.",
				   spec->question->shape == TRAZA_SHAPE_COUNT ? "Counting"
									      : "Timing",
				   spec->question->title, way->label,
				   spec->duration_ns == TRAZA_UNSET ? "; Ctrl-C ends it" : "");
}

static struct traza_live_target target_of(const struct traza_ask_args *args, const char *program,
					  char **argv)
{
	bool process = args->pid != TRAZA_UNSET;

	return (struct traza_live_target){
		.kind = program	  ? TRAZA_LIVE_COMMAND
			: process ? TRAZA_LIVE_PROCESS
				  : TRAZA_LIVE_ALL,
		.pid = process ? (pid_t)args->pid : 0,
		.program = program,
		.argv = argv,
		.buffer_bytes = args->buffer == TRAZA_UNSET ? 0 : args->buffer,
		.children = args->children,
	};
}

static struct traza_error *ask_of_target(const struct traza_ask_args *args,
					 struct traza_question *question,
					 struct traza_invocation *invocation)
{
	TRAZA_AUTO(heap) char *program = NULL;
	struct traza_error *err =
		invocation->program ? traza_program_find(invocation->program[0], &program) : NULL;

	if (err)
		return traza_record_cannot_run(err, invocation);

	const struct traza_driver_spec spec = {
		.question = question,
		.target = target_of(args, program, invocation->program),
		.way = traza_ask_way(args),
		.duration_ns = args->duration_ns,
		.wait_all = args->wait_all,
		.prepare = traza_signals_restore,
		.signal_was_ignored = traza_signals_was_ignored,
	};
	TRAZA_AUTO(display) struct traza_display display = { args, .redraws = true };
	TRAZA_AUTO(driver) struct traza_driver *driver = NULL;
	TRAZA_AUTO(text) struct traza_text declined = { 0 };
	bool cannot_run = false;

	TRAZA_TRY(traza_live_fit(question, &spec.target));
	TRAZA_TRY(traza_ask_complete(args, true, question));
	TRAZA_TRY(traza_live_check_names(question, &spec.target));
	TRAZA_TRY(traza_driver_new(&spec, &declined, &driver));
	display.way = traza_driver_way(driver)->name;
	display.label = traza_driver_way(driver)->label;
	TRAZA_TRY(traza_display_open(&display, question));
	announce(&spec, traza_driver_way(driver), &declined);
	err = traza_driver_start(driver, &cannot_run);
	if (err)
		return cannot_run ? traza_record_cannot_run(err, invocation) : err;
	err = watch(driver, &display, question);
	return program ? end_command(driver, err, invocation) : err;
}

struct traza_error *traza_ask_refuse_trace(const struct traza_invocation *invocation,
					   const char *wanted)
{
	const char *word = invocation->operands[0];
	struct stat status;

	if (invocation->operand_count != 1 || strchr(word, ':') ||
	    (!strchr(word, '/') && (stat(word, &status) != 0 || !S_ISDIR(status.st_mode))))
		return NULL;
	return traza_error_hint(
		traza_error_new(TRAZA_ERR_USAGE, "name %s before the trace", wanted),
		"'traza stats %s' shows its events and scopes.", word);
}

struct traza_error *traza_ask(const struct traza_ask_args *args, struct traza_question *question,
			      struct traza_invocation *invocation)
{
	TRAZA_TRY(traza_ask_check(args, invocation));
	if (invocation->operand_count && traza_image_has_magic(invocation->operands[0]))
		return traza_error_new(TRAZA_ERR_USAGE, "put -- before the command: -- %s",
				       invocation->operands[0]);
	return traza_ask_is_live(args, invocation) ? ask_of_target(args, question, invocation)
						   : ask_of_trace(args, question, invocation);
}
