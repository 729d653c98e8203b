#include "record/kernel/rescue.h"

#include <errno.h>
#include <fcntl.h>

#include "pool/identity.h"
#include "record/kernel/dump.h"
#include "record/kernel/inside.h"
#include "record/pieces.h"
#include "record/place.h"
#include "record/random.h"

static bool has_begun(const struct traza_khalf *half)
{
	return half->common && half->common->begin;
}

bool traza_krescue_has_events(const struct traza_khalf *half)
{
	return half && has_begun(half);
}

uint32_t traza_krescue_piece(const struct traza_khalf *half)
{
	return half->common->piece;
}

static struct traza_error *open_tracks(struct traza_khalf *half)
{
	for (unsigned int i = 0; i < TRAZA_KTRACKS_MAX; i++) {
		struct traza_ktrack *track;

		TRAZA_TRY(traza_ktrack_open(&half->site, i, &half->common->notes, &track));
		if (track)
			traza_khalf_add_track(half, i, track);
	}
	return NULL;
}

struct traza_error *traza_krescue_open(int folder, uint64_t id, bool stop, struct traza_khalf **out)
{
	struct traza_kshared_name name = traza_kshared_name(id, "");
	TRAZA_AUTO(khalf) struct traza_khalf *half = NULL;

	*out = NULL;
	if (faccessat(folder, name.text, F_OK, AT_SYMLINK_NOFOLLOW) != 0)
		return NULL;
	TRAZA_TRY(traza_khalf_allocate(folder, id, &half));
	traza_error_free(traza_kshared_open(&half->shared, folder, name.text));

	struct traza_kcommon *common = half->shared.memory;

	if (half->shared.size == sizeof(*common) && common->version == TRAZA_KCOMMON_VERSION) {
		half->common = common;
		half->pump.watch = &common->watch;
		half->damage = open_tracks(half);
	} else if (half->shared.size > 0 && *(const uint32_t *)half->shared.memory != 0) {
		half->damage = traza_error_new(
			TRAZA_ERR_CORRUPT,
			"%s in the runtime folder is damaged, or of another version", name.text);
	}
	if (stop)
		TRAZA_TRY(traza_khalf_turn(half, false));
	*out = TRAZA_MOVE(half);
	return NULL;
}

static void add_waiting(const struct traza_ktrack *track, struct traza_totals *totals)
{
	const struct traza_klog *log = track->setting.log;
	struct traza_channel_totals part = { .events = log ? log->events : 0 };

	for (size_t i = 0; i < track->lane_count; i++) {
		struct traza_ring_counts counts =
			traza_instance_counts(&track->setting.instance, track->lanes[i].key.cpu);

		part.events += counts.held + track->lanes[i].state.events;
		part.lost += counts.overwritten + counts.refused;
	}
	traza_totals_add(&totals->all, &part);
	traza_totals_add(&totals->channels[track->setting.channel], &part);
}

void traza_krescue_add_totals(const struct traza_khalf *half, struct traza_totals *totals)
{
	if (!half->common)
		return;
	if (half->output) {
		traza_khalf_add_totals(half, totals);
		return;
	}
	for (size_t i = 0; i < TRAZA_KTRACKS_MAX; i++) {
		if (half->tracks[i])
			add_waiting(half->tracks[i], totals);
	}
}

/* The recorder may have died as it made the next piece, which then has only metadata and a dump. */
static void remove_next_piece(int home, uint32_t piece)
{
	TRAZA_AUTO(fd)
	int next = traza_place_open(home, traza_piece_name(piece + 1).text, O_RDONLY | O_DIRECTORY);

	if (piece == 0 || next < 0)
		return;
	traza_place_remove(next, TRAZA_KERNEL_FOLDER);
	unlinkat(home, traza_piece_name(piece + 1).text, AT_REMOVEDIR);
}

static struct traza_error *restore_plans(struct traza_khalf *half)
{
	if (half->common->boot != traza_identity_boot())
		return traza_error_new(TRAZA_ERR_FAILED, "the machine has been restarted");
	return traza_kchoice_restore(&half->choice, &half->site);
}

struct traza_error *traza_krescue_resume(struct traza_khalf *half, int home, uint32_t piece)
{
	TRAZA_AUTO(koutput) struct traza_koutput *output = NULL;
	TRAZA_AUTO(fd)
	int parent = traza_place_open(home, traza_piece_name(piece).text, O_RDONLY | O_DIRECTORY);
	uint8_t uuid[TRAZA_UUID_SIZE];

