/* traza start: a recording in the background. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/detach.h"
#include "cli/record_options.h"
#include "cli/recordings.h"
#include "cli/signals.h"

static void prepare_command(void)
{
	traza_detach_stdio();
	traza_signals_restore();
}

static void announce(struct traza_session *session)
{
	TRAZA_AUTO(object) json_object *opening = traza_session_opening(session);
	const char *name = traza_object_string(opening, "name");
	bool paused = strcmp(traza_object_string(opening, "state"), "paused") == 0;

	traza_recording_tell(opening);
	traza_console_note("%s %s as '%s', to %s.\nNext: traza %s %s\n      traza stop %s",
			   paused ? "Ready to record" : "Recording",
			   traza_object_string(opening, "target"), name,
			   traza_object_string(opening, "output"), paused ? "resume" : "status",
			   name, name);
}

/* It would keep its file system from being unmounted. The program's file is read at the end. */
static void leave_folder(struct traza_record_plan *plan)
{
	char *absolute = plan->program ? realpath(plan->program, NULL) : NULL;

	if (absolute) {
		free(plan->program);
		plan->session.program = plan->program = absolute;
	}
	(void)!chdir("/");
}

/* In the recorder's own process. Until it writes to @ready, it fails as any command does. */
static struct traza_error *serve(struct traza_record_plan *plan, int ready,
				 struct traza_invocation *invocation)
{
	TRAZA_AUTO(session) struct traza_session *session = NULL;

	traza_detach_session(ready);
	plan->session.prepare = prepare_command;
	TRAZA_TRY(traza_session_new(&plan->session, &session));
	if (plan->program)
		TRAZA_TRY(traza_record_start_command(session, invocation));
	announce(session);
	leave_folder(plan);
	traza_detach_stdio();
	(void)!write(ready, "", 1);
	close(ready);
	traza_session_run(session);
	return NULL;
}

static struct traza_error *wait_until_ready(pid_t recorder, int ready,
					    struct traza_invocation *invocation)
{
	int status = 0;
	char byte;

	if (TEMP_FAILURE_RETRY(read(ready, &byte, 1)) == 1)
		return NULL;
	if (waitpid(recorder, &status, 0) < 0 || !WIFEXITED(status))
		return traza_error_new(TRAZA_ERR_FAILED, "the recorder was killed as it started");
	invocation->status = WEXITSTATUS(status);
	return NULL;
}

static struct traza_error *start_run(void *args, struct traza_invocation *invocation)
{
	TRAZA_AUTO(record_plan) struct traza_record_plan plan = { 0 };
	int ready[2];

	if (invocation->operand_count == 0)
		return traza_error_new(TRAZA_ERR_USAGE,
				       "give the recording a name, as in: traza start web -p 4242");
	if (invocation->operand_count > 1)
		return traza_error_new(TRAZA_ERR_USAGE,
				       "put -- before the command: traza start %s -- %s",
				       invocation->operands[0], invocation->operands[1]);
	TRAZA_TRY(traza_registry_check_name(invocation->operands[0]));
	TRAZA_TRY(traza_record_plan_make(&plan, args, invocation, true));
	plan.session.name = invocation->operands[0];
	signal(SIGCHLD, SIG_DFL);
	if (pipe2(ready, O_CLOEXEC) != 0)
		return traza_error_errno(errno, "cannot start a recorder");

	pid_t recorder = fork();
	int code = errno;

	close(ready[recorder == 0 ? 0 : 1]);
	if (recorder == 0)
		return serve(&plan, ready[1], invocation);

	TRAZA_AUTO(fd) int answer = ready[0];

	return recorder < 0 ? traza_error_errno(code, "cannot start a recorder")
			    : wait_until_ready(recorder, answer, invocation);
}

static const struct traza_example start_examples[] = {
	{ "traza start web -p 4242 -e 'http:*'", "Record a running service until traza stop web" },
	{ "traza start box --flight --buffer 64M",
	  "Keep the newest events of all your programs, for traza snapshot" },
	{ "traza start long -o /var/tmp/long --rotate 100M --keep 10",
	  "Keep the newest gigabyte on disk" },
	{ 0 },
};

const struct traza_command traza_cmd_start = {
	.name = "start",
	.operands = "NAME [-- CMD [ARGS...] | -p PID | -a]",
	.summary = "record in the background",
	.description =
		"As record, with -a as the default target. It returns once it is recording, and keeps "
		"neither your terminal nor your pipes; CMD gets /dev/null for those. The recording goes "
		"on until traza stop, or until its target exits.",
	.options = traza_record_options,
	.examples = start_examples,
	.takes_program = true,
	.args_size = sizeof(struct traza_record_args),
	.defaults = &traza_record_defaults,
	.run = start_run,
};
