/* traza stop: ends a recording, however it stands. */
#include "cli/commands.h"
#include "cli/recordings.h"

struct stop_args {
	bool json;
};

static struct traza_error *stop_one(void *data, const char *name,
				    struct traza_invocation *invocation)
{
	const struct stop_args *args = data;
	TRAZA_AUTO(recording) struct traza_recording recording = { 0 };
	TRAZA_AUTO(object) json_object *status = NULL;

	TRAZA_TRY(traza_recording_find(&recording, name));
	TRAZA_TRY(traza_recording_stop(&recording, &status));
	traza_recording_report(status, args->json, invocation);
	return NULL;
}

static struct traza_error *stop_run(void *args, struct traza_invocation *invocation)
{
	return traza_recording_for_each(invocation, stop_one, args);
}

static const struct traza_option stop_options[] = {
	{ "json", 0, TRAZA_OPT_FLAG, offsetof(struct stop_args, json),
	  "print its last status as a line of JSON" },
	{ 0 },
};

static const struct traza_example stop_examples[] = {
	{ "traza stop web", "End the recording that traza start web began" },
	{ 0 },
};

const struct traza_command traza_cmd_stop = {
	.name = "stop",
	.operands = "NAME...",
	.summary = "end a recording",
	.description =
		"Returns when the trace is whole, and tells what it holds. No later event is in it. "
		"If the recorder has died, its buffers are recovered. A command that it ran is left running.",
	.options = stop_options,
	.examples = stop_examples,
	.args_size = sizeof(struct stop_args),
	.run = stop_run,
};
