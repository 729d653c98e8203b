/* The functions that this library stands in front of, as the next library has them. */
#pragma once

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <spawn.h>
#include <threads.h>

#include "base/util.h"

/* With no version, a symbol takes calls to every version of its name. */
#define TRAZA_EXPORT __attribute__((visibility("default")))

/* Where versions of a name differ, @function takes the calls to @symbol alone: "name@VERSION". */
#define TRAZA_EXPORT_AS(function, symbol) __asm__(".symver " #function "," symbol)

/* clang-format off */

/* A 32-bit program that was built with a 64-bit time_t calls these. */
#if __TIMESIZE == 32 && __GLIBC_PREREQ(2, 34)
#define TRAZA_TIME64
struct traza_timespec64 {
	int64_t tv_sec;
	int64_t tv_nsec; /* its upper half is padding */
};
#define TRAZA_REAL_TIME64(X)								\
	X(__pthread_mutex_timedlock64) X(__pthread_mutex_clocklock64)			\
	X(__pthread_rwlock_timedrdlock64) X(__pthread_rwlock_clockrdlock64)		\
	X(__pthread_rwlock_timedwrlock64) X(__pthread_rwlock_clockwrlock64)		\
	X(__pthread_cond_timedwait64) X(__pthread_cond_clockwait64)			\
	X(__sem_timedwait64) X(__sem_clockwait64)
#else
#define TRAZA_REAL_TIME64(X)
#endif

/* Mutexes come first: should dlsym() allocate, the allocator finds them known. */
#define TRAZA_REAL_TYPED(X)								\
	X(pthread_mutex_lock) X(pthread_mutex_trylock) X(pthread_mutex_unlock)		\
	X(pthread_mutex_init) X(pthread_mutex_destroy) X(pthread_mutex_timedlock)	\
	X(pthread_rwlock_init) X(pthread_rwlock_destroy) X(pthread_rwlock_unlock)	\
	X(pthread_rwlock_rdlock) X(pthread_rwlock_tryrdlock)				\
	X(pthread_rwlock_wrlock) X(pthread_rwlock_trywrlock)				\
	X(pthread_spin_init) X(pthread_spin_destroy) X(pthread_spin_unlock)		\
	X(pthread_spin_lock) X(pthread_spin_trylock)					\
	X(pthread_cond_init) X(pthread_cond_destroy)					\
	X(pthread_cond_wait) X(pthread_cond_timedwait)					\
	X(sem_init) X(sem_destroy) X(sem_open)					\
	X(sem_wait) X(sem_trywait) X(sem_post)						\
	X(mtx_init) X(cnd_init) X(dlclose)						\
	X(pthread_setschedparam) X(sched_setscheduler)					\
	X(execve) X(execv) X(execvp) X(execvpe) X(fexecve) X(posix_spawn) X(posix_spawnp)

/* These are only ever called through a struct traza_call. */
#define TRAZA_REAL_UNTYPED(X)								\
	X(pthread_mutex_clocklock) X(pthread_cond_clockwait)				\
	X(pthread_rwlock_timedrdlock) X(pthread_rwlock_clockrdlock)			\
	X(pthread_rwlock_timedwrlock) X(pthread_rwlock_clockwrlock)			\
	X(sem_timedwait) X(sem_clockwait) TRAZA_REAL_TIME64(X)

#define TRAZA_REAL_TYPED_MEMBER(name) __typeof__(name) *(name);
#define TRAZA_REAL_UNTYPED_MEMBER(name) void *(name);

struct traza_real {
	TRAZA_REAL_TYPED(TRAZA_REAL_TYPED_MEMBER)
	TRAZA_REAL_UNTYPED(TRAZA_REAL_UNTYPED_MEMBER)
	/* Those of TRAZA_OLD_GLIBC, whose condition is a pointer to a present one. */
	__typeof__(pthread_cond_init) *old_cond_init;
	__typeof__(pthread_cond_destroy) *old_cond_destroy;
	void *old_cond_wait;
	void *old_cond_timedwait;
};

/* clang-format on */

extern __attribute__((visibility("hidden"))) struct traza_real traza_real;

/* Fills that in, unless it has been. Any thread may call it at any time. */
void traza_real_resolve(void);
