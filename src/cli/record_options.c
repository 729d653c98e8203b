#include "cli/record_options.h"

#include <errno.h>
#include <sys/wait.h>

#include "analysis/lock_names.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/record_channels.h"
#include "cli/record_locks.h"
#include "cli/signals.h"
#include "kernel/tracepoints.h"
#include "record/child.h"

#define NO_MODE (-1)
#define SNAPSHOTS_KEPT 10
#define SNAPSHOT_INTERVAL_NS TRAZA_NS_PER_SEC
#define ROTATION_MIN_NS 10000000

static struct traza_error *add_ordered(struct traza_ordered_options *options, char letter,
				       const char *value)
{
	if (!traza_array_reserve(&options->items, &options->capacity, options->count + 1,
				 sizeof(*options->items)))
		return traza_error_nomem();
	options->items[options->count++] = (struct traza_ordered_option){ letter, value };
	return NULL;
}

/* Tried alone at once, so that the parser can say which option is wrong. */
static struct traza_error *add_checked(void *options, char letter, const char *value)
{
	TRAZA_AUTO(selection) struct traza_selection trial = { 0 };

	TRAZA_TRY(letter == 'f' ? traza_selection_filter(&trial, value)
				: traza_selection_include(&trial, value));
	return add_ordered(options, letter, value);
}

static struct traza_error *add_include(void *options, const char *value)
{
	return add_checked(options, 'e', value);
}

static struct traza_error *add_exclude(void *options, const char *value)
{
	return add_checked(options, 'x', value);
}

static struct traza_error *add_filter(void *options, const char *value)
{
	return add_checked(options, 'f', value);
}

static struct traza_error *add_trigger(void *options, const char *value)
{
	return add_checked(options, 's', value);
}

static struct traza_error *add_kernel(void *options, TRAZA_UNUSED const char *value)
{
	return add_ordered(options, 'k', TRAZA_KERNEL_USUAL);
}

static struct traza_error *add_channel(void *options, const char *value)
{
	return add_ordered(options, 'c', value);
}

static void free_ordered(void *options)
{
	free(((struct traza_ordered_options *)options)->items);
}

#define AT(member) offsetof(struct traza_record_args, member)

