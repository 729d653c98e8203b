/* traza recover: saves what a dead recorder's buffers, a copy of them or a core dump still hold. */
#include <string.h>
#include <sys/stat.h>

#include "analysis/lock_names.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/recordings.h"
#include "record/kernel/strays.h"
#include "record/orphans.h"
#include "record/recover.h"

struct recover_args {
	struct traza_recovery_spec spec;
	bool json;
};

static void conclude(const struct recover_args *args, json_object *report,
		     struct traza_invocation *invocation)
{
	const char *path = traza_object_string(report, "output");
	TRAZA_AUTO(error) struct traza_error *err = traza_lock_names_save(path, NULL);

	if (err)
		traza_console_warn("%s", traza_error_message(err));
	traza_recording_report(report, args->json, invocation);
}

static struct traza_error *recover_file(const struct recover_args *args, const char *path,
					struct traza_invocation *invocation)
{
	TRAZA_AUTO(object) json_object *report = NULL;

	TRAZA_TRY(traza_recover_file(path, &args->spec, &report));
	conclude(args, report, invocation);
	return NULL;
}

static struct traza_error *recover_entry(const struct recover_args *args, struct traza_entry *entry,
					 struct traza_invocation *invocation)
{
	TRAZA_AUTO(object) json_object *report = NULL;
	const char *name = entry->name;

	if (entry->state == TRAZA_ENTRY_LIVE)
		return traza_error_new(
			TRAZA_ERR_FAILED,
			"the recorder of '%s' is running; use traza snapshot %s, or traza stop %s",
			name, name, name);
	if (entry->state == TRAZA_ENTRY_FINISHED) {
		traza_console_note(
			"'%s' has finished, and its trace is whole: there is nothing to recover.",
			name);
		return NULL;
	}
	TRAZA_TRY(traza_recover_entry(entry, &args->spec, &report));
	conclude(args, report, invocation);
	return NULL;
}

static struct traza_error *remove_stray(const char *name)
{
	TRAZA_AUTO(runtime) struct traza_runtime *runtime = NULL;

	TRAZA_TRY(traza_runtime_open_own(&runtime));
	TRAZA_TRY(traza_kstray_remove(runtime->folder, name));
	traza_console_note("Removed the tracefs instances and probes of %s.", name);
	return NULL;
}

/* A name wins over a file of that name, which ./NAME still gives. */
static struct traza_error *recover_one(void *args, const char *word,
				       struct traza_invocation *invocation)
{
	TRAZA_AUTO(recording) struct traza_recording recording = { 0 };
	struct stat status;
	bool exists = stat(word, &status) == 0;
	struct traza_error *err = strchr(word, '/') ? NULL : traza_recording_find(&recording, word);

	if (recording.entry)
		return recover_entry(args, recording.entry, invocation);
	if (!exists && traza_kstray_is_name(word)) {
		traza_error_free(err);
		return remove_stray(word);
	}
	if (err && !exists)
		return traza_error_hint(err, "Nor is there a file of that name.");
	if (err && S_ISDIR(status.st_mode))
		return err;
	traza_error_free(err);
	if (exists && S_ISDIR(status.st_mode))
		return traza_error_new(
			TRAZA_ERR_FAILED,
			"%s is a folder; name a recording (traza status lists them), a pool file or a core dump",
			word);
	return recover_file(args, word, invocation);
}

static struct traza_error *list_dead(const struct traza_runtime *runtime, json_object *dead)
{
	TRAZA_AUTO(object) json_object *names = NULL;

	TRAZA_TRY(traza_registry_names(runtime->folder, &names));
	for (size_t i = 0; i < traza_object_count(names); i++) {
		json_object *name = json_object_array_get_idx(names, i);
		TRAZA_AUTO(entry) struct traza_entry *entry = NULL;

		traza_error_free(
			traza_registry_find(runtime->folder, json_object_get_string(name), &entry));
		if (entry && entry->state == TRAZA_ENTRY_DEAD)
			traza_object_append(dead, json_object_get(name));
	}
	return NULL;
}

