/* traza help: shows help, writes the manual pages, or completes a line. */
#include <errno.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/help.h"
#include "ltt/commands.h"

struct help_args {
	const char *manual_folder;
	uint64_t cursor; /* UINT64_MAX if there is nothing to complete */
};

static struct traza_error *write_page(const char *folder, const struct traza_command *command)
{
	TRAZA_AUTO(text) struct traza_text path = { 0 };

	if (command == &traza_overview)
		traza_text_printf(&path, "%s/traza.1", folder);
	else
		traza_text_printf(&path, "%s/%s%s.1", folder, command->standalone ? "" : "traza-",
				  command->name);
	if (path.failed)
		return traza_error_nomem();

	FILE *file = fopen(path.data, "we");

	if (!file)
		return traza_error_errno(errno, "cannot create %s", path.data);
	traza_manual_print(command, file);

	bool failed = ferror(file);

	if (fclose(file) != 0 || failed)
		return traza_error_errno(errno, "cannot write %s", path.data);
	return NULL;
}

static struct traza_error *write_manual(const char *folder, const struct traza_command *only)
{
	if (mkdir(folder, 0777) < 0 && errno != EEXIST)
		return traza_error_errno(errno, "cannot create %s", folder);
	TRAZA_TRY(write_page(folder, only));
	for (size_t i = 0; only == &traza_overview && traza_commands[i]; i++)
		TRAZA_TRY(write_page(folder, traza_commands[i]));
	for (size_t i = 0; only == &traza_overview && traza_ltt_commands[i]; i++)
		TRAZA_TRY(write_page(folder, traza_ltt_commands[i]));
	return NULL;
}

static struct traza_error *help_run(void *data, struct traza_invocation *invocation)
{
	const struct help_args *args = data;
	const struct traza_command *command = &traza_overview;

	if (args->cursor != UINT64_MAX)
		return traza_completion_print(invocation->operands, invocation->operand_count,
					      (size_t)MIN(args->cursor, SIZE_MAX));
	if (invocation->operand_count > 1)
		return traza_error_new(TRAZA_ERR_USAGE, "'help' takes one command at most");
	if (invocation->operand_count == 1)
		TRAZA_TRY(traza_command_find(invocation->operands[0], &command));
	if (args->manual_folder)
		return write_manual(args->manual_folder, command);
	traza_help_print(command, stdout);
	return NULL;
}

static const struct traza_option help_options[] = {
	{ "man", 0, TRAZA_OPT_STRING, offsetof(struct help_args, manual_folder),
	  "write manual pages into DIR instead", .value = "DIR" },
	{ "complete", 0, TRAZA_OPT_COUNT, offsetof(struct help_args, cursor),
	  "for a shell: list what word N of the line after -- could be" },
	{ 0 },
};

static const struct traza_example help_examples[] = {
	{ "traza help record", "Show the options of 'traza record'" },
	{ 0 },
};

const struct traza_command traza_cmd_help = {
	.name = "help",
	.operands = "[COMMAND]",
	.summary = "list the commands, or explain one",
	.options = help_options,
	.examples = help_examples,
	.args_size = sizeof(struct help_args),
	.defaults = &(const struct help_args){ .cursor = UINT64_MAX },
	.run = help_run,
};
