/* pthread_spinlock_t. */
#include "preload/call.h"
#include "preload/holds.h"

static struct traza_object object_of(pthread_spinlock_t *lock, struct traza_caller caller)
{
	return (struct traza_object){ (void *)lock, NULL, TRAZA_LOCK_SPINLOCK, 0, caller };
}

static int attempt(void *lock)
{
	return traza_real.pthread_spin_trylock(lock);
}

static TRAZA_NOINLINE int take_slowly(pthread_spinlock_t *lock, const struct traza_call *call,
				      struct traza_caller caller)
{
	struct traza_object object = object_of(lock, caller);

	return traza_taker_admit()
		       ? traza_call_acquire(call, &object, TRAZA_LOCK_EXCLUSIVE, attempt)
		       : traza_call_make(call, object.address, NULL);
}

TRAZA_INLINE int take(pthread_spinlock_t *lock, const struct traza_call *call,
		      struct traza_caller caller)
{
	void *address = (void *)lock;

	if (!traza_taker_is_fast() || TRAZA_UNLIKELY(attempt(address) != 0))
		return take_slowly(lock, call, caller);
	if (!traza_hold_take_fast(address, traza_directory_guess(address), TRAZA_LOCK_EXCLUSIVE,
				  caller))
		traza_hold_take_after_all(object_of(lock, caller), TRAZA_LOCK_EXCLUSIVE);
	return 0;
}

static TRAZA_NOINLINE void release_slowly(pthread_spinlock_t *lock, struct traza_caller caller)
{
	struct traza_object object = object_of(lock, caller);

	if (traza_taker_admit())
		traza_hold_release(&object, true);
}

TRAZA_EXPORT int pthread_spin_init(pthread_spinlock_t *lock, int shared)
{
	bool counting = traza_taker_admit();
	int result = traza_real.pthread_spin_init(lock, shared);
	struct traza_object object = object_of(lock, TRAZA_CALLER());

	object.flags = shared ? TRAZA_LOCK_FLAG_PROCESS_SHARED : 0;
	if (counting && result == 0)
		traza_directory_add(&object);
	return result;
}

TRAZA_EXPORT int pthread_spin_destroy(pthread_spinlock_t *lock)
{
	if (traza_taker_admit())
		traza_directory_remove((void *)lock);
	return traza_real.pthread_spin_destroy(lock);
}

TRAZA_EXPORT int pthread_spin_lock(pthread_spinlock_t *lock)
{
	return take(lock, TRAZA_CALL(pthread_spin_lock, PLAIN), TRAZA_CALLER());
}

TRAZA_EXPORT int pthread_spin_trylock(pthread_spinlock_t *lock)
{
	return take(lock, TRAZA_CALL(pthread_spin_trylock, TRY), TRAZA_CALLER());
}

TRAZA_EXPORT int pthread_spin_unlock(pthread_spinlock_t *lock)
{
	if (!traza_taker_is_fast() ||
	    !traza_hold_release_fast((void *)lock, traza_directory_guess((void *)lock)))
		release_slowly(lock, TRAZA_CALLER());
	return traza_real.pthread_spin_unlock(lock);
}
