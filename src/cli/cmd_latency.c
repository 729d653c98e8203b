/* traza latency: the time from one event to another. */
#include <string.h>

#include "cli/asking.h"
#include "cli/commands.h"

/* Whether the second of @words is the end, and not a trace. Few paths have a colon. */
static bool names_end(char **words, bool live)
{
	if (!words[1])
		return false;
	if (strchr(words[1], ':'))
		return live || access(words[1], F_OK) != 0;
	return access(words[1], F_OK) != 0 && !strpbrk(words[1], "/.-") &&
	       (live || words[2] || !strchr(words[0], ':'));
}

static struct traza_error *latency_run(void *data, struct traza_invocation *invocation)
{
	const struct traza_ask_args *args = data;
	TRAZA_AUTO(question) struct traza_question question = TRAZA_QUESTION;
	char **words = invocation->operands;

	if (!words[0])
		return traza_error_new(
			TRAZA_ERR_USAGE,
			"name what to time, as in: traza latency db:commit -- ./app");
	if (!traza_ask_is_live(args, invocation))
		TRAZA_TRY(traza_ask_refuse_trace(invocation, "what to time"));

	bool has_end = names_end(words, traza_ask_is_live(args, invocation));

	TRAZA_TRY(traza_question_time(&question, words[0], has_end ? words[1] : NULL));
	invocation->operands += 1 + has_end;
	invocation->operand_count -= 1 + has_end;
	return traza_ask(args, &question, invocation);
}

static const struct traza_option latency_options[] = {
	TRAZA_OPTION_GROUP(traza_pairing_options, 0),
	TRAZA_OPTION_GROUP(traza_ask_options, 0),
	{ 0 },
};

static const struct traza_example latency_examples[] = {
	{ "traza latency db:commit --by table -- ./app", "Time a scope, for each table" },
	{ "traza latency syscall:read -p 4242 --interval 1s", "Watch a service's reads" },
	{ "traza latency uprobe:libc:malloc -- ./app", "Time a function of any binary" },
	{ "traza latency kernel:sched_waking kernel:sched_switch --key tid=next_tid -a",
	  "Time from a wake-up to running" },
	{ "traza latency net:accepted net:replied --key id my-trace",
	  "Time between two events of a trace, on any threads" },
	{ 0 },
};

const struct traza_command traza_cmd_latency = {
	.name = "latency",
	.operands = "BEGIN [END] [TRACE... | -- CMD [ARGS...] | -p PID | -a]",
	.summary = "time from one event to another, in a trace or as they fire",
	.description =
		"Shows the count, the least, mean and greatest time, percentiles within 1%, a "
		"histogram, and the slowest pairs. An end closes the innermost begin of its thread "
		"or, with --key, the begin that has the same key. Without END, BEGIN is a scope, a "
		"system call (syscall:NAME) or a probed function (kprobe:FUNC, uprobe:FILE:FUNC).\n"
		"--by and --filter look at the begin if it has the field, and else at the end; "
		"end:FIELD in --by means the end's. A filter may use $duration.\n"
		"With a target, the times are summed as the events fire, inside the program or in "
		"the kernel, and no trace is kept. It ends when the target exits, or at Ctrl-C. CMD "
		"is treated as by record. With no target or TRACE, it reads the newest trace here.",
	.options = latency_options,
	.examples = latency_examples,
	.takes_program = true,
	.args_size = sizeof(struct traza_ask_args),
	.defaults = &traza_ask_defaults,
	.run = latency_run,
};
