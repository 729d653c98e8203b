#include "ltt/commands.h"

#include <string.h>

const struct traza_command *const traza_ltt_commands[] = {
	&traza_cmd_lttctl, &traza_cmd_ltt_armall, &traza_cmd_ltt_disarmall,
	&traza_cmd_lttv,   &traza_cmd_lttv_gui,	  NULL,
};

const struct traza_command *traza_ltt_command_find(const char *path)
{
	const char *slash = strrchr(path, '/');

	for (const struct traza_command *const *command = traza_ltt_commands; *command; command++) {
		if (strcmp((*command)->name, slash ? slash + 1 : path) == 0)
			return *command;
	}
	return NULL;
}
