/* traza status: every recording of this user, dead ones too. */
#include <stdio.h>
#include <string.h>

#include "base/units.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/recordings.h"
#include "record/recover.h"

#define PATIENCE_MS 5000 /* a busy machine may be slow to run a recorder */
#define STOPPED_PATIENCE_MS 250

struct status_args {
	bool json;
};

static struct traza_error *find_status(const char *name, json_object **status)
{
	TRAZA_AUTO(recording) struct traza_recording recording = { 0 };

	TRAZA_TRY(traza_recording_find(&recording, name));

	int patience = traza_recording_is_stopped(&recording) ? STOPPED_PATIENCE_MS : PATIENCE_MS;

	traza_error_free(
		traza_recording_try(&recording, TRAZA_CONTROL_STATUS, NULL, patience, status));
	if (*status)
		return NULL;
	/* It may have been stopped since it was found. */
	TRAZA_TRY(traza_recording_find(&recording, name));
	if (recording.entry->state == TRAZA_ENTRY_FINISHED)
		*status = json_object_get(recording.entry->ending);
	else
		*status = traza_recover_status(
			recording.entry,
			recording.entry->state == TRAZA_ENTRY_DEAD ? "dead" : "silent");
	return NULL;
}

static void add_visible(struct traza_text *out, json_object *status, const char *key)
{
	const char *text = traza_object_string(status, key);

	traza_text_add_visible(out, text, strlen(text));
}

static void add_channels(struct traza_text *out, json_object *channels)
{
	int width = (int)strlen("Channel");

	for (size_t i = 0; i < traza_object_count(channels); i++)
		width = MAX(width, (int)strlen(traza_object_string(
					   json_object_array_get_idx(channels, i), "name")));
	if (traza_object_count(channels) > 0)
		traza_text_printf(out, "  %s%-*s  %-9s  %15s  %15s  %9s  %4s%s\n",
				  traza_console_style(STDOUT_FILENO, TRAZA_STYLE_DIM), width,
				  "Channel", "When full", "Events", "Lost", "Buffer", "Fill",
				  traza_console_style(STDOUT_FILENO, TRAZA_STYLE_PLAIN));
	for (size_t i = 0; i < traza_object_count(channels); i++) {
		json_object *channel = json_object_array_get_idx(channels, i);
		uint64_t size = traza_object_number(channel, "buffer_size");

		traza_text_printf(out, "  %-*s  %-9s  %15s  %15s  %9s  %3.0f%%\n", width,
				  traza_object_string(channel, "name"),
				  traza_object_string(channel, "full"),
				  traza_count_format(traza_object_number(channel, "events")).text,
				  traza_count_format(traza_object_number(channel, "lost")).text,
				  traza_size_format(size).text,
				  100.0 * (double)traza_object_number(channel, "buffer_used") /
					  (double)MAX(size, 1));
	}
}

static void add_advice(struct traza_text *out, json_object *status)
{
	const char *state = traza_object_string(status, "state");
	const char *name = traza_object_string(status, "name");
	json_object *warnings = traza_object_member(status, "warnings", json_type_array);

	for (size_t i = 0; i < traza_object_count(warnings); i++) {
		const char *warning =
			json_object_get_string(json_object_array_get_idx(warnings, i));

		traza_text_add(out, "  Warning: ");
		traza_text_add_visible(out, warning, strcspn(warning, "\n"));
		traza_text_add(out, "\n");
	}
	if (strcmp(state, "dead") == 0)
		traza_text_printf(out,
				  "  Its recorder died. Save its buffers with: traza recover %s\n",
				  name);
	else if (strcmp(state, "silent") == 0)
		traza_text_printf(
			out,
			"  Its recorder, process %d, does not answer: it is stopped, or waits for its disk.\n",
			(int)traza_object_number(status, "pid"));
	else if (strcmp(state, "finished") == 0)
		traza_text_printf(
			out,
			"  It ended by itself, and its trace is whole. Take it off this list with: traza stop %s\n",
			name);
}

static void add_recording(struct traza_text *out, json_object *status)
{
	traza_text_printf(out, "%s%s%s%s: %s, ", out->length ? "\n" : "",
			  traza_console_style(STDOUT_FILENO, TRAZA_STYLE_BOLD),
			  traza_object_string(status, "name"),
			  traza_console_style(STDOUT_FILENO, TRAZA_STYLE_PLAIN),
			  traza_object_string(status, "state"));
	add_visible(out, status, "target");
	traza_text_printf(out, ", %s, to ",
			  traza_duration_format(traza_object_number(status, "elapsed_ns")).text);
	add_visible(out, status, "output");
	traza_text_add(out, "\n");
	add_channels(out, traza_object_member(status, "channels", json_type_array));
	add_advice(out, status);
}

static struct traza_error *list_names(const struct traza_invocation *invocation,
				      json_object **names)
{
	TRAZA_AUTO(runtime) struct traza_runtime *runtime = NULL;

	if (invocation->operand_count == 0) {
		TRAZA_TRY(traza_runtime_open_own(&runtime));
		return traza_registry_names(runtime->folder, names);
	}
	*names = json_object_new_array();
	for (size_t i = 0; i < invocation->operand_count; i++)
		traza_object_append(*names, json_object_new_string(invocation->operands[i]));
	return NULL;
}

static struct traza_error *status_run(void *data, struct traza_invocation *invocation)
{
	const struct status_args *args = data;
	TRAZA_AUTO(object) json_object *names = NULL;
	TRAZA_AUTO(object) json_object *all = json_object_new_object();
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	json_object *recordings = traza_object_set_array(all, "recordings");

	TRAZA_TRY(list_names(invocation, &names));
	for (size_t i = 0; i < traza_object_count(names); i++) {
		json_object *status = NULL;
		struct traza_error *err = find_status(
			json_object_get_string(json_object_array_get_idx(names, i)), &status);

		if (err && invocation->operand_count > 0)
			return err;
		/* One that has ended since the list was made. */
		traza_error_free(err);
		if (status)
			add_recording(&text, status);
		traza_object_append(recordings, status);
	}
	if (args->json)
		traza_recording_print_json(all);
	else if (text.length == 0)
		traza_console_note("There are no recordings. Begin one with: traza start NAME");
	else
		fputs(traza_text_string(&text), stdout);
	return NULL;
}

static const struct traza_option status_options[] = {
	{ "json", 0, TRAZA_OPT_FLAG, offsetof(struct status_args, json), "one JSON object" },
	{ 0 },
};

static const struct traza_example status_examples[] = {
	{ "traza status", "Show every recording" },
	{ "traza status web --json", "One of them, for a program to read" },
	{ 0 },
};

const struct traza_command traza_cmd_status = {
	.name = "status",
	.operands = "[NAME...]",
	.summary = "show the recordings, with events, losses and buffer fill",
	.description =
		"Shows each of this user's recordings, those in the foreground and those whose recorder has died too.",
	.options = status_options,
	.examples = status_examples,
	.args_size = sizeof(struct status_args),
	.run = status_run,
};
