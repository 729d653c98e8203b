/* Usage: locking KIND PAIRS. Prints the nanoseconds of one free lock and unlock, or one clock read.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>

#include "timing.h"

/* Many and short, so that few of them span a time when the thread is not running. */
#define BURSTS 1001

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spinlock;
static sem_t semaphore;
static volatile unsigned long long sink;

/* The one that Traza uses. */
static inline unsigned long long read_clock(void)
{
#if defined(__x86_64__) || defined(__i386__)
	return __builtin_ia32_rdtsc();
#else
	return (unsigned long long)now_ns();
#endif
}

#define LOOP(name, first, second)                  \
	static void name(long pairs)               \
	{                                          \
		for (long i = 0; i < pairs; i++) { \
			first;                     \
			second;                    \
		}                                  \
	}

LOOP(clock_reads, sink = read_clock(), (void)0)
LOOP(mutexes, pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex))
LOOP(reads, pthread_rwlock_rdlock(&rwlock), pthread_rwlock_unlock(&rwlock))
LOOP(writes, pthread_rwlock_wrlock(&rwlock), pthread_rwlock_unlock(&rwlock))
LOOP(spins, pthread_spin_lock(&spinlock), pthread_spin_unlock(&spinlock))
LOOP(semaphores, sem_wait(&semaphore), sem_post(&semaphore))

static void *idle(void *unused)
{
	return unused;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(long pairs);
	} kinds[] = { { "clock", clock_reads }, { "mutex", mutexes }, { "read", reads },
		      { "write", writes },	{ "spin", spins },    { "semaphore", semaphores } };
	double times[BURSTS];
	pthread_t thread;

	/* libc leaves out its atomic instructions until there has been a second thread. */
	pthread_create(&thread, NULL, idle, NULL);
	pthread_join(thread, NULL);
	pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE);
	sem_init(&semaphore, 0, 1);
	for (size_t i = 0; argc == 3 && i < sizeof(kinds) / sizeof(kinds[0]); i++) {
		if (strcmp(argv[1], kinds[i].name) != 0)
			continue;
		for (size_t burst = 0; burst < BURSTS; burst++) {
			double start = now_ns();

			kinds[i].run(atol(argv[2]));
			times[burst] = (now_ns() - start) / (double)atol(argv[2]);
		}
		printf("%f\n", median(times, BURSTS));
		return 0;
	}
	return 2;
}
