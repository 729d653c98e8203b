/*
 * A way to answer a question about a running target. The driver offers the question to each way in
 * turn, and owns the command, the signals and the timers. It calls a way from one thread, on which
 * the signals that it handles are blocked from before open(): threads of a way inherit that.
 */
#pragma once

#include <sys/types.h>

#include "analysis/answer.h"

struct traza_live_target {
	enum traza_live_target_kind {
		TRAZA_LIVE_COMMAND, /* it and its descendants, from its exec() on */
		TRAZA_LIVE_PROCESS, /* it and its later children */
		TRAZA_LIVE_ALL,
	} kind;
	pid_t pid;	     /* of a process */
	const char *program; /* the file of a command */
	char **argv;
	uint64_t buffer_bytes; /* for a way that streams; 0 for its default */
	bool children;	       /* the process need not be instrumented itself */
};

/* The members that say "may be NULL" are passed over if so. */
struct traza_way {
	const char *name;  /* as --way and the JSON have it: "program", "bpf", "stream" */
	const char *label; /* for people: "summed in the kernel" */

	/*
	 * Borrows both arguments. On success it counts already, or from exec() for a command. To
	 * decline, so that the next way is tried, it leaves *@source NULL and returns no error; it
	 * adds the reason to @declined, as a clause ("this user may not load BPF programs"), unless
	 * the events are simply not its kind. An error, as for an unknown name, ends the command.
	 */
	struct traza_error *(*open)(const struct traza_question *question,
				    const struct traza_live_target *target, void **source,
				    struct traza_text *declined);
	/* May be NULL. In the driver, after fork(). The child waits for it to return. */
	struct traza_error *(*adopt)(void *source, pid_t child);
	/* May be NULL. In the child, after adopt() and just before exec(). */
	void (*prepare)(void *source);
	/* May be NULL. Housekeeping, about ten times a second. */
	struct traza_error *(*tick)(void *source);
	/* May be NULL. Ends the counting, before the last read(). The target may run on. */
	struct traza_error *(*stop)(void *source);
	/* Adds the totals since open() to @answer, which is empty. */
	struct traza_error *(*read)(void *source, struct traza_answer *answer);
	void (*close)(void *source);

	/* May be NULL. What this build or this kernel lacks for it, as a clause; or NULL. */
	const char *(*lack)(void);
};

extern const struct traza_way traza_way_bpf;
/* In the order in which they are tried, and then NULL. */
extern const struct traza_way *const traza_ways[];
