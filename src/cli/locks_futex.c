#include "cli/locks_futex.h"

#include "cli/console.h"
#include "cli/record_options.h"
#include "cli/signals.h"
#include "kernel/compat.h"
#include "record/maps.h"

static struct traza_error *aim_at_process(struct traza_watch *watch, uint64_t pid)
{
	struct traza_subject_process process;

	if (pid == 0 || pid > INT32_MAX)
		return traza_error_new(TRAZA_ERR_USAGE, "-p needs the number of a process");

	int code = traza_maps_read_status((pid_t)pid, &process);

	if (code)
		return traza_maps_refusal((pid_t)pid, code);
	if (process.zombie)
		return traza_error_new(TRAZA_ERR_FAILED, "process %d has ended", process.leader);
	watch->process = process.leader;
	return NULL;
}

struct traza_error *traza_locks_futex_record(struct traza_locks_futex *futex, uint64_t pid,
					     struct traza_invocation *invocation)
{
	char **argv = invocation->program;
	struct traza_error *err = NULL;

	futex->watch = TRAZA_WATCH(.signal_was_ignored = traza_signals_was_ignored,
				   .has_command = argv != NULL, .wait_all = futex->wait_all);
	futex->watching = true;
	if (!argv && !futex->all)
		TRAZA_TRY(aim_at_process(&futex->watch, pid));
	else if (argv && (err = traza_child_find(argv[0], &futex->program)))
		return traza_record_cannot_run(err, invocation);
	if (!futex->all && traza_is_compat_program(futex->watch.process, futex->program))
		return traza_error_hint(
			traza_error_new(TRAZA_ERR_FAILED,
					"the kernel has no futex events for 32-bit programs"),
			"If it is linked dynamically, start it with: traza locks -- CMD");
	futex->spec.program = futex->program;
	futex->spec.argv = argv;
	futex->spec.prepare = traza_signals_restore;
	TRAZA_TRY(traza_watch_open(&futex->watch));
	TRAZA_TRY(traza_futex_recorder_new(&futex->spec, &futex->watch, &futex->recorder));
	if (futex->all) {
		traza_console_note("Watching the locks of every process. Ctrl-C shows the report.");
	} else if (!argv) {
		traza_console_note("Watching the locks of process %d. Ctrl-C shows the report.",
				   futex->watch.process);
	} else {
		traza_console_share();
		if ((err = traza_futex_recorder_start_command(futex->recorder)))
			return traza_record_cannot_run(err, invocation);
	}
	return traza_futex_recorder_run(futex->recorder);
}

void traza_locks_futex_finish(struct traza_locks_futex *futex, struct traza_invocation *invocation)
{
	traza_futex_recorder_free(TRAZA_MOVE(futex->recorder));
	if (!futex->watching || !futex->watch.has_command)
		return;
	if (traza_watch_command_runs(&futex->watch))
		traza_console_note("The recording has ended. %s runs on, and traza waits for it.",
				   invocation->program[0]);
	invocation->status =
		traza_command_exit_status(traza_watch_wait(&futex->watch), invocation->status != 0);
}

void traza_locks_futex_cleanup(struct traza_locks_futex *futex)
{
	traza_futex_recorder_free(futex->recorder);
	if (futex->watching)
		traza_watch_cleanup(&futex->watch);
	free(futex->program);
}
