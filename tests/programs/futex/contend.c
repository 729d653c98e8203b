/*
 * Plants waits of known length for `traza locks -p`. It says "ready", does one step for each line
 * of its input, and prints the nanoseconds that were waited in it.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))
#define ROUNDS 5

static struct {
	long entries;
	pthread_mutex_t lock;
} ledger;
static pthread_rwlock_t catalog = PTHREAD_RWLOCK_INITIALIZER;
static pthread_mutex_t left, right, idle_lock;
static pthread_cond_t work_to_do;
static pthread_barrier_t both_hold;
static _Atomic int waiter, idler_id;
static long long waited;

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* Returns once the thread that has put its id in @waiter is in a futex call. */
static void await_sleeper(void)
{
	for (int number = -1; number != SYS_futex; usleep(200)) {
		char text[64];

		snprintf(text, sizeof(text), "/proc/self/task/%d/syscall", waiter);

		FILE *file = waiter ? fopen(text, "r") : NULL;

		if (file && fgets(text, sizeof(text), file))
			number = (int)strtol(text, NULL, 10);
		if (file)
			fclose(file);
	}
	waiter = 0;
}

static APART void add_entry(pthread_mutex_t *lock)
{
	long long begin = now();

	pthread_mutex_lock(lock);
	waited += now() - begin;
	ledger.entries++;
	pthread_mutex_unlock(lock);
}

static APART void *clerk(void *lock)
{
	waiter = gettid();
	add_entry(lock);
	return NULL;
}

static APART void *browse(void *unused)
{
	waiter = gettid();
	pthread_rwlock_rdlock(&catalog);
	pthread_rwlock_unlock(&catalog);
	return unused;
}

static APART void *idler(void *unused)
{
	pthread_mutex_lock(&idle_lock);
	waiter = idler_id = gettid();
	pthread_cond_wait(&work_to_do, &idle_lock);
	pthread_mutex_unlock(&idle_lock);
	return unused;
}

static pthread_t start(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	pthread_create(&thread, NULL, function, argument);
	await_sleeper();
	return thread;
}

static APART void audit(pthread_mutex_t *lock, useconds_t time)
{
	pthread_mutex_lock(lock);

	pthread_t thread = start(clerk, lock);

	usleep(time);
	pthread_mutex_unlock(lock);
	pthread_join(thread, NULL);
}

static APART void contend(void)
{
	pthread_t idle = start(idler, NULL);
	pthread_mutexattr_t inherit;
	pthread_mutex_t *heap = malloc(sizeof(*heap));

	pthread_mutexattr_init(&inherit);
	pthread_mutexattr_setprotocol(&inherit, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(heap, &inherit);
	audit(heap, 1);
	pthread_rwlock_wrlock(&catalog);

	pthread_t reader = start(browse, NULL);

	pthread_rwlock_unlock(&catalog);
	pthread_join(reader, NULL);
	waited = 0;
	for (int i = 0; i < ROUNDS; i++)
		audit(&ledger.lock, 60000);
	pthread_mutex_lock(&idle_lock);
	pthread_cond_signal(&work_to_do);
	while (*(volatile int *)&idle_lock != 2) /* until the idler wants it back */
		usleep(200);
	waiter = idler_id;
	await_sleeper();
	pthread_mutex_unlock(&idle_lock);
	pthread_join(idle, NULL);
	free(heap);
}

static APART void *take_both(void *first)
{
	pthread_mutex_lock(first);
	pthread_barrier_wait(&both_hold);
	while (first == &right && waiter != -1)
		usleep(200);
	waiter = gettid();
	pthread_mutex_lock(first == &left ? &right : &left);
	return NULL;
}

static void deadlock(void)
{
	pthread_t thread;

	pthread_barrier_init(&both_hold, NULL, 2);
	pthread_create(&thread, NULL, take_both, &right);
	start(take_both, &left);
	waiter = -1;
	await_sleeper();
}

int main(void)
{
	char line[32];
	int word = 0;

	setlinebuf(stdout);
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		if (strcmp(line, "deadlock\n") == 0) {
			deadlock();
		} else if (strcmp(line, "flood\n") == 0) {
			for (int i = 0; i < 1000; i++)
				syscall(SYS_futex, &word, 128, 1, NULL);
		} else if (strcmp(line, "fork\n") != 0) {
			contend();
		} else if (fork() == 0) {
			contend();
			printf("%lld\n", waited);
			_exit(0);
		} else {
			wait(NULL);
			continue;
		}
		printf("%lld\n", waited);
	}
	return 7;
}
