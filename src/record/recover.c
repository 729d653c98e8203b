#include "record/recover.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/units.h"
#include "record/home.h"
#include "record/kernel/rescue.h"
#include "record/mend.h"
#include "record/place.h"
#include "record/salvage.h"
#include "record/snapshot.h"
#include "record/summary.h"

/* The pools of one recording, or of one file. */
struct wreck {
	uint64_t id;
	struct traza_sources sources;
	struct traza_runtime *runtimes[TRAZA_SOURCES_MAX]; /* of an entry's folders */
	struct traza_source *pools[TRAZA_SOURCES_MAX];	   /* in each of those, if it has one */
	size_t count;
	json_object *warnings;
	bool damaged;
	struct traza_mending mending;
};

static void traza_wreck_cleanup(struct wreck *wreck)
{
	traza_khalf_free(wreck->sources.kernel);
	traza_sources_cleanup(&wreck->sources);
	for (size_t i = 0; i < wreck->count; i++)
		traza_runtime_free(wreck->runtimes[i]);
	json_object_put(wreck->warnings);
}

/* Takes @err. */
static void warn(struct wreck *wreck, struct traza_error *err)
{
	traza_object_append(wreck->warnings, traza_object_new_text(traza_error_message(err)));
	traza_error_free(err);
}

static struct traza_error *open_folder(json_object *folder, struct traza_runtime **out)
{
	const char *path = traza_object_string(folder, "path");
	pid_t root = (pid_t)traza_object_number(folder, "root");

	/* Our own folder may have been moved, or be mounted elsewhere, since then. */
	if (traza_object_flag(folder, "own"))
		return traza_runtime_open_own(out);

	struct traza_error *err = traza_runtime_open_in(root, path, NULL, out);

	if (!err || !root)
		return err;
	traza_error_free(err);
	/* The process has gone. Its root may have been ours. */
	return traza_runtime_open_in(0, path, NULL, out);
}

static void open_book(struct wreck *wreck, const struct traza_runtime *runtime,
		      struct traza_buffer *buffer)
{
	struct traza_error *err = traza_book_open(runtime, buffer->shape.id, &buffer->book);

	wreck->damaged |= err != NULL;
	if (err)
		warn(wreck, err);
}

/* With @withdraw, programs stop writing before their pools are looked at. */
static void open_entry(struct wreck *wreck, const struct traza_entry *entry, bool withdraw)
{
	size_t count = MIN(traza_object_count(entry->folders), TRAZA_SOURCES_MAX);
	const char *traces[TRAZA_SOURCES_MAX] = { NULL };

	wreck->id = traza_object_number(entry->facts, "id");
	for (size_t i = 0; i < count; i++) {
		json_object *folder = json_object_array_get_idx(entry->folders, i);
		struct traza_error *err = open_folder(folder, &wreck->runtimes[wreck->count]);

		if (err) {
			warn(wreck, traza_error_wrap(err, "a buffer is out of reach"));
			wreck->damaged = true;
			continue;
		}
		if (withdraw)
			traza_runtime_withdraw(wreck->runtimes[wreck->count], wreck->id);
		traces[wreck->count++] = traza_object_string(folder, "trace");
	}
	for (size_t i = 0; i < wreck->count; i++) {
		if (!traces[i] || !traces[i][0])
			continue;

		struct traza_error *err =
			traza_salvage_open_pool(wreck->runtimes[i], wreck->id, &wreck->pools[i]);

		/* A recorder removes its pools once the trace is whole, and its entry last. */
		if (err && traza_error_code(err) == ENOENT &&
		    traza_remains_are_finished(traza_object_string(entry->facts, "output")))
			traza_error_free(TRAZA_MOVE(err));
		wreck->damaged |= err != NULL;
		if (err)
			warn(wreck, err);
		if (!wreck->pools[i])
			continue;
		open_book(wreck, wreck->runtimes[i], wreck->pools[i]->buffer);
		/* The pool may be another user's, so the entry says where its events go. */
		snprintf(wreck->pools[i]->drain->notes.trace,
			 sizeof(wreck->pools[i]->drain->notes.trace), "%s",
			 traza_trace_name_valid(traces[i]) ? traces[i] : "user");
		wreck->sources.items[wreck->sources.count++] = wreck->pools[i];
	}
}

