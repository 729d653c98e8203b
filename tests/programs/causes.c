/*
 * Plants one slow instance, of a known cause, among the quick ones of each scope, and prints
 * "NAME NANOSECONDS TID" for each: its size as measured here, and the thread to blame. Its threads
 * are real-time where that is allowed, so that other work on the machine takes nothing from them.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include <traza.h>

#define MS 1000000
#define PLANTED (40 * MS)
#define INSTANCES 9
#define SLOW 5

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
static sem_t ready, go;
static int fifo, pipe_ends[2];
static pid_t culprit;

static int64_t now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

__attribute__((noipa)) int64_t spin(int64_t ns)
{
	int64_t start = now(CLOCK_MONOTONIC);

	while (now(CLOCK_MONOTONIC) - start < ns)
		;
	return now(CLOCK_MONOTONIC) - start;
}

static void need(int ok)
{
	if (!ok)
		abort();
}

static void become(const char *name, int priority)
{
	pthread_setname_np(pthread_self(), name);
	pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ priority });
}

/* Waits until the slow instance is under way. */
static void stand_by(const char *name, int priority)
{
	become(name, priority);
	culprit = gettid();
	sem_post(&ready);
	sem_wait(&go);
}

static void *hog(void *unused)
{
	stand_by("hog", 3);
	spin(PLANTED);
	return unused;
}

static void *writer(void *unused)
{
	stand_by("writer", 1);
	usleep(PLANTED / 1000);
	need(write(fifo, "x", 1) == 1);
	return unused;
}

static void *holder(void *unused)
{
	pthread_mutex_lock(&ledger);
	stand_by("holder", 1);
	{
		traza_scope(app, audit);
		spin(PLANTED);
	}
	pthread_mutex_unlock(&ledger);
	return unused;
}

static void *backend(void *unused)
{
	stand_by("backend", 1);
	{
		traza_scope(app, compute);
		spin(PLANTED);
	}
	need(write(pipe_ends[1], "x", 1) == 1);
	return unused;
}

static void *proxy(void *unused)
{
	pthread_t thread;
	char byte;

	become("proxy", 1);
	pthread_create(&thread, NULL, backend, NULL);
	need(read(pipe_ends[0], &byte, 1) == 1 && write(fifo, &byte, 1) == 1);
	pthread_join(thread, NULL);
	return unused;
}

static void *finisher(void *unused)
{
	stand_by("finisher", 3);
	spin(MS);
	traza_end(app, job, (id, SLOW));
	return unused;
}

static void loop(void)
{
	spin(PLANTED);
}

/* The hog has the higher priority on the same CPU, so it runs at once. */
static void be_preempted(void)
{
}

static void read_fifo(void)
{
	traza_scope(app, fetch);
	char byte;

	need(read(fifo, &byte, 1) == 1);
}

static void take_lock(void)
{
	pthread_mutex_lock(&ledger);
	pthread_mutex_unlock(&ledger);
}

static void touch_pages(void)
{
	size_t size = 4096 * 1000;
	char *pages = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(pages, size, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < size; at += 4096)
		pages[at] = 1;
}

static void plant(const char *name, void *(*helper)(void *), void (*delay)(void))
{
	int64_t size = 0;
	pthread_t thread;

	culprit = 0;
	if (helper) {
		pthread_create(&thread, NULL, helper, NULL);
		sem_wait(&ready);
	}
	for (int n = 0; n < INSTANCES; n++) {
		traza_scope(app, request, name, n);
		spin(MS / 5);
		if (n != SLOW)
			continue;
		size = -now(CLOCK_MONOTONIC);
		if (helper)
			sem_post(&go);
		delay();
		size += now(CLOCK_MONOTONIC);
	}
	if (helper)
		pthread_join(thread, NULL);
	printf("%s %lld %d\n", name, (long long)size, culprit);
}

static void hand_over(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, finisher, NULL);
	sem_wait(&ready);
	traza_begin(app, job, (id, SLOW));

	int64_t size = spin(PLANTED / 4);

	sem_post(&go);
	pthread_join(thread, NULL);
	printf("job %lld %d\n", (long long)size, culprit);
}

int main(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	need(sched_setaffinity(0, sizeof(one), &one) == 0);
	become("server", 2);
	sem_init(&ready, 0, 0);
	sem_init(&go, 0, 0);
	mkfifo("replies", 0600);
	need((fifo = open("replies", O_RDWR)) >= 0 && pipe(pipe_ends) == 0);
	unlink("replies");
	plant("loop", NULL, loop);
	plant("cpu", hog, be_preempted);
	plant("read", writer, read_fifo);
	plant("lock", holder, take_lock);
	plant("chain", proxy, read_fifo);
	plant("faults", NULL, touch_pages);
	hand_over();
	return 0;
}
