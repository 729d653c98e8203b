/* Steps that make processes, or change what this one is and may do. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>

#include "steps.h"

static void wait_for(pid_t child)
{
	int status;

	CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* A child, made by fork, _Fork or clone, that emits app:self. */
static void child(char **words)
{
	pid_t pid = strcmp(words[0], "fork") == 0 ? fork()
		    : strcmp(words[0], "_Fork") == 0
			    ? _Fork()
			    : (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);

	if (pid == 0) {
		tell_self("child");
		_exit(0);
	}
	wait_for(pid);
}

static void vfork_child(char **words)
{
	pid_t pid = vfork();

	if (pid == 0) {
		tell_self("child");
		_exit(0);
	}
	wait_for(pid);
}

/* The later steps are taken by a daemon, once its parents are gone. */
static void daemonise(char **words)
{
	int parents[2];
	char none;

	CHECK(pipe(parents) == 0);
	if (fork() != 0)
		_exit(0);
	CHECK(setsid() > 0);
	if (fork() != 0)
		_exit(0);
	close(parents[1]);
	CHECK(read(parents[0], &none, 1) == 0 && chdir("/") == 0);
	closefrom(3);
}

/* Closes every descriptor, and opens a file on each of the first hundred. */
static void reopen(char **words)
{
	closefrom(0);
	for (int fd = 0; fd < 100; fd++)
		CHECK(open(words[0], O_RDWR | O_CREAT | O_APPEND, 0600) == fd);
}

/* All later words are the command. */
static void exec(char **words)
{
	CHECK(execvp(words[0], words) == 0);
}

/* Emits app:self, and execs itself, so many times. */
static void exec_again(char **words)
{
	char left[16];

	tell_self("exec");
	snprintf(left, sizeof(left), "%d", number(words[0]) - 1);
	if (number(words[0]) > 1)
		CHECK(execl("/proc/self/exe", "subject", "execs", left, NULL) == 0);
}

static void become(char **words)
{
	CHECK(setgid(number(words[0])) == 0 && setuid(number(words[0])) == 0);
}

/* The kernel refuses this to a process with more than one thread. */
static void unshare_user(char **words)
{
	CHECK(unshare(CLONE_NEWUSER) == 0);
}

static void jail(char **words)
{
	CHECK(chroot(words[0]) == 0 && chdir("/") == 0);
}

/* From here on, any system call but read(), write() and exit() kills. */
static void forbid_calls(char **words)
{
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
}

#define ALLOW(call) BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)

/* From here on, nearly every system call fails. */
static void refuse_calls(char **words)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		ALLOW(SYS_write),
		ALLOW(SYS_exit_group),
		ALLOW(SYS_clock_gettime),
		BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
	};
	struct sock_fprog filter = { sizeof(rules) / sizeof(rules[0]), rules };

	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

static void bare_exit(char **words)
{
	syscall(SYS_exit, 0);
}

const struct step process_steps[] = {
	{ "child", 1, child },
	{ "vfork", 0, vfork_child },
	{ "daemon", 0, daemonise },
	{ "reopen", 1, reopen },
	{ "exec", 1, exec },
	{ "execs", 1, exec_again },
	{ "become", 1, become },
	{ "unshare", 0, unshare_user },
	{ "chroot", 1, jail },
	{ "forbid-calls", 0, forbid_calls },
	{ "refuse-calls", 0, refuse_calls },
	{ "bare-exit", 0, bare_exit },
	{ 0 },
};
