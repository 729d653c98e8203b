#include "preload/call.h"

#include <errno.h>
#include <string.h>

#include "preload/holds.h"
#include "preload/order.h"

#define READERS_SHIFT 3 /* the bits of __readers below its count */

bool traza_call_is_doubtful(clockid_t clock, const void *deadline, size_t size)
{
	long ns = deadline ? ((const struct timespec *)deadline)->tv_nsec : 0;

#ifdef TRAZA_TIME64
	if (deadline && size == sizeof(struct traza_timespec64))
		ns = (long)((const struct traza_timespec64 *)deadline)->tv_nsec;
#endif
	(void)size;
	return ns < 0 || ns >= TRAZA_NS_PER_SEC ||
	       (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC);
}

static int make_with_mutex(const struct traza_call *call, void *real, void *address, void *mutex)
{
	if (call->form == TRAZA_CALL_CLOCK)
		return ((int (*)(void *, void *, clockid_t, const void *))real)(
			address, mutex, call->clock, call->deadline);
	if (call->form == TRAZA_CALL_TIMED)
		return ((int (*)(void *, void *, const void *))real)(address, mutex,
								     call->deadline);
	return ((int (*)(void *, void *))real)(address, mutex);
}

int traza_call_make(const struct traza_call *call, void *address, pthread_mutex_t *mutex)
{
	void *real;
	int result;

	memcpy(&real, call->real, sizeof(real));
	if (mutex)
		return make_with_mutex(call, real, address, mutex);
	if (call->form == TRAZA_CALL_CLOCK)
		result = ((int (*)(void *, clockid_t, const void *))real)(address, call->clock,
									  call->deadline);
	else if (call->form == TRAZA_CALL_TIMED)
		result = ((int (*)(void *, const void *))real)(address, call->deadline);
	else
		result = ((int (*)(void *))real)(address);
	return result < 0 ? errno : result;
}

static bool has_it(int result)
{
	return result == 0 || result == EOWNERDEAD;
}

static bool found_taken(const struct traza_object *object, int result)
{
	return result == (object->kind == TRAZA_LOCK_SEMAPHORE ? EAGAIN : EBUSY);
}

static void interrupted(void *wait)
{
	traza_wait_end(wait, TRAZA_LOCK_INTERRUPTED);
}

static TRAZA_NOINLINE int wait_for(const struct traza_call *call, const struct traza_object *object,
				   enum traza_lock_mode mode)
{
	struct _pthread_cleanup_buffer cleanup;
	struct traza_wait wait;

	traza_wait_begin(&wait, object, mode, call->deadline != NULL);
	if (object->kind == TRAZA_LOCK_MUTEX && (object->flags & TRAZA_LOCK_FLAG_PROCESS_SHARED))
		wait.holder = (uint32_t)((pthread_mutex_t *)object->address)->__data.__owner;
	_pthread_cleanup_push(&cleanup, interrupted, &wait);

	int result = traza_call_make(call, object->address, NULL);

	_pthread_cleanup_pop(&cleanup, false);
	if (has_it(result))
		traza_wait_end(&wait, TRAZA_LOCK_ACQUIRED);
	else if (result == ETIMEDOUT)
		traza_wait_end(&wait, TRAZA_LOCK_TIMEOUT);
	else if (result == EINTR || result == ENOTRECOVERABLE)
		traza_wait_end(&wait, TRAZA_LOCK_INTERRUPTED);
	else
		traza_wait_drop(&wait);
	return result;
}

static bool is_nested(const struct traza_object *object)
{
	return (object->flags & TRAZA_LOCK_FLAG_RECURSIVE) &&
	       ((pthread_mutex_t *)object->address)->__data.__count > 1;
}

/*
 * ThreadSanitizer learns nothing of the order of locks from a try, so for its sake the lock is only
 * looked at. Gives EBUSY if it seems taken, and else EINVAL, for the call to be made as it is.
 */
static int glance(const struct traza_object *object, enum traza_lock_mode mode)
{
	const volatile pthread_mutex_t *mutex = object->address;
	const volatile pthread_rwlock_t *rwlock = object->address;
	bool taken;

	if (object->kind == TRAZA_LOCK_RWLOCK)
		taken = rwlock->__data.__cur_writer ||
			(mode == TRAZA_LOCK_EXCLUSIVE && rwlock->__data.__readers >> READERS_SHIFT);
	else
		taken = mutex->__data.__owner &&
			((uint32_t)mutex->__data.__owner != traza_taker.tid ||
			 !(object->flags & TRAZA_LOCK_FLAG_RECURSIVE));
	return taken ? EBUSY : EINVAL;
}

int traza_call_acquire(const struct traza_call *call, const struct traza_object *object,
		       enum traza_lock_mode mode, int (*attempt)(void *address))
{
	bool blocks = call->form != TRAZA_CALL_TRY && !call->doubtful;
	uint32_t stack = traza_preload.order ? traza_order_ask(object, mode, blocks) : 0;
	bool glances = traza_preload.sanitized && object->kind <= TRAZA_LOCK_RWLOCK;
	int result = !blocks ? EINVAL : glances ? glance(object, mode) : attempt(object->address);

	if (found_taken(object, result))
		result = wait_for(call, object, mode);
	else if (!has_it(result))
		result = traza_call_make(call, object->address, NULL);

	if (has_it(result) && is_nested(object))
		traza_hold_nest(object);
	else if (has_it(result))
		traza_hold_take(object, mode, stack);
	else if (call->form == TRAZA_CALL_TRY && found_taken(object, result))
		traza_hold_miss(object);
	return result;
}
