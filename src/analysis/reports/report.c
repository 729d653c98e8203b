/* Runs a report: chooses it, reads the traces, orders its tables, and says what it cannot see. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "analysis/reports/gather.h"
#include "base/nearest.h"
#include "base/text.h"
#include "base/units.h"

const char *const traza_report_names[] = { "cpu", "sched", "syscalls", "irq", "io", NULL };

static const struct traza_reporter *const reporters[] = {
	&traza_reporter_cpu, &traza_reporter_sched, &traza_reporter_syscalls,
	&traza_reporter_irq, &traza_reporter_io,
};

static const struct {
	enum traza_evidence family;
	const char *events;
	const char *cost; /* of their lack */
} lacks[] = {
	{ TRAZA_SAW_SWITCHES, "sched_switch", "time off the CPU is unknown" },
	{ TRAZA_SAW_WAKEUPS, "sched_waking or sched_wakeup",
	  "a wait for a CPU after a sleep counts as sleep" },
	{ TRAZA_SAW_SYSCALLS, "system call", "what threads asked of the kernel is unknown" },
	{ TRAZA_SAW_IRQS, "irq_handler", "interrupts count as what they interrupted" },
	{ TRAZA_SAW_SOFTIRQS, "softirq", "softirqs count as what they interrupted" },
	{ TRAZA_SAW_RAISES, "softirq_raise", "the delay of softirqs is unknown" },
	{ TRAZA_SAW_FAULTS, "page_fault", "page faults are not counted" },
	{ TRAZA_SAW_ISSUES, "block_rq_issue", "block requests are unknown" },
	{ TRAZA_SAW_COMPLETIONS, "block_rq_complete", "block requests cannot be timed" },
};

static const struct traza_reporter *find_reporter(const char *name)
{
	for (size_t i = 0; traza_report_names[i]; i++) {
		if (strcmp(name, traza_report_names[i]) == 0)
			return reporters[i];
	}
	return NULL;
}

/* The column whose key or title is @name, or -1. A key's unit may be left out. */
static int find_column(const struct traza_table_layout *layout, const char *name)
{
	size_t length = strlen(name);

	for (size_t i = 0; i < layout->column_count; i++) {
		const char *key = layout->columns[i].key;

		if (strcmp(key, name) == 0 || strcasecmp(layout->columns[i].title, name) == 0 ||
		    (strncmp(key, name, length) == 0 && strcmp(key + length, "_ns") == 0))
			return (int)i;
	}
	return -1;
}

static struct traza_error *suggest(struct traza_error *err, const struct traza_nearest *nearest)
{
	const char *likely = traza_nearest_likely(nearest);

	return likely ? traza_error_hint(err, "did you mean '%s'?", likely) : err;
}

static struct traza_error *check_sort(const struct traza_reporter *reporter,
				      const struct traza_report_spec *spec)
{
	struct traza_nearest nearest = { .wanted = spec->sort };

	for (size_t i = 0; i < TRAZA_REPORT_TABLES; i++) {
		const struct traza_table_layout *layout = &reporter->tables[i];

		if (find_column(layout, spec->sort) >= 0)
			return NULL;
		for (size_t j = 0; j < layout->column_count; j++) {
			traza_nearest_offer(&nearest, layout->columns[j].title);
			traza_nearest_offer(&nearest, layout->columns[j].key);
		}
	}
	return traza_error_hint(
		suggest(traza_error_new(TRAZA_ERR_USAGE, "the %s report has no column '%s'",
					spec->name, spec->sort),
			&nearest),
		"sort by a column's heading, or by its key in --json");
}

struct traza_error *traza_report_check(const struct traza_report_spec *spec)
{
	const struct traza_reporter *reporter = find_reporter(spec->name);
	struct traza_nearest nearest = { .wanted = spec->name };

	if (reporter)
		return spec->sort ? check_sort(reporter, spec) : NULL;
	for (size_t i = 0; traza_report_names[i]; i++)
		traza_nearest_offer(&nearest, traza_report_names[i]);
	return suggest(
		traza_error_new(TRAZA_ERR_USAGE,
				"'%s' is no report: they are cpu, sched, syscalls, irq and io",
				spec->name),
		&nearest);
}

