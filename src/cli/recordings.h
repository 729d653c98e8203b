/* What the commands that control a recording share: finding it, asking it, and showing it. */
#pragma once

#include "cli/command.h"
#include "control/client.h"
#include "control/registry.h"
#include "record/runtime.h"

/* Start from { 0 }, under TRAZA_AUTO(recording). */
struct traza_recording {
	struct traza_runtime *runtime;
	struct traza_entry *entry;
};

/* Finds @name. If that is NULL, the error lists the names that there are. */
struct traza_error *traza_recording_find(struct traza_recording *recording, const char *name);
/* Whether a signal has stopped its recorder. */
bool traza_recording_is_stopped(const struct traza_recording *recording);
/*
 * Sends a request to its recorder, and sets *@reply. If the recording turns out not to be live, it
 * sets *@reply to NULL instead, and the entry has its present state.
 */
struct traza_error *traza_recording_try(struct traza_recording *recording,
					enum traza_control_command command, json_object *request,
					int timeout_ms, json_object **reply);
/* The same for a request that needs a live recorder. It prints the reply's warnings. */
struct traza_error *traza_recording_ask(const char *name, enum traza_control_command command,
					json_object *request, json_object **reply);
/* Ends it however it stands, and sets *@status to its last one. A dead one is recovered. */
struct traza_error *traza_recording_stop(struct traza_recording *recording, json_object **status);
void traza_recording_cleanup(struct traza_recording *recording);

/* Prints the warnings of a status and its closing words, if it has them. */
void traza_recording_tell(json_object *status);
/* Takes the warnings of the earlier status @told, which may be NULL, out of @status. */
void traza_recording_omit_told(json_object *status, json_object *told);
/* Prints @object as a line of JSON. */
void traza_recording_print_json(json_object *object);
/* The same two for how a recording ended, and sets the exit status from it. */
void traza_recording_report(json_object *status, bool json, struct traza_invocation *invocation);

/* Runs @act for each operand, going on after a failure. With none, it lists the recordings. */
struct traza_error *
traza_recording_for_each(struct traza_invocation *invocation,
			 struct traza_error *(*act)(void *args, const char *name,
						    struct traza_invocation *invocation),
			 void *args);
