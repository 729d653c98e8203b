/* Finds the command, runs it, and turns its outcome into a message and an exit status. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/help.h"
#include "cli/options.h"
#include "cli/signals.h"
#include "ltt/commands.h"

struct overview_args {
	bool version;
};

static struct traza_error *overview_run(void *data, struct traza_invocation *invocation)
{
	const struct overview_args *args = data;

	if (args->version) {
		puts("traza " TRAZA_VERSION_TEXT);
	} else {
		traza_help_print(&traza_overview, stderr);
		invocation->status = TRAZA_EXIT_USAGE;
	}
	return NULL;
}

static const struct traza_option overview_options[] = {
	{ "version", 'V', TRAZA_OPT_FLAG, offsetof(struct overview_args, version),
	  "show the version" },
	{ 0 },
};

static const struct traza_example overview_examples[] = {
	{ "traza record -- ./app", "Record a program that includes <traza.h>" },
	{ "traza stats", "Count the events of the newest trace, and time its scopes" },
	{ "traza print -e 'db:*' --filter 'rows > 100'", "Show some of its events" },
	{ "traza help print", "Explain a command" },
	{ 0 },
};

const struct traza_command traza_overview = {
	.name = "traza",
	.operands = "COMMAND [OPTIONS] [OPERANDS]",
	.summary = "record what a program did, and explain it",
	.description = "Traces are in the Common Trace Format (CTF), so other tools open them, and "
		       "traza opens theirs.",
	.options = overview_options,
	.examples = overview_examples,
	.args_size = sizeof(struct overview_args),
	.run = overview_run,
};

/*
 * Keeps a file that traza opens from becoming a standard stream that was closed, and getting its
 * messages. The stand-in refuses to be used, as the closed one would, and no child inherits it.
 */
static void fill_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) < 0)
			return;
	}
}

static bool reader_has_left(void)
{
	struct pollfd output = { .fd = STDOUT_FILENO };

	return poll(&output, 1, 0) == 1 && (output.revents & (POLLERR | POLLHUP));
}

static struct traza_error *flush_output(void)
{
	if (fflush(stdout) != 0)
		return traza_error_errno(errno, "cannot write to standard output");
	if (ferror(stdout))
		return traza_error_errno(reader_has_left() ? EPIPE : EIO,
					 "cannot write to standard output");
	return NULL;
}

static struct traza_error *run(const struct traza_command *command, char **words,
			       struct traza_invocation *invocation)
{
	TRAZA_AUTO(heap) void *args = calloc(1, MAX(command->args_size, 1));
	bool wants_help = false;

	if (!args)
		return traza_error_nomem();
	if (command->defaults)
		memcpy(args, command->defaults, command->args_size);

	struct traza_error *err =
		traza_options_parse(command, words, args, invocation, &wants_help);

	if (!err && wants_help)
		traza_help_print(command, stdout);
	else if (!err)
		err = command->run(args, invocation);
	traza_options_release(command, args);
	return err ? err : flush_output();
}

static struct traza_error *dispatch(char **words, struct traza_invocation *invocation)
{
	const struct traza_command *command = &traza_overview;

	if (words[0] && words[0][0] != '-')
		TRAZA_TRY(traza_command_find(*words++, &command));
	return run(command, words, invocation);
}

int main(int argc, char **argv)
{
	const struct traza_command *old = argc > 0 ? traza_ltt_command_find(argv[0]) : NULL;
	struct traza_invocation invocation = { 0 };

	traza_signals_init();
	fill_closed_streams();
	if (old)
		traza_console_set_name(old->name);

	TRAZA_AUTO(error)
	struct traza_error *err =
		old ? run(old, argv + 1, &invocation) : dispatch(argv + (argc > 0), &invocation);

	traza_console_status_clear();
	if (!err || (traza_error_code(err) == EPIPE && reader_has_left()))
		return invocation.status;
	traza_console_error(err);
	if (invocation.status)
		return invocation.status;
	if (old)
		return TRAZA_EXIT_FAILED; /* for wrong usage too, as LTTng 0.x has it */
	if (traza_error_kind(err) == TRAZA_ERR_USAGE)
		return TRAZA_EXIT_USAGE;
	return invocation.program ? TRAZA_EXIT_OWN_FAULT : TRAZA_EXIT_FAILED;
}
