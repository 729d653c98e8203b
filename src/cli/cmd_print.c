/* traza print: events in time order, as text, JSON or CSV. */
#include <sys/stat.h>

#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/follow.h"
#include "output/spool.h"

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_CSV
};

struct print_args {
	struct traza_read_args read;
	struct traza_destination_args destination;
	int format;
	bool json;
	bool follow;
	bool clock_seconds;
	bool clock_date;
	bool no_delta;
};

/* A shell's pipe may lead to a pager or to grep, whose lines one of progress would spoil. */
static bool is_out_of_sight(const struct traza_destination *destination)
{
	struct stat status;

	return !isatty(destination->fd) &&
	       (destination->owned ||
		(fstat(destination->fd, &status) == 0 && !S_ISFIFO(status.st_mode)));
}

static struct traza_spool_spec spool_spec(const struct print_args *args,
					  const struct traza_reading *reading,
					  const struct traza_destination *destination)
{
	static const struct traza_event_format *const formats[] = {
		[FORMAT_TEXT] = &traza_format_text,
		[FORMAT_JSON] = &traza_format_json,
		[FORMAT_CSV] = &traza_format_csv,
	};

	return (struct traza_spool_spec){
		.query = &reading->spec,
		.format = formats[args->json ? FORMAT_JSON : args->format],
		.options.time_style = args->clock_seconds ? TRAZA_TIME_SECONDS
				      : args->clock_date  ? TRAZA_TIME_DATE
							  : TRAZA_TIME_OF_DAY,
		.options.utc = args->read.clock_gmt,
		.options.cycles = args->read.clock_cycles,
		.options.no_delta = args->no_delta,
		.stop = traza_follower_interrupted(),
		.fd = destination->fd,
		.name = destination->name,
	};
}

static struct traza_error *print_run(void *data, struct traza_invocation *invocation)
{
	const struct print_args *args = data;
	TRAZA_AUTO(reading) struct traza_reading reading = { 0 };
	struct traza_follower follower = { .reading = &reading };
	TRAZA_AUTO(destination) struct traza_destination destination = { 0 };
	TRAZA_AUTO(query) struct traza_query *query = NULL;
	TRAZA_AUTO(spool) struct traza_spool *spool = NULL;

	if (args->json && args->format == FORMAT_CSV)
		return traza_error_new(TRAZA_ERR_USAGE,
				       "--json and --format csv exclude each other");
	TRAZA_TRY(args->follow ? traza_follower_open(&follower, &args->read, invocation)
			       : traza_reading_open(&reading, &args->read, invocation));
	TRAZA_TRY(traza_destination_open(&destination, &args->destination));
	if (!args->follow && is_out_of_sight(&destination))
		traza_reading_show_progress(&reading);

	struct traza_spool_spec spec = spool_spec(args, &reading, &destination);

	TRAZA_TRY(traza_query_new(&reading.spec, &query));
	TRAZA_TRY(traza_spool_new(&spec, &spool));
	TRAZA_TRY(args->follow ? traza_follower_run(&follower, query, spool, destination.fd)
			       : traza_spool_drain(spool, query));
	TRAZA_TRY(traza_destination_close(&destination));
	reading.found_nothing = !traza_query_count(query);
	TRAZA_TRY(traza_reading_finish(&reading, invocation));
	traza_follower_pass_on_interrupt();
	return NULL;
}

#define AT(member) offsetof(struct print_args, member)

static const struct traza_option print_options[] = {
	{ "format", 0, TRAZA_OPT_CHOICE, AT(format),
	  "text as babeltrace2 prints it, JSON with an object a line, or CSV",
	  .choices = (const char *const[]){ "text", "json", "csv", NULL } },
	{ "json", 0, TRAZA_OPT_FLAG, AT(json), "the same as --format json" },
	{ "follow", 'f', TRAZA_OPT_FLAG, AT(follow),
	  "go on printing a trace that is still being recorded" },
	TRAZA_OPTION_GROUP(traza_read_options, AT(read)),
	{ "clock-date", 0, TRAZA_OPT_FLAG, AT(clock_date), "show the date with each time" },
	{ "clock-seconds", 0, TRAZA_OPT_FLAG, AT(clock_seconds),
	  "show times as seconds from the clock's origin" },
	{ "clock-cycles", 0, TRAZA_OPT_FLAG, AT(read.clock_cycles),
	  "show and take times as cycles of the clock" },
	{ "no-delta", 0, TRAZA_OPT_FLAG, AT(no_delta), "leave out the time since the line before" },
	TRAZA_OPTION_GROUP(traza_destination_options, AT(destination)),
	{ 0 },
};

static const struct traza_example print_examples[] = {
	{ "traza print -n 10", "Show the first ten events of the newest trace here" },
	{ "traza print -e db:query --filter 'rows > 100' trace.tar.gz",
	  "Find some events in an archived trace" },
	{ "traza print --filter '$duration > 10ms'", "Show the ends of the slow scopes" },
	{ "traza print --begin +1.5s --end +2s --json", "Give half a second of it to a program" },
	{ 0 },
};

const struct traza_command traza_cmd_print = {
	.name = "print",
	.operands = "[TRACE...]",
	.summary = "show the events of traces, in time order",
	.description =
		"A TRACE is CTF 1.8 or CTF 2, from any tracer: its folder, a folder above it, "
		"or a tar or zip archive. With none, it is the newest trace-DATE-TIME here.\n"
		"Lost events are reported on standard error. Of a damaged trace every whole "
		"event is shown, and the exit status is 3.",
	.options = print_options,
	.examples = print_examples,
	.args_size = sizeof(struct print_args),
	.run = print_run,
};
