/* lttv and lttv-gui: their options, and what became of LTTV's modules. */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>

#include "base/file.h"
#include "base/nearest.h"
#include "cli/console.h"
#include "ltt/commands.h"
#include "ltt/desk.h"
#include "ltt/relay.h"
#include "ltt/textdump.h"

#define FILTER_FILE_MAX (1 << 20)
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

struct paths {
	char **items;
	size_t count;
	size_t capacity;
};

struct lttv_args {
	struct paths traces;
	struct traza_expression filter;
	const char *output;
	bool dumps;
	bool stats;
	bool list;
};

static struct traza_error *add_trace(void *member, const char *path)
{
	struct paths *paths = member;
	TRAZA_AUTO(heap) char *real = realpath(path, NULL);

	if (!real)
		return traza_error_errno(errno, "cannot open %s", path);
	if (!traza_array_reserve(&paths->items, &paths->capacity, paths->count + 2,
				 sizeof(*paths->items)))
		return traza_error_nomem();
	paths->items[paths->count++] = TRAZA_MOVE(real);
	return NULL;
}

static void free_traces(void *member)
{
	struct paths *paths = member;

	for (size_t i = 0; i < paths->count; i++)
		free(paths->items[i]);
	free(paths->items);
}

static struct traza_error *add_expression(void *filter, const char *text)
{
	return traza_expression_add(filter, text);
}

