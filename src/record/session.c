#include "record/session.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "control/server.h"
#include "record/annotator.h"
#include "record/maps.h"
#include "record/reselect.h"
#include "record/watch.h"

#define PROGRESS_MS 250

enum {
	FD_ALARM = TRAZA_WATCH_FDS,
	FD_SERVER,
	FD_COUNT = FD_SERVER + TRAZA_SERVER_FDS
};

struct traza_session {
	const struct traza_session_spec *spec;
	struct traza_runtime *runtime;
	struct traza_entry *entry;
	struct traza_server *server;
	struct traza_recorder *recorder; /* NULL once it has finished */
	struct traza_reselection rules;
	struct traza_watch watch;
	struct traza_annotator annotator;
	struct traza_sites sites;
	bool sites_read;
	json_object *ending;
};

static bool has_command(const struct traza_session *session)
{
	return session->spec->recorder.target == TRAZA_TARGET_COMMAND;
}

/* A file that cannot be read only makes the advice less exact. */
static const struct traza_sites *sites_of_target(struct traza_session *session)
{
	TRAZA_AUTO(mapped_files) struct traza_mapped_files files = { 0 };

	if (session->sites_read)
		return &session->sites;
	session->sites_read = true;
	if (has_command(session))
		traza_error_free(
			traza_sites_read_with_libraries(&session->sites, session->spec->program));
	else if (session->spec->recorder.target == TRAZA_TARGET_PROCESS)
		traza_error_free(traza_maps_list_files(session->spec->recorder.pid, &files));
	for (size_t i = 0; i < files.count; i++)
		traza_error_free(traza_sites_read(&session->sites, files.items[i].path));
	return &session->sites;
}

static void add_status(struct traza_session *session, json_object *status, const char *state)
{
	struct traza_totals totals = traza_recorder_totals(session->recorder);

	if (!state)
		state = traza_recorder_is_paused(session->recorder) ? "paused" : "recording";
	traza_object_set_string(status, "name", session->entry->name);
	traza_object_set_string(status, "state", state);
	traza_object_set_number(status, "pid", (uint64_t)getpid());
	traza_object_set_string(status, "target", session->spec->recorder.description);
	traza_object_set_string(status, "output", traza_recorder_path(session->recorder, true));
	traza_summary_add_totals(status, &totals);
}

static void annotate(const struct traza_session *session, const char *path, json_object *status)
{
	TRAZA_AUTO(error)
	struct traza_error *err = session->spec->annotate ? session->spec->annotate(path) : NULL;

	if (err)
		traza_object_append(traza_object_member(status, "warnings", json_type_array)
					    ?: traza_object_set_array(status, "warnings"),
				    traza_object_new_text(traza_error_message(err)));
}

/* This tells of failures, and does what the annotator had no time for. */
static void annotate_all(const struct traza_session *session)
{
	const char *path = traza_recorder_path(session->recorder, true);
	uint64_t count = traza_recorder_totals(session->recorder).snapshots;

	annotate(session, path, session->ending);
	for (uint64_t i = 1; session->spec->recorder.snapshots.trigger && i <= count; i++) {
		TRAZA_AUTO(text) struct traza_text snapshot = { 0 };

		traza_text_printf(&snapshot, "%s-snapshot-%" PRIu64, path, i);
		annotate(session, traza_text_string(&snapshot), session->ending);
	}
}

/* A recording in the background that ends by itself keeps its entry until someone is told. */
static void finish(struct traza_session *session, bool told)
{
	traza_recorder_finish(session->recorder);

	bool puzzling = traza_recorder_totals(session->recorder).all.events == 0 ||
			traza_summary_selects(traza_recorder_spec(session->recorder));
	struct traza_summary_context context = {
		.program = session->spec->program,
		.sites = puzzling ? sites_of_target(session) : &session->sites,
		.lingering = session->watch.child.lingering && !session->spec->wait_all,
		.absolute = told || session->spec->name,
	};

	session->ending = json_object_new_object();
	add_status(session, session->ending, "finished");
	traza_summary_add_ending(session->ending, session->recorder, &context);
	annotate_all(session);
	traza_recorder_free(TRAZA_MOVE(session->recorder));
	traza_server_withdraw(session->server);

	TRAZA_AUTO(error)
	struct traza_error *err = told || !session->spec->name
					  ? NULL
					  : traza_entry_append(session->entry, "ending",
							       json_object_get(session->ending));

	if (told || !session->spec->name || err)
		traza_entry_remove(session->entry);
	traza_entry_free(TRAZA_MOVE(session->entry));
}