static struct traza_totals totals_of(const struct wreck *wreck)
{
	struct traza_totals totals = { 0 };

	for (size_t i = 0; i < wreck->sources.count; i++) {
		const struct traza_drain *drain = wreck->sources.items[i]->drain;
		uint64_t ns =
			traza_timebase_ns(&drain->notes.timebase,
					  drain->stopped_at - drain->notes.timebase.start.ticks);

		traza_source_add_totals(wreck->sources.items[i], &totals);
		totals.elapsed_ns = MAX(totals.elapsed_ns, ns);
	}
	if (wreck->sources.kernel)
		traza_krescue_add_totals(wreck->sources.kernel, &totals);

	uint64_t removed = MIN(wreck->mending.removed, totals.all.events);

	totals.all.events -= removed;
	totals.all.lost += removed;
	return totals;
}

static json_object *new_status(const struct traza_entry *entry, const char *state)
{
	json_object *status = json_object_new_object();

	traza_object_set_string(status, "name", entry->name);
	traza_object_set_string(status, "state", state);
	traza_object_set_number(status, "pid", traza_object_number(entry->facts, "pid"));
	traza_object_set_string(status, "target", traza_object_string(entry->facts, "target"));
	traza_object_set_string(status, "output", traza_object_string(entry->facts, "output"));
	return status;
}

static json_object *add_warnings(json_object *status, const struct wreck *wreck)
{
	json_object *warnings = traza_object_set_array(status, "warnings");

	for (size_t i = 0; i < traza_object_count(wreck->warnings); i++)
		traza_object_append(warnings,
				    json_object_get(json_object_array_get_idx(wreck->warnings, i)));
	return warnings;
}

json_object *traza_recover_status(const struct traza_entry *entry, const char *state)
{
	TRAZA_AUTO(wreck) struct wreck wreck = { .warnings = json_object_new_array() };
	json_object *status = new_status(entry, state);

	open_entry(&wreck, entry, false);
	traza_error_free(traza_krescue_open(entry->folder, wreck.id, false, &wreck.sources.kernel));

	struct traza_totals totals = totals_of(&wreck);

	traza_summary_add_totals(status, &totals);
	add_warnings(status, &wreck);
	return status;
}

static void add_report(json_object *status, const struct wreck *wreck, const char *path)
{
	struct traza_totals totals = totals_of(wreck);
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	uint64_t recovered = wreck->mending.recovered;

	/* The recorder being dead, no drop needs another explanation. */
	for (unsigned int i = 0; i < totals.channel_count; i++)
		totals.channels[i].dropped = totals.kernel[i].dropped = 0;
	/* Of a file that is cut short, that is all there is to say. */
	totals.spoilt &= !wreck->damaged;
	traza_summary_warn_of_totals(add_warnings(status, wreck), &totals, path);
	totals = totals_of(wreck);
	traza_summary_add_totals(status, &totals);
	traza_object_set_string(status, "output", path);
	traza_object_set_number(status, "recovered", recovered);
	traza_object_set_flag(status, "damaged", wreck->damaged || totals.spoilt);
	traza_text_printf(&text, "Recovered %s event%s to %s", traza_count_format(recovered).text,
			  recovered == 1 ? "" : "s", path);
	if (totals.all.events > recovered)
		traza_text_printf(&text, ", beside %s that were there",
				  traza_count_format(totals.all.events - recovered).text);
	traza_text_printf(&text, "; %s lost.",
			  totals.all.lost ? traza_count_format(totals.all.lost).text : "none");
	if (wreck->mending.elsewhere)
		traza_text_printf(&text,
				  "\nThe recording's own trace accounts for %s earlier events.",
				  traza_count_format(wreck->mending.elsewhere).text);
	traza_summary_add_next(&text, path);
	traza_object_set_string(status, "summary", traza_text_string(&text));
}

static uint32_t open_piece(const struct wreck *wreck)
{
	if (wreck->sources.count == 0)
		return traza_krescue_piece(wreck->sources.kernel);
	return atomic_load(&traza_notes_reckoning(wreck->sources.items[0]->buffer->pool)->piece);
}

