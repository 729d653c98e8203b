#include "cli/reading.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/moment.h"
#include "base/file.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/progress.h"
#include "cli/select_options.h"
#include "output/clock.h"

#define LOSSES_TOLD 10 /* one by one; the rest only in the total */
#define DAMAGE_TOLD 20
#define DIGITS_2 "[0-9][0-9]"
#define TRACE_PATTERN "trace-" DIGITS_2 DIGITS_2 DIGITS_2 DIGITS_2 "-" DIGITS_2 DIGITS_2 DIGITS_2
#define TRACE_NAME_LENGTH (sizeof("trace-YYYYMMDD-HHMMSS") - 1)

static struct traza_error *set_limit(void *member, const char *value)
{
	struct traza_read_limit *limit = member;
	char *end;

	limit->given = true;
	limit->count = strtoull(value, &end, 10);
	if (*end || value[0] < '0' || value[0] > '9')
		return traza_error_new(TRAZA_ERR_USAGE, "'%s' is not a whole number", value);
	return NULL;
}

const struct traza_option traza_range_options[] = {
	{ "begin", 0, TRAZA_OPT_STRING, offsetof(struct traza_read_args, begin),
	  "leave out what is before this: a time as print shows it, a date and time, seconds, "
	  "+1.5s from the start, or -1.5s from the end",
	  .value = "TIME" },
	{ "end", 0, TRAZA_OPT_STRING, offsetof(struct traza_read_args, end),
	  "leave out what is after this", .value = "TIME" },
	{ "clock-gmt", 0, TRAZA_OPT_FLAG, offsetof(struct traza_read_args, clock_gmt),
	  "show and take times in UTC, not in the local time zone" },
	{ 0 },
};

const struct traza_option traza_read_options[] = {
	TRAZA_OPTION_GROUP(traza_select_options, offsetof(struct traza_read_args, selection)),
	{ "limit", 'n', TRAZA_OPT_CALL, offsetof(struct traza_read_args, limit),
	  "stop after this many events", .value = "N", .call = set_limit },
	TRAZA_OPTION_GROUP(traza_range_options, 0),
	{ 0 },
};

/* A name that `record` gives a trace, perhaps with -2, -3 and so on; not that of a snapshot. */
static bool is_trace_name(const char *name)
{
	const char *rest = name + TRACE_NAME_LENGTH;

	if (fnmatch(TRACE_PATTERN "*", name, 0) != 0)
		return false;
	return !*rest || (rest[0] == '-' && rest[1] && !rest[1 + strspn(rest + 1, "0123456789")]);
}

static struct traza_error *find_newest(char **newest)
{
	TRAZA_AUTO(dir) DIR *dir = opendir(".");

	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		const char *name = entry->d_name;
		struct stat status;

		if (!is_trace_name(name) || stat(name, &status) != 0 || !S_ISDIR(status.st_mode))
			continue;
		if (*newest &&
		    (strncmp(name, *newest, TRACE_NAME_LENGTH) ?: strverscmp(name, *newest)) < 0)
			continue;
		free(*newest);
		*newest = strdup(name);
		if (!*newest)
			return traza_error_nomem();
	}
	if (*newest)
		return NULL;
	return traza_error_hint(
		traza_error_new(TRAZA_ERR_FAILED,
				"no trace was named, and there is no trace-DATE-TIME folder here"),
		"name a trace, or make one with: traza record -- CMD");
}

static const struct traza_clock_class *first_clock(const struct traza_reader *reader)
{
	const struct traza_trace *trace;

	for (size_t i = 0; (trace = traza_reader_trace(reader, i)); i++) {
		for (size_t j = 0; j < trace->model->stream_count; j++) {
			if (trace->model->streams[j]->clock)
				return trace->model->streams[j]->clock;
		}
	}
	return NULL;
}

/* --begin or --end. */
struct bound {
	const char *option;
	const char *text; /* NULL if it is not given */
	struct traza_moment moment;
};

static struct traza_error *parse_bound(const struct traza_read_args *args, struct bound *bound)
{
	struct traza_error *err = bound->text
					  ? traza_moment_parse(bound->text, args->clock_gmt,
							       args->clock_cycles, &bound->moment)
					  : NULL;

