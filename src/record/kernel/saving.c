#include "record/kernel/saving.h"

#include <errno.h>

#include "record/kernel/dump.h"
#include "record/kernel/inside.h"
#include "record/kernel/metadata.h"
#include "record/place.h"
#include "record/random.h"

#define FROM_THE_START UINT32_MAX /* for a piece: its streams count all earlier events as lost */

int traza_ksaving_add_streams(struct traza_khalf *half, struct traza_koutput *output,
			      uint32_t piece)
{
	TRAZA_EACH_KLANE(lane, half->tracks) {
		uint64_t position =
			piece == FROM_THE_START ? 0 : lane->shared->starts[piece & 1].position;

		if (!traza_koutput_add_stream(output, &lane->key, position))
			return ENOMEM;
	}
	return traza_kdump_stream(output) ? 0 : ENOMEM;
}

int traza_ksaving_describe(struct traza_khalf *half, struct traza_koutput *output, uint32_t piece)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	int code = traza_ksaving_add_streams(half, output, piece);

	traza_kmetadata_add(&text, &(struct traza_kmetadata_facts){
					   &half->common->notes, output->uuid,
					   half->common->filtered, half->choice.plans });
	return code ?: traza_koutput_describe(output, &text);
}

static struct traza_error *create_output(struct traza_khalf *half, int parent, const uint8_t *uuid,
					 uint32_t piece, uint64_t time, struct traza_koutput **out)
{
	TRAZA_AUTO(koutput) struct traza_koutput *output = NULL;

	TRAZA_TRY(traza_koutput_open(parent, uuid, time, false, &output));

	int code = traza_ksaving_describe(half, output, piece);

	if (code != 0) {
		traza_place_remove(parent, TRAZA_KERNEL_FOLDER);
		return traza_error_errno(code, "cannot write in " TRAZA_KERNEL_FOLDER);
	}
	*out = TRAZA_MOVE(output);
	return NULL;
}

struct traza_error *traza_ksaving_make_output(struct traza_khalf *half, int parent, uint32_t piece,
					      uint64_t time, struct traza_koutput **out)
{
	const struct traza_koutput *before = half->output;
	uint8_t uuid[TRAZA_UUID_SIZE];

	if (before) {
		half->common->state_events[piece & 1] =
			half->common->state_events[half->piece & 1] + before->state_events;
		TRAZA_EACH_KLANE(lane, half->tracks) {
			const struct traza_kstream *stream =
				traza_koutput_stream(before, lane->key.id);
			struct traza_klane_start *starts = lane->shared->starts;

			if (stream)
				starts[piece & 1] =
					(struct traza_klane_start){ stream->position,
								    starts[half->piece & 1].events +
									    stream->events };
		}
	}
	traza_notes_uuid(&half->common->notes, piece, uuid);
	return create_output(half, parent, uuid, piece, time, out);
}

void traza_ksaving_take_dump(const struct traza_khalf *half, uint64_t time,
			     struct traza_text *packets)
{
	pid_t root = half->spec.command ? half->child : half->spec.process;

	if (half->crew)
		traza_kdump_take(packets,
				 &(struct traza_kdump_spec){ &half->common->notes.timebase, root,
							     time, half->channels[0].rules });
}

/* A piece has its dump whatever its size, or it would not be a whole trace. */
void traza_ksaving_write_dump(struct traza_khalf *half, struct traza_text *packets)
{
	const struct traza_budget *budget = &half->budget;

	traza_kdump_write(packets, half->output,
			  budget->final ? budget->room(budget->context, packets->length)
					: UINT64_MAX);
}

void traza_ksaving_switch_output(struct traza_khalf *half, struct traza_koutput *output,
				 uint32_t piece)
{
	TRAZA_AUTO(text) struct traza_text packets = { 0 };

	if (half->output) {
		traza_koutput_finish(half->output);
		half->earlier_failure = half->earlier_failure ?: half->output->failure;
		traza_koutput_free(half->output);
		traza_ksaving_take_dump(half, 0, &packets);
	}
	half->output = output;
	half->piece = half->common->piece = piece;
	traza_kdump_write(&packets, output, UINT64_MAX);
}

const struct traza_koutput *traza_ksaving_output(const struct traza_khalf *half)
{
	return half->output;
}

void traza_ksaving_set_budget(struct traza_khalf *half, const struct traza_budget *budget)
{
	half->budget = *budget;
}

/* The half may have a new trace afterwards. */
static bool has_room(const struct traza_khalf *half, uint64_t bytes)
{
	const struct traza_budget *budget = &half->budget;

	if (!budget->room || budget->room(budget->context, bytes) >= bytes)
		return true;
	if (budget->renew(budget->context))
		budget->room(budget->context, bytes);
	/* However large its metadata and its dump are, a piece takes one packet. */
	return !budget->final;
}

/* A recovery keeps what it cannot write, for another attempt; a recorder counts it as lost. */
bool traza_ksaving_save(void *context, struct traza_kpacket *packet)
{
	struct traza_khalf *half = context;
	bool fits = has_room(half, traza_kpacket_size(packet) + 2 * sizeof(*packet));
	struct traza_kstream *stream = traza_koutput_stream(half->output, packet->stream);

	if (!stream || (fits && traza_koutput_append(half->output, stream, packet)))
		return true;
	if (half->crew)
		traza_koutput_settle(half->output, stream, packet->position, packet->end);
	return half->crew;
}

