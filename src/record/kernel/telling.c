/* What a kernel half tells of itself: its counts, its warnings and its classes. */
#include "base/units.h"
#include "record/kernel/inside.h"
#include "record/kernel/sizing.h"

static uint64_t saved_events(const struct traza_khalf *half, const struct traza_klane *lane,
			     struct traza_channel_totals *totals)
{
	const struct traza_klane_start *start = &lane->shared->starts[half->piece & 1];
	const struct traza_kstream *stream =
		half->output ? traza_koutput_stream(half->output, lane->key.id) : NULL;

	totals->bytes += stream ? stream->size : 0;
	return (half->diverted ? 0 : start->events) + (stream ? stream->events : 0);
}

static struct traza_channel_totals count_track(const struct traza_khalf *half,
					       const struct traza_ktrack *track, uint64_t *advice)
{
	const struct traza_klog *log = track->setting.log;
	struct traza_channel_totals totals = {
		.events = log ? log->events : 0,
		.buffer_size = log ? log->size : traza_ksizing_rings(&track->sizes),
		.buffer_used = log ? traza_klog_used(log) : 0,
	};
	uint64_t emitted = 0;

	for (const struct traza_klane *lane = track->lanes; lane < track->lanes + track->lane_count;
	     lane++) {
		uint64_t dropped = lane->state.overwritten + lane->state.refused;

		emitted += lane->state.position - MIN(lane->elsewhere, lane->state.position);
		totals.events += saved_events(half, lane, &totals) + lane->state.events;
		totals.dropped += dropped;
		if (dropped > 0)
			*advice = MAX(*advice, traza_ksizing_advise(&track->sizes, dropped));
	}
	totals.lost = emitted - MIN(totals.events, emitted);
	totals.overwritten = log ? totals.lost - MIN(totals.dropped, totals.lost) : 0;
	return totals;
}

static void add_part(struct traza_totals *totals, unsigned int channel,
		     const struct traza_channel_totals *part)
{
	traza_totals_add(&totals->all, part);
	traza_totals_add(&totals->channels[channel], part);
	traza_totals_add(&totals->kernel[channel], part);
}

void traza_khalf_add_totals(const struct traza_khalf *half, struct traza_totals *totals)
{
	const struct traza_koutput *output = half->output;
	const struct traza_kstream *dumps = output ? traza_koutput_stream(output, 0) : NULL;
	struct traza_channel_totals state = {
		.events = (half->diverted ? 0 : half->common->state_events[half->piece & 1]) +
			  (dumps ? dumps->events : 0),
		.lost = dumps ? dumps->last.discarded : 0,
		.bytes = dumps ? dumps->size : 0,
	};

	for (size_t i = 0; i < TRAZA_KTRACKS_MAX; i++) {
		if (!half->tracks[i])
			continue;

		unsigned int channel = half->tracks[i]->setting.channel;
		struct traza_channel_totals part =
			count_track(half, half->tracks[i], &totals->kernel_advice[channel]);

		if (half->tracks[i]->setting.class == TRAZA_KSTREAM_TRIGGERS) {
			totals->snapshots_missed += part.dropped;
			part.dropped = 0;
			part.overwritten = part.lost;
		}
		add_part(totals, channel, &part);
	}
	add_part(totals, 0, &state);
	totals->has_kernel = true;
	totals->state_events = state.events;
	totals->snapshots_missed += half->pump.missed;
	totals->failure = totals->failure ?: half->earlier_failure ?: output ? output->failure : 0;
}

static void add_lines(json_object *warnings, const char *lines)
{
	for (const char *at = lines; *at; at += strspn(at, "\n")) {
		TRAZA_AUTO(heap) char *line = strndup(at, strcspn(at, "\n"));

		at += strcspn(at, "\n");
		if (line)
			traza_object_append_once(warnings, line);
	}
}

static void warn_of_compat(const struct traza_khalf *half, json_object *warnings)
{
	const struct traza_kplan *plan = half->choice.plans[TRAZA_KSTREAM_EVENTS];
	TRAZA_AUTO(text) struct traza_text line = { 0 };

	if (!plan || !half->common || half->common->watch.compat.size == 0)
		return;

	const struct traza_kthread *thread = &half->common->watch.compat;

	traza_kplan_warn_compat(plan, thread->tid, traza_kthread_comm(thread), &line);
	add_lines(warnings, traza_text_string(&line));
}

static void warn_of_skipped(const struct traza_khalf *half, json_object *warnings)
{
	TRAZA_AUTO(text) struct traza_text line = { 0 };

	if (!half->common || half->common->skipped == 0)
		return;
	traza_text_printf(
		&line,
		"%s of the lost are hits that the kernel skipped, inside another probe or for lack of room for a return%s; a return probe that is named has more room than one of a pattern",
		traza_count_format(half->common->skipped).text,
		half->common->filtered ? " (in any process)" : "");
	add_lines(warnings, traza_text_string(&line));
}

void traza_khalf_add_warnings(const struct traza_khalf *half, json_object *warnings)
{
	warn_of_skipped(half, warnings);
	warn_of_compat(half, warnings);
	add_lines(warnings, traza_text_string(&half->choice.probes.notes));
	add_lines(warnings, traza_text_string(&half->choice.warnings));
}

void traza_khalf_add_news(const struct traza_khalf *half, json_object *warnings)
{
	const struct traza_kchoice *choice = &half->choice;

	add_lines(warnings, traza_text_string(&choice->probes.notes) + choice->told_notes);
	add_lines(warnings, traza_text_string(&choice->warnings) + choice->told_warnings);
}

void traza_khalf_offer(const struct traza_khalf *half, struct traza_audit *audit)
{
	for (size_t i = 0; i < TRAZA_KPLANS; i++) {
		if (half->choice.plans[i])
			traza_kplan_offer(half->choice.plans[i], audit);
	}
}
