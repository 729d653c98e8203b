/* What the reports share while they read: tallies by key, spreads of durations, and rows. */
#pragma once

#include "analysis/idmap.h"
#include "analysis/reports.h"
#include "base/histogram.h"
#include "ctf/arena.h"

#define TRAZA_SPREAD_FEW 8

/* Durations. Most files and threads have only a few, and those take no histogram. */
struct traza_spread {
	uint64_t count, total, max;
	int64_t worst; /* when the longest began */
	uint64_t few[TRAZA_SPREAD_FEW];
	struct traza_histogram *many;
};

/* The context of a report's observer. */
struct traza_gather {
	const struct traza_report_spec *spec;
	struct traza_report *report;
	int64_t begin;
	bool chooses; /* only some threads */
	struct traza_idmap tallies[TRAZA_REPORT_TABLES];
	uint64_t floors[TRAZA_REPORT_TABLES]; /* that a worst case must pass */

	struct traza_idmap choices; /* private, like the rest */
	struct traza_histogram **histograms;
	size_t histogram_count, histogram_capacity;
};

struct traza_table_layout {
	const char *key;
	const char *title;
	const struct traza_column *columns;
	size_t column_count;
	const char *order; /* the key of the column that it is sorted by */
	enum {
		TRAZA_ROWS_TOP,
		TRAZA_ROWS_ALL,
		TRAZA_ROWS_WORST, /* single cases, the first column being their length */
	} rows;
};

#define TRAZA_COLUMNS(array) (array), TRAZA_COUNT(array)

struct traza_reporter {
	const char *title;
	unsigned int needs; /* enum traza_evidence: at least one of these */
	unsigned int uses;
	struct traza_table_layout tables[TRAZA_REPORT_TABLES];
	struct traza_observer observer;
	struct traza_error *(*tabulate)(struct traza_gather *gather);
};

extern const struct traza_reporter traza_reporter_cpu, traza_reporter_sched,
	traza_reporter_syscalls, traza_reporter_irq, traza_reporter_io;

bool traza_gather_matches(struct traza_gather *gather, const struct traza_thread *thread);

/* Whether something that @thread, which may be NULL, ended at @time counts. */
static inline bool traza_gather_takes(struct traza_gather *gather,
				      const struct traza_thread *thread, int64_t time)
{
	return time >= gather->begin && (!gather->chooses || traza_gather_matches(gather, thread));
}

void *traza_gather_add_tally(struct traza_gather *gather, size_t table, uint64_t key, size_t size);

/* The tally of @size bytes that @table has for @key, zeroed at first; NULL if memory runs out. */
static inline void *traza_gather_tally(struct traza_gather *gather, size_t table, uint64_t key,
				       size_t size)
{
	return traza_idmap_get(&gather->tallies[table], key)
		       ?: traza_gather_add_tally(gather, table, key, size);
}

static inline uint64_t traza_key_pair(size_t high, size_t low)
{
	return (uint64_t)high << 32 | (uint32_t)low;
}

static inline uint64_t traza_time_between(int64_t begin, int64_t end)
{
	return (uint64_t)end - (uint64_t)begin;
}

struct traza_error *traza_spread_add(struct traza_gather *gather, struct traza_spread *spread,
				     int64_t begin, int64_t end);

/* Counts a case in the gallery of @table, if it is wanted. @thread and @resource may be NULL. */
static inline struct traza_error *traza_gather_show(struct traza_gather *gather, size_t table,
						    int64_t begin, int64_t end,
						    const struct traza_thread *thread,
						    const char *name, const char *resource)
{
	struct traza_gallery **gallery = &gather->report->tables[table].gallery;

	if (!gather->spec->galleries)
		return NULL;
	*gallery = *gallery ?: TRAZA_ARENA_NEW(gather->report->arena, struct traza_gallery);
	TRAZA_NEED(*gallery);
	traza_gallery_add(*gallery,
			  (struct traza_specimen){ begin, traza_time_between(begin, end),
						   thread ? thread->tid : -1, name, resource });
	return NULL;
}