uint64_t traza_ksaving_pump(struct traza_khalf *half, uint64_t until, uint64_t armed)
{
	uint64_t second = half->common->notes.timebase.frequency;
	bool last_chance = until == UINT64_MAX || armed == UINT64_MAX;

	half->pump.ripe = last_chance ? UINT64_MAX : until - MIN(second, until);
	half->pump.begin = half->common->begin;
	half->pump.armed = armed;
	return half->pump.begin && !half->damage ? traza_kpump_run(&half->pump, until) : 0;
}

void traza_ksaving_flush(struct traza_khalf *half)
{
	/* A ring's stay open, since small packets would only take its room. */
	TRAZA_EACH_KLANE(lane, half->tracks) {
		if (!lane->setting->log)
			traza_klane_close(lane);
	}
}

/* The kernel does not say when it skipped a hit, so all are put at the trace's last moment. */
static void count_skipped(struct traza_khalf *half, struct traza_koutput *output, uint64_t count)
{
	struct traza_kstream *stream = traza_kdump_stream(output);
	uint64_t end = output->time;

	TRAZA_EACH_KLANE(lane, half->tracks)
		end = MAX(end, lane->state.end);
	if (stream && count > 0)
		traza_koutput_lose_at(output, stream, count, end);
}

static void settle_lanes(struct traza_khalf *half, struct traza_koutput *output)
{
	traza_koutput_release_room(output);
	TRAZA_EACH_KLANE(lane, half->tracks) {
		struct traza_kstream *stream = traza_koutput_stream(output, lane->key.id);

		if (stream)
			traza_koutput_settle(output, stream, lane->state.position, lane->state.end);
	}
}

/* A channel that goes to disk gives its latest events, as many as its rings would hold. */
static void copy_track(struct traza_khalf *half, const struct traza_ktrack *track,
		       struct traza_koutput *output)
{
	struct traza_klog *log = track->setting.log;
	struct traza_kpacket *packet;

	for (size_t i = 0; !log && i < track->lane_count; i++)
		traza_koutput_copy_newest(output, half->output, track->lanes[i].key.id,
					  track->sizes.ring);
	for (uint64_t at = log ? log->oldest : 0; log && (packet = traza_klog_next(log, &at));)
		traza_koutput_append(output, traza_koutput_stream(output, packet->stream), packet);
}

struct traza_error *traza_ksaving_capture(struct traza_khalf *half, int parent, uint64_t until,
					  uint64_t *events, uint64_t *lost)
{
	TRAZA_AUTO(koutput) struct traza_koutput *output = NULL;
	TRAZA_AUTO(text) struct traza_text dump = { 0 };
	uint8_t uuid[TRAZA_UUID_SIZE];

	traza_random_fill(uuid, sizeof(uuid));
	TRAZA_TRY(create_output(half, parent, uuid, FROM_THE_START,
				half->common->notes.timebase.start.ticks, &output));
	traza_ksaving_pump(half, until, UINT64_MAX);
	traza_kpump_flush(&half->pump);
	traza_ksaving_take_dump(half, until, &dump);
	traza_kdump_write(&dump, output, UINT64_MAX);
	for (size_t i = 0; i < TRAZA_KTRACKS_MAX; i++) {
		if (half->tracks[i])
			copy_track(half, half->tracks[i], output);
	}
	settle_lanes(half, output);
	count_skipped(half, output, traza_kchoice_missed(&half->site));
	traza_koutput_finish(output);
	*events += output->events;
	*lost += output->lost;
	if (output->failure)
		return traza_error_errno(
			output->failure,
			"cannot write all of it, and what is missing is counted as lost");
	return NULL;
}

/* Of one that does not fit in the last trace, the newest part is kept. */
static bool save_log(struct traza_khalf *half, struct traza_klog *log, size_t lanes)
{
	const struct traza_budget *budget = &half->budget;
	struct traza_kpacket *packet;

	if (budget->final) {
		uint64_t room = budget->room(budget->context, traza_klog_used(log));

		traza_klog_trim(log, room - MIN((lanes + 1) * 4 * sizeof(*packet), room));
	}
	for (uint64_t at = log->oldest; (packet = traza_klog_next(log, &at));) {
		if (!traza_ksaving_save(half, packet))
			return false;
	}
	traza_klog_trim(log, 0);
	return true;
}

/* The dump from the start may be long out of date for what a ring has now. */
static void dump_again(struct traza_khalf *half)
{
	TRAZA_AUTO(text) struct traza_text packets = { 0 };
	bool turned = false;

	for (size_t i = 0; i < TRAZA_KTRACKS_MAX; i++)
		turned |= half->tracks[i] && half->tracks[i]->setting.log &&
			  half->tracks[i]->setting.log->oldest > 0;
	if (!turned || half->spec.command)
		return;
	traza_ksaving_take_dump(half, 0, &packets);
	traza_ksaving_write_dump(half, &packets);
}

void traza_ksaving_finish(struct traza_khalf *half)
{
	traza_ksaving_pump(half, UINT64_MAX, UINT64_MAX);
	TRAZA_EACH_KLANE(lane, half->tracks)
		half->pump.stuck = half->pump.stuck || !traza_klane_reckon(lane);
	dump_again(half);
	for (size_t i = 0; i < TRAZA_KTRACKS_MAX && !half->pump.stuck; i++) {
		const struct traza_ktrack *track = half->tracks[i];

		if (track && track->setting.log)
			half->pump.stuck = !save_log(half, track->setting.log, track->lane_count);
	}
}

void traza_ksaving_complete(struct traza_khalf *half)
{
	uint64_t counted = half->common->skipped;

	settle_lanes(half, half->output);
	half->common->skipped = MAX(counted, traza_kchoice_missed(&half->site));
	count_skipped(half, half->output, half->common->skipped - counted);
	traza_koutput_finish(half->output);
}
