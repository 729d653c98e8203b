/* traza export: writes traces, or a part of them, in a format that other tools open. */
#include "analysis/lock_names.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/export_file.h"
#include "cli/export_locks.h"
#include "cli/reading.h"
#include "cli/staging.h"
#include "ctf/write/copier.h"
#include "ctf/write/describe.h"

struct export_args {
	int format;
	const char *output;
	bool force;
	struct traza_read_args read;
};

struct ctf_export {
	struct traza_reading *reading;
	struct traza_copier *copier;
	struct traza_error *loss_error; /* the first that a callback could not return */
};

static void on_loss(void *context, const struct traza_loss *loss)
{
	struct ctf_export *export = context;

	if (loss->end < export->reading->spec.pass.begin)
		return; /* A filter on $duration reads from the start. */
	traza_reading_note_loss(export->reading, loss);
	if (!export->loss_error)
		export->loss_error = traza_copier_add_loss(export->copier, loss);
}

static void on_gap(void *context, const struct traza_packet *packet)
{
	struct ctf_export *export = context;

	if (!export->loss_error)
		export->loss_error = traza_copier_add_gap(export->copier, packet);
}

static struct traza_error *copy_events(struct traza_reading *reading, int dir,
				       struct traza_lock_export *locks,
				       struct traza_copy_totals *totals)
{
	TRAZA_AUTO(copier) struct traza_copier *copier = NULL;
	struct traza_query_spec spec = reading->spec;

	TRAZA_TRY(traza_copier_new(spec.reader, dir, &copier));

	struct ctf_export export = { reading, copier };
	TRAZA_AUTO(query) struct traza_query *query = NULL;
	struct traza_run run = { .count = 1 };

	spec.on_gap = on_gap;
	spec.pass.on_loss = on_loss;
	spec.pass.context = &export;

	struct traza_error *err = traza_query_new(&spec, &query);

	while (!err && run.count && !export.loss_error) {
		err = traza_query_next(query, &run);
		if (!err && !export.loss_error)
			err = traza_copier_add(copier, run.events, run.count);
		if (!err)
			err = traza_staging_check();
		if (!err)
			traza_lock_export_note(locks, run.events, run.count);
	}
	if (!err)
		err = traza_lock_export_complete(locks, spec.reader, copier);
	if (export.loss_error) {
		traza_error_free(err);
		return export.loss_error;
	}
	return err ? err : traza_copier_finish(copier, totals);
}

static void tell_changes(unsigned int changes)
{
	static const struct {
		enum traza_change change;
		const char *text;
	} rows[] = {
		{ TRAZA_CHANGE_NAME, "some fields were renamed" },
		{ TRAZA_CHANGE_BOOL, "booleans became integers" },
		{ TRAZA_CHANGE_BIT_MAP, "bit maps became integers" },
		{ TRAZA_CHANGE_BLOB, "BLOBs became arrays of bytes" },
		{ TRAZA_CHANGE_OPTIONAL, "optionals became arrays of one element or none" },
		{ TRAZA_CHANGE_LENGTH, "a length was added before some arrays" },
		{ TRAZA_CHANGE_TAG, "a tag was added before some variants" },
		{ TRAZA_CHANGE_CONTEXT, "the contexts of some events joined their payloads" },
	};
	TRAZA_AUTO(text) struct traza_text list = { 0 };

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		if (changes & rows[i].change)
			traza_text_printf(&list, "%s%s", list.length ? "; " : "", rows[i].text);
	}
	if (changes)
		traza_console_warn("to fit CTF 1.8, %s", traza_text_string(&list));
}

static struct traza_error *check_sources(const struct traza_staging *staging,
					 const struct traza_reader *reader, const char *output)
{
	const struct traza_trace *trace;

	for (size_t i = 0; (trace = traza_reader_trace(reader, i)); i++) {
		if (traza_staging_covers(staging, trace->path))
			return traza_error_hint(
				traza_error_new(TRAZA_ERR_USAGE,
						"%s holds a trace that is being exported", output),
				"Choose another name for -o.");
	}
	return NULL;
}

static struct traza_error *export_ctf(const struct export_args *args, struct traza_reading *reading,
				      struct traza_invocation *invocation)
{
	TRAZA_AUTO(staging) struct traza_staging staging = { 0 };
	struct traza_copy_totals totals = { 0 };

