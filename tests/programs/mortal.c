/*
 * Preloaded into traza, it kills it just before the Nth call that changes a file, where N is
 * MORTAL_CALLS. A write of packets is torn in half first. Children do not inherit it.
 */
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static atomic_long calls_left;

static __attribute__((constructor)) void start(void)
{
	const char *calls = getenv("MORTAL_CALLS");

	calls_left = calls ? strtol(calls, NULL, 10) : 0;
	unsetenv("LD_PRELOAD");
}

static void age(void)
{
	if (--calls_left == 0)
		kill(getpid(), SIGKILL);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int mkdirat(int folder, const char *name, mode_t mode)
{
	age();
	return (int)syscall(SYS_mkdirat, folder, name, mode);
}

int unlinkat(int folder, const char *name, int flags)
{
	age();
	return (int)syscall(SYS_unlinkat, folder, name, flags);
}

int renameat(int from_folder, const char *from, int to_folder, const char *to)
{
	age();
	return (int)syscall(SYS_renameat2, from_folder, from, to_folder, to, 0);
}

ssize_t write(int fd, const void *bytes, size_t size)
{
	age();
	return syscall(SYS_write, fd, bytes, size);
}

ssize_t pwritev64(int fd, const struct iovec *parts, int count, off64_t offset)
{
	if (calls_left == 1 && pwrite64(fd, parts[0].iov_base, parts[0].iov_len, offset) > 0)
		(void)!pwrite64(fd, parts[1].iov_base, parts[1].iov_len / 2,
				offset + (off64_t)parts[0].iov_len);
	age();

	ssize_t written = pwritev64v2(fd, parts, count, offset, 0);

	age();
	return written;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
