#include "view/api/occupants.h"

/* The ordered rows have the threads first, and then the CPUs. */
static const struct traza_summary_lane *lane_of_cpu(const struct traza_atlas *atlas, int64_t cpu)
{
	for (size_t i = atlas->order_count; i-- > 0;) {
		const struct traza_summary_row *row = &atlas->rows[atlas->order[i]];

		if (row->kind == TRAZA_ROW_THREAD)
			break;
		if (row->kind == TRAZA_ROW_CPU && row->number == cpu)
			return &atlas->lanes[row->first_lane];
	}
	return NULL;
}

struct traza_error *traza_api_occupant(struct traza_api_call *call, int64_t cpu, int64_t time)
{
	const struct traza_atlas *atlas = call->atlas;
	const struct traza_summary_lane *lane = atlas ? lane_of_cpu(atlas, cpu) : NULL;
	struct traza_knot span;

	if (!lane || time <= lane->root.begin)
		return NULL;
	TRAZA_TRY(traza_api_walked(call, traza_atlas_nearest(atlas, lane, time - 1, 0, &span)));

	const struct traza_summary_label *label =
		span.count ? &atlas->labels[span.label / 2] : NULL;

	if (label && label->class == TRAZA_LABEL_UNKNOWN)
		return NULL;
	traza_text_add(&call->out, ",\"on_cpu\":{");
	traza_api_string(&call->out, "text", label ? atlas->text + label->text : "idle");
	traza_api_id(&call->out, "tid", label ? label->tid : -1);
	traza_text_add(&call->out, "}");
	return NULL;
}

const char *traza_api_thread_name(const struct traza_api_call *call, int64_t tid)
{
	const struct traza_atlas *atlas = call->atlas;

	for (uint32_t i = 0; atlas && i < atlas->index->rows; i++) {
		const struct traza_summary_row *row = &atlas->rows[i];

		if (row->kind == TRAZA_ROW_THREAD && row->number == tid && atlas->text[row->name])
			return atlas->text + row->name;
	}
	return NULL;
}