const struct traza_option traza_record_options[] = {
	{ "output", 'o', TRAZA_OPT_STRING, AT(output),
	  "write the trace to DIR, not to a new trace-DATE-TIME", "DIR" },
	{ "force", 0, TRAZA_OPT_FLAG, AT(force), "replace the trace that is in DIR" },
	{ "pid", 'p', TRAZA_OPT_COUNT, AT(pid), "record a running process and its later children",
	  "PID" },
	{ "children", 0, TRAZA_OPT_FLAG, AT(children),
	  "accept a PID that is not instrumented itself" },
	{ "all", 'a', TRAZA_OPT_FLAG, AT(all),
	  "record all of your programs; for root, everyone's" },
	{ "event", 'e', TRAZA_OPT_CALL, AT(ordered),
	  "take these events, such as db:query or 'db:*'", "SELECTOR", .call = add_include,
	  .cleanup = free_ordered },
	{ "kernel", 'k', TRAZA_OPT_CALL, AT(ordered),
	  "add the usual kernel events: scheduling, system calls, interrupts and I/O",
	  .call = add_kernel },
	{ "exclude", 'x', TRAZA_OPT_CALL, AT(ordered), "leave these out, whatever -e says",
	  "SELECTOR", .call = add_exclude },
	{ "filter", 0, TRAZA_OPT_CALL, AT(ordered),
	  "narrow the selector before it, or all events if it comes first", "EXPR",
	  .call = add_filter },
	{ "locks", 0, TRAZA_OPT_FLAG, AT(locks),
	  "add the locks of CMD, for traza locks and traza why" },
	{ "order", 0, TRAZA_OPT_FLAG, AT(order),
	  "the same, and the order in which they are taken" },
	{ "buffer", 0, TRAZA_OPT_SIZE, AT(buffer), "the memory for events, in each channel (32M)",
	  "SIZE" },
	{ "full", 0, TRAZA_OPT_CHOICE, AT(full),
	  "when that fills, wait, drop or overwrite (wait with -- CMD, else drop)", "MODE",
	  traza_full_mode_names },
	{ "flight", 0, TRAZA_OPT_FLAG, AT(flight),
	  "keep only the newest events: --full overwrite" },
	{ "channel", 'c', TRAZA_OPT_CALL, AT(ordered),
	  "NAME[,buffer=SIZE][,full=MODE], which takes the -e options after it", "CHANNEL",
	  .call = add_channel },
	{ "snapshot-on", 0, TRAZA_OPT_CALL, AT(ordered),
	  "save the rings in DIR-snapshot-N at such an event; a --filter may follow", "SELECTOR",
	  .call = add_trigger },
	{ "snapshot-keep", 0, TRAZA_OPT_COUNT, AT(snapshot_keep), "keep the newest N of those (10)",
	  "N" },
	{ "snapshot-interval", 0, TRAZA_OPT_DURATION, AT(snapshot_interval_ns),
	  "take at most one in TIME (1s)", "TIME" },
	{ "duration", 0, TRAZA_OPT_DURATION, AT(duration_ns), "end the recording after TIME",
	  "TIME" },
	{ "paused", 0, TRAZA_OPT_FLAG, AT(paused), "take no event until traza resume" },
	{ "wait-all", 0, TRAZA_OPT_FLAG, AT(wait_all),
	  "record until CMD's descendants have exited too" },
	{ "max-size", 0, TRAZA_OPT_SIZE, AT(max_size),
	  "end at SIZE on disk; with --rotate, remove old pieces", "SIZE" },
	{ "rotate", 0, TRAZA_OPT_STRING, AT(rotate),
	  "start a new piece, a whole trace, after 100M or 10min, say", "SIZE|TIME" },
	{ "keep", 0, TRAZA_OPT_COUNT, AT(keep), "keep the newest N pieces", "N" },
	{ 0 },
};

const struct traza_record_args traza_record_defaults = {
	.pid = TRAZA_UNSET,
	.buffer = TRAZA_UNSET,
	.full = NO_MODE,
	.duration_ns = TRAZA_UNSET,
	.snapshot_keep = TRAZA_UNSET,
	.snapshot_interval_ns = TRAZA_UNSET,
	.max_size = TRAZA_UNSET,
	.keep = TRAZA_UNSET,
};

static uint64_t or_else(uint64_t value, uint64_t otherwise)
{
	return value == TRAZA_UNSET ? otherwise : value;
}

static struct traza_error *usage(const char *message)
{
	return traza_error_new(TRAZA_ERR_USAGE, "%s", message);
}

static struct traza_error *refuse_zeros(const struct traza_record_args *args)
{
	const struct {
		const char *name;
		uint64_t value;
	} rows[] = { { "buffer", args->buffer },
		     { "duration", args->duration_ns },
		     { "snapshot-keep", args->snapshot_keep },
		     { "max-size", args->max_size },
		     { "keep", args->keep } };

	for (size_t i = 0; i < TRAZA_COUNT(rows); i++) {
		if (rows[i].value == 0)
			return traza_error_new(TRAZA_ERR_USAGE, "--%s must be more than 0",
					       rows[i].name);
	}
	return NULL;
}

