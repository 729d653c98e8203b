/* traza stats: counts, rates, losses, and the time spent in each scope. */
#include <math.h>
#include <string.h>

#include "analysis/stats.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/destination.h"
#include "cli/reading.h"
#include "output/clock.h"
#include "output/render.h"

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_CSV
};

struct stats_args {
	struct traza_read_args read;
	struct traza_destination_args destination;
	int format;
	bool json;
};

struct report {
	const struct stats_args *args;
	const struct traza_invocation *invocation;
	struct traza_reading *reading;
	const struct traza_stats *stats;
	int fd;
	uint64_t cut;
	bool recording;
	size_t damaged;
};

static void survey_traces(struct report *report)
{
	struct traza_reader *reader = report->reading->spec.reader;
	const struct traza_trace *trace;

	for (size_t i = 0; (trace = traza_reader_trace(reader, i)); i++)
		report->recording |= trace->recording;
	report->cut = traza_count_cut_events(reader);
	report->damaged = traza_count_damaged_files(reader);
}

static void add_json(struct traza_text *out, const struct report *report)
{
	traza_stats_json(out, report->stats, report->reading->spec.reader, report->reading->lost);
}

/* Starts a line of the summary, in @style until end_line(). */
static void start_line(struct traza_text *out, const struct report *report, const char *label,
		       enum traza_style style)
{
	traza_text_printf(out, "%s%-8s%s%s", traza_console_style(report->fd, TRAZA_STYLE_BOLD),
			  label, traza_console_style(report->fd, TRAZA_STYLE_PLAIN),
			  style == TRAZA_STYLE_PLAIN ? "" : traza_console_style(report->fd, style));
}

static void end_line(struct traza_text *out, const struct report *report)
{
	traza_text_printf(out, "%s\n", traza_console_style(report->fd, TRAZA_STYLE_PLAIN));
}

static void add_counted(struct traza_text *out, uint64_t count, const char *noun)
{
	traza_text_printf(out, "%s %s%s", traza_count_format(count).text, noun,
			  count == 1 ? "" : "s");
}

static void add_trace_line(struct traza_text *out, const struct report *report)
{
	const struct traza_invocation *invocation = report->invocation;
	const char *name = report->reading->newest ?: invocation->operands[0];

	start_line(out, report, "Trace", TRAZA_STYLE_PLAIN);
	traza_text_add_visible(out, name, strlen(name));
	if (invocation->operand_count > 1)
		traza_text_printf(out, " and %zu more", invocation->operand_count - 1);
	traza_text_printf(out, ", %s%s",
			  traza_size_format(traza_reader_size(report->reading->spec.reader)).text,
			  report->recording ? " so far: it is still being recorded" : "");
	end_line(out, report);
}

static void add_event_lines(struct traza_text *out, const struct report *report)
{
	const struct traza_stats *stats = report->stats;
	double rate = traza_stats_rate(stats, stats->events);

	if (stats->first != TRAZA_TIME_MIN) {
		start_line(out, report, "Start", TRAZA_STYLE_PLAIN);
		traza_text_add(out, traza_time_format(stats->first, TRAZA_TIME_DATE,
						      report->args->read.clock_gmt)
					    .text);
		end_line(out, report);
	}
	start_line(out, report, "Events", TRAZA_STYLE_PLAIN);
	traza_text_add(out, traza_count_format(stats->events).text);
	if (!isnan(rate))
		traza_text_printf(out, " in %s, %s",
				  traza_duration_format(traza_stats_duration(stats)).text,
				  traza_rate_format(rate).text);
	end_line(out, report);
}

static void add_loss_line(struct traza_text *out, const struct report *report)
{
	const struct traza_reading *reading = report->reading;
	bool any = reading->lost.events || reading->lost.packets;
	double lost = (double)reading->lost.events;

	start_line(out, report, "Lost", any ? TRAZA_STYLE_RED : TRAZA_STYLE_PLAIN);
	if (reading->lost.events)
		add_counted(out, reading->lost.events, "event");
	/* Nobody knows which of the lost events a selection would have taken. */
	if (reading->lost.events && !reading->spec.rules->count &&
	    reading->spec.limit == TRAZA_NO_LIMIT)
		traza_text_printf(out, " (%.3g%% of all)",
				  100 * lost / (lost + (double)report->stats->events));
	if (reading->lost.packets) {
		traza_text_add(out, reading->lost.events ? ", and " : "");
		add_counted(out, reading->lost.packets, "whole packet");
	}
	if (!any)
		traza_text_add(out, report->damaged ? "none by the tracer" : "none");
	if (reading->lost.earlier)
		traza_text_printf(out, "; %s before the trace starts, or in its first packets",
				  traza_count_format(reading->lost.earlier).text);
	end_line(out, report);
}

