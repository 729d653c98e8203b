/* What else of a program's doings matters here: its threads' policies, and its sanitizer. */
#include "preload/real.h"
#include "preload/self.h"

TRAZA_EXPORT int pthread_setschedparam(pthread_t thread, int policy,
				       const struct sched_param *parameters)
{
	traza_real_resolve();

	int result = traza_real.pthread_setschedparam(thread, policy, parameters);

	traza_takers_review();
	return result;
}

TRAZA_EXPORT int sched_setscheduler(pid_t pid, int policy, const struct sched_param *parameters)
{
	traza_real_resolve();

	int result = traza_real.sched_setscheduler(pid, policy, parameters);

	traza_takers_review();
	return result;
}

/*
 * AddressSanitizer refuses to run behind a preloaded library, lest that replace malloc(). The
 * recorder sets ASAN_OPTIONS too, since a program may have this function, and a script that
 * variable.
 */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
TRAZA_EXPORT const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
