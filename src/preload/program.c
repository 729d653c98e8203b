/* What else of a program's doings matters here: its threads' policies, and the programs it starts.
 */
#include <string.h>

#include "pool/folder.h"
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

/* AddressSanitizer refuses to run behind a preloaded library, lest that replace malloc(). */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
TRAZA_EXPORT const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

/*
 * Counts a program that is about to start without the library or as another user. The environment
 * is the program's to choose, so nothing is put back. This may run in a child of vfork(), so no
 * thread is admitted.
 */
static bool count_unseen(char *const *environment)
{
	bool preloads = false;
	bool records = false;

	traza_real_resolve();
	for (; environment && *environment; environment++) {
		preloads |= starts_with(*environment, "LD_PRELOAD=") &&
			    strstr(*environment, TRAZA_LOCKS_LIBRARY);
		records |= starts_with(*environment, TRAZA_RECORDING_VARIABLE "=");
	}
	if (!traza_preload.ledger || (preloads && records && geteuid() == traza_preload.user))
		return false;
	traza_preload_count(TRAZA_LEDGER_UNSEEN);
	return true;
}

static int uncount_failure(bool counted, int result)
{
	if (counted && result != 0)
		atomic_fetch_sub(&traza_preload.ledger->counts[TRAZA_LEDGER_UNSEEN], 1);
	return result;
}

#define START(name, environment, ...)                                   \
	({                                                              \
		bool counted = count_unseen(environment);               \
		uncount_failure(counted, traza_real.name(__VA_ARGS__)); \
	})

#define REPLACE(...)                              \
	({                                        \
		traza_preload_mark_exited(true);  \
		int result = START(__VA_ARGS__);  \
		traza_preload_mark_exited(false); \
		result;                           \
	})

TRAZA_EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
	return REPLACE(execve, envp, path, argv, envp);
}

TRAZA_EXPORT int execv(const char *path, char *const argv[])
{
	return REPLACE(execv, environ, path, argv);
}

TRAZA_EXPORT int execvp(const char *file, char *const argv[])
{
	return REPLACE(execvp, environ, file, argv);
}

TRAZA_EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
	return REPLACE(execvpe, envp, file, argv, envp);
}

TRAZA_EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
	return REPLACE(fexecve, envp, fd, argv, envp);
}

/* These have an older version that behaves otherwise, except on CPUs that came after it. */
#if defined(__aarch64__) || defined(__riscv)
#define SPAWN_FUNCTION(name, ...) TRAZA_EXPORT int name(__VA_ARGS__)
#else
#define SPAWN_FUNCTION(name, ...)                                \
	TRAZA_EXPORT int traza_new_##name(__VA_ARGS__);          \
	TRAZA_EXPORT_AS(traza_new_##name, #name "@@GLIBC_2.15"); \
	int traza_new_##name(__VA_ARGS__)
#endif

SPAWN_FUNCTION(posix_spawn, pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
	       const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])
{
	return START(posix_spawn, envp, pid, path, actions, attributes, argv, envp);
}

SPAWN_FUNCTION(posix_spawnp, pid_t *pid, const char *file,
	       const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
	       char *const argv[], char *const envp[])
{
	return START(posix_spawnp, envp, pid, file, actions, attributes, argv, envp);
}
