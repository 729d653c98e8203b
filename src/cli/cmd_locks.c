/* traza locks: which lock is contended, who waited, and who held it. */
#include <errno.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/destination.h"
#include "cli/locks_target.h"
#include "cli/reading.h"
#include "output/locks.h"
#include "symbols/image.h"

#define UNLIMITED UINT64_MAX

struct locks_args {
	int sort;
	struct traza_locks_limits limits;
	bool json;
	bool folded;
	bool holders;
	struct traza_locks_target_args target;
	struct traza_read_args read;
	struct traza_destination_args destination;
};

static struct traza_error *usage(const char *message)
{
	return traza_error_new(TRAZA_ERR_USAGE, "%s", message);
}

static bool has_target(const struct locks_args *args, const struct traza_invocation *invocation)
{
	return invocation->program || args->target.pid != TRAZA_UNSET || args->target.all;
}

static struct traza_error *check_options(const struct locks_args *args,
					 const struct traza_invocation *invocation)
{
	if (args->json && args->folded)
		return usage("give --json or --folded, not both");
	if (args->holders && !args->folded)
		return usage("--holders chooses the stacks of --folded; add that");
	if (invocation->program && !invocation->program[0])
		return usage("name a command after --, as in: traza locks -- ./app");
	if (invocation->program && invocation->operand_count)
		return usage("name traces or a command, not both");
	if (invocation->operand_count && traza_image_has_magic(invocation->operands[0]))
		return traza_error_new(TRAZA_ERR_USAGE,
				       "put -- before the command: traza locks -- %s",
				       invocation->operands[0]);

	int subjects = (args->target.pid != TRAZA_UNSET) + args->target.all +
		       (invocation->program || invocation->operand_count);

	if (subjects > 1)
		return usage("name one thing to report on: -p PID, -a, -- CMD, or traces");
	return has_target(args, invocation) ? NULL : traza_locks_target_refuse(&args->target);
}

static struct traza_error *check_trace(const struct locks_args *args,
				       const struct traza_locks *locks, const char *name)
{
	if (!locks->recorded)
		return traza_error_hint(
			traza_error_new(TRAZA_ERR_FAILED, "%s has no lock events", name),
			"Record them with: traza record --locks -- CMD, or see them at once with: "
			"traza locks -- CMD");
	if (args->target.order && !locks->order)
		return traza_error_hint(
			traza_error_new(TRAZA_ERR_FAILED, "%s was recorded without --order", name),
			"Record the order of locks with: traza record --locks --order -- CMD");
	return NULL;
}

/* Folded stacks have no place for them. */
static void warn_of_caveats(const struct traza_locks_view *view)
{
	TRAZA_AUTO(text) struct traza_text caveats = { 0 };

	traza_locks_caveats(&caveats, view);
	for (char *rest = caveats.data, *line; (line = strsep(&rest, "\n")) && line[0];)
		traza_console_warn("%s", line);
}

static struct traza_error *show(const struct locks_args *args, struct traza_reading *reading,
				const struct traza_locks *locks,
				const struct traza_destination *destination)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	int fd = destination->fd;
	struct traza_locks_view view = {
		.locks = locks,
		.limits = args->limits,
		.lost_events = reading->lost.events + reading->lost.earlier,
		.lost_packets = reading->lost.packets,
		.style = { .heading = traza_console_style(fd, TRAZA_STYLE_BOLD),
			   .faint = traza_console_style(fd, TRAZA_STYLE_DIM),
			   .plain = traza_console_style(fd, TRAZA_STYLE_PLAIN),
			   .utc = args->read.clock_gmt },
		.alarm = traza_console_style(fd, TRAZA_STYLE_RED),
	};

	while (traza_reader_damage(reading->spec.reader, view.damaged_files))
		view.damaged_files++;
	if (args->json) {
		traza_locks_json(&text, &view);
	} else if (args->folded) {
		traza_locks_folded(&text, &view, args->holders);
		warn_of_caveats(&view);
	} else {
		traza_locks_text(&text, &view);
	}
	return traza_destination_write(destination, &text);
}

/* Opens @destination, unless that is done. */
static struct traza_error *report(const struct locks_args *args, struct traza_invocation *traces,
				  struct traza_destination *destination)
{
	TRAZA_AUTO(reading) struct traza_reading reading = { .quiet_losses = true };
	TRAZA_AUTO(locks) struct traza_locks locks = { 0 };

	TRAZA_TRY(traza_reading_open(&reading, &args->read, traces));
	traza_reading_show_progress(&reading);
	TRAZA_TRY(traza_locks_gather(&reading.spec, &locks));
	traza_reading_hide_progress(&reading);
	TRAZA_AUTO(error)
	struct traza_error *unfit =
		check_trace(args, &locks, reading.newest ?: traces->operands[0]);

	if (!unfit) {
		if (!destination->name)
			TRAZA_TRY(traza_destination_open(destination, &args->destination));
		traza_locks_sort(&locks, (enum traza_lock_sort)args->sort);
		TRAZA_TRY(show(args, &reading, &locks, destination));
		TRAZA_TRY(traza_destination_close(destination));
	}
	reading.found_nothing = !locks.locks.count;
	TRAZA_TRY(traza_reading_finish(&reading, traces));
	return TRAZA_MOVE(unfit);
}

