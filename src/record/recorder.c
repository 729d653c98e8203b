#include "record/recorder.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/utsname.h>

#include "pool/identity.h"
#include "record/crew.h"
#include "record/home.h"
#include "record/place.h"
#include "record/random.h"
#include "record/reach.h"

#define NEW_USERS_PERIOD_MS 250

/* What the recording has in one runtime folder. */
struct outpost {
	struct traza_buffer *buffer;
	struct traza_source *source;
	bool tried;
};

struct traza_recorder {
	struct traza_recorder_spec spec;
	struct traza_entry *entry;
	uint64_t id;
	struct traza_gate_slot target;
	struct traza_notes notes; /* what all pools have in common */
	struct traza_reach reach;
	struct outpost outposts[TRAZA_REACH_MAX];
	struct traza_home *home;
	struct traza_sources sources;
	struct traza_pieces pieces;
	struct traza_snapshots snapshots;
	struct traza_crew crew;
	json_object *warnings;
	int alarm;
	uint64_t next_rotation_ns;
	bool paused;
	bool finished;
	struct traza_totals last; /* once it is finished */
};

_Static_assert(TRAZA_REACH_MAX <= TRAZA_SOURCES_MAX, "each folder may have a pool");

static void work(void *context, struct traza_source *source, bool flush)
{
	struct traza_recorder *recorder = context;

	traza_snapshots_serve(&recorder->snapshots, &recorder->sources, false);
	traza_drain_sweep(source->drain, flush);
	if (recorder->pieces.exhausted)
		eventfd_write(recorder->alarm, 1);
}

static struct traza_error *find_target(struct traza_recorder *recorder)
{
	struct traza_gate_slot *target = &recorder->target;
	uint32_t parent;

	target->target_kind = recorder->spec.target == TRAZA_TARGET_EVERYONE ? TRAZA_TARGET_ALL
									     : TRAZA_TARGET_TREE;
	target->began = traza_identity_now();
	if (recorder->spec.target == TRAZA_TARGET_PROCESS) {
		target->began = traza_reach_beginning(recorder->spec.pid);
		return traza_reach_process(&recorder->reach, recorder->spec.pid,
					   recorder->spec.children, &target->target);
	}
	TRAZA_TRY(traza_reach_own(&recorder->reach));
	if (recorder->spec.target == TRAZA_TARGET_COMMAND) {
		/* Without /proc, the environment alone tells who is in the target. */
		traza_identity_read(0, &target->target, &parent);
		return NULL;
	}
	traza_reach_running(&recorder->reach, recorder->warnings);
	traza_reach_users(&recorder->reach);
	return NULL;
}

static struct traza_error *make_pool(struct traza_recorder *recorder, size_t index)
{
	const struct traza_recorder_spec *spec = &recorder->spec;
	struct outpost *outpost = &recorder->outposts[index];

	if (outpost->buffer || !recorder->reach.items[index].needs_pool)
		return NULL;
	TRAZA_TRY(traza_buffer_create(recorder->reach.items[index].runtime, recorder->id,
				      spec->channels, spec->channel_count, &outpost->buffer));
	return traza_buffer_set_rules(outpost->buffer, spec->channels, spec->snapshots.trigger,
				      recorder->paused);
}

