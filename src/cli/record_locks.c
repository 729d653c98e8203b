#include "cli/record_locks.h"

#include "cli/console.h"
#include "pool/lock_events.h"
#include "record/locks/preload.h"

static bool waits_are_taken(const struct traza_recorder_spec *spec)
{
	const struct traza_subject waits = { TRAZA_LOCK_WAIT, .level = TRAZA_LEVEL_UNKNOWN };

	for (unsigned int i = 0; i < spec->channel_count; i++) {
		if (traza_rules_take_name(spec->channels[i].rules, &waits))
			return true;
	}
	return false;
}

/* Whether the first channel takes only what its -e options name. */
static bool first_channel_chooses(const struct traza_ordered_options *options)
{
	unsigned int channels = 0;

	for (size_t i = 0; i < options->count && channels < 2; i++) {
		channels += options->items[i].letter == 'c';
		if (options->items[i].letter == 'e')
			return true;
	}
	return false;
}

struct traza_error *traza_record_plan_locks(struct traza_record_plan *plan,
					    const struct traza_record_args *args)
{
	struct traza_recorder_spec *spec = &plan->session.recorder;

	spec->locks = args->locks || args->order;
	spec->order = args->order;
	if (spec->locks && spec->target != TRAZA_TARGET_COMMAND)
		return traza_error_hint(
			traza_error_new(TRAZA_ERR_USAGE,
					"--%s needs a command, after --, to preload a library into",
					args->locks ? "locks" : "order"),
			"For a process that is running, the kernel can show contention: traza locks -p PID");
	if (!spec->locks || waits_are_taken(spec) || !first_channel_chooses(&args->ordered))
		return NULL;
	TRAZA_TRY(traza_selection_include(&plan->rules.channels[0], TRAZA_LOCK_WAIT));
	spec->channels[0].rules = traza_selection_rules(&plan->rules.channels[0]);
	return NULL;
}

void traza_record_check_locks(const struct traza_record_plan *plan)
{
	TRAZA_AUTO(error)
	struct traza_error *obstacle =
		plan->session.recorder.locks ? traza_preload_obstacle(plan->program) : NULL;

	if (obstacle)
		traza_console_warn("%s", traza_error_message(obstacle));
}