static struct traza_error *record_and_report(struct locks_args *args,
					     struct traza_invocation *invocation,
					     struct traza_destination *destination)
{
	TRAZA_AUTO(locks_target) struct traza_locks_target target = { 0 };

	args->target.force = args->destination.force;
	TRAZA_TRY(traza_destination_open(destination, &args->destination));
	TRAZA_TRY(traza_locks_target_record(&target, &args->target, invocation));

	struct traza_invocation traces = { (char *[]){ target.path, NULL }, 1 };
	TRAZA_AUTO(error) struct traza_error *err = report(args, &traces, destination);

	if (err && traza_error_code(err) != EPIPE) {
		traza_console_error(err);
		traces.status = TRAZA_EXIT_FAILED;
	}
	invocation->status = invocation->status ?: traces.status;
	traza_locks_target_finish(&target, invocation);
	return NULL;
}

static struct traza_error *locks_run(void *data, struct traza_invocation *invocation)
{
	TRAZA_AUTO(destination) struct traza_destination destination = { 0 };
	struct locks_args *args = data;

	TRAZA_TRY(check_options(args, invocation));
	if (has_target(args, invocation))
		return record_and_report(args, invocation, &destination);
	return report(args, invocation, &destination);
}

static struct traza_error *set_limit(void *member, const char *value)
{
	uint64_t *limit = member;
	char *end = "";

	*limit = strcmp(value, "all") == 0 ? UNLIMITED : strtoull(value, &end, 10);
	if (*end || !*limit || strchr(value, '-'))
		return traza_error_new(TRAZA_ERR_USAGE,
				       "'%s' is neither a number above 0 nor 'all'", value);
	return NULL;
}

static struct traza_error *add_filter(void *selection, const char *value)
{
	return traza_selection_filter(selection, value);
}

static void release_filters(void *selection)
{
	traza_selection_cleanup(selection);
}

#define AT(member) offsetof(struct locks_args, member)

static const struct traza_option locks_options[] = {
	{ "sort", 0, TRAZA_OPT_CHOICE, AT(sort),
	  "order locks by wait, max-wait, contended, acquired, changes, hold or max-hold (wait)",
	  "KEY", traza_lock_sort_names },
	{ "top", 'n', TRAZA_OPT_ROWS, AT(limits.top),
	  "show N locks, or all, each with its stacks" },
	{ "stacks", 0, TRAZA_OPT_CALL, AT(limits.stacks),
	  "show N waiters and N holders of each (3)", "N", .call = set_limit },
	{ "depth", 0, TRAZA_OPT_CALL, AT(limits.depth), "show N frames of each stack (6)", "N",
	  .call = set_limit },
	{ "order", 0, TRAZA_OPT_FLAG, AT(target.order),
	  "find locks that are taken in orders that can deadlock" },
	{ "json", 0, TRAZA_OPT_FLAG, AT(json), "write one JSON object" },
	{ "folded", 0, TRAZA_OPT_FLAG, AT(folded),
	  "write the waiters' stacks with their nanoseconds, for a flame graph" },
	{ "holders", 0, TRAZA_OPT_FLAG, AT(holders), "with --folded, the holders' stacks instead" },
	TRAZA_OPTION_GROUP(traza_locks_target_options, AT(target)),
	{ "filter", 0, TRAZA_OPT_CALL, AT(read.selection),
	  "take only the waits that pass this, as in '$tid == 7 && wait_ns > 1ms'", "EXPR",
	  .call = add_filter, .cleanup = release_filters },
	TRAZA_OPTION_GROUP(traza_range_options, AT(read)),
	TRAZA_OPTION_GROUP(traza_destination_options, AT(destination)),
	{ 0 },
};

static const struct traza_example locks_examples[] = {
	{ "traza locks -- ./app", "Run a program, and see what its threads waited for" },
	{ "sudo traza locks -p 4242 --duration 10s", "The same for a process that is running" },
	{ "traza locks --order -- ./app", "Look for deadlocks that could happen" },
	{ "traza locks --duration 10s --save slow -- ./server",
	  "Report after ten seconds, and keep the trace" },
	{ "traza locks --folded slow | flamegraph.pl > waits.svg", "Draw where the waiting was" },
	{ 0 },
};

const struct traza_command traza_cmd_locks = {
	.name = "locks",
	.operands = "-- CMD [ARGS...] | -p PID | -a | [TRACE...]",
	.summary = "show which lock is contended, who waited, and who held it",
	.description =
		"Reports the mutexes, read-write locks, spin locks and semaphores of an unmodified "
		"program, worst first, with the stacks that waited and those that held the lock "
		"meanwhile. Waits on conditions are shown apart. If the program ends in a deadlock, "
		"the report shows the cycle.\n"
		"The report comes when CMD ends in whatever way, two seconds after a Ctrl-C that it "
		"survives, or after --duration. CMD is never killed, and traza exits with its status.\n"
		"A TRACE comes from --save or from traza record --locks. A range or a filter chooses "
		"among its waits.",
	.options = locks_options,
	.examples = locks_examples,
	.takes_program = true,
	.args_size = sizeof(struct locks_args),
	.defaults = &(const struct locks_args){ .target = { TRAZA_LOCKS_TARGET_DEFAULTS } },
	.run = locks_run,
};
