/* Where a command's results go: standard output, or the file of -o. */
#pragma once

#include "base/text.h"
#include "cli/command.h"

struct traza_destination_args {
	const char *path;
	bool force;
};

/* -o and --force, for TRAZA_OPTION_GROUP(). */
extern const struct traza_option traza_destination_options[];

/* Start from { 0 }, under TRAZA_AUTO(destination). */
struct traza_destination {
	int fd;
	const char *name; /* for messages */
	bool owned;
};

struct traza_error *traza_destination_open(struct traza_destination *destination,
					   const struct traza_destination_args *args);
struct traza_error *traza_destination_write(const struct traza_destination *destination,
					    const struct traza_text *text);
/* For @text that has bytes from a trace as they are: a terminal is shown its controls. */
struct traza_error *traza_destination_write_untrusted(const struct traza_destination *destination,
						      const struct traza_text *text);
/* Some file systems tell of a full disk only here. */
struct traza_error *traza_destination_close(struct traza_destination *destination);
void traza_destination_cleanup(struct traza_destination *destination);
