/*
 * A call that takes a lock, of whatever kind and form. It is tried first without waiting, and only
 * if that finds the lock taken is it made as the program made it, and timed.
 */
#pragma once

#include "preload/real.h"
#include "preload/wait.h"

enum traza_call_form {
	TRAZA_CALL_TRY,
	TRAZA_CALL_PLAIN,
	TRAZA_CALL_TIMED,
	TRAZA_CALL_CLOCK,
};

struct traza_call {
	const void *real; /* a member of traza_real, which may not be filled in yet */
	enum traza_call_form form;
	clockid_t clock;
	const void *deadline;
	bool doubtful; /* libc may refuse its arguments, even if the lock is free */
};

#define TRAZA_CALL(name, form) (&(const struct traza_call){ &traza_real.name, TRAZA_CALL_##form })

#define TRAZA_CALL_UNTIL(name, form, clock, deadline)                 \
	(&(const struct traza_call){                                  \
		&traza_real.name, TRAZA_CALL_##form, clock, deadline, \
		traza_call_is_doubtful(clock, deadline, sizeof(*(deadline))) })

/* @size tells which kind of timespec it is. */
bool traza_call_is_doubtful(clockid_t clock, const void *deadline, size_t size);

/* Makes the call, and returns 0 or an errno value. A condition's has a @mutex, and others NULL. */
int traza_call_make(const struct traza_call *call, void *address, pthread_mutex_t *mutex);

/* The same, and counts it. @attempt is the lock's own way to try, and returns an errno value. */
int traza_call_acquire(const struct traza_call *call, const struct traza_object *object,
		       enum traza_lock_mode mode, int (*attempt)(void *address));

/*
 * libc runs these when a thread is cancelled, and also when it leaves by longjmp(), which those of
 * pthread_cleanup_push() do not survive. It exports them, but no header declares them.
 */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
TRAZA_EXPORT void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer,
					void (*routine)(void *), void *argument);
TRAZA_EXPORT void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int execute);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* Defines a timed function that hands its call to @take. @spec is its kind of timespec. */
#define TRAZA_DEFINE_TIMED(name, type, spec, take)                                           \
	TRAZA_EXPORT int name(type *object, const struct spec *deadline);                    \
	int name(type *object, const struct spec *deadline)                                  \
	{                                                                                    \
		return take(object, TRAZA_CALL_UNTIL(name, TIMED, CLOCK_REALTIME, deadline), \
			    TRAZA_CALLER());                                                 \
	}

#define TRAZA_DEFINE_CLOCKED(name, type, spec, take)                                       \
	TRAZA_EXPORT int name(type *object, clockid_t clock, const struct spec *deadline); \
	int name(type *object, clockid_t clock, const struct spec *deadline)               \
	{                                                                                  \
		return take(object, TRAZA_CALL_UNTIL(name, CLOCK, clock, deadline),        \
			    TRAZA_CALLER());                                               \
	}
