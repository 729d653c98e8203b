/* pthread_rwlock_t. */
#include "preload/call.h"
#include "preload/holds.h"

static struct traza_object object_of(pthread_rwlock_t *lock, struct traza_caller caller)
{
	bool shared = lock->__data.__shared != 0;

	return (struct traza_object){ lock, shared ? NULL : &lock->__data.__pad3, TRAZA_LOCK_RWLOCK,
				      shared ? TRAZA_LOCK_FLAG_PROCESS_SHARED : 0, caller };
}

static int try_to_read(void *lock)
{
	return traza_real.pthread_rwlock_tryrdlock(lock);
}

static int try_to_write(void *lock)
{
	return traza_real.pthread_rwlock_trywrlock(lock);
}

static int take_to_read(pthread_rwlock_t *lock, const struct traza_call *call,
			struct traza_caller caller)
{
	struct traza_object object = object_of(lock, caller);

	return traza_taker_admit()
		       ? traza_call_acquire(call, &object, TRAZA_LOCK_SHARED, try_to_read)
		       : traza_call_make(call, lock, NULL);
}

static int take_to_write(pthread_rwlock_t *lock, const struct traza_call *call,
			 struct traza_caller caller)
{
	struct traza_object object = object_of(lock, caller);

	return traza_taker_admit()
		       ? traza_call_acquire(call, &object, TRAZA_LOCK_EXCLUSIVE, try_to_write)
		       : traza_call_make(call, lock, NULL);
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
	struct traza_object object = object_of(lock, TRAZA_CALLER());

	if (traza_taker_admit())
		traza_hold_release(&object, false);
	return traza_real.pthread_rwlock_unlock(lock);
}

TRAZA_EXPORT int pthread_rwlock_rdlock(pthread_rwlock_t *lock)
{
	return take_to_read(lock, TRAZA_CALL(pthread_rwlock_rdlock, PLAIN), TRAZA_CALLER());
}

TRAZA_EXPORT int pthread_rwlock_tryrdlock(pthread_rwlock_t *lock)
{
	return take_to_read(lock, TRAZA_CALL(pthread_rwlock_tryrdlock, TRY), TRAZA_CALLER());
}

TRAZA_EXPORT int pthread_rwlock_wrlock(pthread_rwlock_t *lock)
{
	return take_to_write(lock, TRAZA_CALL(pthread_rwlock_wrlock, PLAIN), TRAZA_CALLER());
}

TRAZA_EXPORT int pthread_rwlock_trywrlock(pthread_rwlock_t *lock)
{
	return take_to_write(lock, TRAZA_CALL(pthread_rwlock_trywrlock, TRY), TRAZA_CALLER());
}

TRAZA_DEFINE_TIMED(pthread_rwlock_timedrdlock, pthread_rwlock_t, timespec, take_to_read)
TRAZA_DEFINE_TIMED(pthread_rwlock_timedwrlock, pthread_rwlock_t, timespec, take_to_write)
TRAZA_DEFINE_CLOCKED(pthread_rwlock_clockrdlock, pthread_rwlock_t, timespec, take_to_read)
TRAZA_DEFINE_CLOCKED(pthread_rwlock_clockwrlock, pthread_rwlock_t, timespec, take_to_write)

#ifdef TRAZA_TIME64
TRAZA_DEFINE_TIMED(__pthread_rwlock_timedrdlock64, pthread_rwlock_t, traza_timespec64, take_to_read)
TRAZA_DEFINE_TIMED(__pthread_rwlock_timedwrlock64, pthread_rwlock_t, traza_timespec64,
		   take_to_write)
TRAZA_DEFINE_CLOCKED(__pthread_rwlock_clockrdlock64, pthread_rwlock_t, traza_timespec64,
		     take_to_read)
TRAZA_DEFINE_CLOCKED(__pthread_rwlock_clockwrlock64, pthread_rwlock_t, traza_timespec64,
		     take_to_write)
#endif
