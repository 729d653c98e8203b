/* report io: reads, writes and syncs by file and by process, and block requests by device. */
#include "analysis/reports/gather.h"

enum {
	FILES,
	PROCESSES,
	WORST,
	DEVICES,
	WORST_REQUESTS
};

struct traffic {
	const struct traza_thread *process;
	const struct traza_opened *file;
	uint64_t calls[TRAZA_IO_OTHER];
	uint64_t bytes[TRAZA_IO_OTHER];
	struct traza_spread spread;
};

struct requests {
	const struct traza_device *device;
	enum traza_io io;
	uint64_t bytes, failed, queued_ns;
	struct traza_spread spread;
};

static const char *const operations[] = {
	[TRAZA_IO_READ] = "read",
	[TRAZA_IO_WRITE] = "write",
	[TRAZA_IO_SYNC] = "flush",
	[TRAZA_IO_OTHER] = "other",
};

/* clang-format off */
#define TRAFFIC_COLUMNS \
	TRAZA_PROCESS_COLUMNS, \
	{ "reads", "reads", TRAZA_COLUMN_COUNT }, \
	{ "read", "read_bytes", TRAZA_COLUMN_SIZE }, \
	{ "writes", "writes", TRAZA_COLUMN_COUNT }, \
	{ "written", "written_bytes", TRAZA_COLUMN_SIZE }, \
	{ "syncs", "syncs", TRAZA_COLUMN_COUNT, .shy = true }, \
	TRAZA_SPREAD_COLUMNS
/* clang-format on */

static const struct traza_column file_columns[] = {
	TRAFFIC_COLUMNS,
	{ "file", "file", TRAZA_COLUMN_TEXT },
};

static const struct traza_column process_columns[] = { TRAFFIC_COLUMNS };

static const struct traza_column worst_columns[] = {
	TRAZA_CASE_COLUMNS,
	TRAZA_THREAD_COLUMNS,
	{ "call", "call", TRAZA_COLUMN_TEXT },
	{ "size", "bytes", TRAZA_COLUMN_SIZE, .shy = true },
	{ "error", "error", TRAZA_COLUMN_TEXT, .shy = true },
	{ "file", "file", TRAZA_COLUMN_TEXT },
};

static const struct traza_column device_columns[] = {
	{ "device", "device", TRAZA_COLUMN_TEXT },
	{ "does", "operation", TRAZA_COLUMN_TEXT },
	{ "requests", "count", TRAZA_COLUMN_COUNT },
	{ "failed", "errors", TRAZA_COLUMN_COUNT, .shy = true },
	{ "size", "bytes", TRAZA_COLUMN_SIZE },
	{ "queued", "queued_ns", TRAZA_COLUMN_DURATION, .shy = true },
	TRAZA_SPREAD_COLUMNS,
};

static const struct traza_column request_columns[] = {
	TRAZA_CASE_COLUMNS,
	TRAZA_THREAD_COLUMNS,
	{ "device", "device", TRAZA_COLUMN_TEXT },
	{ "does", "operation", TRAZA_COLUMN_TEXT },
	{ "size", "bytes", TRAZA_COLUMN_SIZE },
	{ "sector", "sector", TRAZA_COLUMN_ID },
	{ "queued", "queued_ns", TRAZA_COLUMN_DURATION, .shy = true },
};

static uint64_t bytes_of(const struct traza_system_call *call)
{
	return call->type->io == TRAZA_IO_SYNC ? 0 : (uint64_t)MAX(call->result, 0);
}

/* @timed is false for the second half of a copy, where both halves have one tally. */
static struct traza_error *count(struct traza_gather *gather, const struct traza_system_call *call,
				 const struct traza_opened *file, enum traza_io io, bool timed)
{
	const struct traza_thread *process = traza_thread_group(call->thread);
	uint64_t key = traza_key_pair(traza_thread_key(process), file ? file->index : 0);
	struct traffic *traffic =
		traza_gather_tally(gather, file ? FILES : PROCESSES, key, sizeof(*traffic));

	TRAZA_NEED(traffic);
	traffic->process = process;
	traffic->file = file;
	traffic->calls[io]++;
	traffic->bytes[io] += bytes_of(call);
	if (!timed || !call->whole)
		return NULL;
	if (file)
		TRAZA_TRY(traza_gather_show(gather, FILES, call->begin, call->end, call->thread,
					    call->type->name, NULL));
	return traza_spread_add(gather, &traffic->spread, call->begin, call->end);
}

static struct traza_error *on_call(void *context, const struct traza_system_call *call)
{
	struct traza_gather *gather = context;
	enum traza_io io = call->type->io == TRAZA_IO_COPY ? TRAZA_IO_READ : call->type->io;

