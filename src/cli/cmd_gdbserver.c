#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/signals.h"
#include "gdb/server.h"
#include "record/reach.h"

struct gdbserver_args {
	uint64_t pid;
};

static const struct traza_option gdbserver_options[] = {
	{ "pid", 'p', TRAZA_OPT_COUNT, offsetof(struct gdbserver_args, pid),
	  "the running process to trace", "PID" },
	{ 0 },
};

static struct traza_error *check(const struct gdbserver_args *args,
				 const struct traza_invocation *invocation)
{
	if (invocation->operand_count > 0 || args->pid == 0 || args->pid > INT32_MAX)
		return traza_error_new(
			TRAZA_ERR_USAGE,
			"name a process, as in GDB's: target remote | traza gdbserver -p PID");
	if (isatty(STDIN_FILENO))
		return traza_error_new(
			TRAZA_ERR_USAGE,
			"GDB runs this command; type there: target remote | traza gdbserver -p %d",
			(int)args->pid);
	return NULL;
}

/* Says why, in the words of `traza start`, if no recording could reach @pid. */
static struct traza_error *check_reach(pid_t pid)
{
	TRAZA_AUTO(reach) struct traza_reach reach = { 0 };
	struct traza_identity identity;

	return traza_reach_process(&reach, pid, false, &identity);
}

static void warn_of_limits(const struct traza_inferior *inferior)
{
	size_t count;

	if (!traza_lines_available())
		traza_console_warn(
			"libdw.so.1 is not installed, so tracepoints can be set only with "
			"-probe-stap or at a marker's address");
	traza_inferior_markers(inferior, &count);
	if (count == 0)
		traza_console_warn(
			"process %d has loaded no event with an SDT probe, so it has no markers.\n"
			"Probes need x86-64, and gcc 11 or clang 13. `traza record -p` needs none.",
			(int)traza_inferior_pid(inferior));
}

static struct traza_error *catch_signals(int *fd)
{
	static const int endings[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < TRAZA_COUNT(endings); i++) {
		if (!traza_signals_was_ignored(endings[i]))
			sigaddset(&set, endings[i]);
	}
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &set, NULL);
	*fd = signalfd(-1, &set, SFD_CLOEXEC);
	return *fd < 0 ? traza_error_errno(errno, "cannot catch signals") : NULL;
}

/* Each library is held open, and so is GDB's copy of it. */
static void allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

/* Returns the signal that ended it, or 0. */
static int serve(struct traza_gdbserver *server, int signals)
{
	while (!traza_gdbserver_is_done(server)) {
		struct pollfd ready[] = { { STDIN_FILENO, POLLIN }, { signals, POLLIN } };
		struct signalfd_siginfo info;
		char bytes[4096];

		poll(ready, TRAZA_COUNT(ready), traza_gdbserver_patience_ms(server));
		if (ready[1].revents && read(signals, &info, sizeof(info)) == sizeof(info))
			return (int)info.ssi_signo;
		if (ready[0].revents) {
			ssize_t got = read(STDIN_FILENO, bytes, sizeof(bytes));

			if (got == 0 || (got < 0 && errno != EINTR && errno != EAGAIN))
				break;
			traza_gdbserver_take(server, bytes, (size_t)MAX(got, 0));
		}
		traza_gdbserver_tick(server);
	}
	return 0;
}

static struct traza_error *gdbserver_run(void *arguments, struct traza_invocation *invocation)
{
	const struct gdbserver_args *args = arguments;
	TRAZA_AUTO(inferior) struct traza_inferior *inferior = NULL;
	TRAZA_AUTO(gdbserver) struct traza_gdbserver *server = NULL;
	TRAZA_AUTO(fd) int signals = -1;

	TRAZA_TRY(check(args, invocation));
	TRAZA_TRY(check_reach((pid_t)args->pid));
	unsetenv("DEBUGINFOD_URLS"); /* GDB would give up while libdw waits for a server. */
	allow_many_files();
	TRAZA_TRY(traza_inferior_open((pid_t)args->pid, &inferior));
	warn_of_limits(inferior);
	TRAZA_TRY(catch_signals(&signals));
	TRAZA_TRY(traza_gdbserver_new(inferior, STDOUT_FILENO, &server));

	int ending = serve(server, signals);

	invocation->status = ending ? TRAZA_EXIT_SIGNAL + ending : TRAZA_EXIT_DONE;
	return NULL;
}

const struct traza_command traza_cmd_gdbserver = {
	.name = "gdbserver",
	.operands = "-p PID",
	.summary = "let GDB list and record a running program's events",
	.description =
		"Speaks GDB's remote protocol on standard input and output. The program is never "
		"stopped, signalled or changed.\n"
		"In GDB, `info static-tracepoint-markers` lists its events. Set a tracepoint at one "
		"with `trace LOCATION`, give it the action `collect $_sdata`, and use `tstart`, "
		"`tstatus`, `tstop`, `tfind` and `tdump`. `monitor help` lists further settings.",
	.options = gdbserver_options,
	.examples =
		(const struct traza_example[]){
			{ "traza gdbserver -p 1234",
			  "Serve the process 1234; in GDB, type it after: target remote |" },
			{ 0 },
		},
	.args_size = sizeof(struct gdbserver_args),
	.run = gdbserver_run,
};
