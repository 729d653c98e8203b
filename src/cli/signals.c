#include "cli/signals.h"

#include <signal.h>
#include <stddef.h>

/* exec() resets every handler, so a signal that was not ignored had its default action. */
static sigset_t ignored;
static sigset_t blocked;

void traza_signals_init(void)
{
	sigemptyset(&ignored);
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;

		if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
			sigaddset(&ignored, number);
	}
	sigprocmask(SIG_SETMASK, NULL, &blocked);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

void traza_signals_restore(void)
{
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action = { 0 };

		action.sa_handler = traza_signals_was_ignored(number) ? SIG_IGN : SIG_DFL;
		sigaction(number, &action, NULL); /* Fails only for those that cannot be changed. */
	}
	sigprocmask(SIG_SETMASK, &blocked, NULL);
}

bool traza_signals_was_ignored(int number)
{
	return sigismember(&ignored, number) == 1;
}