static struct traza_error *recover_orphan(struct recover_args *args, struct traza_runtime *runtime,
					  const char *path, struct traza_invocation *invocation)
{
	traza_orphans_withdraw(runtime, path);
	TRAZA_TRY(recover_file(args, path, invocation));
	if (invocation->status != TRAZA_EXIT_FAILED)
		traza_orphans_remove(runtime, path);
	return NULL;
}

static struct traza_error *recover_all(struct recover_args *args,
				       struct traza_invocation *invocation)
{
	TRAZA_AUTO(runtime) struct traza_runtime *runtime = NULL;
	TRAZA_AUTO(object) json_object *dead = json_object_new_array();
	size_t swept = 0;

	TRAZA_TRY(traza_runtime_open_own(&runtime));
	TRAZA_TRY(list_dead(runtime, dead));

	TRAZA_AUTO(object) json_object *orphans = traza_orphans_list(runtime);

	for (size_t i = 0; i < traza_object_count(orphans); i++) {
		json_object *path = json_object_array_get_idx(orphans, i);

		if (traza_orphans_was_used(json_object_get_string(path)))
			traza_object_append(dead, json_object_get(path));
		else
			traza_orphans_remove(runtime, json_object_get_string(path));
	}
	TRAZA_TRY(traza_orphans_sweep_kernel(runtime, &swept));
	if (swept > 0)
		traza_console_note("Removed what an earlier recorder had left in tracefs.");
	else if (traza_object_count(dead) == 0)
		traza_console_note("There is nothing to recover: no recorder has died.");
	if (traza_object_count(dead) > 1 && args->spec.output)
		return traza_registry_hint_names(
			traza_error_new(TRAZA_ERR_USAGE,
					"several recorders have died; with -o, name one"),
			dead);
	for (size_t i = 0; i < traza_object_count(dead); i++) {
		const char *word = json_object_get_string(json_object_array_get_idx(dead, i));
		TRAZA_AUTO(error)
		struct traza_error *err = word[0] == '/'
						  ? recover_orphan(args, runtime, word, invocation)
						  : recover_one(args, word, invocation);

		if (!err)
			continue;
		traza_console_error(err);
		invocation->status = TRAZA_EXIT_FAILED;
	}
	return NULL;
}

static struct traza_error *recover_run(void *data, struct traza_invocation *invocation)
{
	struct recover_args *args = data;

	if (invocation->operand_count > 1 && args->spec.output)
		return traza_error_new(TRAZA_ERR_USAGE, "with -o, name one recording or file");
	return invocation->operand_count ? traza_recording_for_each(invocation, recover_one, args)
					 : recover_all(args, invocation);
}

static const struct traza_option recover_options[] = {
	{ "output", 'o', TRAZA_OPT_STRING, offsetof(struct recover_args, spec.output),
	  "write what the buffers hold to DIR, as a trace of its own", "DIR" },
	{ "force", 0, TRAZA_OPT_FLAG, offsetof(struct recover_args, spec.force),
	  "replace the trace that is in DIR" },
	{ "json", 0, TRAZA_OPT_FLAG, offsetof(struct recover_args, json),
	  "print the counts as a line of JSON" },
	{ 0 },
};

static const struct traza_example recover_examples[] = {
	{ "traza recover", "Complete the trace of every recorder that has died" },
	{ "traza recover box -o crash", "Save one's buffers in a new trace" },
	{ "traza recover ./core -o crash", "Save the last events from a core dump" },
	{ 0 },
};

const struct traza_command traza_cmd_recover = {
	.name = "recover",
	.operands = "[NAME|FILE...]",
	.summary = "save what a dead recorder's buffers, or a core dump, still hold",
	.description =
		"With no -o, it completes the recording's own trace: no event is saved twice, and what is missing is counted as lost. "
		"Programs stop writing to the buffers, which are then removed.\n"
		"FILE is a pool, from this machine or another, or a core dump that holds one. It is left as it is.",
	.options = recover_options,
	.examples = recover_examples,
	.args_size = sizeof(struct recover_args),
	.run = recover_run,
};
