/* traza mark: an event from a shell. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/marks.h"
#include "pool/folder.h"

static struct traza_error *mark_lines(bool *taken)
{
	TRAZA_AUTO(heap) char *line = NULL;
	size_t capacity = 0;

	for (ssize_t length; (length = getline(&line, &capacity, stdin)) > 0;) {
		length -= line[length - 1] == '\n';
		length -= length > 0 && line[length - 1] == '\r';
		line[length] = '\0';
		*taken |= traza_marks_write(line);
	}
	return ferror(stdin) ? traza_error_errno(errno, "cannot read standard input") : NULL;
}

static struct traza_error *mark_run(TRAZA_UNUSED void *args, struct traza_invocation *invocation)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	/* Outside a recorded command, it is in no target. */
	bool taken = traza_marks_start(!getenv(TRAZA_RECORDING_VARIABLE));

	for (size_t i = 0; i < invocation->operand_count; i++)
		traza_text_printf(&text, "%s%s", i ? " " : "", invocation->operands[i]);
	if (invocation->operand_count == 0 || strcmp(traza_text_string(&text), "-") == 0)
		TRAZA_TRY(mark_lines(&taken));
	else
		taken = traza_marks_write(traza_text_string(&text));
	if (!taken)
		traza_console_warn("no recording takes userspace:event, so the mark went nowhere");
	return NULL;
}

static const struct traza_option mark_options[] = { { 0 } };

static const struct traza_example mark_examples[] = {
	{ "traza mark 'deploy started'", "Put a note in the running recordings" },
	{ "tail -F app.log | traza mark", "Put each line of a log there, as it comes" },
	{ 0 },
};

const struct traza_command traza_cmd_mark = {
	.name = "mark",
	.operands = "[TEXT...]",
	.summary = "write the event userspace:event from a shell",
	.description =
		"Its one field is text. With no TEXT, or with -, each line of standard input is an event.\n"
		"It goes to each of this user's recordings whose selectors take it. Inside a recorded command, it goes only to the recordings that the command is in.",
	.options = mark_options,
	.examples = mark_examples,
	.run = mark_run,
};
