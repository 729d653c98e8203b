/* traza pause and traza resume. */
#include "cli/commands.h"
#include "cli/recordings.h"

static struct traza_error *send_one(void *command, const char *name,
				    TRAZA_UNUSED struct traza_invocation *invocation)
{
	TRAZA_AUTO(object) json_object *reply = NULL;

	return traza_recording_ask(name, *(enum traza_control_command *)command, NULL, &reply);
}

static struct traza_error *pause_run(TRAZA_UNUSED void *args, struct traza_invocation *invocation)
{
	return traza_recording_for_each(invocation, send_one,
					&(enum traza_control_command){ TRAZA_CONTROL_PAUSE });
}

static struct traza_error *resume_run(TRAZA_UNUSED void *args, struct traza_invocation *invocation)
{
	return traza_recording_for_each(invocation, send_one,
					&(enum traza_control_command){ TRAZA_CONTROL_RESUME });
}

static const struct traza_option no_options[] = { { 0 } };

static const struct traza_example pause_examples[] = {
	{ "traza pause web", "Take no events for now" },
	{ "traza resume web", "Take them again" },
	{ 0 },
};

const struct traza_command traza_cmd_pause = {
	.name = "pause",
	.operands = "NAME...",
	.summary = "make a recording take no events for now",
	.description =
		"Events cost the program as little as with no recording, and do not count as lost. A ring keeps what it holds.",
	.options = no_options,
	.examples = pause_examples,
	.run = pause_run,
};

const struct traza_command traza_cmd_resume = {
	.name = "resume",
	.operands = "NAME...",
	.summary = "make a paused recording go on",
	.description = "The first event after it returns is recorded.",
	.options = no_options,
	.examples = pause_examples,
	.run = resume_run,
};
