/*
 * Completes a command line from the tables of the commands, for the scripts in
 * packaging/completion. What a value or an operand may be follows from its name in the help.
 *
 * The answer has a line for each word that fits, with a tab and a description if it has one. The
 * last line is for the shell: ":files" or ":folders" to add those, ":command N" if the words from
 * the Nth on are another command line, or ":" alone.
 */
#pragma once

#include <sys/types.h>

#include "cli/command.h"

/* What the line says, apart from the word under the cursor. */
struct traza_typed_line {
	const struct traza_command *command;
	char **operands;
	size_t operand_count;
	const char *program; /* CMD, or NULL */
	pid_t pid;	     /* of -p, or 0 */
};

/* The word under the cursor. Its first @kept bytes, such as "--event=a,", stay as they are. */
struct traza_typed_word {
	const char *text;
	size_t kept;
};

/* Prints the answer for @words[@cursor], which is empty if that is @count. @words[0] is traza. */
struct traza_error *traza_completion_print(char **words, size_t count, size_t cursor);

/*
 * Prints @name if it continues @word. Names come from traces and programs, so one in which a shell
 * could see more than text is left out. @description may be NULL.
 */
void traza_completion_offer(const struct traza_typed_word *word, const char *name,
			    const char *description);

/* Each offers what it can find at little cost, and keeps quiet about failures. */
void traza_completion_offer_recordings(const struct traza_typed_word *word);
void traza_completion_offer_processes(const struct traza_typed_word *word);
void traza_completion_offer_events(const struct traza_typed_word *word,
				   const struct traza_typed_line *line, bool only_scopes);
