/*
 * The programs that a program starts. Each is counted by its name as it is started, and again if it
 * loads this library, so those that do not are known, whatever the cause.
 *
 * All this may run in a child of vfork(), so no thread is admitted.
 */
#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/auxv.h>

#include "pool/folder.h"
#include "preload/intern.h"
#include "preload/real.h"

#define NAME_MAX_LENGTH (sizeof(((struct traza_ledger_program *)NULL)->name) - 1)

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

static struct traza_ledger_program *program_at(uint32_t id)
{
	return &traza_preload.ledger->programs[id % TRAZA_LEDGER_PROGRAMS];
}

static bool is_program(uint32_t id, const void *name)
{
	return strncmp(program_at(id)->name, name, NAME_MAX_LENGTH) == 0;
}

static uint32_t add_program(const void *name)
{
	uint32_t id = traza_intern_reserve(&traza_preload.ledger->programs_used, 1,
					   TRAZA_LEDGER_PROGRAMS);

	if (id)
		memcpy(program_at(id)->name, name, strnlen(name, NAME_MAX_LENGTH));
	return id;
}

static uint32_t add_none(TRAZA_UNUSED const void *name)
{
	return 0;
}

/* Returns 0 for the loader, which takes the name of the program that it runs. */
static uint32_t find_program(const char *path, uint32_t (*add)(const void *name))
{
	struct traza_ledger *ledger = traza_preload.ledger;
	const char *name = path;
	uint64_t hash = 1;

	for (; path && *path; path++)
		name = *path == '/' ? path + 1 : name;
	if (!name || !name[0] || starts_with(name, "ld-linux") || starts_with(name, "ld.so") ||
	    starts_with(name, "ld64.so"))
		return 0;
	for (size_t i = 0; i < NAME_MAX_LENGTH && name[i]; i++)
		hash = traza_intern_mix(hash, (uint8_t)name[i]);
	return traza_intern(ledger->program_index, TRAZA_COUNT(ledger->program_index), hash,
			    is_program, add, name);
}

/* execvp() hands a script that has no #! line to the shell. */
__attribute__((constructor)) static void count_loading(int count, char **arguments)
{
	int saved_errno = errno;
	const char *path = (const char *)getauxval(AT_EXECFN);

	errno = saved_errno;
	if (!path || !traza_taker_admit())
		return;
	atomic_fetch_add(&program_at(find_program(path, add_none))->loaded, 1);
	if (count > 1 && strcmp(path, "/bin/sh") == 0)
		atomic_fetch_add(&program_at(find_program(arguments[1], add_none))->loaded, 1);
}

/* The environment is the program's to choose, so nothing is put back. */
static bool passes_library_on(char *const *environment)
{
	bool preloads = false;
	bool records = false;

	for (; environment && *environment; environment++) {
		preloads |= starts_with(*environment, "LD_PRELOAD=") &&
			    strstr(*environment, TRAZA_LOCKS_LIBRARY);
		records |= starts_with(*environment, TRAZA_RECORDING_VARIABLE "=");
	}
	return preloads && records && geteuid() == traza_preload.user;
}

/* Returns the count that it raised, or NULL. */
static _Atomic uint32_t *count_start(const char *path, char *const *environment)
{
	traza_real_resolve();
	if (!traza_preload.ledger)
		return NULL;

	struct traza_ledger_program *program = program_at(find_program(path, add_program));
	_Atomic uint32_t *count =
		passes_library_on(environment) ? &program->started : &program->cut_off;

	atomic_store(&program->last_start, traza_preload_now());
	atomic_fetch_add(count, 1);
	return count;
}

#define START(name, path, environment, ...)                                \
	({                                                                 \
		_Atomic uint32_t *raised = count_start(path, environment); \
		int outcome = traza_real.name(__VA_ARGS__);                \
		if (raised && outcome != 0)                                \
			atomic_fetch_sub(raised, 1);                       \
		outcome;                                                   \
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
	return REPLACE(execve, path, envp, path, argv, envp);
}

TRAZA_EXPORT int execv(const char *path, char *const argv[])
{
	return REPLACE(execv, path, environ, path, argv);
}

TRAZA_EXPORT int execvp(const char *file, char *const argv[])
{
	return REPLACE(execvp, file, environ, file, argv);
}

TRAZA_EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
	return REPLACE(execvpe, file, envp, file, argv, envp);
}

TRAZA_EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
	return REPLACE(fexecve, NULL, envp, fd, argv, envp);
}

enum listing {
	LIST_PLAIN,
	LIST_SEARCHED,
	LIST_WITH_ENVIRONMENT,
};

static int replace_listed(enum listing listing, const char *path, const char *first, va_list rest)
{
	size_t count = 1;
	va_list again;

	va_copy(again, rest);
	while (va_arg(again, char *))
		count++;
	va_end(again);

	char **argv = __builtin_alloca((count + 1) * sizeof(*argv));

	argv[0] = (char *)first;
	for (size_t i = 1; i <= count; i++)
		argv[i] = va_arg(rest, char *);

	char **envp = listing == LIST_WITH_ENVIRONMENT ? va_arg(rest, char **) : environ;

	if (listing == LIST_SEARCHED)
		return REPLACE(execvpe, path, envp, path, argv, envp);
	return REPLACE(execve, path, envp, path, argv, envp);
}

#define DEFINE_LISTED(name, listing)                                     \
	TRAZA_EXPORT int name(const char *path, const char *first, ...)  \
	{                                                                \
		va_list rest;                                            \
		va_start(rest, first);                                   \
		int result = replace_listed(listing, path, first, rest); \
		va_end(rest);                                            \
		return result;                                           \
	}

DEFINE_LISTED(execl, LIST_PLAIN)
DEFINE_LISTED(execlp, LIST_SEARCHED)
DEFINE_LISTED(execle, LIST_WITH_ENVIRONMENT)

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
	return START(posix_spawn, path, envp, pid, path, actions, attributes, argv, envp);
}

SPAWN_FUNCTION(posix_spawnp, pid_t *pid, const char *file,
	       const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
	       char *const argv[], char *const envp[])
{
	return START(posix_spawnp, file, envp, pid, file, actions, attributes, argv, envp);
}
