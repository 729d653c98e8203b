/* traza report: shows one of the analyses of a kernel's events. */
#include <string.h>

#include "analysis/reports.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/destination.h"
#include "cli/reading.h"
#include "output/clock.h"
#include "output/render.h"

#define DEFAULT_TOP 10
#define TOP_NOT_GIVEN UINT64_MAX

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_CSV
};

struct report_args {
	struct traza_read_args read;
	struct traza_destination_args destination;
	uint64_t pid, tid, top;
	const char *comm;
	const char *sort;
	int format;
	bool json;
};

struct page {
	const struct traza_report *report;
	const struct traza_reading *reading;
	const char *name;
	const char *trace;
	size_t damaged;
	int fd;
	struct traza_text_style style;
};

static void add_heading(struct traza_text *out, const struct page *page)
{
	const struct traza_report *report = page->report;

	traza_text_printf(out, "%s%s%s in ", page->style.heading, report->title, page->style.plain);
	traza_text_add_visible(out, page->trace, strlen(page->trace));
	if (report->end > report->begin)
		traza_text_printf(
			out, ": %s from %s",
			traza_duration_format((uint64_t)report->end - (uint64_t)report->begin).text,
			traza_time_format(report->begin, TRAZA_TIME_DATE, page->style.utc).text);
	traza_text_add(out, "\n");
}

static void add_trouble(struct traza_text *out, const struct page *page, uint64_t count,
			const char *noun, const char *rest)
{
	if (count)
		traza_text_printf(out, "%s%s %s%s %s%s\n",
				  traza_console_style(page->fd, TRAZA_STYLE_RED),
				  traza_count_format(count).text, noun,
				  count == 1 ? " was" : "s were", rest, page->style.plain);
}

static void add_table(struct traza_text *out, const struct page *page,
		      const struct traza_report_table *table)
{
	struct traza_text_style style = page->style;

	style.heading = style.faint;
	traza_text_printf(out, "\n%s%s%s", page->style.heading, table->title, style.plain);
	if (table->left_out)
		traza_text_printf(
			out, " (%zu of %s)", table->results.row_count,
			traza_count_format(table->results.row_count + table->left_out).text);
	traza_text_add(out, "\n");
	traza_render_text(out, &table->results, &style);
}

static void add_text(struct traza_text *out, const struct page *page)
{
	static const char lost[] = "lost: counts are too low, and nothing is timed across a gap.";
	const struct traza_report *report = page->report;

	add_heading(out, page);
	add_trouble(out, page, page->reading->lost.events, "event", lost);
	add_trouble(out, page, page->reading->lost.packets, "whole packet", lost);
	add_trouble(out, page, page->reading->lost.earlier, "event",
		    "lost before the trace starts, or in its first packets.");
	add_trouble(out, page, page->damaged, "file",
		    "damaged: only what could be read is counted.");
	for (size_t i = 0; i < report->table_count; i++) {
		if (report->tables[i].results.row_count)
			add_table(out, page, &report->tables[i]);
	}
	if (!traza_report_has_rows(report))
		traza_text_add(out, "\nThere is nothing to report.\n");
	for (size_t i = 0; i < report->note_count; i++) {
		traza_text_add(out, i ? "" : "\n");
		traza_text_add_visible(out, report->notes[i], strlen(report->notes[i]));
		traza_text_add(out, "\n");
	}
}

static void add_json(struct traza_text *out, const struct page *page)
{
	traza_report_json(out, page->name, page->report, page->reading->spec.reader,
			  page->reading->lost);
}

static void add_csv(struct traza_text *out, const struct page *page)
{
	const struct traza_report *report = page->report;

	for (size_t i = 0; i < report->table_count; i++) {
		traza_text_add(out, i ? "\n" : "");
		traza_render_csv(out, &report->tables[i].results);
	}
	for (size_t i = 0; i < report->note_count; i++)
		traza_console_warn("%s", report->notes[i]);
}

static struct traza_error *show(struct page *page, int format,
				struct traza_destination *destination)
{
	static void (*const formats[])(struct traza_text *, const struct page *) = {
		[FORMAT_TEXT] = add_text,
		[FORMAT_JSON] = add_json,
		[FORMAT_CSV] = add_csv,
	};
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	int fd = page->fd = destination->fd;

	page->style.heading = traza_console_style(fd, TRAZA_STYLE_BOLD);
	page->style.faint = traza_console_style(fd, TRAZA_STYLE_DIM);
	page->style.plain = traza_console_style(fd, TRAZA_STYLE_PLAIN);
	page->style.width = traza_console_width(fd);
	while (traza_reader_damage(page->reading->spec.reader, page->damaged))
		page->damaged++;
	formats[format](&text, page);
	TRAZA_TRY(format == FORMAT_CSV ? traza_destination_write_untrusted(destination, &text)
				       : traza_destination_write(destination, &text));
	return traza_destination_close(destination);
}

static struct traza_error *check_request(const struct traza_report_spec *spec)
{
	TRAZA_AUTO(text) struct traza_text path = { 0 };
	bool named = false;

	for (size_t i = 0; traza_report_names[i]; i++)
		named |= strcmp(spec->name, traza_report_names[i]) == 0;
	if (named || access(spec->name, F_OK) != 0)
		return traza_report_check(spec);
	traza_text_add_shell_word(&path, spec->name);
	return traza_error_new(TRAZA_ERR_USAGE,
			       "name a report first: traza report cpu|sched|syscalls|irq|io %s",
			       traza_text_string(&path));
}

