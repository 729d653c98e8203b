/* pthread_cond_t and cnd_t. A wait ends the hold of its mutex, and begins another as it returns. */
#include <errno.h>

#include "preload/holds.h"
#include "preload/mutex.h"
#include "preload/order.h"

#ifdef TRAZA_OLD_GLIBC
#define CONDITION_FUNCTION(name, ...)                                             \
	TRAZA_EXPORT int traza_new_##name(__VA_ARGS__);                           \
	TRAZA_EXPORT_AS(traza_new_##name, "pthread_cond_" #name "@@GLIBC_2.3.2"); \
	int traza_new_##name(__VA_ARGS__)
#define OLD_CONDITION_FUNCTION(name, ...)                                             \
	TRAZA_EXPORT int traza_old_##name(__VA_ARGS__);                               \
	TRAZA_EXPORT_AS(traza_old_##name, "pthread_cond_" #name "@" TRAZA_OLD_GLIBC); \
	int traza_old_##name(__VA_ARGS__)
#else
#define CONDITION_FUNCTION(name, ...) TRAZA_EXPORT int pthread_cond_##name(__VA_ARGS__)
#endif

struct pause {
	struct traza_wait wait;
	struct traza_object mutex;
	bool released;
	uint32_t stack;
};

static struct traza_object object_of(void *condition, struct traza_caller caller)
{
	return (struct traza_object){ condition, NULL, TRAZA_LOCK_CONDITION, 0, caller };
}

static void resume(struct pause *pause, int result)
{
	if (result == 0 || result == EOWNERDEAD)
		traza_wait_end(&pause->wait, TRAZA_LOCK_ACQUIRED);
	else if (result == ETIMEDOUT || result == ECANCELED)
		traza_wait_end(&pause->wait, TRAZA_LOCK_TIMEOUT);
	else
		traza_wait_drop(&pause->wait);
	if (pause->released && result != ENOTRECOVERABLE && traza_taker_admit())
		traza_hold_take(&pause->mutex, TRAZA_LOCK_EXCLUSIVE, pause->stack);
}

/* libc has taken the mutex back by now. */
static void cancelled(void *pause)
{
	resume(pause, ECANCELED);
}

static int wait_on(void *condition, void *mutex, const struct traza_call *call,
		   struct traza_caller caller)
{
	if (!traza_taker_admit() || call->doubtful)
		return traza_call_make(call, condition, mutex);

	struct traza_object object = object_of(condition, caller);
	struct _pthread_cleanup_buffer cleanup;
	struct pause pause;

	pause.mutex = traza_mutex_object(mutex, caller);
	pause.released = traza_mutex_release(&pause.mutex);
	pause.stack = pause.released && traza_preload.order
			      ? traza_order_ask(&pause.mutex, TRAZA_LOCK_EXCLUSIVE, true)
			      : 0;
	traza_wait_begin(&pause.wait, &object, TRAZA_LOCK_EXCLUSIVE, call->deadline != NULL);
	_pthread_cleanup_push(&cleanup, cancelled, &pause);

	int result = traza_call_make(call, condition, mutex);

	_pthread_cleanup_pop(&cleanup, false);
	resume(&pause, result);
	return result;
}

static int init(__typeof__(pthread_cond_init) **real, pthread_cond_t *condition,
		const pthread_condattr_t *attributes, struct traza_caller caller)
{
	bool counting = traza_taker_admit();
	int result = (*real)(condition, attributes);
	struct traza_object object = object_of(condition, caller);

	if (counting && result == 0)
		traza_directory_add(&object);
	return result;
}

static int destroy(__typeof__(pthread_cond_destroy) **real, pthread_cond_t *condition)
{
	if (traza_taker_admit())
		traza_directory_remove(condition);
	return (*real)(condition);
}

CONDITION_FUNCTION(init, pthread_cond_t *condition, const pthread_condattr_t *attributes)
{
	return init(&traza_real.pthread_cond_init, condition, attributes, TRAZA_CALLER());
}

CONDITION_FUNCTION(destroy, pthread_cond_t *condition)
{
	return destroy(&traza_real.pthread_cond_destroy, condition);
}

CONDITION_FUNCTION(wait, pthread_cond_t *condition, pthread_mutex_t *mutex)
{
	return wait_on(condition, mutex, TRAZA_CALL(pthread_cond_wait, PLAIN), TRAZA_CALLER());
}

#define WAIT_UNTIL(real, form, clock) \
	wait_on(condition, mutex, TRAZA_CALL_UNTIL(real, form, clock, deadline), TRAZA_CALLER())

CONDITION_FUNCTION(timedwait, pthread_cond_t *condition, pthread_mutex_t *mutex,
		   const struct timespec *deadline)
{
	return WAIT_UNTIL(pthread_cond_timedwait, TIMED, CLOCK_REALTIME);
}

TRAZA_EXPORT int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
					clockid_t clock, const struct timespec *deadline)
{
	return WAIT_UNTIL(pthread_cond_clockwait, CLOCK, clock);
}

TRAZA_EXPORT int cnd_init(cnd_t *condition)
{
	bool counting = traza_taker_admit();
	int result = traza_real.cnd_init(condition);
	struct traza_object object = object_of(condition, TRAZA_CALLER());

	if (counting && result == thrd_success)
		traza_directory_add(&object);
	return result;
}

TRAZA_EXPORT void cnd_destroy(cnd_t *condition)
{
	destroy(&traza_real.pthread_cond_destroy, (pthread_cond_t *)condition);
}

TRAZA_EXPORT int cnd_wait(cnd_t *condition, mtx_t *mutex)
{
	return traza_c11_result(
		wait_on(condition, mutex, TRAZA_CALL(pthread_cond_wait, PLAIN), TRAZA_CALLER()));
}

TRAZA_EXPORT int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *deadline)
{
	return traza_c11_result(WAIT_UNTIL(pthread_cond_timedwait, TIMED, CLOCK_REALTIME));
}

