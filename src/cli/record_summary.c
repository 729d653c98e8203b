#include "cli/record_summary.h"

#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/select_options.h"
#include "symbols/sites.h"

static const char *plural(uint64_t count, const char *one, const char *many)
{
	return count == 1 ? one : many;
}

void traza_record_show_progress(const struct traza_totals *now, struct traza_totals *before)
{
	uint64_t fresh = now->all.events - MIN(before->all.events, now->all.events);
	double seconds = (double)MAX(now->elapsed_ns - before->elapsed_ns, 1) / 1e9;

	traza_console_status(
		"Recording: %s events, %s, %s, %s lost", traza_count_format(now->all.events).text,
		traza_rate_format((double)(uint64_t)((double)fresh / seconds)).text,
		traza_size_format(now->all.bytes).text, traza_count_format(now->all.lost).text);
	*before = *now;
}

static bool selects(const struct traza_recorder_spec *spec)
{
	for (unsigned int i = 0; i < spec->channel_count; i++) {
		if (spec->channels[i].rules->count > 0)
			return true;
	}
	return false;
}

static void warn_of_names(struct traza_recorder *recorder, const struct traza_recorder_spec *spec,
			  const struct traza_sites *sites)
{
	for (unsigned int i = 0; i < spec->channel_count; i++) {
		TRAZA_AUTO(audit) struct traza_audit *audit = NULL;
		TRAZA_AUTO(error)
		struct traza_error *err = traza_audit_new(spec->channels[i].rules, &audit);

		if (err)
			return;
		traza_recorder_offer_classes(recorder, audit);
		for (size_t j = 0; j < sites->count; j++)
			traza_recorder_offer_class(audit, sites->classes[j]);
		traza_select_warn(audit);
	}
}

static void warn_of_refusals(const struct traza_totals *totals)
{
	uint64_t count = totals->refused[TRAZA_REFUSAL_VERSION];

	if (count)
		traza_console_warn(
			"%s %s not recorded: %s libtraza cannot use this version's buffers; link with a newer one",
			traza_count_format(count).text,
			plural(count, "process was", "processes were"),
			plural(count, "its", "their"));
	count = totals->refused[TRAZA_REFUSAL_CROWDED];
	if (count)
		traza_console_warn(
			"%s %s not recorded: a process can be in at most eight recordings at once",
			traza_count_format(count).text,
			plural(count, "process was", "processes were"));
	count = totals->refused[TRAZA_REFUSAL_SYSTEM];
	if (count)
		traza_console_warn(
			"%s %s a process could not set up its tracing (%s), so events are missing that are not counted as lost",
			traza_count_format(count).text, plural(count, "time", "times"),
			strerror(totals->refused_errno));
}

static void warn_of_losses(const struct traza_totals *totals,
			   const struct traza_recorder_spec *spec, const char *path)
{
	for (unsigned int i = 0; i < spec->channel_count; i++) {
		const struct traza_channel_totals *channel = &totals->channels[i];
		const char *cure = spec->channels[i].full == TRAZA_FULL_DROP
					   ? "try a larger --buffer, fewer events, or --full wait"
					   : "the recorder was held up for over a second";

		if (channel->dropped && !totals->classes_refused && !totals->spoilt)
			traza_console_warn("%s %s dropped because the %s buffer was full; %s",
					   traza_count_format(channel->dropped).text,
					   plural(channel->dropped, "event was", "events were"),
					   traza_size_format(channel->buffer_size).text, cure);
	}
	if (totals->failure)
		traza_console_warn(
			"cannot write all of %s: %s; the trace is valid, and counts what is missing as lost",
			path, strerror(totals->failure));
	if (totals->spoilt)
		traza_console_warn(
			"something overwrote the shared buffer, so events may be wrong or missing, and so may the count of losses");
	else if (totals->classes_refused)
		traza_console_warn(
			"a recording holds at most %d kinds of event, described in %d MiB; events of the others were lost",
			TRAZA_CLASSES_MAX, TRAZA_CLASS_AREA_SIZE >> 20);
	if (totals->cut)
		traza_console_warn("%s %s cut to 32 KiB", traza_count_format(totals->cut).text,
				   plural(totals->cut, "event was", "events were"));
}