static struct traza_error *plan_target(struct traza_record_plan *plan,
				       const struct traza_record_args *args, char **argv,
				       bool all_by_default)
{
	struct traza_recorder_spec *spec = &plan->session.recorder;
	bool process = args->pid != TRAZA_UNSET;
	bool command = argv && argv[0];
	int targets = process + command + args->all;

	if (targets > 1)
		return usage("name one target: -- CMD, -p PID or -a");
	if (targets == 0 && (!all_by_default || argv))
		return usage("name what to record, as in: traza record -- ./app, or -p PID, or -a");
	if (process && (args->pid == 0 || args->pid > INT32_MAX))
		return usage("-p needs the number of a process");
	if (args->wait_all && !command)
		return usage("--wait-all needs a command, after --");
	if (args->children && !process)
		return usage("--children needs -p PID");
	spec->target = command	 ? TRAZA_TARGET_COMMAND
		       : process ? TRAZA_TARGET_PROCESS
				 : TRAZA_TARGET_EVERYONE;
	spec->pid = process ? (pid_t)args->pid : 0;
	spec->children = args->children;
	if (process)
		traza_text_printf(&plan->description, "-p %d", spec->pid);
	else
		traza_text_add(&plan->description, command ? "--" : "-a");
	for (char **word = argv; command && *word && plan->description.length < 200; word++) {
		traza_text_add(&plan->description, " ");
		traza_text_add_shell_word(&plan->description, strlen(*word) < 1000 ? *word : "...");
	}
	spec->description = traza_text_string(&plan->description);
	return NULL;
}

static bool has_letter(const struct traza_ordered_options *options, char letter)
{
	for (size_t i = 0; i < options->count; i++) {
		if (options->items[i].letter == letter)
			return true;
	}
	return false;
}

static struct traza_error *plan_buffers(struct traza_record_plan *plan,
					const struct traza_record_args *args)
{
	struct traza_recorder_spec *spec = &plan->session.recorder;
	bool triggers = has_letter(&args->ordered, 's');
	struct traza_channel_spec usual = {
		.buffer = or_else(args->buffer, 0),
		.full = spec->target == TRAZA_TARGET_COMMAND ? TRAZA_FULL_WAIT : TRAZA_FULL_DROP,
	};
	bool ring = false;

	if (args->flight && args->full != NO_MODE && args->full != TRAZA_FULL_OVERWRITE)
		return usage("--flight means --full overwrite; give one or the other");
	if (args->full != NO_MODE)
		usual.full = (enum traza_full_mode)args->full;
	else if (args->flight || (triggers && !has_letter(&args->ordered, 'c')))
		usual.full = TRAZA_FULL_OVERWRITE;
	TRAZA_TRY(traza_record_plan_channels(plan, &args->ordered, &usual));
	for (unsigned int i = 0; i < spec->channel_count; i++) {
		ring |= spec->channels[i].full == TRAZA_FULL_OVERWRITE;
		if (spec->channels[i].buffer && spec->channels[i].buffer < TRAZA_BUFFER_MIN)
			traza_console_warn("the buffer is raised to %s, the smallest there is",
					   traza_size_format(TRAZA_BUFFER_MIN).text);
	}
	if (triggers && !ring)
		return usage(
			"--snapshot-on saves rings; add --flight, or a channel with full=overwrite");
	if (!triggers &&
	    (args->snapshot_keep != TRAZA_UNSET || args->snapshot_interval_ns != TRAZA_UNSET))
		return usage("--snapshot-keep and --snapshot-interval need --snapshot-on");
	spec->snapshots.keep = or_else(args->snapshot_keep, SNAPSHOTS_KEPT);
	spec->snapshots.interval_ns = or_else(args->snapshot_interval_ns, SNAPSHOT_INTERVAL_NS);
	return NULL;
}

/* Both have an m: a small one is minutes here, and a capital one MiB. A bare number is bytes. */
static struct traza_error *parse_rotation(struct traza_piece_rules *rules, const char *text)
{
	bool minutes = text[strlen(text) - 1] == 'm';
	TRAZA_AUTO(error)
	struct traza_error *no_size = traza_size_parse(text, &rules->rotate_bytes);

	if (!no_size && !minutes)
		return rules->rotate_bytes >= TRAZA_PIECE_SIZE_MIN
			       ? NULL
			       : usage("--rotate needs at least 64k, or a time with its unit, such as 30s");
	rules->rotate_bytes = 0;

	TRAZA_AUTO(error)
	struct traza_error *no_time = traza_duration_parse(text, &rules->rotate_ns);