	if (!half->common ||
	    (!has_begun(half) && faccessat(parent, TRAZA_KERNEL_FOLDER "/metadata", F_OK, 0) != 0))
		return NULL;
	remove_next_piece(home, piece);
	traza_notes_uuid(&half->common->notes, piece, uuid);
	TRAZA_TRY(traza_koutput_open(parent, uuid, half->common->notes.timebase.start.ticks, true,
				     &output));
	if (!half->damage && has_begun(half))
		half->damage = restore_plans(half);

	int code = half->damage || !has_begun(half) ? traza_ksaving_add_streams(half, output, piece)
						    : traza_ksaving_describe(half, output, piece);

	if (code != 0)
		return traza_error_errno(code, "cannot write there");
	half->output = TRAZA_MOVE(output);
	half->piece = piece;
	return NULL;
}

struct traza_error *traza_krescue_divert(struct traza_khalf *half, int home, uint64_t *elsewhere)
{
	TRAZA_AUTO(koutput) struct traza_koutput *own = TRAZA_MOVE(half->output);
	uint8_t uuid[TRAZA_UUID_SIZE];

	if (own)
		traza_koutput_finish(own);
	if (!half->damage && has_begun(half) && !half->choice.plans[TRAZA_KSTREAM_EVENTS])
		half->damage = restore_plans(half);
	if (half->damage || !has_begun(half))
		return NULL;
	traza_random_fill(uuid, sizeof(uuid));
	TRAZA_TRY(traza_koutput_open(home, uuid, half->common->notes.timebase.start.ticks, false,
				     &half->output));
	TRAZA_EACH_KLANE(lane, half->tracks) {
		const struct traza_kstream *old =
			own ? traza_koutput_stream(own, lane->key.id) : NULL;

		lane->elsewhere = old ? old->position : 0;
		*elsewhere += lane->elsewhere;
		traza_koutput_add_stream(half->output, &lane->key, lane->elsewhere);
	}
	half->diverted = true;

	int code = traza_ksaving_describe(half, half->output, half->piece);

	return code ? traza_error_errno(code, "cannot write there") : NULL;
}

struct traza_error *traza_krescue_complete(struct traza_khalf *half, uint64_t *recovered)
{
	/* With damage, the packets that were made already are still good. */
	if (half->output && has_begun(half)) {
		uint64_t before = half->output->events;

		traza_ksaving_finish(half);
		*recovered += half->output->events - before;
	}
	if (half->output && !half->pump.stuck)
		traza_ksaving_complete(half);
	return half->damage ? traza_error_wrap(TRAZA_MOVE(half->damage),
					       "the last kernel events are missing, uncounted")
			    : NULL;
}

struct sweep {
	json_object *known_ids;
	size_t count;
	struct traza_error *err;
};

static bool is_known(const struct sweep *sweep, uint64_t id)
{
	for (size_t i = 0; i < traza_object_count(sweep->known_ids); i++) {
		if (json_object_get_uint64(json_object_array_get_idx(sweep->known_ids, i)) == id)
			return true;
	}
	return false;
}

static int sweep_one(void *context, int folder, const char *name)
{
	struct sweep *sweep = context;
	const char *digits = strchr(name, '-');
	uint64_t id = digits ? strtoull(digits + 1, NULL, 16) : 0;
	TRAZA_AUTO(kshared) struct traza_kshared shared = { 0 };
	struct traza_khalf *half = NULL;

	if (strcmp(name, traza_kshared_name(id, "").text) != 0 || is_known(sweep, id))
		return 0;
	traza_error_free(traza_kshared_open(&shared, folder, name));
	if (!shared.memory || !traza_kshared_lock(&shared))
		return 0;
	sweep->err = traza_khalf_allocate(folder, id, &half) ?: traza_khalf_remove(half);
	sweep->count += !sweep->err;
	return sweep->err != NULL;
}

struct traza_error *traza_krescue_sweep(int folder, json_object *known_ids, size_t *count)
{
	struct sweep sweep = { known_ids };

	traza_place_each(folder, sweep_one, &sweep);
	*count = sweep.count;
	return sweep.err;
}
