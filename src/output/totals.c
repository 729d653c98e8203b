#include "output/totals.h"

#include <inttypes.h>

#include "ctf/trace.h"
#include "output/render.h"

void traza_lost_add(struct traza_lost *lost, const struct traza_loss *loss)
{
	if (loss->maybe_earlier) {
		lost->earlier += MIN(loss->events, ~lost->earlier);
		return;
	}
	lost->events += MIN(loss->events, ~lost->events);
	lost->packets += MIN(loss->packets, ~lost->packets);
}

uint64_t traza_count_cut_events(const struct traza_reader *reader)
{
	const struct traza_trace *trace;
	uint64_t count = 0;

	for (size_t i = 0; (trace = traza_reader_trace(reader, i)); i++) {
		const struct traza_env_entry *cut = traza_model_env(trace->model, "events_cut");

		if (traza_trace_is_own(trace) && cut && !cut->text)
			count += (uint64_t)cut->integer;
	}
	return count;
}

size_t traza_count_damaged_files(struct traza_reader *reader)
{
	size_t count = 0;

	while (traza_reader_damage(reader, count))
		count++;
	return count;
}

static void add_json_time(struct traza_text *out, const char *key, int64_t time)
{
	if (time == TRAZA_TIME_MIN)
		traza_text_printf(out, ",\"%s\":null", key);
	else
		traza_text_printf(out, ",\"%s\":%" PRId64, key, time);
}

void traza_stats_json(struct traza_text *out, const struct traza_stats *stats,
		      struct traza_reader *reader, struct traza_lost lost)
{
	traza_text_printf(out,
			  "{\"events\":%" PRIu64 ",\"lost\":%" PRIu64 ",\"lost_packets\":%" PRIu64
			  ",\"lost_earlier\":%" PRIu64 ",\"cut\":%" PRIu64 ",\"damaged_files\":%zu",
			  stats->events, lost.events, lost.packets, lost.earlier,
			  traza_count_cut_events(reader), traza_count_damaged_files(reader));
	add_json_time(out, "first_ts", stats->first);
	add_json_time(out, "last_ts", stats->last);
	traza_text_printf(out,
			  ",\"duration_ns\":%" PRIu64 ",\"rate\":", traza_stats_duration(stats));
	traza_render_json_real(out, traza_stats_rate(stats, stats->events));
	traza_text_printf(out, ",\"bytes\":%" PRIu64 ",\"by_event\":{", traza_reader_size(reader));
	for (size_t i = 0; i < stats->by_event.row_count; i++) {
		const union traza_cell *row = traza_results_row(&stats->by_event, i);

		traza_text_add(out, i ? "," : "");
		traza_render_json_string(out, row[0].text);
		traza_text_printf(out, ":%" PRIu64, row[1].number);
	}
	traza_text_add(out, "},\"scopes\":");
	traza_render_json(out, &stats->scopes);
	traza_text_add(out, "}\n");
}

void traza_report_json(struct traza_text *out, const char *name, const struct traza_report *report,
		       struct traza_reader *reader, struct traza_lost lost)
{
	traza_text_printf(out, "{\"report\":\"%s\",", name);
	if (report->end == TRAZA_TIME_MIN)
		traza_text_add(out, "\"begin_ts\":null,\"end_ts\":null");
	else
		traza_text_printf(out, "\"begin_ts\":%" PRId64 ",\"end_ts\":%" PRId64,
				  report->begin, report->end);
	traza_text_printf(out,
			  ",\"lost\":%" PRIu64 ",\"lost_packets\":%" PRIu64
			  ",\"lost_earlier\":%" PRIu64 ",\"damaged_files\":%zu,\"missing\":[",
			  lost.events, lost.packets, lost.earlier,
			  traza_count_damaged_files(reader));
	for (unsigned int rest = report->missing; rest; rest &= rest - 1) {
		traza_text_add(out, rest == report->missing ? "" : ",");
		traza_render_json_string(out, traza_evidence_selector(rest & -rest));
	}
	traza_text_add(out, "],\"notes\":[");
	for (size_t i = 0; i < report->note_count; i++) {
		traza_text_add(out, i ? "," : "");
		traza_render_json_string(out, report->notes[i]);
	}
	traza_text_add(out, "]");
	for (size_t i = 0; i < report->table_count; i++) {
		traza_text_printf(out, ",\"%s\":", report->tables[i].key);
		traza_render_json(out, &report->tables[i].results);
	}
	traza_text_add(out, "}\n");
}
