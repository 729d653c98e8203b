#include "record/recorder.h"

#include <errno.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/utsname.h>

#include "record/kernel/saving.h"
#include "record/locks/preload.h"
#include "record/recorder_parts.h"

/* With no @source, the kernel half has woken. */
static void work(void *context, struct traza_source *source, bool flush)
{
	struct traza_recorder *recorder = context;

	traza_snapshots_serve(&recorder->snapshots, &recorder->sources, false);
	if (source) {
		traza_book_beat(source->buffer->book, traza_drain_now(source->drain));
		traza_drain_sweep(source->drain, flush);
	} else {
		traza_recorder_follow_kernel(recorder, false);
		if (flush)
			traza_ksaving_flush(recorder->kernel);
	}
	if (recorder->pieces.exhausted)
		eventfd_write(recorder->alarm, 1);
}

static void write_notes(struct traza_recorder *recorder)
{
	struct traza_notes *notes = &recorder->outposts.notes;
	struct utsname system;

	if (uname(&system) == 0)
		snprintf(notes->hostname, sizeof(notes->hostname), "%s", system.nodename);
	for (unsigned int i = 0; i < recorder->spec.channel_count; i++)
		memcpy(notes->channel_names[i], recorder->spec.channels[i].name,
		       sizeof(notes->channel_names[i]));
	snprintf(notes->name, sizeof(notes->name), "%s", recorder->entry->name);
	snprintf(notes->output, sizeof(notes->output), "%s", recorder->home->absolute);
	traza_timebase_settle(&notes->timebase);
}

static struct traza_error *register_facts(const struct traza_recorder *recorder)
{
	json_object *facts = json_object_new_object();

	traza_object_set_number(facts, "id", recorder->outposts.id);
	traza_object_set_number(facts, "pid", (uint64_t)getpid());
	traza_object_set_string(facts, "target", recorder->spec.description);
	traza_object_set_bytes(facts, "output", recorder->home->absolute);
	return traza_entry_append(recorder->entry, "facts", facts);
}

static struct traza_error *start_locks(struct traza_outposts *outposts)
{
	const struct traza_runtime *runtime = outposts->reach.items[0].runtime;

	TRAZA_TRY(traza_preload_name_in_environment(runtime));
	return traza_book_create(runtime, outposts->id, &outposts->notes.timebase,
				 outposts->spec->order, &outposts->items[0].buffer->book);
}

static struct traza_error *set_up(struct traza_recorder *recorder)
{
	const struct traza_recorder_spec *spec = &recorder->spec;
	bool snapshots = spec->output && spec->snapshots.trigger;

	traza_timebase_begin(&recorder->outposts.notes.timebase);

	/* An old trace is removed only when nothing else can fail for the user's mistake. */
	TRAZA_TRY(traza_home_check(spec->output, spec->force));
	recorder->outposts.kernel_too =
		traza_khalf_is_wanted(spec->channels, spec->channel_count, spec->snapshots.trigger);
	TRAZA_TRY(traza_outposts_find(&recorder->outposts));
	TRAZA_TRY(traza_recorder_plan_kernel(recorder));
	TRAZA_TRY(traza_outposts_make_pool(&recorder->outposts, 0));
	TRAZA_TRY(traza_home_open(spec->output, spec->force, &recorder->home));
	if (snapshots)
		TRAZA_TRY(traza_snapshots_make_way(recorder->home->absolute, spec->force));
	recorder->outposts.path = recorder->home->path;
	recorder->snapshots.base = recorder->home->absolute;
	TRAZA_TRY(register_facts(recorder));
	if (spec->target == TRAZA_TARGET_COMMAND)
		TRAZA_TRY(traza_outposts_name_in_environment(&recorder->outposts));
	write_notes(recorder);
	if (spec->locks)
		TRAZA_TRY(start_locks(&recorder->outposts));
	recorder->began_ns = traza_clock_ns(CLOCK_MONOTONIC);
	recorder->next_rotation_ns = recorder->began_ns + spec->pieces.rotate_ns;

	struct traza_error *err = traza_pieces_open(&recorder->pieces, recorder->home->folder,
						    recorder->outposts.notes.timebase.start.ticks);

	if (err)
		return traza_error_wrap(err, "%s", recorder->home->path);
	TRAZA_TRY(traza_outposts_open(&recorder->outposts));
	return recorder->kernel ? traza_recorder_open_kernel(recorder) : NULL;
}

struct traza_error *traza_recorder_new(const struct traza_recorder_spec *spec,
				       struct traza_entry *entry, struct traza_recorder **out)
{
	TRAZA_AUTO(recorder) struct traza_recorder *recorder = calloc(1, sizeof(*recorder));