static void write_notes(struct traza_recorder *recorder)
{
	struct traza_notes *notes = &recorder->notes;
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

/* The first pool's trace is "user". Others are told apart by their owner, and then by a number. */
static void name_trace(const struct traza_recorder *recorder, size_t index, char *name, size_t size)
{
	uid_t user = recorder->reach.items[index].runtime->owner.user;
	unsigned int same = 0;

	for (size_t i = 0; i < recorder->reach.count; i++)
		same += recorder->outposts[i].source &&
			recorder->reach.items[i].runtime->owner.user == user;
	if (recorder->sources.count == 0)
		snprintf(name, size, "user");
	else if (same == 0)
		snprintf(name, size, "user-%u", user);
	else
		snprintf(name, size, "user-%u-%u", user, same + 1);
}

static struct traza_error *register_folder(struct traza_recorder *recorder, size_t index,
					   const char *trace)
{
	const struct traza_runtime *runtime = recorder->reach.items[index].runtime;
	json_object *folder = json_object_new_object();

	traza_object_set_bytes(folder, "path", runtime->path);
	traza_object_set_number(folder, "root", (uint64_t)runtime->root);
	traza_object_set_flag(folder, "own",
			      traza_place_is_same(runtime->folder, recorder->entry->folder));
	traza_object_set_string(folder, "trace", trace);
	return traza_entry_append(recorder->entry, "folder", folder);
}

static struct traza_error *open_source(struct traza_recorder *recorder, size_t index)
{
	struct outpost *outpost = &recorder->outposts[index];
	struct traza_notes notes = recorder->notes;

	name_trace(recorder, index, notes.trace, sizeof(notes.trace));
	traza_random_fill(notes.uuid, sizeof(notes.uuid));
	traza_buffer_set_notes(outpost->buffer, &notes,
			       recorder->spec.target == TRAZA_TARGET_COMMAND);
	TRAZA_TRY(register_folder(recorder, index, notes.trace));
	TRAZA_TRY(traza_source_new(outpost->buffer, &notes, &outpost->source));

	struct traza_error *err = traza_pieces_admit(&recorder->pieces, outpost->source);

	if (err)
		return traza_error_wrap(err, "%s", recorder->home->path);
	recorder->sources.items[recorder->sources.count++] = outpost->source;
	return traza_crew_add(&recorder->crew, outpost->source);
}

static void close_outpost(struct traza_recorder *recorder, size_t index)
{
	struct outpost *outpost = &recorder->outposts[index];

	if (outpost->buffer)
		traza_buffer_remove(outpost->buffer, recorder->reach.items[index].runtime);
	traza_source_free(TRAZA_MOVE(outpost->source));
	traza_buffer_free(TRAZA_MOVE(outpost->buffer));
}

static struct traza_error *open_outpost(struct traza_recorder *recorder, size_t index)
{
	size_t sources = recorder->sources.count;
	struct traza_error *err = make_pool(recorder, index);

	if (!err)
		err = recorder->outposts[index].buffer ? open_source(recorder, index)
						       : register_folder(recorder, index, "");
	if (err) {
		recorder->sources.count = sources;
		close_outpost(recorder, index);
	}
	return err;
}

/* With -a, a folder of someone else's that cannot be used is only warned of. */
static struct traza_error *tolerate(struct traza_recorder *recorder, size_t index,
				    struct traza_error *err)
{
	if (!err || index == 0 || recorder->spec.target != TRAZA_TARGET_EVERYONE)
		return err;
	err = traza_error_wrap(err, "the programs of user %u are not recorded",
			       recorder->reach.items[index].runtime->owner.user);
	traza_object_append(recorder->warnings, traza_object_new_text(traza_error_message(err)));
	traza_error_free(err);
	return NULL;
}

/* Every pool is there before any gate tells of it, since a program may look in another's folder. */
static struct traza_error *open_outposts(struct traza_recorder *recorder)
{
	bool ready[TRAZA_REACH_MAX] = { false };

	for (size_t i = 0; i < recorder->reach.count; i++) {
		if (recorder->outposts[i].tried)
			continue;
		recorder->outposts[i].tried = true;
		traza_crew_lock(&recorder->crew);

		struct traza_error *err = open_outpost(recorder, i);

		traza_crew_unlock(&recorder->crew);
		ready[i] = !err;
		TRAZA_TRY(tolerate(recorder, i, err));
	}
	for (size_t i = 0; i < recorder->reach.count; i++) {
		if (ready[i])
			TRAZA_TRY(tolerate(recorder, i,
					   traza_runtime_post(recorder->reach.items[i].runtime,
							      recorder->id, &recorder->target)));
	}
	return NULL;
}

/* The recordings that we run under ourselves go on, where they are in the same folder. */
static struct traza_error *name_in_environment(const struct traza_recorder *recorder)
{
	TRAZA_AUTO(text) struct traza_text value = { 0 };
	const char *outer = getenv(TRAZA_RECORDING_VARIABLE);
	const char *folder = outer ? strchr(outer, ':') : NULL;
	const char *chosen = getenv(TRAZA_FOLDER_VARIABLE);
	const char *path = recorder->reach.items[0].runtime->path;

	if (folder && strcmp(folder + 1, path) == 0)
		traza_text_printf(&value, "%.*s,", (int)(folder - outer), outer);
	traza_text_printf(&value, "%016" PRIx64 ":%s", recorder->id, path);
	if (value.failed || setenv(TRAZA_RECORDING_VARIABLE, value.data, 1) != 0 ||
	    (chosen && chosen[0] && setenv(TRAZA_FOLDER_VARIABLE, path, 1) != 0))
		return traza_error_nomem();
	return NULL;
}

static struct traza_error *register_facts(const struct traza_recorder *recorder)
{
	json_object *facts = json_object_new_object();

	traza_object_set_number(facts, "id", recorder->id);
	traza_object_set_number(facts, "pid", (uint64_t)getpid());
	traza_object_set_string(facts, "target", recorder->spec.description);
	traza_object_set_bytes(facts, "output", recorder->home->absolute);
	return traza_entry_append(recorder->entry, "facts", facts);
}

static struct traza_error *set_up(struct traza_recorder *recorder)
{
	const struct traza_recorder_spec *spec = &recorder->spec;
	bool snapshots = spec->output && spec->snapshots.trigger;

	traza_timebase_begin(&recorder->notes.timebase);
	while (recorder->id <= TRAZA_GATE_NO_POOL)
		traza_random_fill(&recorder->id, sizeof(recorder->id));

	/* An old trace is removed only when nothing else can fail for the user's mistake. */
	TRAZA_TRY(traza_home_check(spec->output, spec->force));
	TRAZA_TRY(find_target(recorder));
	TRAZA_TRY(make_pool(recorder, 0));
	TRAZA_TRY(traza_home_open(spec->output, spec->force, &recorder->home));
	if (snapshots)
		TRAZA_TRY(traza_snapshots_make_way(recorder->home->absolute, spec->force));
	recorder->snapshots.base = recorder->home->absolute;
	TRAZA_TRY(register_facts(recorder));
	if (spec->target == TRAZA_TARGET_COMMAND)
		TRAZA_TRY(name_in_environment(recorder));
	write_notes(recorder);
	recorder->next_rotation_ns =
		recorder->notes.timebase.start.monotonic_ns + spec->pieces.rotate_ns;

	struct traza_error *err = traza_pieces_open(&recorder->pieces, recorder->home->folder,
						    recorder->notes.timebase.start.ticks);

	return err ? traza_error_wrap(err, "%s", recorder->home->path) : open_outposts(recorder);
}

struct traza_error *traza_recorder_new(const struct traza_recorder_spec *spec,
				       struct traza_entry *entry, struct traza_recorder **out)
{
	TRAZA_AUTO(recorder) struct traza_recorder *recorder = calloc(1, sizeof(*recorder));

	if (!recorder)
		return traza_error_nomem();
	recorder->spec = *spec;
	recorder->entry = entry;
	recorder->pieces = (struct traza_pieces){ .rules = spec->pieces,
						  .sources = &recorder->sources,
						  .folder = -1 };
	recorder->snapshots.rules = spec->snapshots;
	recorder->warnings = json_object_new_array();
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
		traza_pieces_rotate(&recorder->pieces);
		traza_crew_unlock(&recorder->crew);
		recorder->next_rotation_ns =
			now + period - (now - recorder->next_rotation_ns) % period;
	}
	return (recorder->next_rotation_ns - now) / 1000000 + 1;
}

