/* traza record: a recording in the foreground. */
#include "base/units.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/record_options.h"
#include "cli/recordings.h"

static uint64_t emitted(const struct traza_totals *totals)
{
	return totals->all.events + totals->all.lost;
}

static void show_progress(const struct traza_totals *now, struct traza_totals *before)
{
	uint64_t fresh = emitted(now) - MIN(emitted(before), emitted(now));
	double seconds = (double)MAX(now->elapsed_ns - before->elapsed_ns, 1) / 1e9;

	traza_console_status(
		"Recording: %s events, %s, %s, %s lost", traza_count_format(now->all.events).text,
		traza_rate_format((double)(uint64_t)((double)fresh / seconds)).text,
		traza_size_format(now->all.bytes).text, traza_count_format(now->all.lost).text);
	*before = *now;
}

static struct traza_error *record_run(void *data, struct traza_invocation *invocation)
{
	const struct traza_record_args *args = data;
	TRAZA_AUTO(record_plan) struct traza_record_plan plan = { 0 };
	TRAZA_AUTO(session) struct traza_session *session = NULL;
	TRAZA_AUTO(object) json_object *opening = NULL;

	if (invocation->operand_count > 0)
		return traza_error_new(TRAZA_ERR_USAGE,
				       "put -- before the command: traza record -- %s",
				       invocation->operands[0]);
	TRAZA_TRY(traza_record_plan_make(&plan, args, invocation, false));
	if (isatty(STDERR_FILENO))
		plan.session.show_progress = show_progress;
	if (plan.program)
		traza_console_share();
	TRAZA_TRY(traza_session_new(&plan.session, &session));
	if (plan.program) {
		TRAZA_TRY(traza_record_start_command(session, invocation));
	} else {
		opening = traza_session_opening(session);
		traza_recording_tell(opening);
		traza_console_note("Recording %s as '%s'%s.", plan.session.recorder.description,
				   traza_object_string(opening, "name"),
				   args->duration_ns == TRAZA_UNSET ? "; Ctrl-C ends it" : "");
	}

	json_object *ending = traza_session_run(session);

	traza_recording_omit_told(ending, opening);
	traza_recording_report(ending, false, invocation);
	if (plan.program)
		invocation->status = traza_record_exit_status(session, invocation->program[0],
							      invocation->status != 0);
	return NULL;
}

static const struct traza_example record_examples[] = {
	{ "traza record -- ./app", "Record every event of a program" },
	{ "traza record -e 'db:*' --filter 'rows > 100' -o big -- ./app",
	  "Only some, to a folder of your choice" },
	{ "sudo traza record -k -- ./app", "With what the kernel did, on the same clock" },
	{ "traza record -p 4242 --duration 10s", "Ten seconds of a running service" },
	{ "traza record -a --snapshot-on db:commit --filter '$duration > 10ms'",
	  "Keep the last moments before each slow commit" },
	{ "traza record -c rare -e 'app:*' -c busy,full=overwrite -- ./app",
	  "Keep all rare events, and the newest of the rest" },
	{ 0 },
};

const struct traza_command traza_cmd_record = {
	.name = "record",
	.operands = "-- CMD [ARGS...] | -p PID | -a",
	.summary = "record events until the target exits, or until Ctrl-C",
	.description =
		"Records the events of instrumented programs: CMD and its descendants, a running "
		"process and its later children, or all of them. Filters run in the program, "
		"before anything is written. With -k, or a kernel: or probe selector, root records "
		"the kernel too, for any program. Every event that is lost is counted.\n"
		"CMD is never killed: traza passes signals on to it, and exits with its status. The "
		"status is 125 if traza itself failed, 126 if CMD cannot be run, and 127 if it does not exist.",
	.options = traza_record_options,
	.examples = record_examples,
	.takes_program = true,
	.args_size = sizeof(struct traza_record_args),
	.defaults = &traza_record_defaults,
	.run = record_run,
};
