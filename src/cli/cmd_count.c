/* traza count: how often an event fires, and the sum or the spread of one of its fields. */
#include "cli/asking.h"
#include "cli/commands.h"

static struct traza_error *count_run(void *args, struct traza_invocation *invocation)
{
	TRAZA_AUTO(question) struct traza_question question = TRAZA_QUESTION;

	if (!invocation->operand_count)
		return traza_error_new(TRAZA_ERR_USAGE,
				       "name what to count, as in: traza count 'db:*' -- ./app");
	if (!traza_ask_is_live(args, invocation))
		TRAZA_TRY(traza_ask_refuse_trace(invocation, "what to count"));
	TRAZA_TRY(traza_question_count(&question, invocation->operands[0]));
	invocation->operands++;
	invocation->operand_count--;
	return traza_ask(args, &question, invocation);
}

static const struct traza_option count_options[] = {
	{ "sum", 0, TRAZA_OPT_STRING, offsetof(struct traza_ask_args, sum),
	  "add up this field, and order groups by that", "FIELD" },
	{ "hist", 0, TRAZA_OPT_STRING, offsetof(struct traza_ask_args, hist),
	  "show the percentiles and a histogram of this field", "FIELD" },
	TRAZA_OPTION_GROUP(traza_ask_options, 0),
	{ 0 },
};

static const struct traza_example count_examples[] = {
	{ "traza count db:query --by sql --sum rows --top 10 -- ./app",
	  "The ten queries that give the most rows" },
	{ "traza count 'kernel:syscall_entry_*' -p 4242 --duration 10s",
	  "Which system calls a service makes" },
	{ "traza count kernel:syscall_exit_read --hist ret my-trace", "The sizes of reads" },
	{ 0 },
};

const struct traza_command traza_cmd_count = {
	.name = "count",
	.operands = "EVENT [TRACE... | -- CMD [ARGS...] | -p PID | -a]",
	.summary = "count events by their fields, in a trace or as they fire",
	.description =
		"Counts the events that the selector EVENT names. A pattern or a list, with no "
		"--by, gives a row for each name.\n"
		"With a target, they are counted as they fire, inside the program or in the kernel, "
		"and no trace is kept. It ends when the target exits, or at Ctrl-C. CMD is treated "
		"as by record. With no target or TRACE, it reads the newest trace here.",
	.options = count_options,
	.examples = count_examples,
	.takes_program = true,
	.args_size = sizeof(struct traza_ask_args),
	.defaults = &traza_ask_defaults,
	.run = count_run,
};