	if (!io || !call->returned || !traza_gather_takes(gather, call->thread, call->end))
		return NULL;
	TRAZA_TRY(count(gather, call, NULL, io, true));
	if (call->file)
		TRAZA_TRY(count(gather, call, call->file, io, true));
	if (call->type->io == TRAZA_IO_COPY)
		TRAZA_TRY(count(gather, call, NULL, TRAZA_IO_WRITE, false));
	if (call->target)
		TRAZA_TRY(count(gather, call, call->target, TRAZA_IO_WRITE,
				call->target != call->file));
	if (!traza_gather_is_bad(gather, WORST, call->begin, call->end))
		return NULL;

	struct traza_row row = { 0 };

	traza_row_case(&row, call->begin, call->end);
	traza_row_thread(&row, call->thread);
	traza_row_text(&row, call->type->name);
	traza_row_number(&row, bytes_of(call));
	traza_row_text(&row, call->error ?: "");
	traza_row_text(&row, call->file ? call->file->name : "");
	return traza_gather_put_case(gather, WORST, &row);
}

static struct traza_error *on_request(void *context, const struct traza_block_request *request)
{
	struct traza_gather *gather = context;
	uint64_t queued = traza_time_between(request->queued, request->issued);

	if (!traza_gather_takes(gather, request->thread, request->completed))
		return NULL;

	struct requests *requests = traza_gather_tally(
		gather, DEVICES, traza_key_pair(request->device->index, request->io),
		sizeof(*requests));

	TRAZA_NEED(requests);
	requests->device = request->device;
	requests->io = request->io;
	requests->bytes += request->bytes;
	requests->failed += request->failed;
	requests->queued_ns += queued;
	TRAZA_TRY(traza_spread_add(gather, &requests->spread, request->issued, request->completed));
	TRAZA_TRY(traza_gather_show(gather, DEVICES, request->issued, request->completed, NULL,
				    operations[request->io], request->device->name));
	if (!traza_gather_is_bad(gather, WORST_REQUESTS, request->issued, request->completed))
		return NULL;

	struct traza_row row = { 0 };

	traza_row_case(&row, request->issued, request->completed);
	traza_row_thread(&row, request->thread);
	traza_row_text(&row, request->device->name);
	traza_row_text(&row, operations[request->io]);
	traza_row_number(&row, request->bytes);
	traza_row_id(&row, request->bytes ? (int64_t)request->sector : -1);
	traza_row_number(&row, queued);
	return traza_gather_put_case(gather, WORST_REQUESTS, &row);
}

static struct traza_error *put_traffic(struct traza_gather *gather, size_t table,
				       const struct traffic *traffic)
{
	struct traza_row row = { 0 };

	traza_row_process(&row, traffic->process);
	for (int io = TRAZA_IO_READ; io <= TRAZA_IO_WRITE; io++) {
		traza_row_number(&row, traffic->calls[io]);
		traza_row_number(&row, traffic->bytes[io]);
	}
	traza_row_number(&row, traffic->calls[TRAZA_IO_SYNC]);
	traza_row_spread(&row, &traffic->spread);
	if (traffic->file)
		traza_row_text(&row, traffic->file->name);
	return traza_gather_put(gather, table, &row);
}

static struct traza_error *tabulate(struct traza_gather *gather)
{
	for (size_t table = FILES; table <= PROCESSES; table++) {
		TRAZA_IDMAP_EACH(entry, &gather->tallies[table]) {
			TRAZA_TRY(put_traffic(gather, table, entry->value));
		}
	}
	TRAZA_IDMAP_EACH(entry, &gather->tallies[DEVICES]) {
		const struct requests *requests = entry->value;
		struct traza_row row = { 0 };

		traza_row_text(&row, requests->device->name);
		traza_row_text(&row, operations[requests->io]);
		traza_row_number(&row, requests->spread.count);
		traza_row_number(&row, requests->failed);
		traza_row_number(&row, requests->bytes);
		traza_row_number(&row, requests->queued_ns);
		traza_row_spread(&row, &requests->spread);
		TRAZA_TRY(traza_gather_put(gather, DEVICES, &row));
	}
	return NULL;
}

const struct traza_reporter traza_reporter_io = {
	.title = "I/O",
	.needs = TRAZA_SAW_SYSCALLS | TRAZA_SAW_ISSUES,
	.uses = TRAZA_SAW_COMPLETIONS | TRAZA_SAW_OPEN_FILES,
	.tables = {
		[FILES] = { "files", "By file", TRAZA_COLUMNS(file_columns), "total_ns" },
		[PROCESSES] = { "processes", "By process", TRAZA_COLUMNS(process_columns),
				"total_ns" },
		[WORST] = { "worst", "Longest calls", TRAZA_COLUMNS(worst_columns), "duration_ns",
			    TRAZA_ROWS_WORST },
		[DEVICES] = { "devices", "By device", TRAZA_COLUMNS(device_columns), "total_ns" },
		[WORST_REQUESTS] = { "worst_requests", "Longest block requests",
				     TRAZA_COLUMNS(request_columns), "duration_ns",
				     TRAZA_ROWS_WORST },
	},
	.observer = { .on_call = on_call, .on_request = on_request },
	.tabulate = tabulate,
};
