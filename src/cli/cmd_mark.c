/* traza mark: an event from a shell. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "control/registry.h"
#include "record/runtime.h"
#include "tracer/process.h"
#include "traza.h"

/* Defined here, so that the library does not start with every command: see tracer/load.c. */
const uint32_t *traza_generation = traza_before_start;

static int open_listed_pool(const struct traza_entry *entry, uint64_t id, int flags, uint64_t *size)
{
	json_object *folder = json_object_array_get_idx(entry->folders, 0);
	TRAZA_AUTO(runtime) struct traza_runtime *runtime = NULL;

	traza_error_free(traza_runtime_open_in((pid_t)traza_object_number(folder, "root"),
					       traza_object_string(folder, "path"), NULL,
					       &runtime));
	if (!runtime)
		return -ENOENT;
	return traza_runtime_open_file(runtime, traza_folder_file_name(TRAZA_POOL_FILE, id).text,
				       flags, size);
}

/* With -p, a recording's pool is in its target's folder, which may be another user's. */
static int open_elsewhere(uint64_t id, int flags, uint64_t *size)
{
	TRAZA_AUTO(runtime) struct traza_runtime *own = NULL;
	TRAZA_AUTO(object) json_object *names = NULL;

	traza_error_free(traza_runtime_open_own(&own));
	if (own)
		traza_error_free(traza_registry_names(own->folder, &names));
	for (size_t i = 0; own && i < traza_object_count(names); i++) {
		const char *name = json_object_get_string(json_object_array_get_idx(names, i));
		TRAZA_AUTO(entry) struct traza_entry *entry = NULL;

		traza_error_free(traza_registry_find(own->folder, name, &entry));
		if (entry && traza_object_number(entry->facts, "id") == id &&
		    traza_object_count(entry->folders) > 0)
			return open_listed_pool(entry, id, flags, size);
	}
	return -ENOENT;
}

static bool mark(const char *text)
{
	traza_event(userspace, event, text);
	return traza_enabled(userspace, event);
}

static struct traza_error *mark_lines(bool *taken)
{
	TRAZA_AUTO(heap) char *line = NULL;
	size_t capacity = 0;

	for (ssize_t length; (length = getline(&line, &capacity, stdin)) > 0;) {
		length -= line[length - 1] == '\n';
		length -= length > 0 && line[length - 1] == '\r';
		line[length] = '\0';
		*taken |= mark(line);
	}
	return ferror(stdin) ? traza_error_errno(errno, "cannot read standard input") : NULL;
}

static struct traza_error *mark_run(TRAZA_UNUSED void *args, struct traza_invocation *invocation)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };

	/* Inside a recorded command it is one of that command's programs. Else it is in no target.
	 */
	traza_process.joins_all = !getenv(TRAZA_RECORDING_VARIABLE);
	traza_process.open_elsewhere = open_elsewhere;
	traza_process_load();

	bool taken = traza_enabled(userspace, event);

	for (size_t i = 0; i < invocation->operand_count; i++)
		traza_text_printf(&text, "%s%s", i ? " " : "", invocation->operands[i]);
	if (invocation->operand_count == 0 || strcmp(traza_text_string(&text), "-") == 0)
		TRAZA_TRY(mark_lines(&taken));
	else
		taken = mark(traza_text_string(&text));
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
