/* The commands, in the order in which help lists them. */
#pragma once

#include "cli/command.h"

/* clang-format off */
#define TRAZA_COMMANDS(X) \
	/* Recording */ \
	X(record) \
	X(start) \
	X(stop) \
	X(pause) \
	X(resume) \
	X(enable) \
	X(disable) \
	X(status) \
	X(snapshot) \
	X(recover) \
	X(mark) \
	X(run) \
	X(list) \
	/* Reading */ \
	X(print) \
	X(stats) \
	X(report) \
	X(latency) \
	X(count) \
	X(locks) \
	X(why) \
	X(view) \
	X(export) \
	/* Others */ \
	X(doctor) \
	X(gdbserver) \
	X(help)
/* clang-format on */

#define TRAZA_DECLARE_COMMAND(name) extern const struct traza_command traza_cmd_##name;
TRAZA_COMMANDS(TRAZA_DECLARE_COMMAND)

/* Ends with NULL. */
extern const struct traza_command *const traza_commands[];

/* Finds a command by name, or says which one was probably meant. */
struct traza_error *traza_command_find(const char *name, const struct traza_command **out);
