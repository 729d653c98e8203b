/*
 * The program that the recording tests record. Its arguments are steps, which it takes in order:
 *
 *	subject emit 5 say ready hear exit 3
 *
 * Each file has a table of steps. A step that fails ends the program with status 70.
 */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <traza.h>

#define CHECK(condition)                    \
	do {                                \
		if (!(condition)) {         \
			perror(#condition); \
			_exit(70);          \
		}                           \
	} while (0)

struct step {
	const char *name;
	int word_count;
	void (*take)(char **words); /* all later words follow its own */
};

extern const struct step event_steps[], process_steps[], signal_steps[], thread_steps[];
extern const struct step ring_steps[], service_steps[];

void take_steps(int count, char **words);

static inline int number(const char *word)
{
	return (int)strtol(word, NULL, 0);
}

/* app:tick, with the count of ticks before it. */
void tick(void);
/* app:self, with the process and the thread as the kernel knows them. */
void tell_self(const char *role);
/* Writes a line to standard output, or reads one. Neither uses any call but write() and read(). */
void say(const char *line);
void hear(void);
