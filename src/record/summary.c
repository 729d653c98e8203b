#include "record/summary.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/units.h"
#include "kernel/tracepoints.h"
#include "pool/lock_events.h"
#include "record/standin.h"
#include "select/audit.h"
#include "select/layout.h"

const char *const traza_full_mode_names[] = { "wait", "drop", "overwrite", NULL };

/* A number and the words that agree with it: "1 event was", "2,000 events were". */
struct counted {
	char text[96];
};

static struct counted counted(uint64_t count, const char *one, const char *many)
{
	struct counted phrase;

	snprintf(phrase.text, sizeof(phrase.text), "%s %s", traza_count_format(count).text,
		 count == 1 ? one : many);
	return phrase;
}

static TRAZA_FORMAT(2, 3) void warn(json_object *warnings, const char *format, ...)
{
	TRAZA_AUTO(heap) char *text = NULL;
	va_list list;

	va_start(list, format);
	if (vasprintf(&text, format, list) < 0)
		text = NULL;
	va_end(list);
	if (text)
		traza_object_append(warnings, traza_object_new_text(text));
}

static void add_counts(json_object *object, const struct traza_channel_totals *totals)
{
	traza_object_set_number(object, "events", totals->events);
	traza_object_set_number(object, "lost", totals->lost);
	traza_object_set_number(object, "dropped", totals->dropped);
	traza_object_set_number(object, "overwritten", totals->overwritten);
	traza_object_set_number(object, "bytes", totals->bytes);
	traza_object_set_number(object, "buffer_size", totals->buffer_size);
	traza_object_set_number(object, "buffer_used", totals->buffer_used);
}

void traza_summary_add_totals(json_object *status, const struct traza_totals *totals)
{
	add_counts(status, &totals->all);
	traza_object_set_number(status, "elapsed_ns", totals->elapsed_ns);
	traza_object_set_number(status, "processes", totals->processes);
	traza_object_set_number(status, "snapshots", totals->snapshots);
	traza_object_set_flag(status, "write_failed", totals->failure != 0);
	traza_object_set_flag(status, "max_size_reached", totals->exhausted);

	json_object *channels = traza_object_set_array(status, "channels");

	for (unsigned int i = 0; i < totals->channel_count; i++) {
		json_object *channel = json_object_new_object();

		traza_object_set_string(channel, "name", totals->channels[i].name);
		traza_object_set_string(channel, "full",
					traza_full_mode_names[totals->channels[i].full]);
		add_counts(channel, &totals->channels[i]);
		if (totals->has_kernel) {
			json_object *kernel = json_object_new_object();

			add_counts(kernel, &totals->kernel[i]);
			json_object_object_add(channel, "kernel", kernel);
		}
		traza_object_append(channels, channel);
	}
}

bool traza_summary_selects(const struct traza_recorder_spec *spec)
{
	for (unsigned int i = 0; i < spec->channel_count; i++) {
		if (spec->channels[i].rules->count > 0)
			return true;
	}
	return spec->snapshots.trigger != NULL;
}

static int32_t has_anything(TRAZA_UNUSED void *context, TRAZA_UNUSED enum traza_variable variable,
			    TRAZA_UNUSED const char *path)
{
	return 0;
}

void traza_summary_offer_class(void *audit, const struct traza_class_record *record)
{
	struct traza_subject subject = { .name = record->name, .level = record->level };
	const char *fields[TRAZA_CLASS_FIELDS_MAX];

	if (record->is_packed && record->packed.unknown)
		subject.resolve = has_anything;
	traza_audit_offer(audit, &subject, fields, traza_class_field_names(record, fields));
}

static void forget_if_named(void *context, const struct traza_class_record *record)
{
	const char **name = context;

	if (*name && strcmp(*name, record->name) == 0)
		*name = NULL;
}

/* A file does not tell the fields of a provider that is in a plugin, but the recording may. */
static bool is_outdone(struct traza_recorder *recorder, const struct traza_class_record *site)
{
	const char *name = site->name;

	if (site->is_packed && site->packed.unknown)
		traza_recorder_each_class(recorder, forget_if_named, &name);
	return !name;
}

