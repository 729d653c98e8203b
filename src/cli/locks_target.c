#include "cli/locks_target.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "analysis/lock_names.h"
#include "cli/console.h"
#include "cli/recordings.h"
#include "pool/lock_events.h"
#include "record/locks/preload.h"
#include "record/place.h"

/* A command that is stuck may never act on Ctrl-C, and that is when the report matters most. */
#define PATIENCE_MS 2000

#define AT(member) offsetof(struct traza_locks_target_args, member)

const struct traza_option traza_locks_target_options[] = {
	{ "pid", 'p', TRAZA_OPT_COUNT, AT(pid),
	  "watch a running process, by the kernel's futex events; it needs root", "PID" },
	{ "all", 'a', TRAZA_OPT_FLAG, AT(all), "watch every process in that way" },
	{ "futex", 0, TRAZA_OPT_FLAG, AT(futex),
	  "watch CMD in that way too, as Go and Rust programs need" },
	{ "duration", 0, TRAZA_OPT_DURATION, AT(duration_ns),
	  "report after TIME, and let the target run on", "TIME" },
	{ "wait-all", 0, TRAZA_OPT_FLAG, AT(wait_all),
	  "record until CMD's descendants have exited too" },
	{ "save", 0, TRAZA_OPT_STRING, AT(save), "keep the trace, in DIR", "DIR" },
	{ "buffer", 0, TRAZA_OPT_SIZE, AT(buffer), "the memory for waits on their way to disk",
	  "SIZE" },
	{ 0 },
};

struct traza_error *traza_locks_target_refuse(const struct traza_locks_target_args *args)
{
	const char *option = args->duration_ns != TRAZA_UNSET ? "--duration"
			     : args->wait_all		      ? "--wait-all"
			     : args->futex		      ? "--futex"
			     : args->save		      ? "--save"
			     : args->buffer != TRAZA_UNSET    ? "--buffer"
							      : NULL;

	return option ? traza_error_new(TRAZA_ERR_USAGE,
					"%s is for a recording, as in: traza locks -- ./app",
					option)
		      : NULL;
}

static struct traza_error *choose_folder(struct traza_locks_target *target, const char *kept)
{
	const char *variable = getenv("TMPDIR");
	const char *parent = variable && variable[0] ? variable : "/tmp";
	TRAZA_AUTO(text) struct traza_text path = { 0 };

	traza_text_printf(&path, "%s%s", kept ?: parent, kept ? "" : "/traza-locks-XXXXXX");
	if (path.failed)
		return traza_error_nomem();
	if (!kept && !mkdtemp(path.data))
		return traza_error_hint(
			traza_error_errno(errno, "cannot make a folder in %s", parent),
			"Set TMPDIR to a folder that can be written, or name one with --save.");
	target->path = TRAZA_MOVE(path.data);
	target->temporary = !kept;
	return NULL;
}

static struct traza_error *record_command(struct traza_locks_target *target,
					  const struct traza_locks_target_args *args,
					  struct traza_invocation *invocation)
{
	static struct traza_ordered_option only_waits = { 'e', TRAZA_LOCK_WAIT };
	struct traza_record_args record = traza_record_defaults;

	record.output = target->path;
	record.force = args->force;
	record.duration_ns = args->duration_ns;
	record.buffer = args->buffer;
	record.wait_all = args->wait_all;
	record.order = args->order;
	record.locks = true;
	record.ordered = (struct traza_ordered_options){ &only_waits, 1, 1 };
	TRAZA_TRY(traza_record_plan_make(&target->plan, &record, invocation, false));
	target->plan.session.patience_ms = PATIENCE_MS;
	if (target->temporary)
		target->plan.session.annotate = NULL;
	traza_console_share();
	TRAZA_TRY(traza_session_new(&target->plan.session, &target->session));
	TRAZA_TRY(traza_record_start_command(target->session, invocation));

	json_object *ending = traza_session_run(target->session);

	if (target->temporary)
		json_object_object_del(ending, "summary");
	traza_recording_report(ending, false, invocation);
	return NULL;
}

/* Root need not be told to ask for the only way there is. */
static bool takes_no_library(const char *command)
{
	TRAZA_AUTO(heap) char *path = NULL;
	TRAZA_AUTO(error) struct traza_error *missing = traza_child_find(command, &path);
	TRAZA_AUTO(error)
	struct traza_error *obstacle =
		missing || geteuid() != 0 ? NULL : traza_preload_obstacle(path);

	if (obstacle)
		traza_console_note(
			"%.*s\nSo traza watches the kernel's futex events, as with --futex.",
			(int)strcspn(traza_error_message(obstacle), "\n"),
			traza_error_message(obstacle));
	return obstacle;
}

static struct traza_error *record_futexes(struct traza_locks_target *target,
					  const struct traza_locks_target_args *args,
					  struct traza_invocation *invocation)
{
	if (args->order)
		return traza_error_new(
			TRAZA_ERR_USAGE,
			"--order needs the preloaded library, since the kernel does "
			"not see a free lock being taken: traza locks --order -- CMD");
	if (args->wait_all && !invocation->program)
		return traza_error_new(TRAZA_ERR_USAGE, "--wait-all needs a command, after --");
	target->futex.wait_all = args->wait_all;
	target->futex.all = args->all;
	target->futex.spec =
		(struct traza_futex_spec){ target->path, args->force,
					   args->buffer == TRAZA_UNSET ? 0 : args->buffer,
					   args->duration_ns, PATIENCE_MS };
	TRAZA_TRY(traza_locks_futex_record(&target->futex, args->pid, invocation));
	return target->temporary ? NULL : traza_lock_names_save(target->path, NULL);
}

struct traza_error *traza_locks_target_record(struct traza_locks_target *target,
					      const struct traza_locks_target_args *args,
					      struct traza_invocation *invocation)
{
	TRAZA_TRY(choose_folder(target, args->save));
	if (!invocation->program || args->futex ||
	    (!args->order && takes_no_library(invocation->program[0])))
		return record_futexes(target, args, invocation);
	return record_command(target, args, invocation);
}

static void remove_trace(struct traza_locks_target *target)
{
	if (target->temporary)
		traza_place_remove(AT_FDCWD, target->path);
	target->temporary = false;
}

void traza_locks_target_finish(struct traza_locks_target *target,
			       struct traza_invocation *invocation)
{
	remove_trace(target);
	traza_locks_futex_finish(&target->futex, invocation);
	if (target->session && invocation->program)
		invocation->status = traza_record_exit_status(
			target->session, invocation->program[0], invocation->status != 0);
}

void traza_locks_target_cleanup(struct traza_locks_target *target)
{
	traza_session_free(target->session);
	traza_locks_futex_cleanup(&target->futex);
	remove_trace(target);
	traza_record_plan_cleanup(&target->plan);
	free(target->path);
}