	if (!recorder)
		return traza_error_nomem();
	recorder->spec = *spec;
	recorder->program = spec->program ? realpath(spec->program, NULL) : NULL;
	recorder->spec.program = recorder->program;
	recorder->entry = entry;
	recorder->pieces = (struct traza_pieces){ .rules = spec->pieces,
						  .sources = &recorder->sources,
						  .folder = -1 };
	recorder->snapshots.rules = spec->snapshots;
	recorder->outposts =
		(struct traza_outposts){ &recorder->spec,    entry,
					 &recorder->sources, &recorder->pieces,
					 &recorder->crew,    .warnings = json_object_new_array() };
	recorder->outposts.paused = spec->paused;
	traza_crew_init(&recorder->crew, work, recorder);
	recorder->alarm = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (recorder->alarm < 0)
		return traza_error_errno(errno, "cannot start a recording");
	TRAZA_TRY(set_up(recorder));
	*out = TRAZA_MOVE(recorder);
	return NULL;
}

int traza_recorder_alarm(const struct traza_recorder *recorder)
{
	return recorder->alarm;
}

static uint64_t rotate_when_due(struct traza_recorder *recorder)
{
	uint64_t period = recorder->spec.pieces.rotate_ns;
	uint64_t now = traza_clock_ns(CLOCK_MONOTONIC);

	if (now >= recorder->next_rotation_ns) {
		traza_crew_lock(&recorder->crew);
		for (size_t i = 0; i < recorder->sources.count; i++)
			traza_drain_save_all(recorder->sources.items[i]->drain);
		traza_recorder_follow_kernel(recorder, true);
		if (recorder->kernel)
			traza_ksaving_flush(recorder->kernel);
		traza_pieces_rotate(&recorder->pieces);
		traza_crew_unlock(&recorder->crew);
		recorder->next_rotation_ns =
			now + period - (now - recorder->next_rotation_ns) % period;
	}
	return (recorder->next_rotation_ns - now) / 1000000 + 1;
}

uint64_t traza_recorder_tick(struct traza_recorder *recorder)
{
	uint64_t ms = recorder->spec.pieces.rotate_ns ? rotate_when_due(recorder) : UINT64_MAX;

	if (recorder->spec.target != TRAZA_TARGET_EVERYONE || !traza_reach_is_wide())
		return ms;
	traza_outposts_admit_new_users(&recorder->outposts);
	return MIN(ms, TRAZA_NEW_USERS_PERIOD_MS);
}

void traza_recorder_hold(struct traza_recorder *recorder, bool held)
{
	if (held)
		traza_crew_lock(&recorder->crew);
	else
		traza_crew_unlock(&recorder->crew);
}

struct traza_error *traza_recorder_pause(struct traza_recorder *recorder, bool paused)
{
	bool resumes = recorder->outposts.paused && !paused;

	TRAZA_TRY(
		traza_outposts_publish_rules(&recorder->outposts, recorder->spec.channels, paused));
	return traza_recorder_pause_kernel(recorder, paused, resumes);
}

struct traza_error *traza_recorder_select(struct traza_recorder *recorder,
					  const struct traza_rules *const *rules)
{
	struct traza_recorder_spec spec = recorder->spec;

	for (unsigned int i = 0; i < spec.channel_count; i++)
		spec.channels[i].rules = rules[i];
	TRAZA_TRY(traza_recorder_select_kernel(recorder, &spec));

	struct traza_error *err = traza_outposts_publish_rules(&recorder->outposts, spec.channels,
							       recorder->outposts.paused);

	if (err)
		traza_error_free(traza_recorder_select_kernel(recorder, &recorder->spec));
	else
		recorder->spec = spec;
	return err;
}

struct traza_error *traza_recorder_snapshot(struct traza_recorder *recorder, const char *path,
					    bool force, struct traza_snapshot *out)
{
	traza_crew_lock(&recorder->crew);
	traza_recorder_follow_kernel(recorder, true);

	struct traza_error *err =
		traza_snapshots_take(&recorder->snapshots, &recorder->sources, path, force, out);

	traza_crew_unlock(&recorder->crew);
	return err;
}

const struct traza_recorder_spec *traza_recorder_spec(const struct traza_recorder *recorder)
{
	return &recorder->spec;
}

const char *traza_recorder_path(const struct traza_recorder *recorder, bool absolute)
{
	return absolute ? recorder->home->absolute : recorder->home->path;
}

bool traza_recorder_is_paused(const struct traza_recorder *recorder)
{
	return recorder->outposts.paused;
}

static struct traza_totals gate_totals(struct traza_recorder *recorder)
{
	struct traza_totals totals = {
		.elapsed_ns = traza_clock_ns(CLOCK_MONOTONIC) - recorder->began_ns,
	};

