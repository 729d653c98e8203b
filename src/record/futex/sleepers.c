#include "record/futex/sleepers.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/file.h"

#define OWNER_OFFSET 8 /* in glibc's pthread_mutex_t */

enum word {
	NUMBER,
	ADDRESS,
	OP,
	VALUE,
	TIMEOUT,
	SP = 7,
	PC,
	WORDS
};

/* The file has the call's number, its six arguments and two registers; or "running". */
static bool read_call(pid_t tid, uint64_t words[WORDS])
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/syscall", tid);
	if (traza_file_read(-1, path, 4096, &text) != 0 || !text.data)
		return false;

	char *at = text.data;

	for (size_t i = 0; i < WORDS; i++)
		words[i] = strtoull(at, &at, 0);
	/* A timed wait that was stopped and continued goes on as another call, with the same
	 * registers. */
	return words[PC] != 0 && (words[NUMBER] == SYS_futex ||
				  (words[NUMBER] == SYS_restart_syscall && words[ADDRESS] > 4096 &&
				   words[OP] < 512 && (words[OP] & FUTEX_PRIVATE_FLAG)));
}

static size_t read_memory(pid_t tid, uint64_t address, void *bytes, size_t size)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/mem", tid);

	TRAZA_AUTO(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? 0 : pread(fd, bytes, size, (off_t)address);

	return (size_t)MAX(got, 0);
}

static DIR *open_threads(pid_t pid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return opendir(path);
}

/* 0 after the last. */
static pid_t next_thread(DIR *threads)
{
	for (struct dirent *entry; threads && (entry = readdir(threads));) {
		if (entry->d_name[0] != '.')
			return (pid_t)strtol(entry->d_name, NULL, 10);
	}
	return 0;
}

struct traza_error *traza_sleepers_take(struct traza_futex_waits *waits, pid_t pid, uint64_t time)
{
	TRAZA_AUTO(dir) DIR *threads = open_threads(pid);
	char stack[TRAZA_FUTEX_STACK_BYTES];
	uint64_t words[WORDS], again[WORDS];

	for (pid_t tid; (tid = next_thread(threads));) {
		if (!read_call(tid, words))
			continue;

		size_t size = read_memory(tid, words[SP], stack, sizeof(stack));
		const struct traza_futex_sample sample = {
			TRAZA_FUTEX_ENTRY, time, pid, tid,
			.call = { words[ADDRESS],
				  0,
				  words[TIMEOUT],
				  (uint32_t)words[OP],
				  (uint32_t)words[VALUE],
				  { words[PC], words[SP], .base = words[SP], stack, size } }
		};

		if (read_call(tid, again) && memcmp(words, again, sizeof(words)) == 0)
			TRAZA_TRY(traza_futex_waits_follow(waits, &sample));
	}
	return NULL;
}

bool traza_sleepers_confirm(const struct traza_futex_wait *wait)
{
	uint64_t words[WORDS];

	return read_call(wait->tid, words) && words[ADDRESS] == wait->address;
}

/* The id that the thread @tid of @pid has in its own PID namespace; 0 if there is no such thread.
 */
static pid_t inner_id(pid_t pid, pid_t tid)
{
	TRAZA_AUTO(text) struct traza_text status = { 0 };
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/status", pid, tid);
	if (traza_file_read(-1, path, 4 << 20, &status) != 0)
		return 0;

	const char *line = strstr(traza_text_string(&status), "\nNSpid:");
	const char *last = line ? memrchr(line, '\t', strcspn(line + 1, "\n")) : NULL;

	return last ? (pid_t)strtol(last, NULL, 10) : tid;
}

pid_t traza_sleepers_owner(const struct traza_futex_wait *wait)
{
	uint32_t word = 0;

	read_memory(wait->tid, wait->address + (wait->group->inherits ? 0 : OWNER_OFFSET), &word,
		    sizeof(word));

	pid_t inner = (pid_t)(word & FUTEX_TID_MASK);

	if (inner == 0 || inner_id(wait->pid, inner) == inner)
		return inner;

	TRAZA_AUTO(dir) DIR *threads = open_threads(wait->pid);

	for (pid_t tid; (tid = next_thread(threads));) {
		if (inner_id(wait->pid, tid) == inner)
			return tid;
	}
	return 0;
}
