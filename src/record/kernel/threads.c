#include "record/kernel/threads.h"

#include <fcntl.h>
#include <stdio.h>

void traza_kthread_init(struct traza_kthread *thread, int32_t tid, int32_t pid, const char *comm,
			size_t length)
{
	length = strnlen(comm, MIN(length, TRAZA_COMM_SIZE - 1));
	*thread = (struct traza_kthread){ tid, pid, (uint8_t)(TRAZA_KTHREAD_COMM_AT + length + 1) };
	traza_put24(thread->context, (uint32_t)pid);
	traza_put24(thread->context + 3, (uint32_t)tid);
	memcpy(thread->context + TRAZA_KTHREAD_COMM_AT, comm, length);
}

const struct traza_kthread *traza_kthreads_put(struct traza_kthreads *threads,
					       const struct traza_kthread *thread)
{
	struct traza_kthread *set = threads->sets[(uint32_t)thread->tid % TRAZA_KTHREAD_SETS];
	size_t way = 0;

	/* It takes its own place, or else that of the one that came first. */
	while (way < TRAZA_KTHREAD_WAYS - 1 && set[way].tid != thread->tid)
		way++;
	memmove(set + 1, set, way * sizeof(*set));
	*set = *thread;
	return set;
}

/* Returns the length of the start of the file, which is NUL-terminated. */
static size_t read_start(int32_t tid, const char *name, char *text, size_t size)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", tid, name);

	TRAZA_AUTO(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? 0 : read(fd, text, size - 1);

	text[MAX(got, 0)] = '\0';
	return (size_t)MAX(got, 0);
}

const struct traza_kthread *traza_kthreads_load(struct traza_kthreads *threads, int32_t tid)
{
	struct traza_kthread thread;
	char status[512];
	char comm[80];

	read_start(tid, "status", status, sizeof(status));

	const char *pid = strstr(status, "\nTgid:");
	size_t length = read_start(tid, "comm", comm, sizeof(comm));

	traza_kthread_init(&thread, tid, pid ? (int32_t)strtol(pid + 6, NULL, 10) : -1, comm,
			   length ? length - 1 : 0);
	return traza_kthreads_put(threads, &thread);
}
