/* Planted contention, on every kind of lock and through every way to take one. */
#include "steps.h"

#define ROUNDS 3
#define HOLD_US 15000
#define FREE_TAKES 1000

/* Each is a lock of that name: its type, how it is made, and the holder's, waiter's and last call.
 */
#define MUTEX(X, name, make, wait) \
	X(name, pthread_mutex_t, make, pthread_mutex_lock(l), wait, pthread_mutex_unlock(l))
#define TYPED(X, name, ...) MUTEX(X, name, init_mutex(l, __VA_ARGS__), pthread_mutex_lock(l))
#define RWLOCK(X, name, hold, wait)                                                         \
	X(name, pthread_rwlock_t, (void)l, pthread_rwlock_##hold(l), pthread_rwlock_##wait, \
	  pthread_rwlock_unlock(l))
#define SEMAPHORE(X, name, wait) X(name, sem_t, sem_init(l, 0, 1), sem_wait(l), wait, sem_post(l))
#define C11(X, name, wait) X(name, mtx_t, mtx_init(l, mtx_timed), mtx_lock(l), wait, mtx_unlock(l))
#define MONO CLOCK_MONOTONIC

/* clang-format off */
#define LOCKS(X) \
	MUTEX(X, plain, (void)l, pthread_mutex_lock(l)) \
	MUTEX(X, timed, (void)l, pthread_mutex_timedlock(l, &real)) \
	MUTEX(X, clocked, (void)l, pthread_mutex_clocklock(l, MONO, &mono)) \
	TYPED(X, recursive, PTHREAD_MUTEX_RECURSIVE, 0, 0, 0) \
	TYPED(X, checking, PTHREAD_MUTEX_ERRORCHECK, 0, 0, 0) \
	TYPED(X, adaptive, PTHREAD_MUTEX_ADAPTIVE_NP, 0, 0, 0) \
	TYPED(X, robust, 0, PTHREAD_MUTEX_ROBUST, 0, 0) \
	TYPED(X, inheriting, 0, 0, PTHREAD_PRIO_INHERIT, 0) \
	TYPED(X, shared, 0, 0, 0, PTHREAD_PROCESS_SHARED) \
	RWLOCK(X, rw_read, wrlock, rdlock(l)) \
	RWLOCK(X, rw_timed_read, wrlock, timedrdlock(l, &real)) \
	RWLOCK(X, rw_clocked_read, wrlock, clockrdlock(l, MONO, &mono)) \
	RWLOCK(X, rw_write, rdlock, wrlock(l)) \
	RWLOCK(X, rw_timed_write, rdlock, timedwrlock(l, &real)) \
	RWLOCK(X, rw_clocked_write, wrlock, clockwrlock(l, MONO, &mono)) \
	X(spin, pthread_spinlock_t, pthread_spin_init(l, 0), pthread_spin_lock(l), \
	  pthread_spin_lock(l), pthread_spin_unlock(l)) \
	SEMAPHORE(X, sem_plain, sem_wait(l)) \
	SEMAPHORE(X, sem_timed, sem_timedwait(l, &real)) \
	SEMAPHORE(X, sem_clocked, sem_clockwait(l, MONO, &mono)) \
	C11(X, c11_plain, mtx_lock(l)) \
	C11(X, c11_timed, mtx_timedlock(l, &real))
/* clang-format on */

static struct timespec real;
static struct timespec mono;
static _Atomic pid_t waiter;
static pthread_t thread;
static long long waited;

