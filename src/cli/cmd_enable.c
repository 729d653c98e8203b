/* traza enable and traza disable: change which events a recording takes. */
#include "cli/commands.h"
#include "cli/recordings.h"
#include "kernel/tracepoints.h"

struct enable_args {
	json_object *rules; /* from -e and --filter, with the selector under "selector" */
	const char *channel;
	const char *filter; /* for the operands */
};

static struct traza_error *add_selector(void *data, const char *selector)
{
	struct enable_args *args = data;
	json_object *rule = json_object_new_object();

	if (!args->rules)
		args->rules = json_object_new_array();
	traza_object_set_bytes(rule, "selector", selector);
	traza_object_append(args->rules, rule);
	return args->rules ? NULL : traza_error_nomem();
}

static struct traza_error *add_kernel(void *data, TRAZA_UNUSED const char *value)
{
	return add_selector(data, TRAZA_KERNEL_USUAL);
}

static struct traza_error *add_filter(void *data, const char *filter)
{
	struct enable_args *args = data;
	size_t count = traza_object_count(args->rules);
	json_object *last = count ? json_object_array_get_idx(args->rules, count - 1) : NULL;

	if (last ? traza_object_string(last, "filter")[0] != '\0' : args->filter != NULL)
		return traza_error_new(TRAZA_ERR_USAGE,
				       "give a selector one filter, and join conditions with &&");
	if (last)
		traza_object_set_bytes(last, "filter", filter);
	else
		args->filter = filter;
	return NULL;
}

static void free_rules(void *data)
{
	json_object_put(((struct enable_args *)data)->rules);
}

static struct traza_error *change(struct enable_args *args, struct traza_invocation *invocation,
				  const char *verb)
{
	TRAZA_AUTO(object) json_object *request = json_object_new_object();
	TRAZA_AUTO(object) json_object *reply = NULL;
	TRAZA_AUTO(heap) char *folder = getcwd(NULL, 0);
	json_object *rules = traza_object_set_array(request, "rules");

	for (size_t i = 1; i < invocation->operand_count; i++)
		TRAZA_TRY(add_selector(args, invocation->operands[i]));
	if (invocation->operand_count > 0 && !args->rules)
		return traza_error_new(TRAZA_ERR_USAGE,
				       "name the events, as in: traza %s %s 'db:*'", verb,
				       invocation->operands[0]);
	for (size_t i = 0; i < traza_object_count(args->rules); i++) {
		json_object *given = json_object_array_get_idx(args->rules, i);
		const char *filter = traza_object_string(given, "filter");
		json_object *rule = json_object_new_object();

		traza_object_set_bytes(rule, verb, traza_object_string(given, "selector"));
		traza_object_set_bytes(rule, "filter",
				       filter[0] || !args->filter ? filter : args->filter);
		traza_object_append(rules, rule);
	}
	if (folder)
		traza_object_set_bytes(request, "folder", folder);
	if (args->channel)
		traza_object_set_bytes(request, "channel", args->channel);
	return traza_recording_ask(invocation->operands[0], TRAZA_CONTROL_SELECT, request, &reply);
}

static struct traza_error *enable_run(void *args, struct traza_invocation *invocation)
{
	return change(args, invocation, "enable");
}

static struct traza_error *disable_run(void *args, struct traza_invocation *invocation)
{
	return change(args, invocation, "disable");
}

static const struct traza_option enable_options[] = {
	{ "event", 'e', TRAZA_OPT_CALL, 0, "the same as a SELECTOR operand", "SELECTOR",
	  .call = add_selector, .cleanup = free_rules },
	{ "kernel", 'k', TRAZA_OPT_CALL, 0, "the usual kernel events, as for record",
	  .call = add_kernel },
	{ "filter", 0, TRAZA_OPT_CALL, 0, "narrow the -e before it, or else every selector", "EXPR",
	  .call = add_filter },
	{ "channel", 'c', TRAZA_OPT_STRING, offsetof(struct enable_args, channel),
	  "change this channel", "NAME" },
	{ 0 },
};

static const struct traza_example enable_examples[] = {
	{ "traza enable web 'db:*'", "Also take the events of db" },
	{ "traza enable web db:query --filter 'rows > 100'", "Also take large queries" },
	{ 0 },
};

static const struct traza_example disable_examples[] = {
	{ "traza disable web db:row", "Stop taking a noisy event" },
	{ 0 },
};

const struct traza_command traza_cmd_enable = {
	.name = "enable",
	.operands = "NAME SELECTOR...",
	.summary = "add events to a recording",
	.description =
		"It overrides an earlier -x or disable, but not a --filter that was given for all events. "
		"It only adds: to narrow an event that is on, disable it first. "
		"With no -c, the events go to the first channel.",
	.options = enable_options,
	.examples = enable_examples,
	.args_size = sizeof(struct enable_args),
	.run = enable_run,
};

const struct traza_command traza_cmd_disable = {
	.name = "disable",
	.operands = "NAME SELECTOR...",
	.summary = "take events out of a recording",
	.description =
		"It overrides an earlier -e or enable. With no -c, it holds for every channel.",
	.options = enable_options,
	.examples = disable_examples,
	.args_size = sizeof(struct enable_args),
	.run = disable_run,
};
