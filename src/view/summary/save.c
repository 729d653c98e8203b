/* Turns a chart into the index of its file, and writes that and the head. */
#include <string.h>

#include "view/summary/chart.h"

struct saving {
	struct traza_chart *chart;
	struct traza_text rows, lanes, labels, notes, text, all;
};

static void traza_saving_cleanup(struct saving *saving)
{
	traza_text_cleanup(&saving->rows);
	traza_text_cleanup(&saving->lanes);
	traza_text_cleanup(&saving->labels);
	traza_text_cleanup(&saving->notes);
	traza_text_cleanup(&saving->text);
	traza_text_cleanup(&saving->all);
}

static uint32_t keep_text(struct saving *saving, const char *text)
{
	size_t offset = saving->text.length;

	traza_text_append(&saving->text, text ?: "", strlen(text ?: "") + 1);
	return (uint32_t)offset;
}

static struct traza_error *add_lanes(struct saving *saving, struct traza_chart_lanes *lanes,
				     uint32_t kind, struct traza_summary_row *row)
{
	for (uint32_t depth = 0; depth < lanes->capacity; depth++) {
		struct traza_chart_lane *lane = &lanes->items[depth];

		if (!lane->knot_count)
			continue;
		TRAZA_TRY(traza_quill_tie(&saving->chart->quill, lane->knots, lane->knot_count));

		const struct traza_summary_lane saved = { lane->knots[0], kind, depth };

		traza_text_append(&saving->lanes, &saved, sizeof(saved));
		row->first = MIN(row->first, saved.root.begin);
		row->last = MAX(row->last, saved.root.end);
		row->lane_count++;
		row->shown_lanes += kind < TRAZA_LANE_WAKEUP;
	}
	return NULL;
}

static struct traza_error *add_row(struct saving *saving, struct traza_chart_row *row)
{
	const struct traza_chart_row *leader =
		traza_idmap_get(&saving->chart->row_maps[TRAZA_ROW_THREAD], (uint64_t)row->pid);
	struct traza_summary_row saved = {
		row->number,
		row->pid,
		TRAZA_TIME_MAX,
		TRAZA_TIME_MIN,
		row->kind,
		.first_lane = (uint32_t)(saving->lanes.length / sizeof(struct traza_summary_lane)),
	};

	saved.name = keep_text(saving, row->name);
	saved.process = keep_text(saving, row->process
						  ?: row->pid > 0 && leader ? leader->name
									    : NULL);
	for (uint32_t kind = 0; kind < TRAZA_LANE_KINDS; kind++)
		TRAZA_TRY(add_lanes(saving, &row->lanes[kind], kind, &saved));
	traza_text_append(&saving->rows, &saved, sizeof(saved));
	return NULL;
}

static void add_note(struct saving *saving, bool is_damage, const char *text)
{
	const struct traza_summary_note note = { is_damage, keep_text(saving, text) };

	traza_text_append(&saving->notes, &note, sizeof(note));
}

#define SPELL(number) #number
#define SPELLED(macro) SPELL(macro)

static void add_notes(struct saving *saving, struct traza_reader *reader)
{
	const char *damage;

	for (size_t i = 0; (damage = traza_reader_damage(reader, i)); i++)
		add_note(saving, true, damage);
	if (saving->chart->too_deep)
		add_note(saving, false,
			 "Scopes that are more than " SPELLED(
				 TRAZA_MAX_SCOPE_DEPTH) " deep are not drawn.");
	if (saving->chart->too_many_overlap)
		add_note(
			saving, false,
			"Where more than " SPELLED(
				TRAZA_MAX_OVERLAP) " spans of one row overlap, some are drawn shorter than they were.");
}

static void add_part(struct saving *saving, const struct traza_text *part)
{
	traza_text_append(&saving->all, traza_text_string(part), part->length);
	saving->all.failed |= part->failed;
}

static void join_parts(struct saving *saving)
{
	const struct traza_chart *chart = saving->chart;
	const struct traza_summary_index index = {
		chart->ruling,
		chart->events,
		chart->lost.events,
		chart->lost.packets,
		chart->lost.earlier,
		.rows = (uint32_t)chart->row_count,
		.lanes = (uint32_t)(saving->lanes.length / sizeof(struct traza_summary_lane)),
		.labels = (uint32_t)chart->label_count,
		.gaps = (uint32_t)chart->gap_count,
		.notes = (uint32_t)(saving->notes.length / sizeof(struct traza_summary_note)),
		.text_bytes = (uint32_t)saving->text.length,
	};

	traza_text_append(&saving->all, &index, sizeof(index));
	add_part(saving, &saving->rows);
	add_part(saving, &saving->lanes);
	add_part(saving, &saving->labels);
	if (chart->gap_count)
		traza_text_append(&saving->all, chart->gaps,
				  chart->gap_count * sizeof(*chart->gaps));
	add_part(saving, &saving->notes);
	traza_text_append(&saving->all, chart->cells, chart->ruling.count * sizeof(*chart->cells));
	add_part(saving, &saving->text);
}

struct traza_error *traza_chart_save(struct traza_chart *chart, struct traza_reader *reader,
				     const struct traza_summary_key *key)
{
	TRAZA_AUTO(saving) struct saving saving = { chart };

	for (size_t i = 0; i < chart->row_count; i++)
		traza_chart_abandon(chart, chart->rows[i], chart->ruling.last);
	traza_chart_flush(chart);
	traza_chart_sort_gaps(chart);
	TRAZA_TRY(TRAZA_MOVE(chart->error));
	keep_text(&saving, "");
	for (size_t i = 0; i < chart->row_count; i++)
		TRAZA_TRY(add_row(&saving, chart->rows[i]));
	for (size_t i = 0; i < chart->label_count; i++) {
		const struct traza_chart_label *label = &chart->labels[i];
		const struct traza_summary_label saved = { label->tid, label->class,
							   keep_text(&saving, label->text) };

		traza_text_append(&saving.labels, &saved, sizeof(saved));
	}
	add_notes(&saving, reader);
	join_parts(&saving);
	TRAZA_NEED(!saving.all.failed);

	const struct traza_summary_head head = {
		TRAZA_SUMMARY_MAGIC,
		*key,
		chart->sheet.size,
		saving.all.length,
		traza_summary_hash(0, saving.all.data, saving.all.length),
	};

	TRAZA_TRY(traza_quill_flush(&chart->quill));
	TRAZA_TRY(traza_sheet_write(&chart->sheet, head.index_offset, saving.all.data,
				    saving.all.length));
	return traza_sheet_write(&chart->sheet, 0, &head, sizeof(head));
}
