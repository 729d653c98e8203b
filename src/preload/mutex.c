/* pthread_mutex_t and mtx_t. */
#include "preload/mutex.h"

#include <errno.h>

#include "preload/holds.h"

/* The bits of __kind. */
#define KIND_TYPE 0x03
#define KIND_ROBUST 0x10
#define KIND_INHERIT 0x20
#define KIND_PROTECT 0x40
#define KIND_SHARED 0x80 /* every robust one has it too */
#define KIND_ELISION 0x100

TRAZA_INLINE int kind_of(const pthread_mutex_t *mutex)
{
	return __atomic_load_n(&mutex->__data.__kind, __ATOMIC_RELAXED);
}

/* The list is for robust mutexes. Where it is one word, spin counts share that word. */
TRAZA_INLINE bool has_tag(int kind)
{
	if (!__PTHREAD_MUTEX_HAVE_PREV &&
	    ((kind & KIND_TYPE) == PTHREAD_MUTEX_ADAPTIVE_NP || (kind & KIND_ELISION)))
		return false;
	return !(kind & (KIND_ROBUST | KIND_SHARED));
}

TRAZA_INLINE traza_tag *tag_of(pthread_mutex_t *mutex)
{
	return (traza_tag *)&mutex->__data.__list.__next;
}

TRAZA_INLINE uint32_t read_tag(pthread_mutex_t *mutex)
{
	return __atomic_load_n(tag_of(mutex), __ATOMIC_RELAXED);
}

struct traza_object traza_mutex_object(pthread_mutex_t *mutex, struct traza_caller caller)
{
	int kind = kind_of(mutex);
	uint32_t flags =
		((kind & KIND_TYPE) == PTHREAD_MUTEX_RECURSIVE ? TRAZA_LOCK_FLAG_RECURSIVE : 0) |
		(kind & KIND_ROBUST ? TRAZA_LOCK_FLAG_ROBUST : 0) |
		(kind & (KIND_INHERIT | KIND_PROTECT) ? TRAZA_LOCK_FLAG_INHERIT : 0) |
		(kind & KIND_SHARED ? TRAZA_LOCK_FLAG_PROCESS_SHARED : 0);

	return (struct traza_object){ mutex,
				      has_tag(kind) && !traza_preload.unmarked ? tag_of(mutex)
									       : NULL,
				      TRAZA_LOCK_MUTEX, flags, caller };
}

static int attempt(void *mutex)
{
	static const struct timespec past = { .tv_sec = -1 };

	if ((kind_of(mutex) & (KIND_ROBUST | KIND_INHERIT)) != KIND_ROBUST)
		return traza_real.pthread_mutex_trylock(mutex);

	/* glibc's trylock leaves a robust mutex locked if it finds it beyond recovery. */
	int result = traza_real.pthread_mutex_timedlock(mutex, &past);

	return result == ETIMEDOUT ? EBUSY : result;
}

static TRAZA_NOINLINE int take(pthread_mutex_t *mutex, const struct traza_call *call,
			       struct traza_caller caller)
{
	if (!traza_taker_admit())
		return traza_call_make(call, mutex, NULL);

	struct traza_object object = traza_mutex_object(mutex, caller);

	return traza_call_acquire(call, &object, TRAZA_LOCK_EXCLUSIVE, attempt);
}

/* The fast way has the mutex, but found no record to hold. */
static TRAZA_NOINLINE int count_slowly(pthread_mutex_t *mutex, struct traza_caller caller)
{
	struct traza_object object = traza_mutex_object(mutex, caller);

	if (!traza_taker_admit())
		return 0;
	if (mutex->__data.__count > 1)
		traza_hold_nest(&object);
	else
		traza_hold_take(&object, TRAZA_LOCK_EXCLUSIVE, 0);
	return 0;
}

static const struct traza_call plain_call = { &traza_real.pthread_mutex_lock, TRAZA_CALL_PLAIN };
static const struct traza_call try_call = { &traza_real.pthread_mutex_trylock, TRAZA_CALL_TRY };

/*
 * A mutex and its record have mostly been written by another CPU. With a guess at the record, both
 * are fetched at once, where the tag would make one wait for the other.
 */
static _Atomic uint16_t hints[16384];

TRAZA_INLINE int lock(pthread_mutex_t *mutex, const struct traza_call *call,
		      struct traza_caller caller)
{
	_Atomic uint16_t *hint = &hints[(uintptr_t)mutex / 32 % TRAZA_COUNT(hints)];
	uint16_t guess = atomic_load_explicit(hint, memory_order_relaxed);

	if (!traza_taker_is_fast())
		return take(mutex, call, caller);
	__builtin_prefetch(mutex, 1);
	__builtin_prefetch(traza_record_at(guess), 1);
	if (TRAZA_UNLIKELY(!has_tag(kind_of(mutex))) ||
	    TRAZA_UNLIKELY(traza_real.pthread_mutex_trylock(mutex) != 0))
		return take(mutex, call, caller);

	uint32_t tag = read_tag(mutex);

	if (TRAZA_UNLIKELY(guess != (uint16_t)tag))
		atomic_store_explicit(hint, (uint16_t)tag, memory_order_relaxed);
	if (traza_hold_take_fast(mutex, tag, TRAZA_LOCK_EXCLUSIVE, caller))
		return 0;
	return count_slowly(mutex, caller);
}