static struct traza_error *answer_snapshot(struct traza_session *session, json_object *request,
					   json_object *reply)
{
	const char *path = traza_object_string(request, "output");
	struct traza_snapshot snapshot = { 0 };

	TRAZA_TRY(traza_object_check(request, "output", json_type_string));
	TRAZA_TRY(traza_object_check(request, "force", json_type_boolean));
	if (path[0] && path[0] != '/')
		return traza_error_new(TRAZA_ERR_USAGE, "\"output\" must be an absolute path");
	TRAZA_TRY(traza_recorder_snapshot(session->recorder, path[0] ? path : NULL,
					  traza_object_flag(request, "force"), &snapshot));
	traza_object_set_string(reply, "output", snapshot.path);
	traza_object_set_number(reply, "events", snapshot.events);
	traza_object_set_number(reply, "lost", snapshot.lost);
	annotate(session, snapshot.path, reply);
	free(snapshot.path);
	return NULL;
}

/* A probe's file is named from the client's folder. No other thread goes by a relative path. */
static struct traza_error *answer_select(struct traza_session *session, json_object *request,
					 json_object *warnings)
{
	const struct traza_sites *sites = sites_of_target(session);
	TRAZA_AUTO(fd) int own = open(".", O_PATH | O_CLOEXEC);

	TRAZA_TRY(traza_object_check(request, "folder", json_type_string));

	bool moved = own >= 0 && chdir(traza_object_string(request, "folder")) == 0;
	struct traza_error *err =
		traza_reselect_apply(&session->rules, session->recorder, request, sites, warnings);

	if (moved)
		(void)!fchdir(own);
	return err;
}

static void copy_members(json_object *to, json_object *from)
{
	if (!to || !from)
		return;
	json_object_object_foreach(from, key, value)
		json_object_object_add(to, key, json_object_get(value));
}

static struct traza_error *answer(void *context, enum traza_control_command command,
				  json_object *request, json_object *reply)
{
	struct traza_session *session = context;

	if (command == TRAZA_CONTROL_STOP && session->recorder)
		finish(session, true);
	if (!session->recorder) {
		copy_members(reply, session->ending);
		return command <= TRAZA_CONTROL_STOP
			       ? NULL
			       : traza_error_new(TRAZA_ERR_FAILED, "the recording has ended");
	}
	if (command == TRAZA_CONTROL_SNAPSHOT)
		return answer_snapshot(session, request, reply);

	json_object *warnings = traza_object_set_array(reply, "warnings");

	if (command == TRAZA_CONTROL_SELECT)
		TRAZA_TRY(answer_select(session, request, warnings));
	else if (command != TRAZA_CONTROL_STATUS)
		TRAZA_TRY(traza_recorder_pause(session->recorder, command == TRAZA_CONTROL_PAUSE));
	add_status(session, reply, NULL);
	if (command == TRAZA_CONTROL_STATUS) {
		struct traza_totals totals = traza_recorder_totals(session->recorder);

		traza_recorder_add_warnings(session->recorder, warnings);
		traza_summary_warn_of_totals(warnings, &totals,
					     traza_recorder_path(session->recorder, true));
	}
	return NULL;
}

static struct traza_error *reserve_name(struct traza_session *session)
{
	int folder = session->runtime->folder;
	char name[TRAZA_RECORDING_NAME_MAX + 1];

	if (session->spec->name)
		return traza_registry_reserve(folder, session->spec->name, &session->entry);
	snprintf(name, sizeof(name), "record-%d", getpid());
	for (unsigned int number = 2;; number++) {
		struct traza_error *err = traza_registry_reserve(folder, name, &session->entry);

		if (!err || traza_error_code(err) != EEXIST)
			return err;
		traza_error_free(err);
		snprintf(name, sizeof(name), "record-%d-%u", getpid(), number);
	}
}

struct traza_error *traza_session_new(const struct traza_session_spec *spec,
				      struct traza_session **out)
{
	TRAZA_AUTO(session) struct traza_session *session = malloc(sizeof(*session));

