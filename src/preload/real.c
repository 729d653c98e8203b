#include "preload/real.h"

#include <errno.h>

#include "preload/self.h"

struct traza_real traza_real;

#define RESOLVE(name) traza_real.name = dlsym(RTLD_NEXT, #name);

#ifdef TRAZA_OLD_GLIBC
/* The dlsym() of a libc before 2.36 gives the oldest version of a name. */
#define RESOLVE_BOTH(name)                                                                      \
	traza_real.old_cond_##name = dlvsym(RTLD_NEXT, "pthread_cond_" #name, TRAZA_OLD_GLIBC); \
	if ((void *)traza_real.old_cond_##name == (void *)traza_real.pthread_cond_##name)       \
		traza_real.pthread_cond_##name =                                                \
			dlvsym(RTLD_NEXT, "pthread_cond_" #name, "GLIBC_2.3.2");
#else
#define RESOLVE_BOTH(name)
#endif

static void resolve_all(void)
{
	TRAZA_REAL_TYPED(RESOLVE)
	TRAZA_REAL_UNTYPED(RESOLVE)
	RESOLVE_BOTH(init)
	RESOLVE_BOTH(destroy)
	RESOLVE_BOTH(wait)
	RESOLVE_BOTH(timedwait)
}

void traza_real_resolve(void)
{
	static __thread volatile bool resolving TRAZA_INITIAL_EXEC;
	static _Atomic bool resolved;

	if (atomic_load(&resolved) || resolving)
		return;

	int saved_errno = errno;

	/* Threads that get here together all store the same. */
	resolving = true;
	resolve_all();
	atomic_store(&resolved, true);
	resolving = false;
	errno = saved_errno;
}
