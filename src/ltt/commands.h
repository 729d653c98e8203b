/*
 * The commands of LTTng 0.x and LTTV. Each is a link to traza, which goes by the name that it was
 * called by. Like src/cli, of which they are clients, they print errors and exit.
 */
#pragma once

#include "cli/command.h"

extern const struct traza_command traza_cmd_lttctl;
extern const struct traza_command traza_cmd_ltt_armall;
extern const struct traza_command traza_cmd_ltt_disarmall;
extern const struct traza_command traza_cmd_lttv;
extern const struct traza_command traza_cmd_lttv_gui;

extern const struct traza_command *const traza_ltt_commands[]; /* ends with NULL */

/* The command that the last part of @path names, or NULL. */
const struct traza_command *traza_ltt_command_find(const char *path);
