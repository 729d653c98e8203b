#include "live/guardian.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* In a session of its own, it outlives a signal to our whole group. */
static _Noreturn void watch(int line, void (*clean_up)(void *context), void *context)
{
	char dismissal;

	setsid();
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		close(fd);
	if (TEMP_FAILURE_RETRY(read(line, &dismissal, 1)) != 1)
		clean_up(context);
	_exit(0);
}

struct traza_error *traza_guardian_start(struct traza_guardian *guardian,
					 void (*clean_up)(void *context), void *context)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return traza_error_errno(errno, "cannot start a process");

	TRAZA_AUTO(fd) int ours = ends[0];
	TRAZA_AUTO(fd) int theirs = ends[1];
	pid_t pid = fork();

	if (pid < 0)
		return traza_error_errno(errno, "cannot start a process");
	/* As our child, it would pass for a descendant of the command that we run. */
	if (pid == 0) {
		close(ours);
		pid = fork();
		if (pid == 0)
			watch(theirs, clean_up, context);
		_exit(pid < 0 ? errno : 0);
	}

	int status = 0;

	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	if (status)
		return traza_error_errno(WEXITSTATUS(status), "cannot start a process");
	*guardian = (struct traza_guardian){ true, traza_fd_move(&ours) };
	return NULL;
}

void traza_guardian_dismiss(struct traza_guardian *guardian)
{
	char none;

	if (!guardian->started)
		return;
	send(guardian->line, "", 1, MSG_NOSIGNAL);
	TEMP_FAILURE_RETRY(read(guardian->line, &none, 1)); /* Its end closes as it exits. */
	close(guardian->line);
	guardian->started = false;
}