/* Its class appears only with the first wait. */
static void offer_lock_wait(struct traza_audit *audit)
{
	static const char *const fields[] = { "lock",	    "group",	   "address",	   "kind",
					      "mode",	    "outcome",	   "wait_ns",	   "stack",
					      "holder_tid", "holder_site", "holder_stack", "own" };

	traza_audit_offer(audit, &(struct traza_subject){ .name = TRAZA_LOCK_WAIT }, fields,
			  TRAZA_COUNT(fields));
}

void traza_summary_warn_of_names(json_object *warnings, struct traza_recorder *recorder,
				 const struct traza_rules *rules, const struct traza_sites *sites)
{
	TRAZA_AUTO(audit) struct traza_audit *audit = NULL;
	TRAZA_AUTO(error) struct traza_error *err = traza_audit_new(rules, &audit);

	if (err)
		return;
	traza_recorder_each_class(recorder, traza_summary_offer_class, audit);
	for (size_t i = 0; i < sites->count; i++) {
		if (!is_outdone(recorder, sites->classes[i]))
			traza_summary_offer_class(audit, sites->classes[i]);
	}
	if (traza_recorder_spec(recorder)->locks)
		offer_lock_wait(audit);
	/* One that names nothing is refused before it is recorded. */
	traza_audit_pass(audit, TRAZA_SELECTOR_KERNEL | TRAZA_SELECTOR_PROBES);
	traza_recorder_offer_kernel(recorder, audit);
	for (const char *warning; (warning = traza_audit_next_warning(audit));)
		traza_object_append_once(warnings, warning);
}

void traza_summary_warn_of_all_names(json_object *warnings, struct traza_recorder *recorder,
				     const struct traza_sites *sites)
{
	const struct traza_recorder_spec *spec = traza_recorder_spec(recorder);

	for (unsigned int i = 0; i < spec->channel_count; i++)
		traza_summary_warn_of_names(warnings, recorder, spec->channels[i].rules, sites);
	if (spec->snapshots.trigger)
		traza_summary_warn_of_names(warnings, recorder, spec->snapshots.trigger, sites);
}

static void warn_of_refusals(json_object *warnings, const struct traza_totals *totals)
{
	const uint64_t *refused = totals->refused;

	if (refused[TRAZA_REFUSAL_VERSION])
		warn(warnings,
		     "%s libtraza cannot use this version's buffers or their clock; link with a newer one, or record with TRAZA_CLOCK=monotonic",
		     counted(refused[TRAZA_REFUSAL_VERSION], "process was not recorded: its",
			     "processes were not recorded: their")
			     .text);
	if (refused[TRAZA_REFUSAL_CROWDED])
		warn(warnings,
		     "%s not recorded: a process can be in at most eight recordings at once",
		     counted(refused[TRAZA_REFUSAL_CROWDED], "process was", "processes were").text);
	if (refused[TRAZA_REFUSAL_SYSTEM])
		warn(warnings,
		     "%s a process could not set up its tracing (%s), so events are missing that are not counted as lost",
		     counted(refused[TRAZA_REFUSAL_SYSTEM], "time", "times").text,
		     strerror(totals->refused_errno));
}

static void warn_of_drops(json_object *warnings, const struct traza_totals *totals)
{
	static const char *const causes[] = {
		[TRAZA_FULL_WAIT] = "the recorder was held up for over a second",
		[TRAZA_FULL_DROP] = "try a larger --buffer, fewer events, or --full wait",
		[TRAZA_FULL_OVERWRITE] =
			"it was being kept for a snapshot, or all its chunks were in use",
	};

	if (totals->too_deep)
		warn(warnings,
		     "%s dropped because signal handlers were nested more than four events deep",
		     counted(totals->too_deep, "event was", "events were").text);
	if (totals->classes_refused)
		warn(warnings,
		     "a recording holds at most %d kinds of event, described in %d MiB; events of the others were lost",
		     TRAZA_CLASSES_MAX, TRAZA_CLASS_AREA_SIZE >> 20);
	for (unsigned int i = 0; i < totals->channel_count && !totals->classes_refused; i++) {
		const struct traza_channel_totals *channel = &totals->channels[i];
		uint64_t dropped =
			channel->dropped - MIN(totals->kernel[i].dropped, channel->dropped);
		bool named = totals->channel_count > 1;

		if (dropped > totals->too_deep)
			warn(warnings, "%s dropped because the %s buffer%s%s was full; %s",
			     counted(dropped - totals->too_deep, "event was", "events were").text,
			     traza_size_format(channel->buffer_size - totals->kernel[i].buffer_size)
				     .text,
			     named ? " of channel " : "", named ? channel->name : "",
			     causes[channel->full]);
	}
}