/* Opens the recording's own trace at @path. The folder stays locked while *@folder is open. */
static struct traza_error *resume_all(struct wreck *wreck, const char *path, int *folder)
{
	*folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (*folder < 0)
		return traza_error_errno(errno, "cannot open the recording's trace %s", path);
	if (flock(*folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
		return traza_error_new(TRAZA_ERR_FAILED, "%s is being recorded to", path);

	struct traza_error *err = NULL;

	for (size_t i = 0; i < wreck->sources.count && !err; i++)
		err = traza_mend_resume(wreck->sources.items[i], *folder, &wreck->mending);
	if (wreck->sources.kernel && !err)
		err = traza_krescue_resume(wreck->sources.kernel, *folder, open_piece(wreck));
	if (err)
		return traza_error_wrap(err, "%s", path);
	traza_snapshots_remove_draft(path);
	return NULL;
}

static void complete_kernel(struct wreck *wreck)
{
	struct traza_error *err =
		wreck->sources.kernel
			? traza_krescue_complete(wreck->sources.kernel, &wreck->mending.recovered)
			: NULL;

	wreck->damaged |= err != NULL;
	if (err)
		warn(wreck, err);
}

static void complete_all(struct wreck *wreck, const char *path, json_object *report)
{
	for (size_t i = 0; i < wreck->sources.count; i++)
		traza_mend_complete(wreck->sources.items[i], &wreck->mending);
	complete_kernel(wreck);
	add_report(report, wreck, path);
}

static struct traza_error *divert_all(struct wreck *wreck, const struct traza_recovery_spec *spec,
				      json_object *report)
{
	TRAZA_AUTO(home) struct traza_home *home = NULL;

	TRAZA_TRY(traza_home_open(spec->output, spec->force, &home));

	struct traza_error *err = NULL;

	if (wreck->sources.kernel)
		err = traza_krescue_divert(wreck->sources.kernel, home->folder,
					   &wreck->mending.elsewhere);
	for (size_t i = 0; i < wreck->sources.count && !err; i++) {
		char name[32] = "user";

		if (i > 0)
			snprintf(name, sizeof(name), "user-%zu", i + 1);
		err = traza_mend_divert(wreck->sources.items[i], home->folder, name,
					&wreck->mending);
	}
	if (err) {
		traza_home_undo(home);
		return traza_error_wrap(err, "%s", home->path);
	}
	complete_kernel(wreck);
	add_report(report, wreck, home->path);
	return NULL;
}

static void remove_pools(struct wreck *wreck)
{
	for (size_t i = 0; i < wreck->count; i++) {
		traza_book_remove(NULL, wreck->runtimes[i], wreck->id);
		if (wreck->pools[i])
			traza_buffer_remove(wreck->pools[i]->buffer, wreck->runtimes[i]);
		else
			unlinkat(wreck->runtimes[i]->folder,
				 traza_folder_file_name(TRAZA_POOL_FILE, wreck->id).text, 0);
	}
}

static bool is_same_folder(const char *a, const char *b)
{
	TRAZA_AUTO(fd) int left = open(a, O_PATH | O_CLOEXEC);
	TRAZA_AUTO(fd) int right = open(b, O_PATH | O_CLOEXEC);

	return traza_place_is_same(left, right);
}

struct traza_error *traza_recover_entry(struct traza_entry *entry,
					const struct traza_recovery_spec *spec,
					json_object **report)
{
	TRAZA_AUTO(wreck) struct wreck wreck = { .warnings = json_object_new_array() };
	TRAZA_AUTO(object) json_object *status = new_status(entry, "finished");
	const char *own = traza_object_string(entry->facts, "output");
	const struct traza_recovery_spec in_place = { NULL };
	TRAZA_AUTO(fd) int folder = -1;

	if (spec->output && is_same_folder(own, spec->output))
		spec = &in_place;
	TRAZA_TRY(traza_home_check(spec->output, spec->force));
	if (!traza_entry_claim(entry))
		return traza_error_new(TRAZA_ERR_FAILED, "'%s' is being recovered already",
				       entry->name);
	open_entry(&wreck, entry, true);
	TRAZA_TRY(traza_krescue_open(entry->folder, wreck.id, true, &wreck.sources.kernel));
	if (wreck.sources.count == 0 && !traza_krescue_has_events(wreck.sources.kernel)) {
		add_warnings(status, &wreck);
		traza_object_set_flag(status, "damaged", wreck.damaged);
		traza_object_set_string(status, "summary", "No buffer of it was left to recover.");
	} else if (spec->output) {
		/* Its own trace is closed properly too, if it is still there. */
		traza_error_free(resume_all(&wreck, own, &folder));
		TRAZA_TRY(divert_all(&wreck, spec, status));
	} else {
		struct traza_error *err = resume_all(&wreck, own, &folder);

		if (err)
			return traza_error_hint(
				err,
				"The buffers are kept. Save them elsewhere: traza recover %s -o DIR",
				entry->name);
		complete_all(&wreck, own, status);
	}
	if (traza_object_flag(status, "write_failed"))
		return traza_error_hint(
			traza_error_errno(totals_of(&wreck).failure, "cannot write all of %s",
					  traza_object_string(status, "output")),
			"The buffers are kept. Save them where there is room: traza recover %s -o DIR",
			entry->name);

	TRAZA_AUTO(error)
	struct traza_error *left = traza_khalf_remove(TRAZA_MOVE(wreck.sources.kernel));

	if (left)
		traza_object_append_once(traza_object_member(status, "warnings", json_type_array),
					 traza_error_message(left));
	remove_pools(&wreck);
	/* The first pool is made before the entry names its folder. */
	unlinkat(entry->folder, traza_folder_file_name(TRAZA_POOL_FILE, wreck.id).text, 0);
	traza_entry_remove(entry);
	*report = TRAZA_MOVE(status);
	return NULL;
}

/*
 * A file names a folder to write in only if it is this user's own file. A trace that was finished
 * has gone on past the file, whose events it may have let be overwritten.
 */
static bool may_resume(int fd, const struct wreck *wreck)
{
	struct stat status;
	const struct traza_notes *notes = &wreck->sources.items[0]->drain->notes;
	TRAZA_AUTO(text) struct traza_text metadata = { 0 };

	traza_text_printf(&metadata, "%s/%s/%s/metadata", notes->output,
			  traza_piece_name(open_piece(wreck)).text, notes->trace);
	return wreck->sources.count == 1 && notes->output[0] == '/' && fstat(fd, &status) == 0 &&
	       status.st_uid == geteuid() &&
	       traza_remains_are_unfinished(traza_text_string(&metadata));
}

struct traza_error *traza_recover_file(const char *path, const struct traza_recovery_spec *spec,
				       json_object **report)
{
	TRAZA_AUTO(wreck) struct wreck wreck = { .warnings = json_object_new_array() };
	TRAZA_AUTO(object) json_object *status = json_object_new_object();
	TRAZA_AUTO(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	TRAZA_AUTO(fd) int folder = -1;

	if (fd < 0)
		return traza_error_errno(errno, "cannot open %s", path);
	if (traza_salvage_is_served(fd))
		return traza_error_new(
			TRAZA_ERR_FAILED,
			"%s belongs to a recorder that is running; use traza snapshot or traza stop",
			path);

	struct traza_error *err = traza_salvage_read_file(fd, &wreck.sources, &wreck.damaged);

	if (err)
		return traza_error_wrap(err, "%s", path);
	if (wreck.damaged)
		warn(&wreck,
		     traza_error_new(
			     TRAZA_ERR_CORRUPT,
			     "%s is cut short, and the events that are missing from it are counted as lost",
			     path));

	const struct traza_notes *notes = &wreck.sources.items[0]->drain->notes;
	TRAZA_AUTO(runtime) struct traza_runtime *own = NULL;
	bool resumed = false;

	/* The totals of its locks are in a file of their own, if that is still there. */
	traza_error_free(traza_runtime_open_own(&own));
	for (size_t i = 0; own && i < wreck.sources.count; i++)
		open_book(&wreck, own, wreck.sources.items[i]->buffer);
	traza_object_set_string(status, "name", notes->name);
	traza_object_set_string(status, "state", "finished");
	if (!spec->output && may_resume(fd, &wreck)) {
		TRAZA_AUTO(error)
		struct traza_error *obstacle = resume_all(&wreck, notes->output, &folder);

		resumed = !obstacle;
	}
	if (resumed)
		complete_all(&wreck, notes->output, status);
	else
		TRAZA_TRY(divert_all(&wreck, spec, status));
	*report = TRAZA_MOVE(status);
	return NULL;
}