	if (!session)
		return traza_error_nomem();
	*session = (struct traza_session){ .spec = spec };
	session->watch =
		TRAZA_WATCH(.signal_was_ignored = spec->signal_was_ignored,
			    .has_command = has_command(session), .wait_all = spec->wait_all);
	if (spec->recorder.target == TRAZA_TARGET_PROCESS)
		session->watch.process = spec->recorder.pid;
	TRAZA_TRY(traza_watch_open(&session->watch));
	TRAZA_TRY(traza_runtime_open_own(&session->runtime));
	TRAZA_TRY(reserve_name(session));
	TRAZA_TRY(traza_server_new(session->runtime->folder, session->runtime->path,
				   session->entry->name, answer, session, &session->server));
	TRAZA_TRY(traza_recorder_new(&spec->recorder, session->entry, &session->recorder));
	/* It may be gone by the time that its names are needed. */
	if (spec->recorder.target == TRAZA_TARGET_PROCESS && traza_summary_selects(&spec->recorder))
		sites_of_target(session);
	*out = TRAZA_MOVE(session);
	return NULL;
}

static struct traza_error *adopt(void *session, pid_t child)
{
	return traza_recorder_adopt(((struct traza_session *)session)->recorder, child);
}

static void prepare(void *context)
{
	struct traza_session *session = context;

	session->spec->prepare();
	traza_recorder_release(session->recorder);
}

struct traza_error *traza_session_start_command(struct traza_session *session)
{
	const struct traza_session_spec *spec = session->spec;

	return traza_child_start_held(&session->watch.child, spec->program, spec->argv,
				      &(struct traza_child_hooks){ session, adopt, prepare, true });
}

bool traza_session_command_is_unrunnable(const struct traza_session *session)
{
	return session->watch.child.unrunnable;
}

json_object *traza_session_opening(struct traza_session *session)
{
	json_object *status = json_object_new_object();
	json_object *warnings = traza_object_set_array(status, "warnings");

	add_status(session, status, NULL);
	if (session->sites.count > 0)
		traza_summary_warn_of_all_names(warnings, session->recorder, &session->sites);
	traza_recorder_add_warnings(session->recorder, warnings);
	return status;
}

bool traza_session_command_runs(const struct traza_session *session)
{
	return traza_watch_command_runs(&session->watch);
}

static void wait_for_news(struct traza_session *session, uint64_t ms)
{
	struct pollfd fds[FD_COUNT] = {
		[FD_ALARM] = { traza_recorder_alarm(session->recorder), POLLIN },
	};

	size_t count = FD_SERVER + traza_server_watch(session->server, fds + FD_SERVER);

	if (poll(fds, count, traza_watch_prepare(&session->watch, fds, ms)) <= 0)
		return;
	session->watch.over |= fds[FD_ALARM].revents != 0;
	traza_watch_serve(&session->watch, fds);
	traza_server_serve(session->server, fds + FD_SERVER);
}

json_object *traza_session_run(struct traza_session *session)
{
	const struct traza_session_spec *spec = session->spec;
	uint64_t start = traza_clock_ns(CLOCK_MONOTONIC);
	uint64_t end_ms = spec->duration_ns / 1000000;
	uint64_t progress_ms = spec->show_progress ? PROGRESS_MS : UINT64_MAX;
	struct traza_totals shown = { 0 };

	while (session->recorder && traza_watch_goes_on(&session->watch)) {
		uint64_t ms = (traza_clock_ns(CLOCK_MONOTONIC) - start) / 1000000;

		if (session->watch.interrupted && spec->patience_ms)
			end_ms = MIN(end_ms, ms + spec->patience_ms);
		if (ms >= end_ms)
			break;
		if (spec->show_progress && ms >= progress_ms) {
			struct traza_totals now = traza_recorder_totals(session->recorder);

			spec->show_progress(&now, &shown);
			progress_ms = ms + PROGRESS_MS;
		}

		uint64_t tick_ms = traza_recorder_tick(session->recorder);
		uint64_t annotator_ms = traza_annotator_tick(&session->annotator, session->recorder,
							     spec->annotate);

		tick_ms = MIN(tick_ms, annotator_ms);
		wait_for_news(session, MIN(MIN(end_ms, progress_ms) - ms, tick_ms));
	}
	if (session->recorder)
		finish(session, false);
	traza_server_free(TRAZA_MOVE(session->server));
	return session->ending;
}

int traza_session_wait(struct traza_session *session)
{
	return traza_watch_wait(&session->watch);
}

void traza_session_free(struct traza_session *session)
{
	if (!session)
		return;
	traza_recorder_free(session->recorder);
	traza_server_free(session->server);
	if (session->entry)
		traza_entry_remove(session->entry);
	traza_entry_free(session->entry);
	traza_runtime_free(session->runtime);
	traza_reselection_cleanup(&session->rules);
	traza_sites_cleanup(&session->sites);
	traza_watch_cleanup(&session->watch);
	json_object_put(session->ending);
	free(session);
}
