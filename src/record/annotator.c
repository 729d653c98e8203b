#include "record/annotator.h"

#include <fcntl.h>
#include <inttypes.h>

#include "record/place.h"

#define NS_PER_MS 1000000
#define PERIOD_NS (UINT64_C(500) * NS_PER_MS)
#define REST_FACTOR 9 /* so that it takes a tenth of a CPU at most */

typedef struct traza_error *annotate_fn(const char *path);

static bool do_piece(struct traza_annotator *annotator, struct traza_recorder *recorder,
		     annotate_fn *annotate)
{
	struct traza_totals totals = traza_recorder_totals(recorder);
	uint64_t number = MAX(annotator->pieces, totals.pieces_removed) + 1;
	TRAZA_AUTO(text) struct traza_text path = { 0 };

	if (number >= totals.pieces_removed + totals.pieces)
		return false;
	annotator->pieces = number;
	traza_text_printf(&path, "%s/%s", traza_recorder_path(recorder, true),
			  traza_piece_name((uint32_t)number).text);
	if (path.failed)
		return false;
	traza_error_free(annotate(path.data));
	/* What was written while the piece was being removed would keep its folder there. */
	if (traza_recorder_totals(recorder).pieces_removed >= number)
		traza_place_remove(AT_FDCWD, path.data);
	return true;
}

static bool do_snapshot(struct traza_annotator *annotator, struct traza_recorder *recorder,
			annotate_fn *annotate)
{
	TRAZA_AUTO(text) struct traza_text path = { 0 };

	if (annotator->snapshots >= traza_recorder_totals(recorder).snapshots)
		return false;
	traza_text_printf(&path, "%s-snapshot-%" PRIu64, traza_recorder_path(recorder, true),
			  ++annotator->snapshots);
	traza_error_free(annotate(traza_text_string(&path)));
	return true;
}

uint64_t traza_annotator_tick(struct traza_annotator *annotator, struct traza_recorder *recorder,
			      annotate_fn *annotate)
{
	const struct traza_recorder_spec *spec = traza_recorder_spec(recorder);
	bool rotates = spec->pieces.rotate_bytes || spec->pieces.rotate_ns;

	if (!annotate || (!rotates && !spec->snapshots.trigger))
		return UINT64_MAX;

	uint64_t now = traza_clock_ns(CLOCK_MONOTONIC);

	if (now >= annotator->due_ns) {
		uint64_t start = now;
		bool busy =
			(spec->snapshots.trigger && do_snapshot(annotator, recorder, annotate)) ||
			(rotates && do_piece(annotator, recorder, annotate));

		now = traza_clock_ns(CLOCK_MONOTONIC);
		annotator->due_ns = now + (busy ? (now - start) * REST_FACTOR : PERIOD_NS);
	}
	return (annotator->due_ns - now) / NS_PER_MS + 1;
}
