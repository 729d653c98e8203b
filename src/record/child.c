#include "record/child.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

struct traza_error *traza_child_start(struct traza_child *child, const char *path, char **argv,
				      void (*prepare)(void))
{
	int report[2];
	int code = 0;

	/* Orphans then come to us, so they still have the recorder among their ancestors. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	if (pipe2(report, O_CLOEXEC) != 0)
		return traza_error_errno(errno, "cannot start '%s'", argv[0]);
	*child = (struct traza_child){ .pid = fork() };
	if (child->pid == 0) {
		prepare();
		/* Unlike execv(), it gives a script with no first line to the shell. */
		execvp(path, argv);
		code = errno;
		(void)!write(report[1], &code, sizeof(code));
		_exit(1);
	}
	if (child->pid < 0)
		code = errno;
	close(report[1]);
	if (child->pid > 0 && TEMP_FAILURE_RETRY(read(report[0], &code, sizeof(code))) > 0)
		waitpid(child->pid, NULL, 0);
	close(report[0]);
	return code ? traza_error_errno(code, "cannot run '%s'", argv[0]) : NULL;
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
