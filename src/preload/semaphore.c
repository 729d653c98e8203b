/* sem_t. One that begins at 1 is taken for a lock, as Python's locks are. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>

#include "preload/call.h"
#include "preload/holds.h"

/* On i386, these names have a version from before 1999 with another layout, which is left alone. */
#ifdef __i386__
#define SEMAPHORE_FUNCTION(name, ...)                                       \
	TRAZA_EXPORT int traza_new_##name(__VA_ARGS__);                     \
	TRAZA_EXPORT_AS(traza_new_##name, #name "@GLIBC_2.1");              \
	TRAZA_EXPORT extern __typeof__(traza_new_##name) traza_newer_##name \
		__attribute__((alias("traza_new_" #name)));                 \
	TRAZA_EXPORT_AS(traza_newer_##name, #name "@@GLIBC_2.34");          \
	int traza_new_##name(__VA_ARGS__)
#else
#define SEMAPHORE_FUNCTION(name, ...) TRAZA_EXPORT int name(__VA_ARGS__)
#endif

static struct traza_object object_of(sem_t *semaphore, struct traza_caller caller)
{
	return (struct traza_object){ semaphore, NULL, TRAZA_LOCK_SEMAPHORE,
				      TRAZA_LOCK_FLAG_COUNTING, caller };
}

/* @value is -1 if it is not known. */
static void add(sem_t *semaphore, bool shared, long value, struct traza_caller caller)
{
	struct traza_object object = object_of(semaphore, caller);

	object.flags = (shared ? TRAZA_LOCK_FLAG_PROCESS_SHARED : 0) |
		       (value == 1 ? 0 : TRAZA_LOCK_FLAG_COUNTING) |
		       (value == 0 ? TRAZA_LOCK_FLAG_SIGNAL : 0);
	traza_directory_add(&object);
}

static int attempt(void *semaphore)
{
	return traza_real.sem_trywait(semaphore) == 0 ? 0 : errno;
}

static TRAZA_NOINLINE int take_slowly(sem_t *semaphore, const struct traza_call *call,
				      struct traza_caller caller)
{
	struct traza_object object = object_of(semaphore, caller);
	int saved_errno = errno;
	int result = traza_taker_admit()
			     ? traza_call_acquire(call, &object, TRAZA_LOCK_EXCLUSIVE, attempt)
			     : traza_call_make(call, semaphore, NULL);

	errno = result ? result : saved_errno;
	return result ? -1 : 0;
}

TRAZA_INLINE int take(sem_t *semaphore, const struct traza_call *call, struct traza_caller caller)
{
	if (!traza_taker_is_fast() || call->doubtful)
		return take_slowly(semaphore, call, caller);

	uint32_t guess = traza_directory_guess(semaphore);
	int saved_errno = *traza_taker.error;

	if (TRAZA_UNLIKELY(traza_real.sem_trywait(semaphore) != 0)) {
		*traza_taker.error = saved_errno;
		return take_slowly(semaphore, call, caller);
	}
	if ((traza_record_at(guess)->flags & TRAZA_LOCK_FLAG_COUNTING) ||
	    !traza_hold_take_fast(semaphore, guess, TRAZA_LOCK_EXCLUSIVE, caller))
		traza_hold_take_after_all(object_of(semaphore, caller), TRAZA_LOCK_EXCLUSIVE);
	return 0;
}

static TRAZA_NOINLINE void release_slowly(sem_t *semaphore, struct traza_caller caller)
{
	struct traza_object object = object_of(semaphore, caller);

	if (traza_taker_admit())
		traza_hold_release(&object, true);
}

/* glibc's sem_wait() and sem_timedwait() act on a cancellation even if they need not wait. */
TRAZA_INLINE int take_or_cancel(sem_t *semaphore, const struct traza_call *call,
				struct traza_caller caller)
{
	if (!call->doubtful)
		pthread_testcancel();
	return take(semaphore, call, caller);
}

SEMAPHORE_FUNCTION(sem_init, sem_t *semaphore, int shared, unsigned int value)
{
	bool counting = traza_taker_admit();
	int result = traza_real.sem_init(semaphore, shared, value);

	if (counting && result == 0)
		add(semaphore, shared, (long)value, TRAZA_CALLER());
	return result;
}

SEMAPHORE_FUNCTION(sem_destroy, sem_t *semaphore)
{
	if (traza_taker_admit())
		traza_directory_remove(semaphore);
	return traza_real.sem_destroy(semaphore);
}

SEMAPHORE_FUNCTION(sem_wait, sem_t *semaphore)
{
	return take_or_cancel(semaphore, TRAZA_CALL(sem_wait, PLAIN), TRAZA_CALLER());
}

SEMAPHORE_FUNCTION(sem_trywait, sem_t *semaphore)
{
	return take(semaphore, TRAZA_CALL(sem_trywait, TRY), TRAZA_CALLER());
}

SEMAPHORE_FUNCTION(sem_post, sem_t *semaphore)
{
	if (!traza_taker_is_fast() ||
	    !traza_hold_release_fast(semaphore, traza_directory_guess(semaphore)))
		release_slowly(semaphore, TRAZA_CALLER());
	return traza_real.sem_post(semaphore);
}

TRAZA_EXPORT sem_t *sem_open(const char *name, int flags, ...)
{
	bool counting = traza_taker_admit();
	unsigned int value = 0;
	mode_t mode = 0;
	va_list rest;

	va_start(rest, flags);
	if (flags & O_CREAT) {
		mode = va_arg(rest, mode_t);
		value = va_arg(rest, unsigned int);
	}
	va_end(rest);

	sem_t *semaphore = traza_real.sem_open(name, flags, mode, value);

	if (counting && semaphore != SEM_FAILED)
		add(semaphore, true, flags & O_CREAT ? (long)value : -1, TRAZA_CALLER());
	return semaphore;
}

TRAZA_DEFINE_TIMED(sem_timedwait, sem_t, timespec, take_or_cancel)
TRAZA_DEFINE_CLOCKED(sem_clockwait, sem_t, timespec, take)

#ifdef TRAZA_TIME64
TRAZA_DEFINE_TIMED(__sem_timedwait64, sem_t, traza_timespec64, take_or_cancel)
TRAZA_DEFINE_CLOCKED(__sem_clockwait64, sem_t, traza_timespec64, take)
#endif
