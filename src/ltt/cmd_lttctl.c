/* lttctl: its options, and the order of its steps. */
#include "cli/console.h"
#include "ltt/commands.h"
#include "ltt/control.h"
#include "ltt/mailbox.h"

#define NOT_GIVEN (-1)

struct lttctl_args {
	struct traza_ltt_order order;
	bool create;
	bool pause;
	bool destroy;
	bool create_start;
	bool pause_destroy;
	int transport;
	uint64_t dump_threads;
	const char *channel_root;
};

static struct traza_error *set_once(void *member, const char *value)
{
	const char **text = member;

	if (*text || !value[0])
		return traza_error_new(TRAZA_ERR_USAGE, "give one folder");
	*text = value;
	return NULL;
}

static const char *find_misuse(const struct lttctl_args *args, size_t names)
{
	const struct traza_ltt_order *order = &args->order;
	bool begins = args->create || order->start;
	bool ends = args->pause || args->destroy;

	if (names != 1)
		return "name one trace, as in: lttctl -C -w /tmp/trace1 trace1";
	if (!begins && !ends)
		return "say what to do: create (-c), start (-s), pause (-p) or destroy (-d)";
	if (begins && ends)
		return "create and start cannot go with pause or destroy";
	if (args->transport != NOT_GIVEN && !args->create)
		return "--transport needs create (-c or -C)";
	if (order->write && !args->create && !args->destroy)
		return "-w needs create (-c or -C) or destroy (-d or -D)";
	if (!order->write && (order->append || args->dump_threads || args->channel_root))
		return "--append, --dump_threads and --channel_root need -w";
	return NULL;
}

static void warn_of_ignored(const struct lttctl_args *args)
{
	if (args->transport != NOT_GIVEN)
		traza_console_warn("--transport has no effect: there is one kind of buffer");
	if (args->dump_threads)
		traza_console_warn(
			"--dump_threads has no effect: the recorder has its own threads");
	if (args->channel_root)
		traza_console_warn("--channel_root has no effect: the buffers are not in debugfs");
	if (args->create)
		traza_ltt_settings_warn(&args->order.settings);
	else if (args->order.settings.count)
		traza_console_warn("-o has no effect without create (-c or -C)");
}

static struct traza_error *turn(const char *name, enum traza_control_command command)
{
	TRAZA_AUTO(object) json_object *reply = NULL;

	return traza_recording_ask(name, command, NULL, &reply);
}

static struct traza_error *lttctl_run(void *data, struct traza_invocation *invocation)
{
	struct lttctl_args *args = data;
	struct traza_ltt_order *order = &args->order;
	TRAZA_AUTO(desk) struct traza_desk *desk = NULL;

	order->name = invocation->operands[0];
	args->create |= args->create_start;
	order->start |= args->create_start;
	args->pause |= args->pause_destroy;
	args->destroy |= args->pause_destroy;

	const char *misuse = find_misuse(args, invocation->operand_count);

	if (misuse)
		return traza_error_new(TRAZA_ERR_USAGE, "%s", misuse);
	TRAZA_TRY(traza_registry_check_name(order->name));
	warn_of_ignored(args);
	TRAZA_TRY(traza_desk_open(&desk));
	TRAZA_TRY(traza_mailbox_tidy(desk));
	/* What was written before a step belongs before it. */
	traza_mailbox_flush(desk);
	if (args->create)
		return traza_ltt_create(desk, order, invocation);
	if (args->destroy)
		return traza_ltt_destroy(desk, order, invocation);
	TRAZA_TRY(turn(order->name, args->pause ? TRAZA_CONTROL_PAUSE : TRAZA_CONTROL_RESUME));
	return traza_mailbox_open(desk);
}

#define AT(member) offsetof(struct lttctl_args, member)

static const char *const transports[] = { "relay", "relay-locked", NULL };

static const struct traza_option lttctl_options[] = {
	{ "create", 'c', TRAZA_OPT_FLAG, AT(create), "make the trace and its buffers" },
	{ "start", 's', TRAZA_OPT_FLAG, AT(order.start), "record" },
	{ "pause", 'p', TRAZA_OPT_FLAG, AT(pause), "take no events until the next start" },
	{ "destroy", 'd', TRAZA_OPT_FLAG, AT(destroy),
	  "end it, and tell how many events were lost" },
	{ "create_start", 'C', TRAZA_OPT_FLAG, AT(create_start), "create and start" },
	{ "pause_destroy", 'D', TRAZA_OPT_FLAG, AT(pause_destroy), "pause and destroy" },
	{ "write", 'w', TRAZA_OPT_CALL, AT(order.write),
	  "with create, write the trace to DIR; with destroy, save what the buffers hold there",
	  "DIR", .call = set_once },
	{ "append", 'a', TRAZA_OPT_FLAG, AT(order.append), "add to the trace that is in DIR" },
	{ "option", 'o', TRAZA_OPT_CALL, AT(order.settings), "channel.NAME.KEY=VALUE; it repeats",
	  "OPTION", .call = traza_ltt_settings_add, .cleanup = traza_ltt_settings_cleanup },
	{ "transport", 0, TRAZA_OPT_CHOICE, AT(transport), "accepted, with no effect",
	  .choices = transports },
	{ "dump_threads", 'n', TRAZA_OPT_COUNT, AT(dump_threads), "accepted, with no effect" },
	{ "channel_root", 0, TRAZA_OPT_CALL, AT(channel_root), "accepted, with no effect", "DIR",
	  .call = set_once },
	{ 0 },
};

static const struct traza_example lttctl_examples[] = {
	{ "lttctl -C -w /tmp/trace1 trace1", "Record to disk, until lttctl -D trace1" },
	{ "lttctl -C -w /tmp/trace2 -o channel.kernel.overwrite=1 trace2",
	  "Write rare events to disk, and keep only the newest of the frequent ones" },
	{ "lttctl -C -w /tmp/trace3 -o channel.all.overwrite=1 trace3",
	  "Keep only the newest events" },
	{ "lttctl -D -w /tmp/trace3 trace3", "Save those, and end the trace" },
	{ 0 },
};

const struct traza_command traza_cmd_lttctl = {
	.name = "lttctl",
	.operands = "NAME",
	.summary = "control a trace of the whole system, as with LTTng 0.x",
	.description =
		"The trace is a background recording of traza. It takes the kernel events that ltt-armall has turned on, and the events of instrumented programs.\n"
		"The channels are processes, kernel, mm, fs, block, net, lockdep and userspace; 'all' sets those that have no setting of their own. "
		"The keys are enable and overwrite, which are 1 or 0, and bufnum and bufsize, whose product is the bytes for each CPU.\n"
		"Each line that is written to /dev/shm/traza-UID/ltt/write_event becomes the event 'event' of the channel userspace.\n"
		"The exit status is 1 for a failure or wrong usage.",
	.options = lttctl_options,
	.examples = lttctl_examples,
	.standalone = true,
	.args_size = sizeof(struct lttctl_args),
	.defaults = &(const struct lttctl_args){ .transport = NOT_GIVEN },
	.run = lttctl_run,
};