static struct traza_error *refuse(const struct traza_report_spec *spec, unsigned int needs)
{
	TRAZA_AUTO(text) struct traza_text events = { 0 };
	TRAZA_AUTO(text) struct traza_text options = { 0 };

	for (size_t i = 0; i < TRAZA_COUNT(lacks); i++) {
		if (!(needs & lacks[i].family))
			continue;
		traza_text_printf(&events, "%s%s", events.length ? " or " : "", lacks[i].events);
		traza_text_printf(&options, " -e '%s'", traza_evidence_selector(lacks[i].family));
	}
	return traza_error_hint(
		traza_error_new(
			TRAZA_ERR_FAILED,
			"the %s report is made of the kernel's %s events, and this trace has none",
			spec->name, traza_text_string(&events)),
		"record them with: sudo traza record -k (or only%s)", traza_text_string(&options));
}

TRAZA_FORMAT(2, 3)
static struct traza_error *note(struct traza_report *report, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	int length = vasprintf(&report->notes[report->note_count], format, args);

	va_end(args);
	TRAZA_NEED(length >= 0);
	report->note_count++;
	return NULL;
}

bool traza_report_has_rows(const struct traza_report *report)
{
	for (size_t i = 0; i < report->table_count; i++) {
		if (report->tables[i].results.row_count)
			return true;
	}
	return false;
}

static struct traza_error *note_lacks(struct traza_report *report, unsigned int used)
{
	const struct traza_coverage *coverage = traza_states_coverage(report->states);

	report->missing = used & ~coverage->declared & ~TRAZA_SAW_OPEN_FILES;
	/* The selector for the first of each pair records the second too. */
	if (report->missing & TRAZA_SAW_ISSUES)
		report->missing &= ~TRAZA_SAW_COMPLETIONS;
	if (report->missing & TRAZA_SAW_SOFTIRQS)
		report->missing &= ~TRAZA_SAW_RAISES;
	for (size_t i = 0; i < TRAZA_COUNT(lacks); i++) {
		if (report->missing & lacks[i].family)
			TRAZA_TRY(note(report, "No %s events: %s. Record with -k, or -e '%s'.",
				       lacks[i].events, lacks[i].cost,
				       traza_evidence_selector(lacks[i].family)));
	}
	if (used & TRAZA_SAW_OPEN_FILES & ~coverage->seen && coverage->seen & TRAZA_SAW_SYSCALLS)
		TRAZA_TRY(note(report, "No state dump: a file that was open before the trace is "
				       "known only by its number."));
	if (used & TRAZA_SAW_SYSCALLS && coverage->some_syscalls)
		TRAZA_TRY(
			note(report, "Only some system calls were recorded. Record all with -k."));
	if (coverage->targeted && (used & ~report->missing & (TRAZA_SAW_IRQS | TRAZA_SAW_ISSUES)))
		TRAZA_TRY(note(
			report,
			"Only some processes were traced: %s. Record the whole system with -a.",
			used & TRAZA_SAW_ISSUES
				? "what the kernel's threads wrote for them is missing"
				: "what a CPU did while none ran is unknown"));
	if (used & TRAZA_SAW_SWITCHES && coverage->jumps)
		TRAZA_TRY(note(
			report,
			"A thread ran with no switch to it %s time%s, so such waits "
			"are not timed.%s",
			traza_count_format(coverage->jumps).text, coverage->jumps == 1 ? "" : "s",
			coverage->targeted && coverage->perf ? " perf sees them only with -a."
							     : ""));
	return NULL;
}

/* Says why a choice of threads left nothing, if it is that no thread fits it. */
static struct traza_error *note_choice(struct traza_gather *gather)
{
	const struct traza_report_spec *spec = gather->spec;
	struct traza_nearest nearest = { .wanted = spec->comm };
	const struct traza_thread *thread;