	if (no_time)
		return traza_error_new(
			TRAZA_ERR_USAGE,
			"--rotate: '%s' is neither a size, such as 100M, nor a time, such as 10min",
			text);
	if (minutes)
		traza_console_warn("--rotate %s is taken as minutes; for MiB, write a capital M",
				   text);
	return rules->rotate_ns >= ROTATION_MIN_NS ? NULL : usage("--rotate needs at least 10ms");
}

static struct traza_error *plan_pieces(struct traza_piece_rules *rules,
				       const struct traza_record_args *args)
{
	rules->keep = or_else(args->keep, 0);
	rules->max_bytes = or_else(args->max_size, 0);
	if (rules->keep && !args->rotate)
		return usage("--keep counts the pieces of --rotate; add that");
	if (rules->max_bytes && rules->max_bytes < TRAZA_PIECE_SIZE_MIN)
		return usage("--max-size needs at least 64k");
	return args->rotate ? parse_rotation(rules, args->rotate) : NULL;
}

int traza_record_exit_status(struct traza_session *session, const char *command, bool failed)
{
	if (traza_session_command_runs(session))
		traza_console_note("The recording has ended. %s runs on, and traza waits for it.",
				   command);

	return traza_command_exit_status(traza_session_wait(session), failed);
}

int traza_command_exit_status(int status, bool failed)
{
	if (WIFSIGNALED(status))
		return TRAZA_EXIT_SIGNAL + WTERMSIG(status);
	return WEXITSTATUS(status) == 0 && failed ? TRAZA_EXIT_OWN_FAULT : WEXITSTATUS(status);
}

struct traza_error *traza_record_cannot_run(struct traza_error *err,
					    struct traza_invocation *invocation)
{
	invocation->status =
		traza_error_code(err) == ENOENT ? TRAZA_EXIT_NOT_FOUND : TRAZA_EXIT_CANNOT_RUN;
	return err;
}

struct traza_error *traza_record_start_command(struct traza_session *session,
					       struct traza_invocation *invocation)
{
	struct traza_error *err = traza_session_start_command(session);

	return traza_session_command_is_unrunnable(session)
		       ? traza_record_cannot_run(err, invocation)
		       : err;
}

static struct traza_error *save_symbols(const char *path)
{
	return traza_lock_names_save(path, NULL);
}

struct traza_error *traza_record_plan_make(struct traza_record_plan *plan,
					   const struct traza_record_args *args,
					   struct traza_invocation *invocation, bool all_by_default)
{
	struct traza_session_spec *session = &plan->session;

	*session = (struct traza_session_spec){
		.recorder = { .output = args->output,
			      .force = args->force,
			      .paused = args->paused },
		.duration_ns = args->duration_ns,
		.wait_all = args->wait_all,
		.argv = invocation->program,
		.prepare = traza_signals_restore,
		.annotate = args->locks || args->order ? save_symbols : NULL,
		.signal_was_ignored = traza_signals_was_ignored,
	};
	TRAZA_TRY(plan_target(plan, args, invocation->program, all_by_default));
	TRAZA_TRY(refuse_zeros(args));
	TRAZA_TRY(plan_buffers(plan, args));
	TRAZA_TRY(traza_record_plan_locks(plan, args));
	TRAZA_TRY(plan_pieces(&session->recorder.pieces, args));
	if (session->recorder.target != TRAZA_TARGET_COMMAND)
		return NULL;

	struct traza_error *err = traza_child_find(invocation->program[0], &plan->program);

	session->program = session->recorder.program = plan->program;
	if (!err)
		traza_record_check_locks(plan);
	return err ? traza_record_cannot_run(err, invocation) : NULL;
}

void traza_record_plan_cleanup(struct traza_record_plan *plan)
{
	traza_reselection_cleanup(&plan->rules);
	traza_selection_cleanup(&plan->trigger);
	traza_text_cleanup(&plan->description);
	free(plan->program);
}
