/* pthread_rwlock_t. */
#include "preload/call.h"
#include "preload/holds.h"

static struct traza_object object_of(pthread_rwlock_t *lock, struct traza_caller caller)
{
	bool shared = lock->__data.__shared != 0;

	return (struct traza_object){
		lock, shared || traza_preload.unmarked ? NULL : &lock->__data.__pad3,
		TRAZA_LOCK_RWLOCK, shared ? TRAZA_LOCK_FLAG_PROCESS_SHARED : 0, caller
	};
}

static const struct traza_call rdlock_call = { &traza_real.pthread_rwlock_rdlock,
					       TRAZA_CALL_PLAIN };
static const struct traza_call tryrdlock_call = { &traza_real.pthread_rwlock_tryrdlock,
						  TRAZA_CALL_TRY };
static const struct traza_call wrlock_call = { &traza_real.pthread_rwlock_wrlock,
					       TRAZA_CALL_PLAIN };
static const struct traza_call trywrlock_call = { &traza_real.pthread_rwlock_trywrlock,
						  TRAZA_CALL_TRY };

static int try_to_read(void *lock)
{
	return traza_real.pthread_rwlock_tryrdlock(lock);
}

static int try_to_write(void *lock)
{
	return traza_real.pthread_rwlock_trywrlock(lock);
}

static TRAZA_NOINLINE int take_slowly(pthread_rwlock_t *lock, const struct traza_call *call,
				      enum traza_lock_mode mode, struct traza_caller caller)
{
	struct traza_object object = object_of(lock, caller);

	if (!traza_taker_admit())
		return traza_call_make(call, lock, NULL);
	return traza_call_acquire(call, &object, mode,
				  mode == TRAZA_LOCK_SHARED ? try_to_read : try_to_write);
}

TRAZA_INLINE int take(pthread_rwlock_t *lock, const struct traza_call *call,
		      enum traza_lock_mode mode, struct traza_caller caller)
{
	if (!traza_taker_is_fast() || call->doubtful ||
	    TRAZA_UNLIKELY((mode == TRAZA_LOCK_SHARED ? try_to_read : try_to_write)(lock) != 0))
		return take_slowly(lock, call, mode, caller);
	if (!traza_hold_take_fast(lock, lock->__data.__pad3, mode, caller))
		traza_hold_take_after_all(object_of(lock, caller), mode);
	return 0;
}

#define TAKE_TO_READ(lock, call, caller) take(lock, call, TRAZA_LOCK_SHARED, caller)
#define TAKE_TO_WRITE(lock, call, caller) take(lock, call, TRAZA_LOCK_EXCLUSIVE, caller)

static TRAZA_NOINLINE void release_slowly(pthread_rwlock_t *lock, struct traza_caller caller)
{
	struct traza_object object = object_of(lock, caller);

	if (traza_taker_admit())
		traza_hold_release(&object, false);
}

TRAZA_EXPORT int pthread_rwlock_init(pthread_rwlock_t *lock, const pthread_rwlockattr_t *attributes)
{
	bool counting = traza_taker_admit();
	int result = traza_real.pthread_rwlock_init(lock, attributes);
	struct traza_object object = object_of(lock, TRAZA_CALLER());

	if (counting && result == 0)
		traza_directory_add(&object);
	return result;
}

TRAZA_EXPORT int pthread_rwlock_destroy(pthread_rwlock_t *lock)
{
	bool counting = traza_taker_admit();
	int result = traza_real.pthread_rwlock_destroy(lock);

	if (counting && result == 0)
		traza_directory_remove(lock);
	return result;
}

TRAZA_EXPORT int pthread_rwlock_unlock(pthread_rwlock_t *lock)
{
	if (!traza_taker_is_fast() || traza_taker.hold_count > 0 ||
	    !traza_hold_release_fast(lock, lock->__data.__pad3))
		release_slowly(lock, TRAZA_CALLER());
	return traza_real.pthread_rwlock_unlock(lock);
}

TRAZA_EXPORT int pthread_rwlock_rdlock(pthread_rwlock_t *lock)
{
	return TAKE_TO_READ(lock, &rdlock_call, TRAZA_CALLER());
}

TRAZA_EXPORT int pthread_rwlock_tryrdlock(pthread_rwlock_t *lock)
{
	return TAKE_TO_READ(lock, &tryrdlock_call, TRAZA_CALLER());
}

TRAZA_EXPORT int pthread_rwlock_wrlock(pthread_rwlock_t *lock)
{
	return TAKE_TO_WRITE(lock, &wrlock_call, TRAZA_CALLER());
}

TRAZA_EXPORT int pthread_rwlock_trywrlock(pthread_rwlock_t *lock)
{
	return TAKE_TO_WRITE(lock, &trywrlock_call, TRAZA_CALLER());
}

TRAZA_DEFINE_TIMED(pthread_rwlock_timedrdlock, pthread_rwlock_t, timespec, TAKE_TO_READ)
TRAZA_DEFINE_TIMED(pthread_rwlock_timedwrlock, pthread_rwlock_t, timespec, TAKE_TO_WRITE)
TRAZA_DEFINE_CLOCKED(pthread_rwlock_clockrdlock, pthread_rwlock_t, timespec, TAKE_TO_READ)
TRAZA_DEFINE_CLOCKED(pthread_rwlock_clockwrlock, pthread_rwlock_t, timespec, TAKE_TO_WRITE)

#ifdef TRAZA_TIME64
TRAZA_DEFINE_TIMED(__pthread_rwlock_timedrdlock64, pthread_rwlock_t, traza_timespec64, TAKE_TO_READ)
TRAZA_DEFINE_TIMED(__pthread_rwlock_timedwrlock64, pthread_rwlock_t, traza_timespec64,
		   TAKE_TO_WRITE)
TRAZA_DEFINE_CLOCKED(__pthread_rwlock_clockrdlock64, pthread_rwlock_t, traza_timespec64,
		     TAKE_TO_READ)
TRAZA_DEFINE_CLOCKED(__pthread_rwlock_clockwrlock64, pthread_rwlock_t, traza_timespec64,
		     TAKE_TO_WRITE)
#endif
