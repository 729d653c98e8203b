/* traza why: where the time of a scope's slowest instances went. */
#include <string.h>

#include "analysis/inquiry.h"
#include "cli/asking.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "output/why.h"

#define MAX_FILTERS (TRAZA_MAX_CLAUSES - 1) /* finding the median takes one */
#define MAX_OPEN (UINT32_C(1) << 19)

struct why_args {
	struct traza_read_args read; /* its selection is that of the child scopes */
	struct filters {
		const char *items[MAX_FILTERS];
		size_t count;
	} filters;
	uint64_t limit;
	uint64_t depth;
	bool json;
	struct traza_destination_args destination;
};

static struct traza_error *check_args(const struct why_args *args,
				      const struct traza_invocation *invocation)
{
	if (invocation->operand_count == 0)
		return traza_error_hint(traza_error_new(TRAZA_ERR_USAGE,
							"name a scope, as in: traza why db:commit"),
					"'traza stats' shows a trace's scopes.");
	if (args->limit < 1 || args->limit > TRAZA_MAX_WORST)
		return traza_error_new(TRAZA_ERR_USAGE, "-n goes from 1 to %d", TRAZA_MAX_WORST);
	if (args->depth > TRAZA_WHY_MAX_DEPTH)
		return traza_error_new(TRAZA_ERR_USAGE, "--depth goes from 0 to %d",
				       TRAZA_WHY_MAX_DEPTH);
	return traza_ask_refuse_trace(invocation, "a scope");
}

static struct traza_error *complete(const struct why_args *args, const struct traza_reader *reader,
				    struct traza_question *question)
{
	TRAZA_TRY(traza_question_fit(question, reader));
	for (size_t i = 0; i < args->filters.count; i++) {
		struct traza_error *err = traza_question_add_filter(
			question, args->filters.items[i], TRAZA_HALF_EITHER);

		if (err)
			return traza_error_wrap(err, "--filter");
	}
	if (question->clause_count > MAX_FILTERS)
		return traza_error_new(TRAZA_ERR_USAGE, "the filters have more than %d terms",
				       MAX_FILTERS);
	question->worst = (size_t)args->limit;
	question->max_open = MAX_OPEN;
	return traza_question_check_names(question, reader);
}

static struct traza_error *show(const struct why_args *args, struct traza_destination *destination,
				struct traza_reader *reader, const struct traza_slowest *slowest)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	int fd = destination->fd;
	struct traza_why_view view = {
		slowest,
		.style = { traza_console_style(fd, TRAZA_STYLE_BOLD),
			   traza_console_style(fd, TRAZA_STYLE_DIM),
			   traza_console_style(fd, TRAZA_STYLE_PLAIN), traza_console_width(fd),
			   args->read.clock_gmt },
	};

	while (traza_reader_damage(reader, view.damaged_files))
		view.damaged_files++;
	(args->json ? traza_why_json : traza_why_text)(&text, &view);
	TRAZA_TRY(traza_destination_write(destination, &text));
	return traza_destination_close(destination);
}

static struct traza_error *why_run(void *data, struct traza_invocation *invocation)
{
	const struct why_args *args = data;
	TRAZA_AUTO(question) struct traza_question question = TRAZA_QUESTION;
	TRAZA_AUTO(reading) struct traza_reading reading = { .quiet_losses = true };
	TRAZA_AUTO(destination) struct traza_destination destination = { 0 };
	TRAZA_AUTO(slowest) struct traza_slowest slowest = { 0 };

	TRAZA_TRY(check_args(args, invocation));
	TRAZA_TRY(traza_question_time(&question, invocation->operands[0], NULL));
	invocation->operands++;
	invocation->operand_count--;
	TRAZA_TRY(traza_reading_open(&reading, &args->read, invocation));

	struct traza_slowest_spec spec = { reading.spec.reader, reading.spec.pass, &question,
					   reading.spec.rules, (unsigned int)args->depth };