	traza_outposts_add_refusals(&recorder->outposts, &totals);
	return totals;
}

static void add_totals(struct traza_recorder *recorder, struct traza_totals *totals)
{
	const struct traza_pieces *pieces = &recorder->pieces;

	traza_crew_lock(&recorder->crew);
	for (size_t i = 0; i < recorder->sources.count; i++)
		traza_source_add_totals(recorder->sources.items[i], totals);
	if (!recorder->finished)
		traza_recorder_follow_kernel(recorder, false);
	if (recorder->kernel)
		traza_khalf_add_totals(recorder->kernel, totals);
	totals->snapshots = recorder->snapshots.taken;
	totals->exhausted = pieces->exhausted;
	totals->failure = totals->failure ? totals->failure : pieces->failure;
	totals->pieces = pieces->present.number - pieces->removed.number;
	totals->pieces_removed = pieces->removed.number;
	totals->events_removed = pieces->removed.events;
	totals->all.events -= pieces->removed.events;
	totals->all.lost += pieces->removed.events;
	totals->all.bytes = traza_pieces_bytes(pieces);
	traza_crew_unlock(&recorder->crew);
}

struct traza_totals traza_recorder_totals(struct traza_recorder *recorder)
{
	if (recorder->finished)
		return recorder->last;

	struct traza_totals totals = gate_totals(recorder);

	add_totals(recorder, &totals);
	return totals;
}

void traza_recorder_each_class(struct traza_recorder *recorder,
			       void (*visit)(void *context,
					     const struct traza_class_record *record),
			       void *context)
{
	traza_crew_lock(&recorder->crew);
	for (size_t i = 0; i < recorder->sources.count; i++) {
		struct traza_drain *drain = recorder->sources.items[i]->drain;

		traza_drain_inspect(drain);
		for (size_t id = 0; id < drain->classes.count; id++) {
			if (drain->classes.entries[id].record)
				visit(context, drain->classes.entries[id].record);
		}
	}
	traza_crew_unlock(&recorder->crew);
}

void traza_recorder_add_warnings(struct traza_recorder *recorder, json_object *warnings)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };

	for (size_t i = 0; i < traza_object_count(recorder->outposts.warnings); i++)
		traza_object_append(warnings, json_object_get(json_object_array_get_idx(
						      recorder->outposts.warnings, i)));
	traza_crew_lock(&recorder->crew);
	if (recorder->kernel)
		traza_khalf_add_warnings(recorder->kernel, warnings);
	if (recorder->snapshots.failure)
		traza_text_printf(&text, "a snapshot failed: %s",
				  traza_error_message(recorder->snapshots.failure));
	traza_crew_unlock(&recorder->crew);
	if (text.length > 0)
		traza_object_append(warnings, traza_object_new_text(text.data));
}

static void stop_programs(struct traza_recorder *recorder)
{
	traza_outposts_withdraw(&recorder->outposts);
	if (recorder->kernel)
		traza_khalf_stop(recorder->kernel);
	traza_crew_stop(&recorder->crew);
}

void traza_recorder_finish(struct traza_recorder *recorder)
{
	recorder->last = gate_totals(recorder);
	stop_programs(recorder);
	traza_snapshots_serve(&recorder->snapshots, &recorder->sources, true);
	traza_snapshots_follow_kernel(&recorder->snapshots, &recorder->sources, UINT64_MAX);
	/* All are drained first, since any of them may start a new piece for the others too. */
	for (size_t i = 0; i < recorder->sources.count; i++)
		traza_drain_finish(recorder->sources.items[i]->drain);
	if (recorder->kernel) {
		traza_ksaving_finish(recorder->kernel);
		traza_ksaving_complete(recorder->kernel);
	}
	for (size_t i = 0; i < recorder->sources.count; i++)
		traza_source_complete(recorder->sources.items[i]);
	recorder->finished = true;
	add_totals(recorder, &recorder->last);
	if (recorder->kernel)
		traza_khalf_dismantle(recorder->kernel);
}

void traza_recorder_free(struct traza_recorder *recorder)
{
	if (!recorder)
		return;
	stop_programs(recorder);
	traza_error_free(traza_khalf_remove(recorder->kernel));
	traza_outposts_cleanup(&recorder->outposts);
	traza_pieces_cleanup(&recorder->pieces);
	traza_snapshots_cleanup(&recorder->snapshots);
	if (recorder->home && !recorder->finished)
		traza_home_undo(recorder->home);
	traza_home_free(recorder->home);
	traza_fd_cleanup(&recorder->alarm);
	free(recorder->program);
	free(recorder);
}