	if (!gather->chooses || traza_report_has_rows(gather->report))
		return NULL;
	for (size_t i = 0; (thread = traza_states_thread(gather->report->states, i)); i++) {
		if (traza_gather_matches(gather, thread))
			return NULL;
		if (spec->comm && thread->name[0])
			traza_nearest_offer(&nearest, thread->name);
	}
	if (nearest.best && !spec->pid && !spec->tid)
		return note(gather->report, "No thread is named '%s'. Did you mean '%s'?",
			    spec->comm, nearest.best);
	return note(gather->report, "The trace has no such process or thread.");
}

static void arrange(struct traza_gather *gather, size_t index,
		    const struct traza_table_layout *layout)
{
	const struct traza_report_spec *spec = gather->spec;
	struct traza_report_table *table = &gather->report->tables[index];
	struct traza_results *results = &table->results;
	int column = spec->sort ? find_column(layout, spec->sort) : -1;

	if (layout->rows == TRAZA_ROWS_WORST)
		traza_gather_trim(gather, index);
	traza_results_order(results,
			    (size_t)(column < 0 ? find_column(layout, layout->order) : column));
	if (layout->rows == TRAZA_ROWS_TOP && spec->top && results->row_count > spec->top) {
		table->left_out = results->row_count - spec->top;
		results->row_count = spec->top;
	}
}

/* The tids and CPUs of two machines would be taken for each other. */
static struct traza_error *check_one_machine(const struct traza_reader *reader)
{
	const struct traza_trace *trace;
	const char *first = NULL;

	for (size_t i = 0; (trace = traza_reader_trace(reader, i)); i++) {
		const char *host = traza_model_env_text(trace->model, "hostname")
					   ?: traza_model_env_text(trace->model, "host");

		if (!trace->kernel || !host)
			continue;
		if (first && strcmp(first, host) != 0)
			return traza_error_hint(
				traza_error_new(TRAZA_ERR_USAGE,
						"these traces are of two machines, %s and %s",
						first, host),
				"report on one machine's at a time");
		first = host;
	}
	return NULL;
}

unsigned int traza_report_needs(const char *name)
{
	return find_reporter(name)->needs;
}

struct traza_error *traza_report_make(struct traza_report *report,
				      const struct traza_report_spec *spec,
				      struct traza_reader *reader, const struct traza_pass *pass)
{
	TRAZA_TRY(traza_report_check(spec));
	TRAZA_TRY(check_one_machine(reader));

	const struct traza_reporter *reporter = find_reporter(spec->name);
	struct traza_observer observer = reporter->observer;
	TRAZA_AUTO(gather)
	struct traza_gather gather = { spec, report, pass->begin,
				       .chooses = spec->pid || spec->tid || spec->comm };

	report->title = reporter->title;
	for (const struct traza_table_layout *layout = reporter->tables;
	     report->table_count < TRAZA_REPORT_TABLES && layout->key; layout++)
		report->tables[report->table_count++] = (struct traza_report_table){
			layout->key, layout->title, { layout->columns, layout->column_count }
		};
	report->arena = traza_arena_new();
	TRAZA_NEED(report->arena);
	observer.context = &gather;
	TRAZA_TRY(traza_states_new(reader, &observer, &report->states));

	const struct traza_coverage *coverage = traza_states_coverage(report->states);

	if (!(coverage->declared & reporter->needs))
		return refuse(spec, reporter->needs);
	TRAZA_TRY(traza_states_read(report->states, reader, pass));
	report->end = coverage->last;
	report->begin = MIN(MAX(coverage->first, pass->begin), report->end);
	TRAZA_TRY(reporter->tabulate(&gather));
	for (size_t i = 0; i < report->table_count; i++)
		arrange(&gather, i, &reporter->tables[i]);
	TRAZA_TRY(note_choice(&gather));
	return note_lacks(report, reporter->needs | reporter->uses);
}

void traza_report_cleanup(struct traza_report *report)
{
	for (size_t i = 0; i < report->table_count; i++)
		traza_results_cleanup(&report->tables[i].results);
	for (size_t i = 0; i < report->note_count; i++)
		free(report->notes[i]);
	traza_states_free(report->states);
	traza_arena_free(report->arena);
}
