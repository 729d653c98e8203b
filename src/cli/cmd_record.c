#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/units.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/record_summary.h"
#include "cli/select_options.h"
#include "cli/signals.h"
#include "record/child.h"

#define PROGRESS_MS 250
#define UNSET UINT64_MAX

struct record_args {
	const char *output;
	bool force;
	struct traza_selection selection;
	uint64_t buffer;
	int full;
	uint64_t duration_ns;
	bool wait_all;
};

struct session {
	const struct record_args *args;
	struct traza_recorder *recorder;
	struct traza_child child;
	int signals;
	bool interrupted;
};

static const char *const full_modes[] = { "wait", "drop", NULL };

static const struct traza_option record_options[] = {
	{ "output", 'o', TRAZA_OPT_STRING, offsetof(struct record_args, output),
	  "write the trace to DIR, not to a new trace-DATE-TIME", "DIR" },
	{ "force", 0, TRAZA_OPT_FLAG, offsetof(struct record_args, force),
	  "replace the trace that is in DIR" },
	TRAZA_OPTION_GROUP(traza_select_options, offsetof(struct record_args, selection)),
	{ "buffer", 0, TRAZA_OPT_SIZE, offsetof(struct record_args, buffer),
	  "the memory for events (32M)", "SIZE" },
	{ "full", 0, TRAZA_OPT_CHOICE, offsetof(struct record_args, full),
	  "what a thread does when the buffer is full (wait)", "MODE", full_modes },
	{ "duration", 0, TRAZA_OPT_DURATION, offsetof(struct record_args, duration_ns),
	  "end the recording after TIME", "TIME" },
	{ "wait-all", 0, TRAZA_OPT_FLAG, offsetof(struct record_args, wait_all),
	  "record until CMD's descendants have exited too" },
	{ 0 },
};

static struct traza_error *check(const struct record_args *args,
				 const struct traza_invocation *invocation)
{
	const char *foreign = traza_selection_find_kind(
		&args->selection, TRAZA_SELECTOR_KERNEL | TRAZA_SELECTOR_PROBES);

	if (invocation->operand_count > 0)
		return traza_error_new(TRAZA_ERR_USAGE,
				       "put -- before the command: traza record -- %s",
				       invocation->operands[0]);
	if (!invocation->program || !invocation->program[0])
		return traza_error_new(TRAZA_ERR_USAGE,
				       "name what to record, as in: traza record -- ./app");
	if (foreign)
		return traza_error_new(
			TRAZA_ERR_USAGE,
			"cannot record '%s': only the events of instrumented programs can be recorded",
			foreign);
	if (traza_selection_rules(&args->selection)->variables & (1U << TRAZA_VAR_DURATION))
		return traza_error_new(
			TRAZA_ERR_USAGE,
			"$duration is not known when a scope begins; record it, and filter with traza print");
	if (args->buffer == 0 || args->duration_ns == 0)
		return traza_error_new(TRAZA_ERR_USAGE, "--%s must be more than 0",
				       args->buffer ? "duration" : "buffer");
	if (args->buffer < TRAZA_BUFFER_MIN)
		traza_console_warn("the buffer is raised to %s, the smallest there is",
				   traza_size_format(TRAZA_BUFFER_MIN).text);
	return NULL;
}

static struct traza_error *catch_signals(int *fd)
{
	static const int passed_on[] = { SIGHUP,  SIGINT,  SIGQUIT,  SIGTERM, SIGUSR1,
					 SIGUSR2, SIGALRM, SIGWINCH, SIGCONT };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < TRAZA_COUNT(passed_on); i++)
		sigaddset(&set, passed_on[i]);
	for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
		sigaddset(&set, number);
	sigaddset(&set, SIGCHLD);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &set, NULL);
	*fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return *fd < 0 ? traza_error_errno(errno, "cannot catch signals") : NULL;
}

static void wait_for_signals(struct session *session, int ms)
{
	struct pollfd ready = { session->signals, POLLIN };
	struct signalfd_siginfo info;

	poll(&ready, 1, ms);
	while (read(session->signals, &info, sizeof(info)) == sizeof(info)) {
		int number = (int)info.ssi_signo;
		bool ends = number == SIGINT || number == SIGTERM || number == SIGHUP ||
			    number == SIGQUIT;

		if (number == SIGCHLD)
			traza_child_reap(&session->child);
		else if (session->child.exited)
			session->interrupted |= ends && !traza_signals_was_ignored(number);
		else
			traza_child_forward(&session->child, number, info.ssi_code);
	}
}

