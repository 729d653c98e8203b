#include "record/outposts.h"

#include <inttypes.h>
#include <stdio.h>

#include "pool/identity.h"
#include "record/place.h"
#include "record/random.h"
#include "record/standin.h"

_Static_assert(TRAZA_REACH_MAX <= TRAZA_SOURCES_MAX, "each folder may have a pool");

struct traza_error *traza_outposts_find(struct traza_outposts *outposts)
{
	struct traza_gate_slot *target = &outposts->target;
	uint32_t parent;

	while (outposts->id <= TRAZA_GATE_NO_POOL)
		traza_random_fill(&outposts->id, sizeof(outposts->id));
	target->target_kind = outposts->spec->target == TRAZA_TARGET_EVERYONE ? TRAZA_TARGET_ALL
									      : TRAZA_TARGET_TREE;
	target->began = traza_identity_now();
	if (outposts->spec->target == TRAZA_TARGET_PROCESS) {
		target->began = traza_reach_beginning(outposts->spec->pid);
		return traza_reach_process(&outposts->reach, outposts->spec->pid,
					   outposts->spec->children || outposts->kernel_too,
					   &target->target);
	}
	TRAZA_TRY(traza_reach_own(&outposts->reach));
	if (outposts->spec->target == TRAZA_TARGET_COMMAND) {
		/* Without /proc, the environment alone tells who is in the target. */
		traza_identity_read(0, &target->target, &parent);
		return NULL;
	}
	traza_reach_running(&outposts->reach, outposts->warnings);
	traza_reach_users(&outposts->reach);
	return NULL;
}

/* The recordings that we run under ourselves go on, where they are in the same folder. */
struct traza_error *traza_outposts_name_in_environment(const struct traza_outposts *outposts)
{
	TRAZA_AUTO(text) struct traza_text value = { 0 };
	const char *outer = getenv(TRAZA_RECORDING_VARIABLE);
	const char *folder = outer ? strchr(outer, ':') : NULL;
	const char *chosen = getenv(TRAZA_FOLDER_VARIABLE);
	const char *path = outposts->reach.items[0].runtime->path;

	if (folder && strcmp(folder + 1, path) == 0)
		traza_text_printf(&value, "%.*s,", (int)(folder - outer), outer);
	traza_text_printf(&value, "%016" PRIx64 ":%s", outposts->id, path);
	if (value.failed || setenv(TRAZA_RECORDING_VARIABLE, value.data, 1) != 0 ||
	    (chosen && chosen[0] && setenv(TRAZA_FOLDER_VARIABLE, path, 1) != 0))
		return traza_error_nomem();
	/* Few commands need it. If this one does, the summary says why it had no events. */
	if (!outposts->spec->without_standin && !traza_standin_is_declined())
		traza_error_free(traza_standin_name_in_environment(outposts->spec->program));
	return NULL;
}

struct traza_error *traza_outposts_make_pool(struct traza_outposts *outposts, size_t index)
{
	const struct traza_recorder_spec *spec = outposts->spec;
	struct traza_outpost *outpost = &outposts->items[index];

	if (outpost->buffer || !outposts->reach.items[index].needs_pool)
		return NULL;
	TRAZA_TRY(traza_buffer_create(outposts->reach.items[index].runtime, outposts->id,
				      spec->channels, spec->channel_count, &outpost->buffer));
	return traza_buffer_set_rules(outpost->buffer, spec->channels, spec->snapshots.trigger,
				      outposts->paused);
}

/* The first pool's trace is "user". Others are told apart by their owner, and then by a number. */
static void name_trace(const struct traza_outposts *outposts, size_t index, char *name, size_t size)
{
	uid_t user = outposts->reach.items[index].runtime->owner.user;
	unsigned int same = 0;

	for (size_t i = 0; i < outposts->reach.count; i++)
		same += outposts->items[i].source &&
			outposts->reach.items[i].runtime->owner.user == user;
	if (outposts->sources->count == 0)
		snprintf(name, size, "user");
	else if (same == 0)
		snprintf(name, size, "user-%u", user);
	else
		snprintf(name, size, "user-%u-%u", user, same + 1);
}

static struct traza_error *register_folder(struct traza_outposts *outposts, size_t index,
					   const char *trace)
{
	const struct traza_runtime *runtime = outposts->reach.items[index].runtime;
	json_object *folder = json_object_new_object();

	traza_object_set_bytes(folder, "path", runtime->path);
	traza_object_set_number(folder, "root", (uint64_t)runtime->root);
	traza_object_set_flag(folder, "own",
			      traza_place_is_same(runtime->folder, outposts->entry->folder));
	traza_object_set_string(folder, "trace", trace);
	return traza_entry_append(outposts->entry, "folder", folder);
}

static struct traza_error *open_source(struct traza_outposts *outposts, size_t index)
{
	struct traza_outpost *outpost = &outposts->items[index];
	struct traza_notes notes = outposts->notes;

	name_trace(outposts, index, notes.trace, sizeof(notes.trace));
	traza_random_fill(notes.uuid, sizeof(notes.uuid));
	traza_buffer_set_notes(outpost->buffer, &notes,
			       outposts->spec->target == TRAZA_TARGET_COMMAND);
	TRAZA_TRY(register_folder(outposts, index, notes.trace));
	TRAZA_TRY(traza_source_new(outpost->buffer, &notes, &outpost->source));