/* A text that lasts as long as the report; NULL if memory runs out. */
TRAZA_FORMAT(2, 3)
const char *traza_gather_text(struct traza_gather *gather, const char *format, ...);
/* "name (tid)", or "" for NULL; and a thread, an interrupt or a disk. Both as above. */
const char *traza_gather_thread(struct traza_gather *gather, const struct traza_thread *thread);
const char *traza_gather_waker(struct traza_gather *gather, const struct traza_waker *waker);
void traza_gather_cleanup(struct traza_gather *gather);

/* A row, built from left to right. Start from { 0 }. */
struct traza_row {
	union traza_cell cells[32];
	size_t count;
	bool failed;
};

static inline void traza_row_text(struct traza_row *row, const char *text)
{
	row->failed |= !text;
	row->cells[row->count++].text = text;
}

static inline void traza_row_number(struct traza_row *row, uint64_t number)
{
	row->cells[row->count++].number = number;
}

static inline void traza_row_id(struct traza_row *row, int64_t id)
{
	row->cells[row->count++].id = id;
}

static inline void traza_row_share(struct traza_row *row, uint64_t part, uint64_t whole)
{
	row->cells[row->count++].real = whole ? (double)part / (double)whole : 0;
}

/* clang-format off */
#define TRAZA_THREAD_COLUMNS \
	{ "thread", "name", TRAZA_COLUMN_TEXT }, \
	{ "tid", "tid", TRAZA_COLUMN_ID }, \
	{ "pid", "pid", TRAZA_COLUMN_ID, .hidden = true }
#define TRAZA_PROCESS_COLUMNS \
	{ "process", "name", TRAZA_COLUMN_TEXT }, \
	{ "pid", "pid", TRAZA_COLUMN_ID }
#define TRAZA_SPREAD_COLUMNS \
	{ "total", "total_ns", TRAZA_COLUMN_DURATION }, \
	{ "min", "min_ns", TRAZA_COLUMN_DURATION, .hidden = true }, \
	{ "mean", "mean_ns", TRAZA_COLUMN_DURATION, .hidden = true }, \
	{ "p50", "p50_ns", TRAZA_COLUMN_DURATION }, \
	{ "p90", "p90_ns", TRAZA_COLUMN_DURATION, .hidden = true }, \
	{ "p99", "p99_ns", TRAZA_COLUMN_DURATION }, \
	{ "max", "max_ns", TRAZA_COLUMN_DURATION }, \
	{ "max began", "max_ts", TRAZA_COLUMN_TIME }
#define TRAZA_CASE_COLUMNS \
	{ "time", "duration_ns", TRAZA_COLUMN_DURATION }, \
	{ "began", "ts", TRAZA_COLUMN_TIME }
/* clang-format on */

/* Each of these fills the columns of its name. @thread may be NULL. */
void traza_row_thread(struct traza_row *row, const struct traza_thread *thread);
void traza_row_process(struct traza_row *row, const struct traza_thread *process);
void traza_row_spread(struct traza_row *row, const struct traza_spread *spread);
void traza_row_case(struct traza_row *row, int64_t begin, int64_t end);

struct traza_error *traza_gather_put(struct traza_gather *gather, size_t table,
				     const struct traza_row *row);

/* Whether a case may be among the worst of @table. If so, give its row to the next function. */
static inline bool traza_gather_is_bad(const struct traza_gather *gather, size_t table,
				       int64_t begin, int64_t end)
{
	return traza_time_between(begin, end) > gather->floors[table];
}

struct traza_error *traza_gather_put_case(struct traza_gather *gather, size_t table,
					  const struct traza_row *row);
/* Leaves only the worst in @table. */
void traza_gather_trim(struct traza_gather *gather, size_t table);

/* A thread whose process is unknown stands for it. */
static inline const struct traza_thread *traza_thread_group(const struct traza_thread *thread)
{
	return thread && thread->process ? thread->process : thread;
}

/* For a key: 0 for NULL. */
static inline size_t traza_thread_key(const struct traza_thread *thread)
{
	return thread ? thread->index + 1 : 0;
}
