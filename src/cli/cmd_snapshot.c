/* traza snapshot: saves what a recording's buffers hold. */
#include <errno.h>

#include "base/units.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/recordings.h"
#include "record/summary.h"

struct snapshot_args {
	const char *output;
	bool force;
	bool json;
};

static struct traza_error *set_output(json_object *request, const char *output)
{
	TRAZA_AUTO(text) struct traza_text path = { 0 };
	TRAZA_AUTO(heap) char *here = output[0] == '/' ? NULL : getcwd(NULL, 0);

	if (output[0] != '/' && !here)
		return traza_error_errno(errno, "cannot tell where %s is", output);
	traza_text_printf(&path, "%s%s%s", here ? here : "", here ? "/" : "", output);
	traza_object_set_bytes(request, "output", traza_text_string(&path));
	return NULL;
}

static struct traza_error *snapshot_run(void *data, struct traza_invocation *invocation)
{
	const struct snapshot_args *args = data;
	TRAZA_AUTO(object) json_object *request = json_object_new_object();
	TRAZA_AUTO(object) json_object *reply = NULL;
	TRAZA_AUTO(text) struct traza_text next = { 0 };

	if (invocation->operand_count > 1)
		return traza_error_new(TRAZA_ERR_USAGE,
				       "name one recording, and give the folder with -o");
	if (args->output)
		TRAZA_TRY(set_output(request, args->output));
	traza_object_set_flag(request, "force", args->force);
	TRAZA_TRY(traza_recording_ask(invocation->operands[0], TRAZA_CONTROL_SNAPSHOT, request,
				      &reply));

	const char *path = args->output ? args->output : traza_object_string(reply, "output");
	uint64_t events = traza_object_number(reply, "events");
	uint64_t lost = traza_object_number(reply, "lost");

	traza_summary_add_next(&next, path);
	traza_console_note("Saved %s event%s to %s; %s before them lost.%s",
			   traza_count_format(events).text, events == 1 ? "" : "s", path,
			   lost ? traza_count_format(lost).text : "none", traza_text_string(&next));
	if (args->json)
		traza_recording_print_json(reply);
	return NULL;
}

static const struct traza_option snapshot_options[] = {
	{ "output", 'o', TRAZA_OPT_STRING, offsetof(struct snapshot_args, output),
	  "write it to DIR, not beside the recording's trace", "DIR" },
	{ "force", 0, TRAZA_OPT_FLAG, offsetof(struct snapshot_args, force),
	  "replace the trace that is in DIR" },
	{ "json", 0, TRAZA_OPT_FLAG, offsetof(struct snapshot_args, json),
	  "print its folder and counts as a line of JSON" },
	{ 0 },
};

static const struct traza_example snapshot_examples[] = {
	{ "traza snapshot box -o incident", "Save the newest events of a flight recorder" },
	{ 0 },
};

const struct traza_command traza_cmd_snapshot = {
	.name = "snapshot",
	.operands = "NAME",
	.summary = "save what a recording's buffers hold, and let it go on",
	.description =
		"A ring gives all that it holds, and keeps it. A channel that goes to disk gives its newest events, as many as its buffer would hold. "
		"Earlier events count as lost in the snapshot.",
	.options = snapshot_options,
	.examples = snapshot_examples,
	.args_size = sizeof(struct snapshot_args),
	.run = snapshot_run,
};