	TRAZA_TRY(complete(args, spec.reader, &question));
	TRAZA_TRY(traza_destination_open(&destination, &args->destination));
	traza_reading_show_progress(&reading);
	TRAZA_TRY(traza_slowest_find(&spec, &slowest));
	traza_reading_hide_progress(&reading);
	TRAZA_TRY(show(args, &destination, spec.reader, &slowest));
	for (const char *at = traza_text_string(&slowest.answer.notes); *at;) {
		size_t length = strcspn(at, "\n");

		traza_console_warn("%.*s", (int)length, at);
		at += length + !!at[length];
	}
	reading.found_nothing = !slowest.answer.has_span;
	return traza_reading_finish(&reading, invocation);
}

static struct traza_error *add_filter(void *member, const char *value)
{
	struct filters *filters = member;

	if (filters->count == MAX_FILTERS)
		return traza_error_new(TRAZA_ERR_USAGE, "there can be at most %d", MAX_FILTERS);
	filters->items[filters->count++] = value;
	return NULL;
}

static struct traza_error *include(void *selection, const char *value)
{
	return traza_selection_include(selection, value);
}

static struct traza_error *exclude(void *selection, const char *value)
{
	return traza_selection_exclude(selection, value);
}

static void release(void *selection)
{
	traza_selection_cleanup(selection);
}

#define AT(member) offsetof(struct why_args, member)

static const struct traza_option why_options[] = {
	{ "limit", 'n', TRAZA_OPT_COUNT, AT(limit), "explain the N slowest instances (3)" },
	{ "depth", 0, TRAZA_OPT_COUNT, AT(depth), "follow a wait through N threads (3)" },
	{ "filter", 0, TRAZA_OPT_CALL, AT(filters),
	  "take only the instances that pass this, by their fields, $tid, $comm or $duration",
	  "EXPR", .call = add_filter },
	{ "event", 'e', TRAZA_OPT_CALL, AT(read.selection), "split by these child scopes alone",
	  "SELECTOR", .call = include, .cleanup = release },
	{ "exclude", 'x', TRAZA_OPT_CALL, AT(read.selection),
	  "count these child scopes as part of what is around them", "SELECTOR", .call = exclude },
	{ "begin", 0, TRAZA_OPT_STRING, AT(read.begin),
	  "leave out the instances that begin before this time, which is as for print", "TIME" },
	{ "end", 0, TRAZA_OPT_STRING, AT(read.end), "leave out those that end after this", "TIME" },
	{ "clock-gmt", 0, TRAZA_OPT_FLAG, AT(read.clock_gmt),
	  "show and take times in UTC, not in the local time zone" },
	{ "json", 0, TRAZA_OPT_FLAG, AT(json), "one JSON object, with every part" },
	TRAZA_OPTION_GROUP(traza_destination_options, AT(destination)),
	{ 0 },
};

static const struct traza_example why_examples[] = {
	{ "traza why db:commit", "Explain the slowest commits in the newest trace here" },
	{ "traza why db:commit --filter 'table == \"orders\"' -n 1 my-trace",
	  "Only the slowest of those to one table" },
	{ "traza why fsync my-trace", "The same for a system call" },
	{ "traza why uprobe:libc:getaddrinfo my-trace", "And for a function that was probed" },
	{ 0 },
};

const struct traza_command traza_cmd_why = {
	.name = "why",
	.operands = "SCOPE [TRACE...]",
	.summary = "show where the time of a scope's slowest instances went",
	.description =
		"Splits the time of each of the slowest instances, without remainder, among running, "
		"child scopes, waiting for a CPU, system calls, page faults and locks, and sets it "
		"beside that of the median instance. A wait is followed to the thread that ended it, "
		"and to what that thread was doing.\n"
		"SCOPE is a traza_scope(), a pair of traza_begin() and traza_end(), a system call or a "
		"probed function. It uses whatever the trace has: record with --locks for locks, and "
		"with -k for the rest. A TRACE is as for print.",
	.options = why_options,
	.examples = why_examples,
	.args_size = sizeof(struct why_args),
	.defaults = &(const struct why_args){ .limit = 3, .depth = TRAZA_WHY_DEFAULT_DEPTH },
	.run = why_run,
};
