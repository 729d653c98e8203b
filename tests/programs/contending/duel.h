/* Lets one thread wait for a lock that another holds, on cue, however busy the machine is. */
#pragma once

#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))
/* Keeps the call before it from becoming a jump, which would leave no frame. */
#define STAY() __asm__ volatile("" ::: "memory")

static int asking; /* the thread that is about to ask for the lock */
static int held;
static uint64_t waited_ns;

static inline uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline int take_cue(int *cue)
{
	int value;

	while (!(value = __atomic_exchange_n(cue, 0, __ATOMIC_SEQ_CST)))
		usleep(500);
	return value;
}

static inline void give_cue(int *cue)
{
	__atomic_store_n(cue, (int)syscall(SYS_gettid), __ATOMIC_SEQ_CST);
}

static inline void await_sleep(int tid)
{
	char path[64], line[512];

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", tid);
	do {
		int fd = open(path, O_RDONLY);
		ssize_t length = read(fd, line, sizeof(line) - 1);

		close(fd);
		line[length > 0 ? length : 0] = '\0';
	} while (!strstr(line, ") S ") && usleep(500) <= 0);
}

/* For the holder: lets the waiter come, and keeps it waiting. */
static inline void keep_waiting(int ms)
{
	give_cue(&held);
	await_sleep(take_cue(&asking));
	usleep(ms * 1000);
}

/* For the waiter: runs @ask once the lock is held, and times it. */
#define TIMED(ask)                              \
	do {                                    \
		take_cue(&held);                \
		give_cue(&asking);              \
		uint64_t begin_ = now_ns();     \
		ask;                            \
		waited_ns += now_ns() - begin_; \
	} while (0)

static inline void *run_function(void *function)
{
	((void (*)(void))function)();
	return NULL;
}

static inline pthread_t spawn(void (*function)(void))
{
	pthread_t thread;

	pthread_create(&thread, NULL, run_function, (void *)function);
	return thread;
}

/* One wait of @waiter for @holder. Returns how long it measured. */
static inline uint64_t duel(void (*waiter)(void), void (*holder)(void))
{
	pthread_t thread = spawn(waiter);

	waited_ns = 0;
	holder();
	pthread_join(thread, NULL);
	return waited_ns;
}