static void add_text(struct traza_text *out, const struct report *report)
{
	const struct traza_stats *stats = report->stats;
	const struct traza_text_style style = {
		.heading = traza_console_style(report->fd, TRAZA_STYLE_BOLD),
		.faint = traza_console_style(report->fd, TRAZA_STYLE_DIM),
		.plain = traza_console_style(report->fd, TRAZA_STYLE_PLAIN),
		.width = traza_console_width(report->fd),
	};

	add_trace_line(out, report);
	add_event_lines(out, report);
	add_loss_line(out, report);
	if (report->cut) {
		start_line(out, report, "Cut", TRAZA_STYLE_YELLOW);
		add_counted(out, report->cut, "event");
		traza_text_add(out, ", to 32 KiB");
		end_line(out, report);
	}
	if (report->damaged) {
		start_line(out, report, "Damage", TRAZA_STYLE_RED);
		add_counted(out, report->damaged, "file");
		traza_text_add(out, "; only what could be read is counted");
		end_line(out, report);
	}
	if (stats->by_event.row_count) {
		traza_text_add(out, "\n");
		traza_render_text(out, &stats->by_event, &style);
	}
	if (stats->scopes.row_count) {
		traza_text_add(out, "\n");
		traza_render_text(out, &stats->scopes, &style);
	}
}

static void add_csv(struct traza_text *out, const struct report *report)
{
	traza_render_csv(out, &report->stats->by_event);
	if (report->stats->scopes.row_count) {
		traza_text_add(out, "\n");
		traza_render_csv(out, &report->stats->scopes);
	}
}

static struct traza_error *stats_run(void *data, struct traza_invocation *invocation)
{
	static void (*const formats[])(struct traza_text *, const struct report *) = {
		[FORMAT_TEXT] = add_text,
		[FORMAT_JSON] = add_json,
		[FORMAT_CSV] = add_csv,
	};
	const struct stats_args *args = data;
	int format = args->json ? FORMAT_JSON : args->format;
	TRAZA_AUTO(reading) struct traza_reading reading = { .quiet_losses = format != FORMAT_CSV };
	TRAZA_AUTO(destination) struct traza_destination destination = { 0 };
	TRAZA_AUTO(stats) struct traza_stats stats = { 0 };
	TRAZA_AUTO(text) struct traza_text text = { 0 };

	TRAZA_TRY(traza_reading_open(&reading, &args->read, invocation));
	TRAZA_TRY(traza_destination_open(&destination, &args->destination));
	traza_reading_show_progress(&reading);
	TRAZA_TRY(traza_stats_gather(&reading.spec, &stats));
	traza_reading_hide_progress(&reading);

	struct report report = { args, invocation, &reading, &stats, destination.fd };

	survey_traces(&report);
	formats[format](&text, &report);
	TRAZA_TRY(format == FORMAT_CSV ? traza_destination_write_untrusted(&destination, &text)
				       : traza_destination_write(&destination, &text));
	TRAZA_TRY(traza_destination_close(&destination));
	reading.found_nothing = !stats.events;
	return traza_reading_finish(&reading, invocation);
}

#define AT(member) offsetof(struct stats_args, member)

static const struct traza_option stats_options[] = {
	{ "format", 0, TRAZA_OPT_CHOICE, AT(format),
	  "tables, one JSON object, or the tables as CSV",
	  .choices = (const char *const[]){ "text", "json", "csv", NULL } },
	{ "json", 0, TRAZA_OPT_FLAG, AT(json), "the same as --format json" },
	TRAZA_OPTION_GROUP(traza_read_options, AT(read)),
	TRAZA_OPTION_GROUP(traza_destination_options, AT(destination)),
	{ 0 },
};

static const struct traza_example stats_examples[] = {
	{ "traza stats", "Sum up the newest trace here" },
	{ "traza stats -e db:commit --filter 'table == \"orders\"'",
	  "Time only some instances of a scope" },
	{ "traza stats --json --begin=-10s my-trace", "Count its last ten seconds, for a program" },
	{ 0 },
};

const struct traza_command traza_cmd_stats = {
	.name = "stats",
	.operands = "[TRACE...]",
	.summary = "count the events of traces, and time their scopes",
	.description =
		"Shows how many events there are of each name and how many were lost, and for "
		"each scope its count, total, mean, median, 99th percentile and maximum. "
		"Percentiles are within 1%. A scope is timed if its begin or its end is "
		"selected.\nA TRACE is as for print.",
	.options = stats_options,
	.examples = stats_examples,
	.args_size = sizeof(struct stats_args),
	.run = stats_run,
};