bool traza_mutex_release(const struct traza_object *object)
{
	pthread_mutex_t *mutex = object->address;
	int kind = kind_of(mutex);
	int type = kind & KIND_TYPE;
	bool checked = type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK ||
		       (kind & (KIND_ROBUST | KIND_INHERIT));

	return mutex->__data.__count <= 1 && traza_hold_release(object, !checked);
}

static TRAZA_NOINLINE int unlock_slowly(pthread_mutex_t *mutex, struct traza_caller caller)
{
	struct traza_object object = traza_mutex_object(mutex, caller);

	if (traza_taker_admit())
		traza_mutex_release(&object);
	return traza_real.pthread_mutex_unlock(mutex);
}

/* Whatever stands in place of a tag, it leads to a record that has this address only if it is one.
 */
TRAZA_INLINE int unlock(pthread_mutex_t *mutex, struct traza_caller caller)
{
	if (traza_taker_is_fast() && TRAZA_LIKELY(mutex->__data.__count <= 1) &&
	    traza_hold_release_fast(mutex, read_tag(mutex)))
		return traza_real.pthread_mutex_unlock(mutex);
	return unlock_slowly(mutex, caller);
}

static int destroy(pthread_mutex_t *mutex)
{
	bool counting = traza_taker_admit();
	int result = traza_real.pthread_mutex_destroy(mutex);

	if (counting && result == 0)
		traza_directory_remove(mutex);
	return result;
}

TRAZA_EXPORT int pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes)
{
	bool counting = traza_taker_admit();
	int result = traza_real.pthread_mutex_init(mutex, attributes);
	int shared = PTHREAD_PROCESS_PRIVATE;

	if (!counting || result != 0)
		return result;

	struct traza_object object = traza_mutex_object(mutex, TRAZA_CALLER());

	if (attributes)
		pthread_mutexattr_getpshared(attributes, &shared);
	if (shared == PTHREAD_PROCESS_PRIVATE)
		object.flags &= ~TRAZA_LOCK_FLAG_PROCESS_SHARED;
	traza_directory_add(&object);
	return 0;
}

TRAZA_EXPORT int pthread_mutex_destroy(pthread_mutex_t *mutex)
{
	return destroy(mutex);
}

TRAZA_EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex)
{
	return lock(mutex, &plain_call, TRAZA_CALLER());
}

TRAZA_EXPORT int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
	return lock(mutex, &try_call, TRAZA_CALLER());
}

TRAZA_EXPORT int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	return unlock(mutex, TRAZA_CALLER());
}

TRAZA_DEFINE_TIMED(pthread_mutex_timedlock, pthread_mutex_t, timespec, take)
TRAZA_DEFINE_CLOCKED(pthread_mutex_clocklock, pthread_mutex_t, timespec, take)

int traza_c11_result(int code)
{
	return code == 0	   ? thrd_success
	       : code == EBUSY	   ? thrd_busy
	       : code == ETIMEDOUT ? thrd_timedout
	       : code == ENOMEM	   ? thrd_nomem
				   : thrd_error;
}

TRAZA_EXPORT int mtx_init(mtx_t *mutex, int type)
{
	bool counting = traza_taker_admit();
	int result = traza_real.mtx_init(mutex, type);
	struct traza_object object = traza_mutex_object((pthread_mutex_t *)mutex, TRAZA_CALLER());

	if (counting && result == thrd_success)
		traza_directory_add(&object);
	return result;
}

TRAZA_EXPORT void mtx_destroy(mtx_t *mutex)
{
	destroy((pthread_mutex_t *)mutex);
}

TRAZA_EXPORT int mtx_lock(mtx_t *mutex)
{
	return traza_c11_result(lock((pthread_mutex_t *)mutex, &plain_call, TRAZA_CALLER()));
}

TRAZA_EXPORT int mtx_trylock(mtx_t *mutex)
{
	return traza_c11_result(lock((pthread_mutex_t *)mutex, &try_call, TRAZA_CALLER()));
}

TRAZA_EXPORT int mtx_unlock(mtx_t *mutex)
{
	return traza_c11_result(unlock((pthread_mutex_t *)mutex, TRAZA_CALLER()));
}

TRAZA_EXPORT int mtx_timedlock(mtx_t *mutex, const struct timespec *deadline)
{
	return traza_c11_result(
		take((pthread_mutex_t *)mutex,
		     TRAZA_CALL_UNTIL(pthread_mutex_timedlock, TIMED, CLOCK_REALTIME, deadline),
		     TRAZA_CALLER()));
}

#ifdef TRAZA_TIME64
TRAZA_DEFINE_TIMED(__pthread_mutex_timedlock64, pthread_mutex_t, traza_timespec64, take)
TRAZA_DEFINE_CLOCKED(__pthread_mutex_clocklock64, pthread_mutex_t, traza_timespec64, take)

TRAZA_EXPORT int __mtx_timedlock64(mtx_t *mutex, const struct traza_timespec64 *deadline);
int __mtx_timedlock64(mtx_t *mutex, const struct traza_timespec64 *deadline)
{
	return traza_c11_result(
		take((pthread_mutex_t *)mutex,
		     TRAZA_CALL_UNTIL(__pthread_mutex_timedlock64, TIMED, CLOCK_REALTIME, deadline),
		     TRAZA_CALLER()));
}
#endif