static bool is_disabled(void)
{
	const char *disable = getenv("TRAZA_DISABLE");

	return disable && disable[0] && strcmp(disable, "0") != 0;
}

static bool changes_user(const char *program)
{
	struct stat status;

	return stat(program, &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID));
}

static void explain_absence(struct traza_text *why, const struct traza_record_context *context,
			    const struct traza_sites *sites)
{
	const char *program = context->program;

	if (is_disabled())
		traza_text_add(why, "TRAZA_DISABLE is set, which keeps the library inert.");
	else if (changes_user(program))
		traza_text_printf(
			why,
			"%s runs as another user or group, whose programs this recording does not reach.",
			program);
	else if (sites->count > 0)
		traza_text_printf(
			why,
			"%s has events, but its libtraza did not start. It may have failed to load.",
			program);
	else if (sites->uses_lttng)
		traza_text_printf(why, "%s is instrumented for LTTng, not for Traza.", program);
	else
		traza_text_printf(
			why,
			"%s is not instrumented, and started no program that is.\n"
			"Add an event such as traza_event(app, start); from <traza.h>, and build with $(pkg-config --cflags --libs traza).",
			program);
}

static void explain_nothing(const struct traza_totals *totals,
			    const struct traza_record_context *context,
			    const struct traza_sites *sites)
{
	TRAZA_AUTO(text) struct traza_text why = { 0 };
	uint64_t refused = 0;

	for (size_t i = 0; i < TRAZA_REFUSAL_KINDS; i++)
		refused += totals->refused[i];
	if (totals->processes == 0 && refused > 0)
		traza_text_add(&why, "no process could use the buffer.");
	else if (totals->processes == 0)
		explain_absence(&why, context, sites);
	else if (totals->classes == 0 || !selects(context->spec))
		traza_text_add(&why,
			       "the program is instrumented, but reached none of its events.");
	else
		traza_text_add(
			&why,
			"the program has events, but none that it reached passed the selectors and filters.");
	if (sites->count > 0 && totals->processes > 0) {
		traza_text_add(&why, "\nTo see its events: traza list ");
		traza_text_add_shell_word(&why, context->program);
	}
	traza_console_note("Nothing was recorded: %s", traza_text_string(&why));
}

static void tell_totals(const struct traza_totals *totals, const char *path)
{
	TRAZA_AUTO(text) struct traza_text word = { 0 };

	if (path[0] == '-')
		traza_text_add(&word, "./");
	traza_text_add_shell_word(&word, path);
	traza_console_note("Recorded %s %s in %s, %s lost, to %s (%s).",
			   traza_count_format(totals->all.events).text,
			   plural(totals->all.events, "event", "events"),
			   traza_duration_format(totals->elapsed_ns).text,
			   totals->all.lost ? traza_count_format(totals->all.lost).text : "none",
			   path, traza_size_format(totals->all.bytes).text);
	traza_console_note("Next: traza print %s\n      traza stats %s", traza_text_string(&word),
			   traza_text_string(&word));
}

void traza_record_summarise(struct traza_recorder *recorder,
			    const struct traza_record_context *context)
{
	struct traza_totals totals = traza_recorder_totals(recorder);
	TRAZA_AUTO(sites) struct traza_sites sites = { 0 };
	bool nothing = totals.all.events == 0 && totals.all.lost == 0;

	/* A program that cannot be read only makes the advice less exact. */
	if (context->program && (nothing || selects(context->spec)))
		traza_error_free(traza_sites_read(&sites, context->program));
	if (totals.processes > 0)
		warn_of_names(recorder, context->spec, &sites);
	warn_of_refusals(&totals);
	warn_of_losses(&totals, context->spec, traza_recorder_path(recorder));
	if (context->lingering)
		traza_console_warn(
			"the command left processes running, which are no longer recorded; --wait-all waits for them");
	if (nothing)
		explain_nothing(&totals, context, &sites);
	else
		tell_totals(&totals, traza_recorder_path(recorder));
}