static struct traza_error *report_run(void *data, struct traza_invocation *invocation)
{
	const struct report_args *args = data;
	int format = args->json ? FORMAT_JSON : args->format;
	uint64_t usual_top = format == FORMAT_TEXT ? DEFAULT_TOP : TRAZA_ALL_ROWS;
	uint64_t top = args->top == TOP_NOT_GIVEN ? usual_top : args->top;
	struct traza_report_spec spec = {
		.name = invocation->operands[0],
		.pid = (int64_t)MIN(args->pid, INT64_MAX),
		.tid = (int64_t)MIN(args->tid, INT64_MAX),
		.comm = args->comm,
		.top = top == TRAZA_ALL_ROWS ? 0 : (size_t)MIN(top, SIZE_MAX),
		.sort = args->sort,
	};
	TRAZA_AUTO(reading) struct traza_reading reading = { .quiet_losses = format != FORMAT_CSV };
	TRAZA_AUTO(destination) struct traza_destination destination = { 0 };
	TRAZA_AUTO(report) struct traza_report report = { 0 };

	if (!spec.name)
		return traza_error_new(TRAZA_ERR_USAGE,
				       "name a report: cpu, sched, syscalls, irq or io");
	TRAZA_TRY(check_request(&spec));
	invocation->operands++;
	invocation->operand_count--;
	TRAZA_TRY(traza_reading_open(&reading, &args->read, invocation));
	TRAZA_TRY(traza_destination_open(&destination, &args->destination));
	traza_reading_show_progress(&reading);
	TRAZA_TRY(traza_report_make(&report, &spec, reading.spec.reader, &reading.spec.pass));
	traza_reading_hide_progress(&reading);

	struct page page = { &report, &reading, spec.name,
			     reading.newest ?: invocation->operands[0],
			     .style.utc = args->read.clock_gmt };

	TRAZA_TRY(show(&page, format, &destination));
	reading.found_nothing = !traza_report_has_rows(&report);
	return traza_reading_finish(&reading, invocation);
}

#define AT(member) offsetof(struct report_args, member)

static const struct traza_option report_options[] = {
	{ "pid", 'p', TRAZA_OPT_COUNT, AT(pid), "only the threads of this process",
	  .value = "PID" },
	{ "tid", 't', TRAZA_OPT_COUNT, AT(tid), "only this thread", .value = "TID" },
	{ "comm", 0, TRAZA_OPT_STRING, AT(comm),
	  "only threads that have this name, or whose process has; * and ? are wild",
	  .value = "NAME" },
	{ "begin", 0, TRAZA_OPT_STRING, AT(read.begin),
	  "leave out what ended before this: a time as print shows it, +1.5s from the start, or "
	  "-1.5s from the end",
	  .value = "TIME" },
	{ "end", 0, TRAZA_OPT_STRING, AT(read.end), "leave out what is after this",
	  .value = "TIME" },
	{ "top", 'n', TRAZA_OPT_ROWS, AT(top),
	  "show N rows of each table, or all (10 in text, else all)" },
	{ "sort", 0, TRAZA_OPT_STRING, AT(sort), "order the tables that have this column by it",
	  .value = "COLUMN" },
	{ "format", 0, TRAZA_OPT_CHOICE, AT(format),
	  "tables, one JSON object, or the tables as CSV",
	  .choices = (const char *const[]){ "text", "json", "csv", NULL } },
	{ "json", 0, TRAZA_OPT_FLAG, AT(json), "the same as --format json" },
	{ "clock-gmt", 0, TRAZA_OPT_FLAG, AT(read.clock_gmt),
	  "show and take times in UTC, not in the local time zone" },
	TRAZA_OPTION_GROUP(traza_destination_options, AT(destination)),
	{ 0 },
};

static const struct traza_example report_examples[] = {
	{ "traza report cpu", "See where the time of the newest trace here went" },
	{ "traza report sched --comm postgres", "See what one program waited for" },
	{ "traza report syscalls --sort errors --top 5 my-trace", "Find the calls that fail most" },
	{ "traza report io --begin=+2s --end=+3s --json my-trace",
	  "Give a program the I/O of one second" },
	{ 0 },
};

const struct traza_command traza_cmd_report = {
	.name = "report",
	.operands = "cpu|sched|syscalls|irq|io [TRACE...]",
	.summary = "analyse the kernel's events: CPU use, waits, calls, interrupts, I/O",
	.description =
		"cpu splits the time of each CPU, process and thread among user mode, the kernel, "
		"interrupts and waiting. sched shows how long threads waited for a CPU and who had "
		"it, and what they were blocked on. syscalls times each system call and names its "
		"errors. irq times hard interrupts and softirqs. io sums reads, writes and syncs "
		"by file, and block requests by device.\n"
		"Each gives the time at which its worst cases began, which print --begin takes. "
		"Percentiles are within 1%. A TRACE is as for print, and may come from record -k, "
		"LTTng or perf.",
	.options = report_options,
	.examples = report_examples,
	.args_size = sizeof(struct report_args),
	.defaults = &(const struct report_args){ .top = TOP_NOT_GIVEN },
	.run = report_run,
};
