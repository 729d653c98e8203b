#include "cli/options.h"
#include "unit.h"

struct shared_args {
	uint64_t size;
	struct traza_text calls;
};

struct args {
	bool force;
	const char *output;
	uint64_t limit;
	uint64_t top;
	uint64_t time;
	int format;
	struct shared_args shared;
};

static struct traza_error *note_call(void *calls, const char *value)
{
	traza_text_printf(calls, " call:%s", value ? value : "none");
	return NULL;
}

static void release_calls(void *calls)
{
	traza_text_cleanup(calls);
}

static const struct traza_option shared_options[] = {
	{ "size", 0, TRAZA_OPT_SIZE, offsetof(struct shared_args, size) },
	{ "event", 'e', TRAZA_OPT_CALL, offsetof(struct shared_args, calls), .value = "NAME",
	  .call = note_call, .cleanup = release_calls },
	{ "kernel", 'k', TRAZA_OPT_CALL, offsetof(struct shared_args, calls), .call = note_call },
	{ 0 },
};

static const struct traza_option options[] = {
	{ "force", 'f', TRAZA_OPT_FLAG, offsetof(struct args, force) },
	{ "output", 'o', TRAZA_OPT_STRING, offsetof(struct args, output), .value = "DIR" },
	{ "limit", 'n', TRAZA_OPT_COUNT, offsetof(struct args, limit) },
	{ "top", 0, TRAZA_OPT_ROWS, offsetof(struct args, top) },
	{ "time", 0, TRAZA_OPT_DURATION, offsetof(struct args, time) },
	{ "format", 0, TRAZA_OPT_CHOICE, offsetof(struct args, format),
	  .choices = (const char *const[]){ "text", "json", "csv", NULL } },
	TRAZA_OPTION_GROUP(shared_options, offsetof(struct args, shared)),
	{ 0 },
};

static void describe_number(struct traza_text *out, const char *name, uint64_t value)
{
	if (value)
		traza_text_printf(out, " %s:%" PRIu64, name, value);
}

static void describe(struct traza_text *out, const struct args *args,
		     const struct traza_invocation *invocation)
{
	describe_number(out, "force", args->force);
	describe_number(out, "limit", args->limit);
	describe_number(out, "top", args->top);
	describe_number(out, "time", args->time);
	describe_number(out, "format", (uint64_t)args->format);
	describe_number(out, "size", args->shared.size);
	if (args->output)
		traza_text_printf(out, " output:%s", args->output);
	traza_text_add(out, traza_text_string(&args->shared.calls));
	for (char **word = invocation->operands; *word; word++)
		traza_text_printf(out, " operand:%s", *word);
	for (char **word = invocation->program; word && *word; word++)
		traza_text_printf(out, " program:%s", *word);
}

/* Gives what @line set, or its error. */
static void parse(const char *line, bool takes_program, struct traza_text *out)
{
	const struct traza_command command = { "try", .options = options,
					       .takes_program = takes_program };
	TRAZA_AUTO(heap) char *copy = strdup(line);
	struct traza_invocation invocation;
	struct args args = { 0 };
	char *words[16] = { 0 };
	char *rest = copy;
	bool wants_help = false;

	for (size_t i = 0; rest; i++)
		words[i] = strsep(&rest, " ");

	TRAZA_AUTO(error)
	struct traza_error *err =
		traza_options_parse(&command, words, &args, &invocation, &wants_help);

	if (err || wants_help)
		traza_text_printf(out, " %s", err ? traza_error_message(err) : "help");
	else
		describe(out, &args, &invocation);
	traza_options_release(&command, &args);
}

static void command_lines_parse_or_are_refused(void **state TRAZA_UNUSED)
{
	static const struct {
		const char *line;
		const char *outcome;
		bool takes_program;
	} rows[] = {
		{ "-fodir -n 5", "force:1 limit:5 output:dir" },
		{ "--output=a=b --limit 7 --limit=8", "limit:8 output:a=b" },
		{ "--time 2us --size=1k --format csv", "time:2000 format:2 size:1024" },
		{ "-ea -k --event b -ke c", "call:a call:none call:b call:none call:c" },
		{ "a -f b - -o -", "force:1 output:- operand:a operand:b operand:-" },
		{ "-e -1", "call:-1" },
		{ "a -- -f --", "operand:a operand:-f operand:--" },
		{ "a -f -- ls -h --", "force:1 operand:a program:ls program:-h program:--", true },
		{ "-f -h --nonsense", "help" },
		{ "-f --", "a command must follow --", true },
		{ "ls -l",
		  "'try' has no option -l\nIf it is meant for ls, put -- before that program.",
		  true },
		{ "app:job ls -l",
		  "'try' has no option -l\nIf it is meant for ls, put -- before that program.",
		  true },
		{ "app:job --fromat", "'try' has no option --fromat\nDid you mean --format?",
		  true },
		{ "ls -l -- ls", "'try' has no option -l\n'traza help try' lists its options.",
		  true },
		{ "--top 3", "top:3" },
		{ "--top all", "top:9223372036854775807" },
		{ "--top 0", "top:9223372036854775807" },
		{ "--top x", "--top: 'x' is not a whole number\nGive a number of rows, or 'all'." },
		{ "-fz", "'try' has no option -z\n'traza help try' lists its options." },
		{ "--fromat=x", "'try' has no option --fromat\nDid you mean --format?" },
		{ "-sise 1", "'try' has no option -sise\nDid you mean --size?" },
		{ "-force", "-force needs two dashes: --force" },
		{ "-output x", "-output needs two dashes: --output" },
		{ "-o", "-o needs a value: -o DIR" },
		{ "-o -- ls", "-o needs a value: -o DIR", true },
		{ "--format --force", "--format needs a value: --format text|json|csv" },
		{ "--output=", "--output: the value is empty" },
		{ "--force=1", "--force takes no value" },
		{ "-n -1", "-n: '-1' is not a whole number" },
		{ "-n 18446744073709551616", "-n: '18446744073709551616' is too large" },
		{ "--format jsno",
		  "--format: 'jsno' is not text, json or csv\nDid you mean 'json'?" },
	};

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		TRAZA_AUTO(text) struct traza_text outcome = { 0 };

		parse(rows[i].line, rows[i].takes_program, &outcome);
		assert_string_equal(outcome.data + 1, rows[i].outcome);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(command_lines_parse_or_are_refused) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
