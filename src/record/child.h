/*
 * The command that a recording runs. The recorder is its subreaper, never kills it, and passes on
 * the signals that it gets. One a process.
 */
#pragma once

#include <signal.h>

#include "base/program.h"

struct traza_child {
	pid_t pid;
	bool unrunnable; /* its exec failed, as against our preparations */
	bool exited;
	int status;	/* as from wait(), once it has exited */
	bool lingering; /* some of its descendants still run */
};

#define traza_child_find traza_program_find

struct traza_child_hooks {
	void *context;
	/* May be NULL. Is called here while the child waits; on an error, that runs nothing. */
	struct traza_error *(*adopt)(void *context, pid_t child);
	void (*prepare)(void *context); /* in the child, after that */
	bool bare;			/* it first closes the descriptors that its exec would */
};

/* Runs @path in this process's environment. */
struct traza_error *traza_child_start_held(struct traza_child *child, const char *path, char **argv,
					   const struct traza_child_hooks *hooks);

/* Collects whoever has exited. */
void traza_child_reap(struct traza_child *child);

/* Passes on a signal, unless the terminal has sent it to the child as well. */
void traza_child_forward(const struct traza_child *child, int number, int code);