/* The holder's last call is a jump, so its frame is gone when the lock is released. */
#define DEFINE(name, type, make, hold, wait, release)   \
	static type name;                               \
	static FRAME void *wait_##name(void *l)         \
	{                                               \
		long long start = now_ns();             \
		waiter = gettid();                      \
		CHECK(wait == 0);                       \
		waited += now_ns() - start;             \
		release;                                \
		return NULL;                            \
	}                                               \
	static FRAME void hold_##name(type *l)          \
	{                                               \
		hold;                                   \
		thread = spawn(wait_##name, (void *)l); \
		await_stuck(&waiter);                   \
		usleep(HOLD_US);                        \
		release;                                \
	}                                               \
	static FRAME void contend_##name(type *l)       \
	{                                               \
		make;                                   \
		for (int i = 0; i < FREE_TAKES; i++)    \
			hold, release;                  \
		waited = 0;                             \
		for (int i = 0; i < ROUNDS; i++) {      \
			hold_##name(l);                 \
			pthread_join(thread, NULL);     \
		}                                       \
		say(#name, waited);                     \
	}
#define RUN(name, ...) contend_##name(&name);

LOCKS(DEFINE)

STEP(kinds)
{
	real = in_ms(CLOCK_REALTIME, 600000);
	mono = in_ms(CLOCK_MONOTONIC, 600000);
	LOCKS(RUN)
}

static pthread_mutex_t guarded;
static pthread_cond_t changed;
static mtx_t c11_guarded;
static cnd_t c11_changed;

STEP(conditions)
{
	long long start = now_ns();

	pthread_mutex_lock(&guarded);
	real = in_ms(CLOCK_REALTIME, 100);
	CHECK(pthread_cond_timedwait(&changed, &guarded, &real) == ETIMEDOUT);
	mono = in_ms(CLOCK_MONOTONIC, 100);
	CHECK(pthread_cond_clockwait(&changed, &guarded, MONO, &mono) == ETIMEDOUT);
	pthread_mutex_unlock(&guarded);
	say("changed", now_ns() - start);

	mtx_init(&c11_guarded, mtx_plain);
	cnd_init(&c11_changed);
	start = now_ns();
	mtx_lock(&c11_guarded);
	real = in_ms(CLOCK_REALTIME, 100);
	CHECK(cnd_timedwait(&c11_changed, &c11_guarded, &real) == thrd_timedout);
	mtx_unlock(&c11_guarded);
	say("c11_changed", now_ns() - start);
}

#define THREADS 4
#define TAKES 50000

static pthread_mutex_t busy_mutex;
static pthread_rwlock_t busy_rwlock;
static sem_t busy_semaphore;
static long long changes;

static void *hammer(void *unused)
{
	static pthread_t last;

	for (int i = 0; i < TAKES; i++) {
		pthread_mutex_lock(&busy_mutex);
		changes += last && last != pthread_self();
		last = pthread_self();
		if (i % 1000 == 0)
			usleep(10);
		pthread_mutex_unlock(&busy_mutex);
		(i % 16 ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&busy_rwlock);
		sem_wait(&busy_semaphore);
		sem_post(&busy_semaphore);
		pthread_rwlock_unlock(&busy_rwlock);
	}
	return unused;
}

STEP(storm)
{
	pthread_t threads[THREADS];

	sem_init(&busy_semaphore, 0, 2);
	for (size_t i = 0; i < THREADS; i++)
		threads[i] = spawn(hammer, NULL);
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	say("takes", THREADS * TAKES);
	say("changes", changes);
}

static pthread_rwlock_t crowded;

static FRAME void *read_long(void *unused)
{
	pthread_rwlock_rdlock(&crowded);
	waiter = gettid();
	usleep(200000);
	pthread_rwlock_unlock(&crowded);
	KEEP_FRAME();
	return unused;
}

/* The reader that comes second stays longest. */
STEP(readers)
{
	pthread_rwlock_rdlock(&crowded);
	thread = spawn(read_long, NULL);
	await_stuck(&waiter);
	pthread_rwlock_unlock(&crowded);
	pthread_rwlock_wrlock(&crowded);
	pthread_rwlock_unlock(&crowded);
	pthread_join(thread, NULL);
}

static pthread_mutex_t barged;

static FRAME void hold_briefly(void)
{
	pthread_mutex_lock(&barged);
	pthread_mutex_unlock(&barged);
}

static FRAME void *wait_barged(void *unused)
{
	waiter = gettid();
	hold_briefly();
	return unused;
}

/* The long hold is not the last before the waiter wakes. */
STEP(barging)
{
	pthread_mutex_lock(&barged);
	thread = spawn(wait_barged, NULL);
	await_stuck(&waiter);
	usleep(200000);
	pthread_mutex_unlock(&barged);
	for (int i = 0; i < 100; i++)
		hold_briefly();
	pthread_join(thread, NULL);
}
