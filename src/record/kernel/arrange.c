/* Gives a kernel half the tracks that its rules need, and switches their events on. */
#include "record/kernel/inside.h"
#include "record/kernel/sizing.h"

/* Until it has started, no other thread knows of it. */
static void hold(const struct traza_khalf *half, bool held)
{
	if (half->crew && held)
		traza_crew_lock(half->crew);
	else if (half->crew)
		traza_crew_unlock(half->crew);
}

static struct traza_error *admit(struct traza_khalf *half, unsigned int index,
				 struct traza_ktrack *track)
{
	hold(half, true);
	traza_khalf_add_track(half, index, track);

	int code = half->output ? traza_ksaving_add_streams(half, half->output, half->piece) : 0;

	hold(half, false);
	return code ? traza_error_nomem() : NULL;
}

static struct traza_error *make_track(struct traza_khalf *half, unsigned int index)
{
	TRAZA_AUTO(ktrack) struct traza_ktrack *track = NULL;
	struct traza_ktrack_sizes sizes;

	TRAZA_TRY(traza_ksizing_choose(&half->channels[index % TRAZA_CHANNELS_MAX],
				       index / TRAZA_CHANNELS_MAX, half->spec.piece_bytes, &sizes));

	struct traza_error *err =
		traza_ktrack_create(&half->site, index, &half->common->notes, &sizes, &track);

	if (!err && half->crew)
		err = traza_khalf_aim(half, track);
	if (!err)
		return admit(half, index, TRAZA_MOVE(track));
	traza_ktrack_free(TRAZA_MOVE(track));
	traza_error_free(traza_ktrack_remove(&half->site, index));
	return err;
}

/* A trigger that no channel takes goes to the first ring. */
static unsigned int first_ring(const struct traza_khalf *half)
{
	unsigned int channel = 0;

	while (channel + 1 < half->spec.channel_count &&
	       half->channels[channel].full != TRAZA_FULL_OVERWRITE)
		channel++;
	return channel;
}

static bool is_used(const struct traza_khalf *half, unsigned int index)
{
	const struct traza_kplan *plan = half->choice.plans[index / TRAZA_CHANNELS_MAX];
	unsigned int channel = index % TRAZA_CHANNELS_MAX;

	if (!plan || channel >= half->spec.channel_count)
		return false;
	return index / TRAZA_CHANNELS_MAX == TRAZA_KSTREAM_TRIGGERS
		       ? channel == first_ring(half)
		       : traza_kplan_uses(plan, channel);
}

/* The track that also has the events that the watch needs. It is one of a channel's own. */
static unsigned int watching_track(const struct traza_khalf *half)
{
	for (unsigned int i = 0; i < TRAZA_CHANNELS_MAX; i++) {
		if (half->tracks[i])
			return i;
	}
	for (unsigned int i = 0; i < TRAZA_KTRACKS_MAX; i++) {
		if (is_used(half, i))
			return i % TRAZA_CHANNELS_MAX;
	}
	return TRAZA_KTRACKS_MAX;
}

/* Triggers come last, so that the kernel stamps their copy of an event last. */
static struct traza_error *enable_tracks(struct traza_khalf *half, unsigned int watching,
					 bool requests)
{
	for (unsigned int i = 0; i < TRAZA_KTRACKS_MAX; i++) {
		if (!half->tracks[i])
			continue;

		const struct traza_klane_setting *setting = &half->tracks[i]->setting;

		TRAZA_TRY(traza_kplan_enable(
			half->choice.plans[setting->class],
			setting->class == TRAZA_KSTREAM_TRIGGERS ? 0 : setting->channel,
			setting->instance.folder,
			i == watching ? traza_kwatch_needs(requests) : NULL));
	}
	return NULL;
}

static bool takes_requests(const struct traza_khalf *half)
{
	bool requests = false;

	for (unsigned int i = 0; i < half->spec.channel_count; i++)
		requests |= is_used(half, TRAZA_KSTREAM_REQUESTS * TRAZA_CHANNELS_MAX + i);
	return requests;
}

/* No event is converted by a plan that the trace, or a recovery, would not know. */
static struct traza_error *plan(struct traza_khalf *half, const struct traza_kchoice_rules *rules)
{
	TRAZA_TRY(traza_kchoice_select(&half->choice, &half->site, rules));
	TRAZA_TRY(traza_kwatch_prepare(&half->common->watch, half->site.tracefs,
				       takes_requests(half)));
	TRAZA_TRY(traza_kchoice_save(&half->choice, &half->site, rules));

	int code = half->output ? traza_ksaving_describe(half, half->output, half->piece) : 0;

	return code ? traza_error_errno(code, "cannot write the trace's metadata") : NULL;
}

struct traza_error *traza_khalf_arrange(struct traza_khalf *half,
					const struct traza_channel_spec *channels)
{
	struct traza_kchoice_rules rules = { .count = half->spec.channel_count,
					     .trigger = half->spec.trigger,
					     .filtered = half->common->filtered };

	for (unsigned int i = 0; i < rules.count; i++) {
		rules.channels[i] = channels[i].rules;
		TRAZA_TRY(
			traza_kchoice_add_probes(&half->choice, &half->site, channels[i].rules,
						 half->arranged ? half->channels[i].rules : NULL));
	}
	if (rules.trigger && !half->arranged)
		TRAZA_TRY(
			traza_kchoice_add_probes(&half->choice, &half->site, rules.trigger, NULL));
	hold(half, true);

	struct traza_error *err = plan(half, &rules);

	hold(half, false);
	TRAZA_TRY(err);

	unsigned int watching = watching_track(half);

	for (unsigned int i = 0; i < TRAZA_KTRACKS_MAX; i++) {
		if (!half->tracks[i] && (i == watching || is_used(half, i)))
			TRAZA_TRY(make_track(half, i));
	}
	return enable_tracks(half, watching, takes_requests(half));
}