static struct traza_error *add_filter_file(void *filter, const char *path)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	int code = traza_file_read(AT_FDCWD, path, FILTER_FILE_MAX, &text);

	if (code != 0)
		return traza_error_errno(code, "cannot read %s", path);

	const char *start = traza_text_string(&text);

	if (strlen(start) != text.length)
		return traza_error_new(TRAZA_ERR_USAGE, "%s has NUL bytes; save it as UTF-8", path);
	if (strncmp(start, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		start += strlen(BYTE_ORDER_MARK);

	struct traza_error *err = traza_expression_add(filter, start);

	return err ? traza_error_wrap(err, "%s", path) : NULL;
}

static void free_filter(void *filter)
{
	traza_expression_cleanup(filter);
}

static struct traza_error *add_module(void *dumps, const char *name)
{
	static const char *const modules[][2] = {
		{ "textDump" },
		{ "textFilter" },
		{ "batchAnalysis" },
		{ "depanalysis", "traza why, which explains why a thread waited" },
		{ "formattedDump", "traza print --format json, or csv" },
		{ "lttvwindow", "lttv-gui" },
	};
	struct traza_nearest nearest = TRAZA_NEAREST(name);
	const char *wanted = fnmatch("gui*", name, 0) == 0 ? "lttvwindow" : name;

	*(bool *)dumps |= strcmp(name, "textDump") == 0;
	for (size_t i = 0; i < TRAZA_COUNT(modules); i++) {
		traza_nearest_offer(&nearest, modules[i][0]);
		if (strcmp(wanted, modules[i][0]) != 0)
			continue;
		return modules[i][1] ? traza_error_new(TRAZA_ERR_USAGE, "in place of %s, use %s",
						       name, modules[i][1])
				     : NULL;
	}
	return traza_error_new(TRAZA_ERR_USAGE, "there is no module '%s'; did you mean '%s'?", name,
			       traza_nearest_likely(&nearest) ?: "textDump");
}

static struct traza_error *pass_over_modules(TRAZA_UNUSED void *member, const char *value)
{
	traza_console_warn("'%s' is passed over: there are no modules to load", value);
	return NULL;
}

static struct traza_error *pass_over_logging(TRAZA_UNUSED void *member,
					     TRAZA_UNUSED const char *value)
{
	traza_console_warn("--verbose and --debug have no effect: there is no log");
	return NULL;
}

static struct traza_error *refuse_operands(const struct traza_invocation *invocation)
{
	if (invocation->operand_count == 0)
		return NULL;
	return traza_error_new(TRAZA_ERR_USAGE, "put -t before a trace: -t %s",
			       invocation->operands[0]);
}

static struct traza_error *list_names(void)
{
	TRAZA_AUTO(text) struct traza_text names = { 0 };

	traza_expression_list_names(&names);
	printf("%s\nCompare with = != < <= > >=, and combine with & | ^ ! and brackets.\n",
	       traza_text_string(&names));
	return NULL;
}

static struct traza_error *lttv_run(void *data, struct traza_invocation *invocation)
{
	const struct lttv_args *args = data;
	const struct traza_read_args everything = { 0 };
	const struct traza_invocation traces = { args->traces.items, args->traces.count };
	TRAZA_AUTO(reading) struct traza_reading reading = { 0 };
	TRAZA_AUTO(destination) struct traza_destination destination = { 0 };

	if (args->list)
		return list_names();
	TRAZA_TRY(refuse_operands(invocation));
	if (!args->dumps || args->traces.count == 0)
		return traza_error_new(
			TRAZA_ERR_USAGE,
			"name the module and a trace, as in: lttv -m textDump -t DIR");
	TRAZA_TRY(traza_reading_open(&reading, &everything, &traces));
	TRAZA_TRY(traza_destination_open(&destination,
					 &(struct traza_destination_args){ args->output, true }));
	if (args->output)
		traza_reading_show_progress(&reading);
	TRAZA_TRY(traza_textdump_write(
		&(struct traza_textdump_spec){ &reading, args->traces.items, args->traces.count,
					       &args->filter, args->stats, &destination }));
	TRAZA_TRY(traza_destination_close(&destination));
	return traza_reading_finish(&reading, invocation);
}

/* With none, traza view looks for the newest trace here. */
static struct traza_error *add_last_trace(struct traza_relay *relay)
{
	TRAZA_AUTO(desk) struct traza_desk *desk = NULL;

	TRAZA_TRY(traza_desk_open(&desk));

	TRAZA_AUTO(object) json_object *note = traza_desk_read(desk, TRAZA_DESK_LAST);
	const char *path = traza_object_string(note, "path");

	if (access(path, F_OK) == 0)
		traza_relay_add(relay, "%s", path);
	return NULL;
}

static struct traza_error *gui_run(void *data, struct traza_invocation *invocation)
{
	const struct lttv_args *args = data;
	TRAZA_AUTO(relay) struct traza_relay relay = { 0 };

	TRAZA_TRY(refuse_operands(invocation));
	traza_relay_add(&relay, "view");
	for (size_t i = 0; i < args->traces.count; i++)
		traza_relay_add(&relay, "%s", args->traces.items[i]);
	if (args->traces.count == 0)
		TRAZA_TRY(add_last_trace(&relay));
	for (char **word = invocation->program; word && *word; word++)
		traza_relay_add(&relay, "%s", *word);
	return traza_relay_become(&relay);
}

#define AT(member) offsetof(struct lttv_args, member)

static const struct traza_option shared_options[] = {
	{ "trace", 't', TRAZA_OPT_CALL, AT(traces), "read this trace; several are merged by time",
	  "TRACE", .call = add_trace, .cleanup = free_traces },
	{ "library-path", 'L', TRAZA_OPT_CALL, 0, "accepted, with no effect", "DIR",
	  .call = pass_over_modules },
	{ "verbose", 'v', TRAZA_OPT_CALL, 0, "accepted, with no effect",
	  .call = pass_over_logging },
	{ "debug", 'd', TRAZA_OPT_CALL, 0, "accepted, with no effect", .call = pass_over_logging },
	{ 0 },
};

static const struct traza_option lttv_options[] = {
	{ "module", 'm', TRAZA_OPT_CALL, AT(dumps), "textDump; textFilter may be named too",
	  "MODULE", .call = add_module },
	{ "output", 'o', TRAZA_OPT_STRING, AT(output), "write to FILE, and replace what it holds",
	  "FILE" },
	{ "expression", 'e', TRAZA_OPT_CALL, AT(filter),
	  "print only the events that pass; it repeats", "EXPR", .call = add_expression,
	  .cleanup = free_filter },
	{ "filename", 'f', TRAZA_OPT_CALL, AT(filter), "the same, with the filter in FILE", "FILE",
	  .call = add_filter_file },
	{ "list", 'l', TRAZA_OPT_FLAG, AT(list), "show the names that a filter can use" },
	{ "stats", 0, TRAZA_OPT_FLAG, AT(stats),
	  "add counts and CPU times of the whole trace, by mode, event, CPU and process" },
	TRAZA_OPTION_GROUP(shared_options, 0),
	{ 0 },
};

static const struct traza_option gui_options[] = {
	TRAZA_OPTION_GROUP(shared_options, 0),
	{ "module", 'm', TRAZA_OPT_CALL, 0, "accepted, with no effect", "MODULE",
	  .call = pass_over_modules },
	{ 0 },
};

static const struct traza_example lttv_examples[] = {
	{ "lttv -m textDump -t /tmp/trace1", "Print every event" },
	{ "lttv -m textDump -t /tmp/trace1 -e 'state.process_name=ls & channel.name=kernel'",
	  "Print what the kernel did for ls" },
	{ 0 },
};

static const struct traza_example gui_examples[] = {
	{ "lttv-gui -t /tmp/trace1", "Open a trace in the browser" },
	{ 0 },
};

const struct traza_command traza_cmd_lttv = {
	.name = "lttv",
	.summary = "print traces as the textDump module of LTTV does",
	.description =
		"It reads what traza reads. A line has the channel and name of an event, its time, its trace and CPU, "
		"then the thread's id, process, name, brand, parent, function and mode, and last the fields. The brand is empty, and the function is 0x0.\n"
		"A filter compares names such as event.name and state.pid with = != < <= > >=, and combines with & | ^ and !. "
		"The first three have no precedence: a & b | c is a & (b | c).\n"
		"The exit status is 1 for a failure or wrong usage, and 3 if a trace was damaged.",
	.options = lttv_options,
	.examples = lttv_examples,
	.standalone = true,
	.args_size = sizeof(struct lttv_args),
	.run = lttv_run,
};

const struct traza_command traza_cmd_lttv_gui = {
	.name = "lttv-gui",
	.operands = "[-- OPTIONS OF traza view]",
	.summary = "open traces in the browser, with traza view",
	.description =
		"With no -t, it opens the trace that lttctl saved last, or else the newest one in this folder.",
	.options = gui_options,
	.examples = gui_examples,
	.takes_program = true,
	.standalone = true,
	.args_size = sizeof(struct lttv_args),
	.run = gui_run,
};
