#include "cli/recordings.h"

#include <errno.h>
#include <stdio.h>

#include "cli/console.h"
#include "record/maps.h"
#include "record/recover.h"

/* A recorder holds its name a little before its socket is there, and after it has gone. */
#define RETRY_US 5000
#define RETRIES 2000
#define STOPPED_PATIENCE_MS 1000

static struct traza_error *lacks_name(const struct traza_runtime *runtime)
{
	TRAZA_AUTO(object) json_object *names = NULL;
	struct traza_error *err = traza_error_new(TRAZA_ERR_USAGE, "name a recording");

	traza_error_free(traza_registry_names(runtime->folder, &names));
	return traza_registry_hint_names(err, names);
}

struct traza_error *traza_recording_find(struct traza_recording *recording, const char *name)
{
	if (!recording->runtime)
		TRAZA_TRY(traza_runtime_open_own(&recording->runtime));
	if (!name)
		return lacks_name(recording->runtime);

	struct traza_entry *entry;

	TRAZA_TRY(traza_registry_find(recording->runtime->folder, name, &entry));
	traza_entry_free(recording->entry);
	recording->entry = entry;
	return NULL;
}

static pid_t recorder_of(const struct traza_recording *recording)
{
	return (pid_t)traza_object_number(recording->entry->facts, "pid");
}

bool traza_recording_is_stopped(const struct traza_recording *recording)
{
	struct traza_subject_process process;

	return traza_maps_read_status(recorder_of(recording), &process) == 0 && process.stopped;
}

/* A recorder that has been stopped by a signal would keep us waiting for ever. */
static struct traza_error *check_awake(const struct traza_call *call,
				       const struct traza_recording *recording)
{
	if (call->timeout_ms || !traza_recording_is_stopped(recording))
		return NULL;

	TRAZA_AUTO(object) json_object *reply = NULL;
	struct traza_call probe = { call->folder,	  call->path, call->name,
				    TRAZA_CONTROL_STATUS, NULL,	      STOPPED_PATIENCE_MS };
	struct traza_error *err = traza_client_call(&probe, &reply);

	return err ? traza_error_hint(err, "It is stopped. Let it go on with: kill -CONT %d",
				      recorder_of(recording))
		   : NULL;
}

struct traza_error *traza_recording_try(struct traza_recording *recording,
					enum traza_control_command command, json_object *request,
					int timeout_ms, json_object **reply)
{
	*reply = NULL;
	for (int tries = 0; recording->entry->state == TRAZA_ENTRY_LIVE; tries++) {
		struct traza_call call = { recording->runtime->folder,
					   recording->runtime->path,
					   recording->entry->name,
					   command,
					   request,
					   timeout_ms };
		struct traza_error *err = check_awake(&call, recording);

		if (!err)
			err = traza_client_call(&call, reply);
		if (!err || traza_error_code(err) != ECONNREFUSED ||
		    tries == (timeout_ms ? timeout_ms * 1000 / RETRY_US : RETRIES))
			return err;
		traza_error_free(err);
		usleep(RETRY_US);
		TRAZA_TRY(traza_recording_find(recording, recording->entry->name));
	}
	return NULL;
}

struct traza_error *traza_recording_ask(const char *name, enum traza_control_command command,
					json_object *request, json_object **reply)
{
	TRAZA_AUTO(recording) struct traza_recording recording = { 0 };

	TRAZA_TRY(traza_recording_find(&recording, name));
	TRAZA_TRY(traza_recording_try(&recording, command, request, 0, reply));
	if (recording.entry->state == TRAZA_ENTRY_DEAD)
		return traza_error_new(
			TRAZA_ERR_FAILED,
			"the recorder of '%s' has died; save its buffers with: traza recover %s",
			name, name);
	if (!*reply)
		return traza_error_new(TRAZA_ERR_FAILED,
				       "'%s' has ended; see how with: traza stop %s", name, name);
	traza_recording_tell(*reply);
	return NULL;
}

struct traza_error *traza_recording_stop(struct traza_recording *recording, json_object **status)
{
	TRAZA_TRY(traza_recording_try(recording, TRAZA_CONTROL_STOP, NULL, 0, status));
	if (!*status && recording->entry->state == TRAZA_ENTRY_DEAD) {
		traza_console_warn("the recorder of '%s' had died, so its buffers are recovered",
				   recording->entry->name);
		TRAZA_TRY(traza_recover_entry(recording->entry,
					      &(struct traza_recovery_spec){ NULL }, status));
	} else if (!*status) {
		*status = json_object_get(recording->entry->ending);
		traza_entry_forget(recording->entry);
	}
	return NULL;
}

void traza_recording_cleanup(struct traza_recording *recording)
{
	traza_entry_free(recording->entry);
	traza_runtime_free(recording->runtime);
}

void traza_recording_tell(json_object *status)
{
	json_object *warnings = traza_object_member(status, "warnings", json_type_array);

	for (size_t i = 0; i < traza_object_count(warnings); i++)
		traza_console_warn("%s",
				   json_object_get_string(json_object_array_get_idx(warnings, i)));
	if (traza_object_string(status, "summary")[0])
		traza_console_note("%s", traza_object_string(status, "summary"));
}

void traza_recording_omit_told(json_object *status, json_object *told)
{
	json_object *warnings = traza_object_member(status, "warnings", json_type_array);
	json_object *earlier = traza_object_member(told, "warnings", json_type_array);

	for (size_t i = 0; i < traza_object_count(earlier); i++) {
		for (size_t at = traza_object_count(warnings); at-- > 0;) {
			if (json_object_equal(json_object_array_get_idx(warnings, at),
					      json_object_array_get_idx(earlier, i)))
				json_object_array_del_idx(warnings, at, 1);
		}
	}
}

void traza_recording_print_json(json_object *object)
{
	puts(traza_object_text(object));
}

void traza_recording_report(json_object *status, bool json, struct traza_invocation *invocation)
{
	traza_recording_tell(status);
	if (json)
		traza_recording_print_json(status);
	if (traza_object_flag(status, "write_failed"))
		invocation->status = TRAZA_EXIT_FAILED;
	else if (traza_object_flag(status, "damaged") && invocation->status == 0)
		invocation->status = TRAZA_EXIT_DAMAGED;
}

struct traza_error *
traza_recording_for_each(struct traza_invocation *invocation,
			 struct traza_error *(*act)(void *args, const char *name,
						    struct traza_invocation *invocation),
			 void *args)
{
	if (invocation->operand_count <= 1)
		return act(args, invocation->operands[0], invocation);
	for (size_t i = 0; i < invocation->operand_count; i++) {
		TRAZA_AUTO(error)
		struct traza_error *err = act(args, invocation->operands[i], invocation);

		if (!err)
			continue;
		traza_console_error(err);
		invocation->status = TRAZA_EXIT_FAILED;
	}
	return NULL;
}