static bool target_runs(const struct session *session)
{
	return !session->child.exited ||
	       (session->args->wait_all && session->child.lingering && !session->interrupted);
}

static void watch(struct session *session)
{
	uint64_t start = traza_clock_ns(CLOCK_MONOTONIC);
	bool terminal = isatty(STDERR_FILENO);
	struct traza_totals shown = { 0 };
	uint64_t next_progress = PROGRESS_MS;

	for (uint64_t ms = 0; target_runs(session);
	     ms = (traza_clock_ns(CLOCK_MONOTONIC) - start) / 1000000) {
		uint64_t duration_ms = session->args->duration_ns / 1000000;

		if (ms >= duration_ms)
			break;
		if (terminal && ms >= next_progress) {
			struct traza_totals now = traza_recorder_totals(session->recorder);

			traza_record_show_progress(&now, &shown);
			next_progress = ms + PROGRESS_MS;
		}
		wait_for_signals(session, (int)MIN(duration_ms - ms,
						   terminal ? next_progress - ms : INT32_MAX));
	}
}

static struct traza_error *cannot_run(struct traza_error *err, struct traza_invocation *invocation)
{
	invocation->status =
		traza_error_code(err) == ENOENT ? TRAZA_EXIT_NOT_FOUND : TRAZA_EXIT_CANNOT_RUN;
	return err;
}

static struct traza_error *record_run(void *arguments, struct traza_invocation *invocation)
{
	const struct record_args *args = arguments;
	struct traza_recorder_spec spec = {
		.output = args->output,
		.force = args->force,
		.channels = { { "default", args->buffer == UNSET ? 0 : args->buffer, args->full,
				traza_selection_rules(&args->selection) } },
		.channel_count = 1,
	};
	TRAZA_AUTO(recorder) struct traza_recorder *recorder = NULL;
	TRAZA_AUTO(heap) char *program = NULL;
	TRAZA_AUTO(fd) int signals = -1;

	TRAZA_TRY(check(args, invocation));

	struct traza_error *err = traza_child_find(invocation->program[0], &program);

	if (err)
		return cannot_run(err, invocation);
	TRAZA_TRY(catch_signals(&signals));
	TRAZA_TRY(traza_recorder_new(&spec, &recorder));
	TRAZA_TRY(traza_recorder_run(recorder));

	struct session session = { .args = args, .recorder = recorder, .signals = signals };

	err = traza_child_start(&session.child, program, invocation->program,
				traza_signals_restore);
	if (err)
		return cannot_run(err, invocation);
	watch(&session);
	traza_recorder_finish(recorder);
	traza_record_summarise(recorder, &(struct traza_record_context){ &spec, program,
									 session.child.lingering &&
										 !args->wait_all });

	bool failed = traza_recorder_totals(recorder).failure;

	traza_recorder_free(TRAZA_MOVE(recorder));
	if (!session.child.exited)
		traza_console_note("The recording has ended. %s runs on, and traza waits for it.",
				   invocation->program[0]);
	while (!session.child.exited)
		wait_for_signals(&session, -1);

	int status = session.child.status;

	invocation->status =
		WIFSIGNALED(status) ? TRAZA_EXIT_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
	if (invocation->status == 0 && failed)
		invocation->status = TRAZA_EXIT_OWN_FAULT;
	return NULL;
}

const struct traza_command traza_cmd_record = {
	.name = "record",
	.operands = "-- CMD [ARGS...]",
	.summary = "record a program's events",
	.description =
		"Runs CMD, and records the events of its threads and descendants until it exits.",
	.options = record_options,
	.examples =
		(const struct traza_example[]){
			{ "traza record -- ./app", "Record every event" },
			{ 0 },
		},
	.takes_program = true,
	.args_size = sizeof(struct record_args),
	.defaults = &(const struct record_args){ .buffer = UNSET, .duration_ns = UNSET },
	.run = record_run,
};
