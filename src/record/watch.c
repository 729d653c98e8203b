#include "record/watch.h"

#include <errno.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include "record/maps.h"

#define TARGET_PERIOD_MS 500 /* where the kernel has no descriptors for processes */

struct traza_error *traza_watch_open(struct traza_watch *watch)
{
	static const int caught[] = { SIGCHLD, SIGHUP,	SIGINT,	 SIGQUIT,  SIGTERM,
				      SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGCONT };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < TRAZA_COUNT(caught); i++)
		sigaddset(&set, caught[i]);
	for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
		sigaddset(&set, number);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &set, NULL);
	watch->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (watch->signals < 0)
		return traza_error_errno(errno, "cannot catch signals");
	if (watch->process)
		watch->target = (int)syscall(SYS_pidfd_open, watch->process, 0);
	return NULL;
}

void traza_watch_cleanup(struct traza_watch *watch)
{
	traza_fd_cleanup(&watch->signals);
	traza_fd_cleanup(&watch->target);
}

/*
 * A shell ignores SIGINT for what it starts with &, yet a script that sends one means it. Only
 * nohup's wish is kept.
 */
static bool is_ending(const struct traza_watch *watch, int number)
{
	return number == SIGINT || number == SIGTERM || number == SIGQUIT ||
	       (number == SIGHUP && !watch->signal_was_ignored(number));
}

static void take_signals(struct traza_watch *watch)
{
	struct signalfd_siginfo info;

	while (read(watch->signals, &info, sizeof(info)) == sizeof(info)) {
		int number = (int)info.ssi_signo;

		watch->interrupted |= is_ending(watch, number);
		if (number == SIGCHLD)
			traza_child_reap(&watch->child);
		else if (traza_watch_command_runs(watch))
			traza_child_forward(&watch->child, number, info.ssi_code);
		else
			watch->over |= is_ending(watch, number);
	}
}

static bool lacks_descriptor(const struct traza_watch *watch)
{
	return watch->process && watch->target < 0;
}

bool traza_watch_goes_on(const struct traza_watch *watch)
{
	struct traza_subject_process process;

	if (watch->over)
		return false;
	if (lacks_descriptor(watch))
		return traza_maps_read_status(watch->process, &process) == 0 && !process.zombie;
	return !watch->has_command || !watch->child.exited ||
	       (watch->wait_all && watch->child.lingering);
}

int traza_watch_prepare(const struct traza_watch *watch, struct pollfd *fds, uint64_t ms)
{
	fds[0] = (struct pollfd){ watch->signals, POLLIN };
	fds[1] = (struct pollfd){ watch->target, POLLIN };
	return (int)MIN(ms, lacks_descriptor(watch) ? TARGET_PERIOD_MS : INT32_MAX);
}

void traza_watch_serve(struct traza_watch *watch, const struct pollfd *fds)
{
	watch->over |= fds[1].revents != 0;
	if (fds[0].revents)
		take_signals(watch);
}

int traza_watch_wait(struct traza_watch *watch)
{
	while (traza_watch_command_runs(watch)) {
		poll(&(struct pollfd){ watch->signals, POLLIN }, 1, -1);
		take_signals(watch);
	}
	return watch->child.status;
}