	return err ? traza_error_wrap(err, "%s", bound->option) : NULL;
}

static struct traza_error *resolve_bound(struct traza_reader *reader, const struct bound *bound,
					 int64_t *time)
{
	const struct traza_moment *moment = &bound->moment;
	const struct traza_clock_class *clock = first_clock(reader);
	int64_t first = 0;
	int64_t last = 0;

	if (!bound->text)
		return NULL;
	if (!clock)
		return traza_error_new(TRAZA_ERR_USAGE,
				       "%s: this trace has no clock, so its events have no time",
				       bound->option);
	if (moment->kind == TRAZA_MOMENT_CYCLES) {
		*time = traza_clock_time(clock, moment->cycles);
		return NULL;
	}
	if (traza_moment_is_relative(moment))
		TRAZA_TRY(traza_reader_first_time(reader, &first));
	/* With no event yet, there is still the time at which the clock was set up. */
	if (first == TRAZA_TIME_MIN)
		first = traza_clock_time(clock, 0);
	last = first;
	/* Finding the end takes a search in every stream, so it is done only if it matters. */
	if (moment->kind == TRAZA_MOMENT_FROM_END ||
	    (moment->kind == TRAZA_MOMENT_TIME_OF_DAY &&
	     traza_moment_time(moment, first, first) !=
		     traza_moment_time(moment, first, TRAZA_TIME_MAX)))
		TRAZA_TRY(traza_reader_last_time(reader, &last));
	*time = traza_moment_time(moment, first, MAX(first, last));
	return NULL;
}

static struct traza_time_text show_time(const struct traza_reading *reading, int64_t time,
					enum traza_time_style style)
{
	return traza_time_format(time, style, reading->clock_gmt);
}

struct traza_error *traza_reading_open(struct traza_reading *reading,
				       const struct traza_read_args *args,
				       const struct traza_invocation *invocation)
{
	struct traza_query_spec *spec = &reading->spec;
	struct bound begin = { "--begin", args->begin };
	struct bound end = { "--end", args->end };
	const char *const *paths = (const char *const *)invocation->operands;

	TRAZA_TRY(parse_bound(args, &begin));
	TRAZA_TRY(parse_bound(args, &end));
	if (!invocation->operand_count) {
		TRAZA_TRY(find_newest(&reading->newest));
		paths = (const char *const *)&reading->newest;
	}
	reading->clock_gmt = args->clock_gmt;
	*spec = (struct traza_query_spec){
		.rules = traza_selection_rules(&args->selection),
		.pass = { TRAZA_TIME_MIN, TRAZA_TIME_MAX, .on_loss = traza_reading_note_loss,
			  .context = reading },
		.limit = args->limit.given ? args->limit.count : TRAZA_NO_LIMIT,
	};
	TRAZA_TRY(traza_reader_open(paths, MAX(invocation->operand_count, 1), &spec->reader));
	TRAZA_TRY(resolve_bound(spec->reader, &begin, &spec->pass.begin));
	TRAZA_TRY(resolve_bound(spec->reader, &end, &spec->pass.end));
	if (spec->pass.begin > spec->pass.end)
		return traza_error_new(TRAZA_ERR_USAGE, "--begin, %s, is after --end, %s",
				       show_time(reading, spec->pass.begin, TRAZA_TIME_DATE).text,
				       show_time(reading, spec->pass.end, TRAZA_TIME_DATE).text);
	return NULL;
}

void traza_reading_show_progress(struct traza_reading *reading)
{
	if (!reading->progress)
		reading->progress = traza_progress_start(reading->spec.reader);
}

void traza_reading_hide_progress(struct traza_reading *reading)
{
	traza_progress_stop(TRAZA_MOVE(reading->progress));
}

