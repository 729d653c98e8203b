/* ltt-armall and ltt-disarmall: choose the kernel events of lttctl's traces. */
#include <stdio.h>

#include "cli/console.h"
#include "ltt/commands.h"
#include "ltt/mailbox.h"
#include "ltt/markers.h"

struct arm_args {
	bool locking;
	bool network;
	bool input;
	bool quiet;
};

struct change {
	const char *verb; /* of the protocol's rules */
	uint64_t sets;
	bool failed;
};

static struct traza_error *select_in(const char *recording, const char *channel, const char *verb,
				     const char *selectors)
{
	TRAZA_AUTO(object) json_object *request = json_object_new_object();
	TRAZA_AUTO(object) json_object *reply = NULL;
	json_object *rule = json_object_new_object();

	traza_object_set_string(rule, verb, selectors);
	traza_object_append(traza_object_set_array(request, "rules"), rule);
	traza_object_set_string(request, "channel", channel);
	return traza_recording_ask(recording, TRAZA_CONTROL_SELECT, request, &reply);
}

static struct traza_error *change_channels(const struct change *change, const char *name,
					   json_object *note)
{
	TRAZA_AUTO(ltt_choice) struct traza_ltt_choice choice = { 0 };
	json_object *channels = traza_object_member(note, "channels", json_type_object);

	TRAZA_TRY(traza_ltt_choose(&choice, change->sets & ~traza_object_number(note, "off")));
	for (size_t i = 0; i < TRAZA_LTT_CHANNELS; i++) {
		if (choice.selectors[i].length)
			TRAZA_TRY(select_in(
				name, traza_object_string(channels, traza_ltt_channel_names[i]),
				change->verb, choice.selectors[i].data));
	}
	return NULL;
}

/* One recording's failure does not keep the change from the others. */
static struct traza_error *change_trace(void *context, const char *name, json_object *note)
{
	struct change *change = context;
	TRAZA_AUTO(error) struct traza_error *err = change_channels(change, name, note);

	if (err) {
		err = traza_error_wrap(err, "%s", name);
		traza_console_error(err);
		change->failed = true;
	}
	return NULL;
}

static struct traza_error *apply(const struct traza_desk *desk, uint64_t arming,
				 struct change *change, struct traza_invocation *invocation)
{
	TRAZA_AUTO(object) json_object *note = json_object_new_object();

	traza_object_set_number(note, "arming", arming);
	TRAZA_TRY(traza_desk_write(desk, TRAZA_DESK_ARMED, note));
	TRAZA_TRY(traza_desk_each_trace(desk, change_trace, change));
	if (change->failed)
		invocation->status = TRAZA_EXIT_FAILED;
	return NULL;
}

static struct traza_error *begin(const struct traza_invocation *invocation,
				 struct traza_desk **desk)
{
	if (invocation->operand_count > 0)
		return traza_error_hint(
			traza_error_new(TRAZA_ERR_USAGE, "'%s' is not an option",
					invocation->operands[0]),
			"To change single events, use traza enable and traza disable.");
	TRAZA_TRY(traza_desk_open(desk));
	return traza_mailbox_tidy(*desk);
}

static struct traza_error *arm_run(void *data, struct traza_invocation *invocation)
{
	const struct arm_args *args = data;
	TRAZA_AUTO(desk) struct traza_desk *desk = NULL;
	TRAZA_AUTO(ltt_choice) struct traza_ltt_choice choice = { 0 };

	TRAZA_TRY(begin(invocation, &desk));

	uint64_t arming = traza_desk_arming(desk) | TRAZA_LTT_USUAL |
			  (args->locking ? TRAZA_LTT_LOCKING : 0) |
			  (args->network ? TRAZA_LTT_NETWORK : 0);
	struct change change = { "enable", traza_ltt_armed_sets(arming) };

	TRAZA_TRY(traza_ltt_choose(&choice, change.sets));
	if (args->locking && !choice.selectors[TRAZA_LTT_LOCKDEP].length)
		traza_console_warn(
			"-l adds nothing: this kernel has no tracepoints for locks. For a program's locks, use traza locks");
	if (args->input)
		traza_console_warn("-i adds nothing: the kernel has no tracepoints for input");
	TRAZA_TRY(apply(desk, arming, &change, invocation));
	if (!args->quiet)
		printf("Armed %zu kernel events.\n", choice.points.count);
	return NULL;
}

static struct traza_error *disarm_run(void *data, struct traza_invocation *invocation)
{
	const struct arm_args *args = data;
	TRAZA_AUTO(desk) struct traza_desk *desk = NULL;

	TRAZA_TRY(begin(invocation, &desk));

	struct change change = { "disable", traza_ltt_armed_sets(traza_desk_arming(desk)) };

	TRAZA_TRY(apply(desk, 0, &change, invocation));
	if (!args->quiet)
		puts("Disarmed all kernel events.");
	return NULL;
}

#define AT(member) offsetof(struct arm_args, member)

static const struct traza_option arm_options[] = {
	{ "locking", 'l', TRAZA_OPT_FLAG, AT(locking), "add the kernel's locks, which are busy" },
	{ "network", 'n', TRAZA_OPT_FLAG, AT(network), "add sockets, TCP, UDP and packet buffers" },
	{ "input", 'i', TRAZA_OPT_FLAG, AT(input), "accepted; input devices have no events" },
	{ "quiet", 'q', TRAZA_OPT_FLAG, AT(quiet), "print only warnings and errors" },
	{ 0 },
};

static const struct traza_option disarm_options[] = {
	{ "locking", 'l', TRAZA_OPT_FLAG, AT(locking), "accepted; every group is turned off" },
	{ "network", 'n', TRAZA_OPT_FLAG, AT(network), "the same" },
	{ "input", 'i', TRAZA_OPT_FLAG, AT(input), "the same" },
	{ "quiet", 'q', TRAZA_OPT_FLAG, AT(quiet), "print only warnings and errors" },
	{ 0 },
};

static const struct traza_example arm_examples[] = {
	{ "ltt-armall -l", "Have lttctl record the usual kernel events, and locks" },
	{ 0 },
};

const struct traza_command traza_cmd_ltt_armall = {
	.name = "ltt-armall",
	.summary = "turn on the kernel events that lttctl records",
	.description =
		"They are scheduling, process life, system calls, interrupts, traps, timers, signals, memory, file systems, block I/O and the network. "
		"It needs root. It holds for your running and later traces, until ltt-disarmall or a restart.",
	.options = arm_options,
	.examples = arm_examples,
	.standalone = true,
	.args_size = sizeof(struct arm_args),
	.run = arm_run,
};

const struct traza_command traza_cmd_ltt_disarmall = {
	.name = "ltt-disarmall",
	.summary = "turn off the kernel events that ltt-armall turned on",
	.description =
		"It holds for your running and later traces. They go on taking the events of programs, and of write_event.",
	.options = disarm_options,
	.standalone = true,
	.args_size = sizeof(struct arm_args),
	.run = disarm_run,
};