static void warn_of_kernel_drops(json_object *warnings, const struct traza_totals *totals)
{
	bool named = totals->channel_count > 1;

	for (unsigned int i = 0; i < totals->channel_count; i++) {
		if (totals->kernel[i].dropped == 0)
			continue;
		warn(warnings,
		     "%s lost because the buffer%s%s was too small, and the kernel cannot wait; try %s%" PRIu64
		     "M, or fewer events",
		     counted(totals->kernel[i].dropped, "kernel event was", "kernel events were")
			     .text,
		     named ? " of channel " : "", named ? totals->channels[i].name : "",
		     named ? "buffer=" : "--buffer ", totals->kernel_advice[i] >> 20);
	}
}

void traza_summary_warn_of_totals(json_object *warnings, const struct traza_totals *totals,
				  const char *path)
{
	warn_of_refusals(warnings, totals);
	if (totals->spoilt)
		warn(warnings,
		     "something overwrote the shared buffer, so events may be wrong or missing, and so may the count of losses");
	else
		warn_of_drops(warnings, totals);
	warn_of_kernel_drops(warnings, totals);
	if (totals->failure == ENOENT)
		warn(warnings, "cannot write all of %s: it was deleted during the recording", path);
	else if (totals->failure)
		warn(warnings,
		     "cannot write all of %s: %s; the trace is valid, and counts what is missing as lost",
		     path, strerror(totals->failure));
	if (totals->exhausted)
		warn(warnings,
		     "the recording ended because the trace reached its --max-size; --rotate would keep the newest events instead");
	if (totals->cut)
		warn(warnings, "%s cut to 32 KiB",
		     counted(totals->cut, "event was", "events were").text);
}

static bool changes_user(const char *program)
{
	struct stat status;

	return stat(program, &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID));
}

static void explain_plain(struct traza_text *why, const char *program)
{
	traza_text_printf(
		why,
		"%s is not instrumented, and started no program that is%s.\n"
		"Add an event such as traza_event(app, start); from <traza.h>, and build with $(pkg-config --cflags --libs traza).\n"
		"Or record what it does in the kernel, as root: -k, or a selector such as kernel:sched_switch.",
		program, geteuid() == 0 ? " (one that runs as another user needs -a)" : "");
	traza_standin_explain_misses(why, program);
}

static void explain_absence(struct traza_text *why, const struct traza_summary_context *context)
{
	const char *program = context->program;

	if (traza_folder_is_disabled())
		traza_text_add(why, "TRAZA_DISABLE is set, which keeps the library inert.");
	else if (changes_user(program))
		traza_text_printf(
			why,
			"%s runs as another user or group, whose programs this recording does not reach. Record with -a or -p, as root.",
			program);
	else if (context->sites->uses_lttng)
		traza_standin_explain_absence(why, program, context->sites);
	else if (context->sites->count > 0)
		traza_text_printf(
			why,
			"%s has events, but its libtraza did not start. It may have failed to load.",
			program);
	else
		explain_plain(why, program);
}

static void explain_nothing(struct traza_text *why, const struct traza_totals *totals,
			    const struct traza_recorder_spec *spec,
			    const struct traza_summary_context *context)
{
	uint64_t refused = 0;

	for (size_t i = 0; i < TRAZA_REFUSAL_KINDS; i++)
		refused += totals->refused[i];
	traza_text_add(why, "Nothing was recorded: ");
	if (totals->processes == 0 && refused > 0)
		traza_text_add(why, "no process could use the buffer.");
	else if (totals->processes == 0 && context->program)
		explain_absence(why, context);
	else if (totals->processes == 0 && spec->target == TRAZA_TARGET_EVERYONE)
		traza_text_printf(why, "no instrumented program%s reached an event in that time.",
				  geteuid() == 0 ? "" : " of this user");
	else if (totals->classes == 0 || !traza_summary_selects(spec))
		traza_text_add(why, "the program is instrumented, but reached none of its events.");
	else
		traza_text_add(
			why,
			"the program has events, but none that it reached passed the selectors and filters.");
	if (spec->target == TRAZA_TARGET_PROCESS) {
		traza_text_printf(why, "\nTo see its events: traza list -p %d", spec->pid);
	} else if (context->program && context->sites->count > 0 && totals->processes > 0) {
		traza_text_add(why, "\nTo see its events: traza list ");
		traza_text_add_shell_word(why, context->program);
	}
}

