/* traza run: starts a program that was built for LTTng, so that Traza can attach to it. */
#include <errno.h>

#include "base/program.h"
#include "cli/commands.h"
#include "cli/record_options.h"
#include "cli/signals.h"
#include "record/standin.h"

static struct traza_error *run_run(TRAZA_UNUSED void *args, struct traza_invocation *invocation)
{
	TRAZA_AUTO(heap) char *path = NULL;

	if (!invocation->program || invocation->operand_count > 0)
		return traza_error_new(TRAZA_ERR_USAGE,
				       "put -- before the command: traza run -- %s",
				       invocation->operands[0] ?: "CMD");

	struct traza_error *err = traza_program_find(invocation->program[0], &path);

	if (err)
		return traza_record_cannot_run(err, invocation);
	TRAZA_TRY(traza_standin_name_in_environment(path));
	traza_signals_restore();
	execvp(path, invocation->program);
	return traza_record_cannot_run(
		traza_error_errno(errno, "cannot run '%s'", invocation->program[0]), invocation);
}

static const struct traza_example run_examples[] = {
	{ "traza run -- ./service", "Start a service that has LTTng tracepoints" },
	{ "traza record -p 4242 --duration 10s", "Record it later" },
	{ 0 },
};

const struct traza_command traza_cmd_run = {
	.name = "run",
	.operands = "-- CMD [ARGS...]",
	.summary = "start a program built for LTTng, to be recorded later",
	.description =
		"Becomes CMD, with Traza's stand-in in place of liblttng-ust, and records nothing. "
		"-p and -a then reach its LTTng tracepoints and those of its descendants. A program "
		"that was built with traza.h has no need of this.",
	.examples = run_examples,
	.takes_program = true,
	.run = run_run,
};
