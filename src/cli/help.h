/* Turns the tables of the commands into help for a terminal, and into manual pages. */
#pragma once

#include <stdio.h>

#include "cli/command.h"

/* Traza as a whole, described as a command is. */
extern const struct traza_command traza_overview;

/* @command may be &traza_overview, whose help and page list the commands. */
void traza_help_print(const struct traza_command *command, FILE *out);
void traza_manual_print(const struct traza_command *command, FILE *out);