static void add_command(struct traza_text *text, const char *words, const char *path)
{
	traza_text_printf(text, "%s%s", words, path[0] == '-' ? "./" : "");
	traza_text_add_shell_word(text, path);
}

void traza_summary_add_next(struct traza_text *text, const char *path)
{
	TRAZA_AUTO(text) struct traza_text locks = { 0 };

	traza_text_printf(&locks, "%s/locks", path);

	bool has_locks = access(traza_text_string(&locks), F_OK) == 0;

	add_command(text, has_locks ? "\nNext: traza locks " : "\nNext: traza print ", path);
	add_command(text, "\n      traza stats ", path);
}

static void tell_totals(struct traza_text *text, const struct traza_totals *totals,
			const char *path)
{
	traza_text_printf(text, "Recorded %s in %s, %s lost, to %s (%s).",
			  counted(totals->all.events, "event", "events").text,
			  traza_duration_format(totals->elapsed_ns).text,
			  totals->all.lost ? traza_count_format(totals->all.lost).text : "none",
			  path, traza_size_format(totals->all.bytes).text);
	if (totals->has_kernel && totals->all.events == totals->state_events && !totals->all.lost)
		traza_text_add(
			text,
			totals->state_events
				? "\nThat is only the state dump: nothing passed the selectors and filters in that time."
				: "\nNothing passed the selectors and filters in that time.");
	if (totals->all.overwritten)
		traza_text_printf(
			text, "\n%s overwritten by newer ones, as a ring's are.",
			counted(totals->all.overwritten, "of the lost was", "of the lost were")
				.text);
	if (totals->pieces)
		traza_text_printf(text, "\nIt is in %s, each a whole trace.",
				  counted(totals->pieces, "piece", "pieces").text);
	if (totals->pieces_removed)
		traza_text_printf(
			text, " %s removed, with %s of the lost.",
			counted(totals->pieces_removed, "older piece was", "older pieces were")
				.text,
			traza_count_format(totals->events_removed).text);
	if (totals->snapshots)
		traza_text_printf(
			text, "\n%s taken.",
			counted(totals->snapshots, "snapshot was", "snapshots were").text);
	if (totals->snapshots_missed)
		traza_text_printf(
			text,
			" %s too soon after a snapshot to set off another (--snapshot-interval).",
			counted(totals->snapshots_missed, "event came", "events came").text);
	traza_summary_add_next(text, path);
}

static bool has_usual_kernel_events(const struct traza_recorder_spec *spec)
{
	for (unsigned int i = 0; i < spec->channel_count; i++) {
		TRAZA_EACH_RULE(rule, spec->channels[i].rules) {
			if (strcmp(traza_rule_text(rule), TRAZA_KERNEL_USUAL) == 0)
				return true;
		}
	}
	return false;
}

void traza_summary_add_ending(json_object *status, struct traza_recorder *recorder,
			      const struct traza_summary_context *context)
{
	struct traza_totals totals = traza_recorder_totals(recorder);
	const char *path = traza_recorder_path(recorder, context->absolute);
	json_object *warnings = traza_object_set_array(status, "warnings");
	TRAZA_AUTO(text) struct traza_text text = { 0 };

	if (totals.processes > 0 || context->sites->count > 0 || totals.has_kernel)
		traza_summary_warn_of_all_names(warnings, recorder, context->sites);
	traza_recorder_add_warnings(recorder, warnings);
	traza_summary_warn_of_totals(warnings, &totals, path);
	if (context->lingering)
		warn(warnings,
		     "the command left processes running, which are no longer recorded; --wait-all waits for them");
	if (totals.all.events == 0 && totals.all.lost == 0 && !totals.has_kernel)
		explain_nothing(&text, &totals, traza_recorder_spec(recorder), context);
	else
		tell_totals(&text, &totals, path);
	if (has_usual_kernel_events(traza_recorder_spec(recorder)))
		add_command(&text, "\n      traza report cpu ", path);
	traza_object_set_string(status, "summary", traza_text_string(&text));
}
