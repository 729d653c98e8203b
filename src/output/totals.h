/* What a pass missed, and the JSON of `traza stats` and `traza report`, which tells of that too. */
#pragma once

#include "analysis/reports.h"
#include "analysis/stats.h"
#include "base/text.h"

struct traza_lost {
	uint64_t events;
	uint64_t packets;
	uint64_t earlier; /* events, perhaps all before the trace starts */
};

/* The counts saturate. */
void traza_lost_add(struct traza_lost *lost, const struct traza_loss *loss);
/* The events that were too large, and were recorded in part. */
uint64_t traza_count_cut_events(const struct traza_reader *reader);
size_t traza_count_damaged_files(struct traza_reader *reader);

/* Each adds one object on one line, and sets out->failed when memory runs out. */
void traza_stats_json(struct traza_text *out, const struct traza_stats *stats,
		      struct traza_reader *reader, struct traza_lost lost);
void traza_report_json(struct traza_text *out, const char *name, const struct traza_report *report,
		       struct traza_reader *reader, struct traza_lost lost);
