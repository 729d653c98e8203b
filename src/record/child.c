#include "record/child.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/file.h"

/* Whoever looks at a held child is not to take our descriptors for the command's. */
static void close_ours(int kept)
{
	TRAZA_AUTO(dir) DIR *dir = opendir("/proc/self/fd");

	for (struct dirent *entry; dir && (entry = readdir(dir));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (fd != kept && fd != dirfd(dir) && fcntl(fd, F_GETFD) == FD_CLOEXEC)
			close(fd);
	}
}

/* Over @line comes the word to go on; and back go that it waits, and why the command cannot run. */
static _Noreturn void become(const char *path, char **argv, const struct traza_child_hooks *hooks,
			     int line)
{
	char word = 0;

	if (hooks->bare)
		close_ours(line);
	if (write(line, &word, 1) != 1 || TEMP_FAILURE_RETRY(read(line, &word, 1)) != 1)
		_exit(1);
	hooks->prepare(hooks->context);
	/* Unlike execv(), it gives a script with no first line to the shell. */
	execvp(path, argv);

	int code = errno;

	(void)!write(line, &code, sizeof(code));
	_exit(1);
}

struct traza_error *traza_child_start_held(struct traza_child *child, const char *path, char **argv,
					   const struct traza_child_hooks *hooks)
{
	int ends[2];

	/* Orphans then come to us, so they still have the recorder among their ancestors. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return traza_error_errno(errno, "cannot start '%s'", argv[0]);
	*child = (struct traza_child){ .pid = fork() };

	int code = child->pid < 0 ? errno : 0;
	TRAZA_AUTO(fd) int line = ends[child->pid == 0];

	close(ends[child->pid != 0]);
	if (child->pid == 0)
		become(path, argv, hooks, line);
	if (code)
		return traza_error_errno(code, "cannot run '%s'", argv[0]);
	(void)!TEMP_FAILURE_RETRY(read(line, &(char){ 0 }, 1));

	struct traza_error *err = hooks->adopt ? hooks->adopt(hooks->context, child->pid) : NULL;

	if (err)
		shutdown(line, SHUT_WR);
	else
		child->unrunnable = send(line, "", 1, MSG_NOSIGNAL) == 1 &&
				    TEMP_FAILURE_RETRY(read(line, &code, sizeof(code))) > 0;
	if (child->unrunnable)
		err = traza_error_errno(code, "cannot run '%s'", argv[0]);
	if (err)
		waitpid(child->pid, NULL, 0);
	return err;
}

void traza_child_reap(struct traza_child *child)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
		if (pid == child->pid && !child->exited) {
			child->exited = true;
			child->status = status;
		}
	}
	child->lingering = child->exited && pid == 0;
}

void traza_child_forward(const struct traza_child *child, int number, int code)
{
	/* A hang-up goes to the leader of the session alone, and that may be us. */
	bool to_group = code == SI_KERNEL && (number != SIGHUP || getsid(0) != getpid()) &&
			number != SIGALRM;

	if (!child->exited && !(to_group && getpgid(child->pid) == getpgrp()))
		kill(child->pid, number);
}