static void admit_new_users(struct traza_recorder *recorder)
{
	size_t known = recorder->reach.count;
	char text[160];

	traza_reach_users(&recorder->reach);
	traza_error_free(open_outposts(recorder));
	for (size_t i = known; i < recorder->reach.count; i++) {
		snprintf(
			text, sizeof(text),
			"user %u first ran an instrumented program during the recording; its first %d ms may be missing, uncounted",
			recorder->reach.items[i].runtime->owner.user, NEW_USERS_PERIOD_MS);
		if (recorder->outposts[i].source)
			traza_object_append(recorder->warnings, traza_object_new_text(text));
	}
}

uint64_t traza_recorder_tick(struct traza_recorder *recorder)
{
	uint64_t ms = recorder->spec.pieces.rotate_ns ? rotate_when_due(recorder) : UINT64_MAX;

	if (recorder->spec.target != TRAZA_TARGET_EVERYONE || !traza_reach_is_wide())
		return ms;
	admit_new_users(recorder);
	return MIN(ms, NEW_USERS_PERIOD_MS);
}

/* If the first pool takes the rules, so does every other. */
static struct traza_error *publish_rules(struct traza_recorder *recorder,
					 const struct traza_channel_spec *channels, bool paused)
{
	for (size_t i = 0; i < recorder->sources.count; i++)
		TRAZA_TRY(traza_buffer_set_rules(recorder->sources.items[i]->buffer, channels,
						 recorder->spec.snapshots.trigger, paused));
	for (size_t i = 0; i < recorder->reach.count; i++)
		traza_gate_raise(recorder->reach.items[i].runtime->gate);
	return NULL;
}

