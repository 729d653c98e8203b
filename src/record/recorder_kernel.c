/* Ties a recorder to its kernel half. */
#include "record/kernel/saving.h"
#include "record/place.h"
#include "record/recorder_parts.h"

/* The kernel's events are taken this late, so that a record has those that belong to it. */
#define KERNEL_LAG_NS 50000
/* For the events that may be enabled later in a channel that has only the kernel's. */
#define SPARE_BUFFER ((uint64_t)2 << 20)

void traza_recorder_follow_kernel(struct traza_recorder *recorder, bool fully)
{
	const struct traza_timebase *timebase = &recorder->outposts.notes.timebase;

	if (recorder->sources.kernel)
		traza_snapshots_follow_kernel(
			&recorder->snapshots, &recorder->sources,
			traza_timebase_now(timebase) -
				traza_timebase_ticks(timebase, fully ? 0 : KERNEL_LAG_NS));
}

static struct traza_khalf_spec kernel_spec(const struct traza_recorder *recorder,
					   const struct traza_recorder_spec *spec)
{
	return (struct traza_khalf_spec){
		.id = recorder->outposts.id,
		.folder = recorder->entry->folder,
		.channels = spec->channels,
		.channel_count = spec->channel_count,
		.trigger = spec->snapshots.trigger,
		.piece_bytes = MIN(spec->pieces.rotate_bytes - 1, spec->pieces.max_bytes - 1) + 1,
		.command = spec->target == TRAZA_TARGET_COMMAND ? spec->program ?: "" : NULL,
		.process = spec->pid,
		.since = recorder->outposts.target.began,
	};
}

struct traza_error *traza_recorder_plan_kernel(struct traza_recorder *recorder)
{
	struct traza_khalf_spec spec = kernel_spec(recorder, &recorder->spec);

	if (!recorder->outposts.kernel_too)
		return NULL;
	TRAZA_TRY(traza_khalf_new(&spec, &recorder->outposts.notes.timebase, false,
				  &recorder->kernel));

	bool programs = spec.trigger && traza_khalf_leaves_any(spec.trigger);

	for (unsigned int i = 0; i < spec.channel_count; i++) {
		struct traza_channel_spec *channel = &recorder->spec.channels[i];

		if (traza_khalf_leaves_any(channel->rules))
			programs = true;
		else
			channel->buffer = MIN(channel->buffer - 1, SPARE_BUFFER - 1) + 1;
	}
	/* Its folder in the search for libraries would only add failed calls to the trace. */
	recorder->spec.without_standin |= !programs;
	return NULL;
}

struct traza_error *traza_recorder_open_kernel(struct traza_recorder *recorder)
{
	traza_khalf_set_notes(recorder->kernel, &recorder->outposts.notes);
	traza_crew_lock(&recorder->crew);

	struct traza_error *err =
		traza_khalf_pause(recorder->kernel, recorder->outposts.paused)
			?: traza_pieces_admit_kernel(&recorder->pieces, recorder->kernel);

	traza_crew_unlock(&recorder->crew);
	if (err)
		return traza_error_wrap(err, "%s", recorder->home->path);
	if (recorder->spec.target == TRAZA_TARGET_COMMAND && !recorder->child)
		return NULL;
	return traza_khalf_start(recorder->kernel, &recorder->crew, recorder->child, false);
}

struct traza_error *traza_recorder_adopt(struct traza_recorder *recorder, pid_t child)
{
	recorder->child = child;
	return recorder->kernel ? traza_khalf_start(recorder->kernel, &recorder->crew, child, true)
				: NULL;
}

void traza_recorder_release(struct traza_recorder *recorder)
{
	if (recorder->kernel)
		traza_khalf_release(recorder->kernel);
}

/* For a recording that has had no kernel half so far. */
static struct traza_error *add_kernel(struct traza_recorder *recorder,
				      const struct traza_recorder_spec *next)
{
	struct traza_khalf_spec spec = kernel_spec(recorder, next);

	if (!traza_khalf_is_wanted(spec.channels, spec.channel_count, NULL))
		return NULL;
	if (next->programs_only)
		return traza_error_new(TRAZA_ERR_USAGE, "this recording takes no kernel events");
	TRAZA_TRY(traza_khalf_new(&spec, &recorder->outposts.notes.timebase, true,
				  &recorder->kernel));

	struct traza_error *err = traza_recorder_open_kernel(recorder);

	if (!err)
		return NULL;
	traza_crew_lock(&recorder->crew);
	recorder->sources.kernel = NULL;
	traza_place_remove(recorder->pieces.folder, TRAZA_KERNEL_FOLDER);
	traza_crew_unlock(&recorder->crew);
	traza_error_free(traza_khalf_remove(TRAZA_MOVE(recorder->kernel)));
	return err;
}

struct traza_error *traza_recorder_select_kernel(struct traza_recorder *recorder,
						 const struct traza_recorder_spec *next)
{
	if (!recorder->kernel)
		return add_kernel(recorder, next);
	traza_crew_lock(&recorder->crew);
	traza_recorder_follow_kernel(recorder, true);
	traza_crew_unlock(&recorder->crew);
	return traza_khalf_select(recorder->kernel, next->channels);
}

void traza_recorder_offer_kernel(const struct traza_recorder *recorder, struct traza_audit *audit)
{
	if (recorder->kernel)
		traza_khalf_offer(recorder->kernel, audit);
}

struct traza_error *traza_recorder_pause_kernel(struct traza_recorder *recorder, bool paused,
						bool resumes)
{
	if (!recorder->kernel)
		return NULL;
	traza_crew_lock(&recorder->crew);
	traza_recorder_follow_kernel(recorder, true);

	struct traza_error *err = traza_khalf_pause(recorder->kernel, paused);

	traza_crew_unlock(&recorder->crew);
	if (resumes && !err)
		traza_khalf_dump(recorder->kernel);
	return err;
}

void traza_recorder_add_news(const struct traza_recorder *recorder, json_object *warnings)
{
	if (recorder->kernel)
		traza_khalf_add_news(recorder->kernel, warnings);
}
