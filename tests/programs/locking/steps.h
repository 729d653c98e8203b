/* A program that knows nothing of Traza. Its arguments name steps, which print "NAME NUMBER" lines.
 */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define FRAME __attribute__((noipa))
#define KEEP_FRAME() __asm__ volatile("") /* after a call, so that it is no jump */
#define CHECK(condition) \
	((condition) ? (void)0 : (fprintf(stderr, "%s:%d\n", __FILE__, __LINE__), abort()))

#define STEP(name)                                                \
	static void name(void);                                   \
	__attribute__((constructor)) static void add_##name(void) \
	{                                                         \
		add_step(#name, name);                            \
	}                                                         \
	static FRAME void name(void)

void add_step(const char *name, void (*run)(void));
void say(const char *name, long long number);
long long now_ns(void);
struct timespec in_ms(clockid_t clock, long ms);
pthread_t spawn(void *(*run)(void *), void *argument);
void init_mutex(pthread_mutex_t *mutex, int type, int robust, int protocol, int shared);

/* A thread stores its id just before a call that waits. This returns once it sleeps or spins. */
void await_stuck(_Atomic pid_t *tid);
