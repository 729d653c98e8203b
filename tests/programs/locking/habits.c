/* Programs that copy locks, compare them, idle on semaphores, or have very many nested locks. */
#include <stdint.h>

#include "steps.h"

#define CROWD 30000

static pthread_mutex_t pattern;
static pthread_mutex_t *volatile slot;

static FRAME void use_copy(void)
{
	*slot = pattern;
	pthread_mutex_lock(slot);
	pthread_mutex_unlock(slot);
	KEEP_FRAME();
}

static FRAME void use_original(void)
{
	pthread_mutex_init(slot, NULL);
	pthread_mutex_lock(slot);
	pthread_mutex_unlock(slot);
	KEEP_FRAME();
}

STEP(copies)
{
	pthread_mutex_init(&pattern, NULL);
	slot = malloc(sizeof(*slot));
	use_copy();
	use_original();
	use_copy();
}

STEP(compares)
{
	static const pthread_mutex_t fresh_mutex = PTHREAD_MUTEX_INITIALIZER;
	static const pthread_rwlock_t fresh_rwlock = PTHREAD_RWLOCK_INITIALIZER;
	static pthread_mutex_t compared_mutex;
	static pthread_rwlock_t compared_rwlock;

	pthread_mutex_init(&compared_mutex, NULL);
	for (int i = 0; i < 3; i++) {
		pthread_mutex_lock(&compared_mutex);
		pthread_mutex_unlock(&compared_mutex);
		pthread_rwlock_rdlock(&compared_rwlock);
		pthread_rwlock_unlock(&compared_rwlock);
	}
	say("same",
	    !memcmp(compared_mutex.__size, fresh_mutex.__size, sizeof(fresh_mutex)) &&
		    !memcmp(compared_rwlock.__size, fresh_rwlock.__size, sizeof(fresh_rwlock)));
}

static sem_t work;
static _Atomic pid_t idler, blocked;

static void *idle(void *unused)
{
	idler = gettid();
	sem_wait(&work);
	return unused;
}

static void *block_on(void *mutex)
{
	blocked = gettid();
	pthread_mutex_lock(mutex);
	pthread_mutex_unlock(mutex);
	return NULL;
}

static FRAME void make_buckets(pthread_mutex_t *buckets, size_t count)
{
	for (volatile size_t i = 0; i < count; i++)
		pthread_mutex_init(&buckets[i], NULL);
}

/* One thread idles for longer than another waits for one of eight locks. */
STEP(idle_worker)
{
	pthread_mutex_t *buckets = calloc(8, sizeof(*buckets));

	sem_init(&work, 0, 0);
	make_buckets(buckets, 8);
	for (int i = 0; i < 8; i++) {
		pthread_mutex_lock(&buckets[i]);
		if (i != 5)
			pthread_mutex_unlock(&buckets[i]);
	}

	pthread_t worker = spawn(idle, NULL);

	await_stuck(&idler);

	pthread_t waiter = spawn(block_on, &buckets[5]);

	await_stuck(&blocked);
	pthread_mutex_unlock(&buckets[5]);
	pthread_join(waiter, NULL);
	sem_post(&work);
	pthread_join(worker, NULL);
	say("hot", (long long)(uintptr_t)&buckets[5]);
}

static void take_both(pthread_mutex_t *outer, pthread_mutex_t *inner)
{
	pthread_mutex_lock(outer);
	pthread_mutex_lock(inner);
	pthread_mutex_unlock(inner);
	pthread_mutex_unlock(outer);
}

/* More pairs than the table holds, and after them the one inversion. */
STEP(crowded_order)
{
	static pthread_mutex_t tally, journal;
	pthread_mutex_t *buckets = calloc(CROWD, sizeof(*buckets));

	make_buckets(buckets, CROWD);
	for (size_t i = 0; i < CROWD; i++) {
		take_both(&buckets[i], &tally);
		take_both(&buckets[i], &journal);
	}
	take_both(&journal, &buckets[CROWD - 1]);
}

static pthread_mutex_t knife, spoon;
static pthread_barrier_t seated;
static _Atomic pid_t diners[2];

static void *dine(void *first)
{
	pthread_mutex_lock(first);
	pthread_barrier_wait(&seated);
	diners[first == &knife] = gettid();
	pthread_mutex_lock(first == &knife ? &spoon : &knife);
	return NULL;
}

STEP(watchdog)
{
	pthread_barrier_init(&seated, NULL, 2);
	spawn(dine, &knife);
	spawn(dine, &spoon);
	await_stuck(&diners[0]);
	await_stuck(&diners[1]);
	usleep(110000);
	exit(0);
}

STEP(exec_listed)
{
	CHECK(execlp("./none", "none", NULL) == -1 && errno == ENOENT);
	if (fork() == 0)
		execl("/bin/echo", "echo", "listed", "1", NULL);
	wait(NULL);
	if (fork() == 0)
		execlp("echo", "echo", "searched", "2", NULL);
	wait(NULL);
	execle("/bin/sh", "sh", "-c", "echo given $N", NULL, (char *[]){ "N=3", NULL });
}
