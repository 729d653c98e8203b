/* Walks a command's options, and parses a command line with them. */
#pragma once

#include "base/text.h"
#include "cli/command.h"

#define TRAZA_OPTIONS_MAX 96

/* A command's options with every group opened, so that all offsets are from its arguments. */
struct traza_option_list {
	struct traza_option rows[TRAZA_OPTIONS_MAX];
	size_t count;
};

/* The last row is --help, which every command has. */
void traza_options_list(const struct traza_command *command, struct traza_option_list *out);

/* The option that @word spells, as "name" or "name=value"; or NULL. */
const struct traza_option *traza_options_find_long(const struct traza_option_list *list,
						   const char *word);
const struct traza_option *traza_options_find_short(const struct traza_option_list *list,
						    char letter);

bool traza_option_takes_value(const struct traza_option *option);
/* Adds what help calls the option's value: "DIR", "N", "text|json"; nothing if it takes none. */
void traza_option_add_value_name(const struct traza_option *option, struct traza_text *out);

/*
 * Applies @words, which end with NULL, to @args. The operands are gathered in place at the start
 * of @words. Stops, and sets *@wants_help, at -h or --help.
 */
struct traza_error *traza_options_parse(const struct traza_command *command, char **words,
					void *args, struct traza_invocation *invocation,
					bool *wants_help);

/* Calls the cleanup of every option that has one. */
void traza_options_release(const struct traza_command *command, void *args);
