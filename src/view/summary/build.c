#include "view/summary/build.h"

struct traza_error *traza_summaries_build(const struct traza_build *build)
{
	const struct traza_cast *cast = build->cast;
	TRAZA_AUTO(heap) uint32_t *labels = calloc(cast->count + 1, sizeof(*labels));
	TRAZA_AUTO(chart) struct traza_chart chart = { 0 };
	struct traza_charting charting = { build, &chart, labels };
	bool marches = false, sweeps = false;
	bool gave_up = false;

	TRAZA_NEED(labels);
	TRAZA_TRY(traza_chart_init(&chart, build->fd, build->ruling));
	for (size_t i = 0; i < cast->count; i++) {
		const struct traza_actor *actor = &cast->actors[i];

		marches |= actor->in_order;
		sweeps |= !actor->in_order;
		if (actor->part != TRAZA_PLAYS_NOTHING)
			labels[i] = traza_chart_label(&chart,
						      actor->part == TRAZA_PLAYS_SINGLE
							      ? TRAZA_LABEL_EVENT
							      : TRAZA_LABEL_SCOPE,
						      actor->name);
	}
	charting.unswept = marches && !sweeps;
	if (!charting.unswept) {
		charting.share = marches ? TRAZA_PROGRESS_DONE / 4 : TRAZA_PROGRESS_DONE;
		TRAZA_TRY(traza_charting_sweep(&charting, &gave_up));
	}
	charting.share = TRAZA_PROGRESS_DONE - charting.share;
	if (marches || gave_up)
		TRAZA_TRY(traza_charting_march(&charting, gave_up || charting.unswept));
	return traza_chart_save(&chart, build->reader, &build->key);
}