	TRAZA_TRY(traza_staging_open(&staging, args->output, args->force));
	TRAZA_TRY(check_sources(&staging, reading->spec.reader, args->output));
	traza_reading_show_progress(reading);

	struct traza_lock_export locks = traza_lock_export_begin(reading->spec.reader);
	struct traza_error *err = copy_events(reading, staging.dir, &locks, &totals);

	if (!err && locks.possible)
		err = traza_lock_names_save(staging.hidden, reading->spec.reader);
	if (err)
		return traza_error_wrap(err, "%s", args->output);
	TRAZA_TRY(traza_reading_finish(reading, invocation));
	TRAZA_TRY(traza_staging_commit(&staging));
	tell_changes(totals.changes);
	if (locks.waits && !locks.statement)
		traza_console_note(
			"The names and totals of the locks, for the whole recording, were "
			"copied too.");
	traza_console_note("Wrote %s event%s (%s) to %s", traza_count_format(totals.events).text,
			   totals.events == 1 ? "" : "s", traza_size_format(totals.bytes).text,
			   args->output);
	return NULL;
}

static struct traza_error *export_run(void *arguments, struct traza_invocation *invocation)
{
	const struct export_args *args = arguments;
	TRAZA_AUTO(reading) struct traza_reading reading = { 0 };

	if (args->format == TRAZA_EXPORT_NONE)
		return traza_error_new(
			TRAZA_ERR_USAGE,
			"export needs a format: --to perfetto, chrome, sqlite or ctf");
	if (!args->output)
		return traza_error_new(TRAZA_ERR_USAGE, "export needs a place to write: -o OUT");
	TRAZA_TRY(traza_reading_open(&reading, &args->read, invocation));
	if (args->format == TRAZA_EXPORT_CTF)
		return export_ctf(args, &reading, invocation);
	return traza_export_file(args->format, args->output, args->force, &reading, invocation);
}

static const struct traza_option export_options[] = {
	{ "to", 0, TRAZA_OPT_CHOICE, offsetof(struct export_args, format), "the format to write",
	  "FORMAT", (const char *const[]){ "perfetto", "chrome", "sqlite", "ctf", NULL } },
	{ "output", 'o', TRAZA_OPT_STRING, offsetof(struct export_args, output),
	  "the file to make; for ctf, the folder", "OUT" },
	{ "force", 0, TRAZA_OPT_FLAG, offsetof(struct export_args, force),
	  "replace that file, or the traces in that folder" },
	TRAZA_OPTION_GROUP(traza_read_options, offsetof(struct export_args, read)),
	{ 0 },
};

static const struct traza_example export_examples[] = {
	{ "traza export --to perfetto -o trace.pftrace", "Open the newest trace in Perfetto" },
	{ "traza export --to sqlite -o trace.db trace", "Ask a trace questions in SQL" },
	{ "traza export --to ctf -o small --begin +2s --end +3s trace",
	  "Keep one second of a trace" },
	{ "traza export --to ctf -o big -e db:query --filter 'rows > 100' trace",
	  "Keep only the large queries" },
	{ "traza export --to ctf -o old new.tar.gz", "Turn CTF 2 into CTF 1.8, for older tools" },
	{ 0 },
};

const struct traza_command traza_cmd_export = {
	.name = "export",
	.operands = "--to FORMAT -o OUT [TRACE...]",
	.summary = "convert, trim and filter traces for other tools",
	.description =
		"perfetto and chrome are for timeline viewers: scopes, system calls and lock waits become "
		"slices, beside the scheduling and the other events. sqlite is a database with a row for "
		"each event, scope, system call, lock wait and state of a thread. ctf copies the events "
		"into CTF 1.8, the version that most tools read; several traces become folders in OUT.\n"
		"Each has the counts of lost events, and of a damaged trace every whole event. "
		"OUT appears only when it is complete. With no TRACE, the newest trace-DATE-TIME "
		"folder here is read.",
	.options = export_options,
	.examples = export_examples,
	.args_size = sizeof(struct export_args),
	.defaults = &(const struct export_args){ .format = TRAZA_EXPORT_NONE },
	.run = export_run,
};
