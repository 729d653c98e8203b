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
	if (pid == 0) {
		close(ours);
		watch(theirs, clean_up, context);
	}
	*guardian = (struct traza_guardian){ pid, traza_fd_move(&ours) };
	return NULL;
}

void traza_guardian_dismiss(struct traza_guardian *guardian)
{
	if (!guardian->pid)
		return;
	send(guardian->line, "", 1, MSG_NOSIGNAL);
	close(guardian->line);
	TEMP_FAILURE_RETRY(waitpid(guardian->pid, NULL, 0));
	guardian->pid = 0;
}
