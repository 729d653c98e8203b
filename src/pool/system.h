/*
 * System calls for code that runs inside the traced program. They go round libc's wrappers, which
 * are cancellation points and which other libraries replace. They return a negative errno value on
 * failure, and change errno.
 */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "base/util.h"

/* From linux/futex.h, which does not come with musl. */
#define TRAZA_SYS_FUTEX_WAIT 0
#define TRAZA_SYS_FUTEX_WAKE 1

static inline long traza_sys_result(long result)
{
	return result < 0 ? -errno : result;
}

static inline int traza_sys_open(int dir, const char *path, int flags)
{
	return (int)traza_sys_result(
		syscall(SYS_openat, dir, path, flags | O_CLOEXEC | O_LARGEFILE, 0600));
}

static inline long traza_sys_read(int fd, void *bytes, size_t length)
{
	return traza_sys_result(syscall(SYS_read, fd, bytes, length));
}

static inline void traza_sys_close(int fd)
{
	syscall(SYS_close, fd);
}

/* Sleeps while *@word is @value, for at most @ms milliseconds; for ever if that is negative. */
static inline int traza_futex_wait(_Atomic uint32_t *word, uint32_t value, int ms)
{
	/* The call takes two longs, whatever libc's time_t is. */
	long timeout[2] = { ms / 1000, ms % 1000 * 1000000L };

	return (int)traza_sys_result(
		syscall(SYS_futex, word, TRAZA_SYS_FUTEX_WAIT, value, ms < 0 ? NULL : timeout));
}

static inline void traza_futex_wake(_Atomic uint32_t *word, int count)
{
	syscall(SYS_futex, word, TRAZA_SYS_FUTEX_WAKE, count);
}

/* Writes @value and a NUL, without stdio. Returns the place of the NUL. */
static inline char *traza_put_decimal(char *at, uint32_t value)
{
	char *end = at + 1;

	for (uint32_t rest = value / 10; rest; rest /= 10)
		end++;
	*end = '\0';
	for (char *digit = end; digit > at; value /= 10)
		*--digit = (char)('0' + value % 10);
	return end;
}