struct traza_error *traza_recorder_pause(struct traza_recorder *recorder, bool paused)
{
	TRAZA_TRY(publish_rules(recorder, recorder->spec.channels, paused));
	recorder->paused = paused;
	return NULL;
}

struct traza_error *traza_recorder_select(struct traza_recorder *recorder,
					  const struct traza_rules *const *rules)
{
	struct traza_recorder_spec spec = recorder->spec;

	for (unsigned int i = 0; i < spec.channel_count; i++)
		spec.channels[i].rules = rules[i];
	TRAZA_TRY(publish_rules(recorder, spec.channels, recorder->paused));
	recorder->spec = spec;
	return NULL;
}

struct traza_error *traza_recorder_snapshot(struct traza_recorder *recorder, const char *path,
					    bool force, struct traza_snapshot *out)
{
	traza_crew_lock(&recorder->crew);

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
	return recorder->paused;
}

static struct traza_totals gate_totals(struct traza_recorder *recorder)
{
	struct traza_totals totals = {
		.elapsed_ns = traza_clock_ns(CLOCK_MONOTONIC) -
			      recorder->notes.timebase.start.monotonic_ns,
	};

	for (size_t i = 0; i < recorder->reach.count; i++) {
		const struct traza_gate_slot *slot =
			traza_runtime_find(recorder->reach.items[i].runtime, recorder->id);

		for (size_t kind = 0; slot && kind < TRAZA_REFUSAL_KINDS; kind++)
			totals.refused[kind] += atomic_load(&slot->refused[kind]);
		if (slot && atomic_load(&slot->refused[TRAZA_REFUSAL_SYSTEM]))
			totals.refused_errno = (int)atomic_load(&slot->refused_errno);
	}
	return totals;
}

static void add_totals(struct traza_recorder *recorder, struct traza_totals *totals)
{
	const struct traza_pieces *pieces = &recorder->pieces;

	traza_crew_lock(&recorder->crew);
	for (size_t i = 0; i < recorder->sources.count; i++)
		traza_source_add_totals(recorder->sources.items[i], totals);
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

	for (size_t i = 0; i < traza_object_count(recorder->warnings); i++)
		traza_object_append(warnings, json_object_get(json_object_array_get_idx(
						      recorder->warnings, i)));
	traza_crew_lock(&recorder->crew);
	if (recorder->snapshots.failure)
		traza_text_printf(&text, "a snapshot failed: %s",
				  traza_error_message(recorder->snapshots.failure));
	traza_crew_unlock(&recorder->crew);
	if (text.length > 0)
		traza_object_append(warnings, traza_object_new_text(text.data));
}

static void stop_programs(struct traza_recorder *recorder)
{
	for (size_t i = 0; i < recorder->reach.count; i++)
		traza_runtime_withdraw(recorder->reach.items[i].runtime, recorder->id);
	traza_crew_stop(&recorder->crew);
}

void traza_recorder_finish(struct traza_recorder *recorder)
{
	recorder->last = gate_totals(recorder);
	stop_programs(recorder);
	traza_snapshots_serve(&recorder->snapshots, &recorder->sources, true);
	/* All are drained first, since any of them may start a new piece for the others too. */
	for (size_t i = 0; i < recorder->sources.count; i++)
		traza_drain_finish(recorder->sources.items[i]->drain);
	for (size_t i = 0; i < recorder->sources.count; i++)
		traza_source_complete(recorder->sources.items[i]);
	add_totals(recorder, &recorder->last);
	recorder->finished = true;
}

void traza_recorder_free(struct traza_recorder *recorder)
{
	if (!recorder)
		return;
	stop_programs(recorder);
	for (size_t i = 0; i < recorder->reach.count; i++)
		close_outpost(recorder, i);
	traza_pieces_cleanup(&recorder->pieces);
	traza_snapshots_cleanup(&recorder->snapshots);
	if (recorder->home && !recorder->finished)
		traza_home_undo(recorder->home);
	traza_home_free(recorder->home);
	traza_reach_cleanup(&recorder->reach);
	json_object_put(recorder->warnings);
	traza_fd_cleanup(&recorder->alarm);
	free(recorder);
}
