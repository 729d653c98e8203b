#include "cli/commands.h"

#include <string.h>

#include "base/nearest.h"

#define ADDRESS_OF(name) &traza_cmd_##name,
const struct traza_command *const traza_commands[] = { TRAZA_COMMANDS(ADDRESS_OF) NULL };

struct traza_error *traza_command_find(const char *name, const struct traza_command **out)
{
	struct traza_nearest nearest = TRAZA_NEAREST(name);

	for (const struct traza_command *const *command = traza_commands; *command; command++) {
		if (strcmp((*command)->name, name) == 0) {
			*out = *command;
			return NULL;
		}
		traza_nearest_offer(&nearest, (*command)->name);
	}

	struct traza_error *err = traza_error_new(TRAZA_ERR_USAGE, "'%s' is not a command", name);

	if (traza_nearest_likely(&nearest))
		return traza_error_hint(err, "Did you mean 'traza %s'?", nearest.best);
	return traza_error_hint(err, "'traza help' lists the commands.");
}
