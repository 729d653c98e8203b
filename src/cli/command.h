/*
 * What a command is: one table, from which come its parsing, its help and its manual page.
 * To add one, define `const struct traza_command traza_cmd_NAME` in cmd_NAME.c, and name it in
 * commands.h and meson.build.
 */
#pragma once

#include "base/error.h"

enum traza_exit {
	TRAZA_EXIT_DONE = 0,
	TRAZA_EXIT_FAILED = 1,
	TRAZA_EXIT_USAGE = 2,
	TRAZA_EXIT_DAMAGED = 3,	     /* all readable parts of a damaged trace were used */
	TRAZA_EXIT_OWN_FAULT = 125,  /* with -- CMD: Traza failed */
	TRAZA_EXIT_CANNOT_RUN = 126, /* CMD exists, but cannot be run */
	TRAZA_EXIT_NOT_FOUND = 127,  /* CMD does not exist */
	TRAZA_EXIT_SIGNAL = 128,     /* plus the signal that ended CMD */
};

/* Each kind names the type of the member that it sets. */
enum traza_option_kind {
	TRAZA_OPT_FLAG = 1, /* bool */
	TRAZA_OPT_STRING,   /* const char *, borrowed from argv; never empty */
	TRAZA_OPT_COUNT,    /* uint64_t */
	TRAZA_OPT_ROWS,	    /* uint64_t; TRAZA_ALL_ROWS for "all" or 0 */
	TRAZA_OPT_DURATION, /* uint64_t, in nanoseconds */
	TRAZA_OPT_SIZE,	    /* uint64_t, in bytes */
	TRAZA_OPT_CHOICE,   /* int or an enum: the index of the word in .choices */
	TRAZA_OPT_CALL,	    /* anything: .call gets its address, in command-line order */
	TRAZA_OPT_GROUP,    /* a struct that the offsets of the rows of .group refer to */
};

#define TRAZA_ALL_ROWS ((uint64_t)INT64_MAX)

/* A table of options ends with { 0 }. */
struct traza_option {
	const char *name; /* without the dashes */
	char letter;	  /* or 0 */
	enum traza_option_kind kind;
	size_t offset;	  /* of the member, in the command's arguments */
	const char *help; /* a phrase in lower case, with no full stop */
	/* What help calls the value, as "DIR". A CALL without it takes no value. */
	const char *value;
	const char *const *choices; /* ends with NULL */
	struct traza_error *(*call)(void *member, const char *value);
	const struct traza_option *group;
	void (*cleanup)(void *member); /* if set, is called before traza exits */
};

/* A row that takes in the shared table @table. Groups may hold groups. */
#define TRAZA_OPTION_GROUP(table, member_offset)                                     \
	{                                                                            \
		.kind = TRAZA_OPT_GROUP, .offset = (member_offset), .group = (table) \
	}

/* A table of examples ends with { 0 }. */
struct traza_example {
	const char *line;    /* "traza print -n 10" */
	const char *purpose; /* "Show the first ten events" */
};

/* The command line, once its options are taken out. */
struct traza_invocation {
	char **operands; /* ends with NULL */
	size_t operand_count;
	char **program; /* CMD ARGS, ending with NULL; NULL if there is none */
	/*
	 * The exit status, which the command may set. If it is left at 0 and the command returns an
	 * error, it is 2 for TRAZA_ERR_USAGE, else 125 where there is a program, else 1.
	 */
	int status;
};

struct traza_command {
	const char *name;
	const char *operands;	 /* for the usage line: "[TRACE...]", "-- CMD [ARGS...]" */
	const char *summary;	 /* a phrase in lower case */
	const char *description; /* sentences; "\n" starts a paragraph, and lines are wrapped */
	const struct traza_option *options;
	const struct traza_example *examples;
	bool takes_program; /* words after "--" are CMD ARGS, not operands */
	bool standalone;    /* it is typed by its own name, with no "traza" before it */
	size_t args_size;
	const void *defaults; /* the arguments before any option; NULL for zeros */
	/* An error is printed by the caller, which also flushes and checks standard output. */
	struct traza_error *(*run)(void *args, struct traza_invocation *invocation);
};
