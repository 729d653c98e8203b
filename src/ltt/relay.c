#include "ltt/relay.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/signals.h"

void traza_relay_add(struct traza_relay *relay, const char *format, ...)
{
	char *word;
	va_list list;

	/* The first place is for "traza", and the last for NULL. */
	relay->failed |= !traza_array_reserve(&relay->words, &relay->capacity, relay->count + 3,
					      sizeof(*relay->words));
	va_start(list, format);
	relay->failed = relay->failed || vasprintf(&word, format, list) < 0;
	va_end(list);
	if (!relay->failed)
		relay->words[++relay->count] = word;
}

struct traza_error *traza_relay_become(const struct traza_relay *relay)
{
	TRAZA_AUTO(heap) char *program = realpath("/proc/self/exe", NULL);

	if (!program)
		return traza_error_errno(errno, "cannot find traza without /proc");
	if (relay->failed)
		return traza_error_nomem();
	relay->words[0] = "traza";
	traza_signals_restore();
	execv(program, relay->words);
	return traza_error_errno(errno, "cannot run %s", program);
}

struct traza_error *traza_relay_run(const struct traza_relay *relay, bool *done)
{
	int status;

	signal(SIGCHLD, SIG_DFL);

	pid_t child = fork();

	if (child == 0) {
		traza_console_error(traza_relay_become(relay));
		_exit(TRAZA_EXIT_FAILED);
	}
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
		return traza_error_errno(errno, "cannot run traza");
	if (WIFSIGNALED(status))
		return traza_error_new(TRAZA_ERR_FAILED, "traza was killed by signal %d",
				       WTERMSIG(status));
	*done = status == 0;
	return NULL;
}

void traza_relay_cleanup(struct traza_relay *relay)
{
	for (size_t i = 1; i <= relay->count; i++)
		free(relay->words[i]);
	free(relay->words);
}