	struct traza_error *err = traza_pieces_admit(outposts->pieces, outpost->source);

	if (err)
		return traza_error_wrap(err, "%s", outposts->path);
	outposts->sources->items[outposts->sources->count++] = outpost->source;
	return traza_crew_add(outposts->crew, outpost->source);
}

static void close_outpost(struct traza_outposts *outposts, size_t index)
{
	struct traza_outpost *outpost = &outposts->items[index];

	if (outpost->buffer)
		traza_buffer_remove(outpost->buffer, outposts->reach.items[index].runtime);
	traza_source_free(TRAZA_MOVE(outpost->source));
	traza_buffer_free(TRAZA_MOVE(outpost->buffer));
}

static struct traza_error *open_outpost(struct traza_outposts *outposts, size_t index)
{
	size_t sources = outposts->sources->count;
	struct traza_error *err = traza_outposts_make_pool(outposts, index);

	if (!err)
		err = outposts->items[index].buffer ? open_source(outposts, index)
						    : register_folder(outposts, index, "");
	if (err) {
		outposts->sources->count = sources;
		close_outpost(outposts, index);
	}
	return err;
}

struct traza_error *traza_outposts_tolerate(struct traza_outposts *outposts, size_t index,
					    struct traza_error *err)
{
	if (!err || index == 0 || outposts->spec->target != TRAZA_TARGET_EVERYONE)
		return err;
	err = traza_error_wrap(err, "the programs of user %u are not recorded",
			       outposts->reach.items[index].runtime->owner.user);
	traza_object_append(outposts->warnings, traza_object_new_text(traza_error_message(err)));
	traza_error_free(err);
	return NULL;
}

struct traza_error *traza_outposts_post(struct traza_outposts *outposts, size_t index)
{
	return traza_outposts_tolerate(outposts, index,
				       traza_runtime_post(outposts->reach.items[index].runtime,
							  outposts->id, &outposts->target));
}

/* Every pool is there before any gate tells of it, since a program may look in another's folder. */
struct traza_error *traza_outposts_open(struct traza_outposts *outposts)
{
	bool ready[TRAZA_REACH_MAX] = { false };

	for (size_t i = 0; i < outposts->reach.count; i++) {
		if (outposts->items[i].tried)
			continue;
		outposts->items[i].tried = true;
		traza_crew_lock(outposts->crew);

		struct traza_error *err = open_outpost(outposts, i);

		traza_crew_unlock(outposts->crew);
		ready[i] = !err;
		TRAZA_TRY(traza_outposts_tolerate(outposts, i, err));
	}
	for (size_t i = 0; i < outposts->reach.count; i++) {
		if (ready[i])
			TRAZA_TRY(traza_outposts_post(outposts, i));
	}
	return NULL;
}

void traza_outposts_warn_of_newcomer(struct traza_outposts *outposts, size_t index)
{
	char text[160];

	snprintf(
		text, sizeof(text),
		"user %u first ran an instrumented program during the recording; its first %d ms may be missing, uncounted",
		outposts->reach.items[index].runtime->owner.user, TRAZA_NEW_USERS_PERIOD_MS);
	traza_object_append(outposts->warnings, traza_object_new_text(text));
}

void traza_outposts_admit_new_users(struct traza_outposts *outposts)
{
	size_t known = outposts->reach.count;

	traza_reach_users(&outposts->reach);
	traza_error_free(traza_outposts_open(outposts));
	for (size_t i = known; i < outposts->reach.count; i++) {
		if (outposts->items[i].source)
			traza_outposts_warn_of_newcomer(outposts, i);
	}
}

/* If the first pool takes the rules, so does every other. */
struct traza_error *traza_outposts_publish_rules(struct traza_outposts *outposts,
						 const struct traza_channel_spec *channels,
						 bool paused)
{
	for (size_t i = 0; i < outposts->sources->count; i++)
		TRAZA_TRY(traza_buffer_set_rules(outposts->sources->items[i]->buffer, channels,
						 outposts->spec->snapshots.trigger, paused));
	for (size_t i = 0; i < outposts->reach.count; i++)
		traza_gate_raise(outposts->reach.items[i].runtime->gate);
	outposts->paused = paused;
	return NULL;
}

void traza_outposts_add_refusals(struct traza_outposts *outposts, struct traza_totals *totals)
{
	for (size_t i = 0; i < outposts->reach.count; i++) {
		const struct traza_gate_slot *slot =
			traza_runtime_find(outposts->reach.items[i].runtime, outposts->id);

		for (size_t kind = 0; slot && kind < TRAZA_REFUSAL_KINDS; kind++)
			totals->refused[kind] += atomic_load(&slot->refused[kind]);
		if (slot && atomic_load(&slot->refused[TRAZA_REFUSAL_SYSTEM]))
			totals->refused_errno = (int)atomic_load(&slot->refused_errno);
	}
}

void traza_outposts_withdraw(struct traza_outposts *outposts)
{
	for (size_t i = 0; i < outposts->reach.count; i++)
		traza_runtime_withdraw(outposts->reach.items[i].runtime, outposts->id);
}

void traza_outposts_cleanup(struct traza_outposts *outposts)
{
	for (size_t i = 0; i < outposts->reach.count; i++)
		close_outpost(outposts, i);
	traza_reach_cleanup(&outposts->reach);
	json_object_put(outposts->warnings);
}