#ifdef TRAZA_OLD_GLIBC
OLD_CONDITION_FUNCTION(init, pthread_cond_t *condition, const pthread_condattr_t *attributes)
{
	return init(&traza_real.old_cond_init, condition, attributes, TRAZA_CALLER());
}

OLD_CONDITION_FUNCTION(destroy, pthread_cond_t *condition)
{
	return destroy(&traza_real.old_cond_destroy, condition);
}

OLD_CONDITION_FUNCTION(wait, pthread_cond_t *condition, pthread_mutex_t *mutex)
{
	return wait_on(condition, mutex, TRAZA_CALL(old_cond_wait, PLAIN), TRAZA_CALLER());
}

OLD_CONDITION_FUNCTION(timedwait, pthread_cond_t *condition, pthread_mutex_t *mutex,
		       const struct timespec *deadline)
{
	return WAIT_UNTIL(old_cond_timedwait, TIMED, CLOCK_REALTIME);
}
#endif

#ifdef TRAZA_TIME64
#define TIME64_FUNCTION(name, ...)                                        \
	TRAZA_EXPORT int name(void *condition, void *mutex, __VA_ARGS__); \
	int name(void *condition, void *mutex, __VA_ARGS__)

TIME64_FUNCTION(__pthread_cond_timedwait64, const struct traza_timespec64 *deadline)
{
	return WAIT_UNTIL(__pthread_cond_timedwait64, TIMED, CLOCK_REALTIME);
}

TIME64_FUNCTION(__pthread_cond_clockwait64, clockid_t clock,
		const struct traza_timespec64 *deadline)
{
	return WAIT_UNTIL(__pthread_cond_clockwait64, CLOCK, clock);
}

TIME64_FUNCTION(__cnd_timedwait64, const struct traza_timespec64 *deadline)
{
	return traza_c11_result(WAIT_UNTIL(__pthread_cond_timedwait64, TIMED, CLOCK_REALTIME));
}
#endif
