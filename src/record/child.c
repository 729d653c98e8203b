#include "record/child.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define USUAL_PATH "/bin:/usr/bin"

static int runnable(const char *path)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return errno == ENOTDIR ? ENOENT : errno;
	if (S_ISDIR(status.st_mode))
		return EISDIR;
	return faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0 ? 0 : errno;
}

static struct traza_error *search(const char *name, char **path)
{
	const char *folders = getenv("PATH");
	int code = ENOENT;

	for (const char *at = folders ? folders : USUAL_PATH;; at++) {
		int length = (int)strcspn(at, ":");
		TRAZA_AUTO(heap) char *candidate = NULL;

		if (asprintf(&candidate, "%.*s/%s", MAX(length, 1), length ? at : ".", name) < 0) {
			candidate = NULL;
			return traza_error_nomem();
		}

		int found = runnable(candidate);

		if (found == 0) {
			*path = TRAZA_MOVE(candidate);
			return NULL;
		}
		if (found == EACCES && access(candidate, F_OK) == 0)
			code = found;
		at += length;
		if (!*at)
			break;
	}

	struct traza_error *err = traza_error_errno(code, "cannot run '%s'", name);

	return runnable(name) == 0 ? traza_error_hint(err, "It is in this folder: write ./%s", name)
				   : err;
}

struct traza_error *traza_child_find(const char *name, char **path)
{
	if (name[0] && !strchr(name, '/'))
		return search(name, path);

	int code = runnable(name);

	if (code != 0)
		return traza_error_errno(code, "cannot run '%s'", name);
	*path = strdup(name);
	return *path ? NULL : traza_error_nomem();
}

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