void traza_reading_note_loss(void *context, const struct traza_loss *loss)
{
	struct traza_reading *reading = context;
	uint64_t count = loss->events ?: loss->packets;
	TRAZA_AUTO(text) struct traza_text when = { 0 };

	/* A query that uses $duration reads from the start. */
	if (loss->end < reading->spec.pass.begin)
		return;
	traza_lost_add(&reading->lost, loss);
	if (loss->maybe_earlier || reading->quiet_losses ||
	    (++reading->losses_seen > LOSSES_TOLD && !reading->spec.pass.follow))
		return;
	if (loss->begin != TRAZA_TIME_MIN && loss->end != TRAZA_TIME_MAX)
		traza_text_printf(&when, " between [%s] and [%s]",
				  show_time(reading, loss->begin, TRAZA_TIME_OF_DAY).text,
				  show_time(reading, loss->end, TRAZA_TIME_OF_DAY).text);
	traza_console_warn("%s %s%s lost%s: the tracer discarded %s (%s)",
			   traza_count_format(count).text, loss->events ? "event" : "packet",
			   count == 1 ? " was" : "s were", traza_text_string(&when),
			   count == 1 ? "it" : "them", loss->packet->path);
}

void traza_reading_tell_damage(struct traza_reading *reading)
{
	for (const char *message;
	     (message = traza_reader_damage(reading->spec.reader, reading->damage_told));) {
		if (reading->damage_told++ < DAMAGE_TOLD)
			traza_console_warn("%s", message);
	}
}

static void tell_losses(const struct traza_reading *reading)
{
	if (reading->quiet_losses)
		return;
	if (reading->losses_seen > 1 && reading->lost.events)
		traza_console_warn("events lost in all: %s",
				   traza_count_format(reading->lost.events).text);
	if (reading->losses_seen > 1 && reading->lost.packets)
		traza_console_warn("packets lost in all: %s",
				   traza_count_format(reading->lost.packets).text);
	if (reading->lost.earlier)
		traza_console_warn("%s events were lost before this trace starts, or in its first "
				   "packets",
				   traza_count_format(reading->lost.earlier).text);
}

/* Says so if the range misses the trace, which is mostly a slip of date or time zone. */
static struct traza_error *tell_missed_range(const struct traza_reading *reading)
{
	const struct traza_pass *pass = &reading->spec.pass;
	int64_t first, last;

	if (!reading->found_nothing ||
	    (pass->begin == TRAZA_TIME_MIN && pass->end == TRAZA_TIME_MAX))
		return NULL;
	TRAZA_TRY(traza_reader_first_time(reading->spec.reader, &first));
	TRAZA_TRY(traza_reader_last_time(reading->spec.reader, &last));
	if (first != TRAZA_TIME_MIN && (pass->begin > last || pass->end < first))
		traza_console_warn("%s, %s, is outside the trace, which goes from %s to %s",
				   pass->begin > last ? "--begin" : "--end",
				   show_time(reading, pass->begin > last ? pass->begin : pass->end,
					     TRAZA_TIME_DATE)
					   .text,
				   show_time(reading, first, TRAZA_TIME_DATE).text,
				   show_time(reading, last, TRAZA_TIME_DATE).text);
	return NULL;
}

struct traza_error *traza_reading_finish(struct traza_reading *reading,
					 struct traza_invocation *invocation)
{
	TRAZA_AUTO(audit) struct traza_audit *audit = NULL;
	const struct traza_trace *trace;

	traza_reading_hide_progress(reading);
	TRAZA_TRY(traza_rules_audit(reading->spec.rules, reading->spec.reader, &audit));
	traza_select_warn(audit);
	TRAZA_TRY(tell_missed_range(reading));
	tell_losses(reading);
	for (size_t i = 0; (trace = traza_reader_trace(reading->spec.reader, i)); i++) {
		if (trace->abandoned)
			traza_console_warn("%s: its recorder did not finish it, so the last events "
					   "may be missing",
					   trace->path);
	}
	traza_reading_tell_damage(reading);
	if (reading->damage_told > DAMAGE_TOLD)
		traza_console_warn("and %zu more files are damaged",
				   reading->damage_told - DAMAGE_TOLD);
	if (reading->damage_told)
		invocation->status = TRAZA_EXIT_DAMAGED;
	return NULL;
}

void traza_reading_cleanup(struct traza_reading *reading)
{
	traza_reading_hide_progress(reading);
	traza_reader_free(reading->spec.reader);
	free(reading->newest);
}
