/* The routes that answer as stats, report, locks, latency and why do. */
#include "analysis/inquiry.h"
#include "output/answers.h"
#include "output/locks.h"
#include "output/why.h"
#include "view/api/call.h"

#define DEFAULT_TOP 200

/* What each of these routes starts from. It must not move. */
struct inquest {
	struct traza_query_spec spec;
	struct traza_lost lost;
	size_t top;
};

static void note_loss(void *context, const struct traza_loss *loss)
{
	struct inquest *inquest = context;

	/* Some passes read from the start. */
	if (loss->end >= inquest->spec.pass.begin)
		traza_lost_add(&inquest->lost, loss);
}

static struct traza_error *start(struct traza_api_call *call, struct inquest *inquest)
{
	int64_t top = DEFAULT_TOP;

	*inquest = (struct inquest){ .spec = { call->exhibit->reader, .limit = TRAZA_NO_LIMIT } };
	TRAZA_TRY(traza_api_pass(call, &inquest->spec.pass));
	TRAZA_TRY(traza_api_rules(call, &inquest->spec.rules));
	TRAZA_TRY(traza_api_integer(call, "top", 0, INT32_MAX, &top));
	inquest->spec.pass.on_loss = note_loss;
	inquest->spec.pass.context = inquest;
	inquest->top = top ? (size_t)top : SIZE_MAX;
	traza_text_add(&call->out, "{\"result\":");
	return NULL;
}

static void add_cell(struct traza_text *out, enum traza_column_kind kind, union traza_cell cell)
{
	if (kind == TRAZA_COLUMN_TEXT) {
		traza_api_string(out, NULL, cell.text);
	} else if (kind == TRAZA_COLUMN_ID) {
		traza_api_id(out, NULL, cell.id);
	} else if (kind == TRAZA_COLUMN_TIME) {
		traza_api_time(out, NULL, cell.time);
	} else if (kind >= TRAZA_COLUMN_RATE) {
		traza_api_key(out, NULL);
		traza_render_json_real(out, cell.real);
	} else {
		traza_api_key(out, NULL);
		traza_text_printf(out, "%" PRIu64, cell.number);
	}
}

static bool is_hidden(const struct traza_results *results, size_t column)
{
	bool text = results->columns[column].kind == TRAZA_COLUMN_TEXT;
	bool blank = results->columns[column].shy;

	for (size_t row = 0; blank && row < results->row_count; row++) {
		union traza_cell cell = traza_results_row(results, row)[column];

		blank = text ? !cell.text[0] : !cell.number;
	}
	return blank || results->columns[column].hidden;
}

static void add_gallery(struct traza_text *out, const struct traza_gallery *gallery)
{
	traza_text_add(out, ",\"buckets\":[");
	for (unsigned int i = 0; i < TRAZA_GALLERY_BUCKETS; i++) {
		const struct traza_specimen *worst = &gallery->buckets[i].worst;

		if (!gallery->buckets[i].count)
			continue;
		traza_api_key(out, NULL);
		traza_text_printf(out,
				  "{\"low_ns\":%" PRIu64 ",\"high_ns\":%" PRIu64
				  ",\"count\":%" PRIu64 ",\"worst\":{\"duration_ns\":%" PRIu64,
				  traza_gallery_low(i), traza_gallery_low(i + 1) - 1,
				  gallery->buckets[i].count, worst->ns);
		traza_api_time(out, "ts", worst->begin);
		traza_api_id(out, "tid", worst->tid);
		traza_api_string(out, "name", worst->name);
		traza_api_string(out, "resource", worst->resource);
		traza_text_add(out, "}}");
	}
	traza_text_add(out, "]");
}

static void add_table(struct traza_text *out, const struct traza_report_table *table, size_t top)
{
	static const char *const kinds[] = { "text", "count", "duration", "size",
					     "id",   "time",  "rate",	  "share" };
	const struct traza_results *results = &table->results;
	size_t count = MIN(results->row_count, top);

	traza_api_key(out, NULL);
	traza_text_printf(out, "{\"left_out\":%zu", table->left_out + results->row_count - count);
	traza_api_string(out, "key", table->key);
	traza_api_string(out, "title", table->title);
	if (table->gallery)
		add_gallery(out, table->gallery);
	traza_text_add(out, ",\"columns\":[");
	for (size_t i = 0; i < results->column_count; i++) {
		traza_text_add(out, i ? ",{" : "{");
		traza_api_string(out, "key", results->columns[i].key);
		traza_api_string(out, "title", results->columns[i].title);
		traza_api_string(out, "kind", kinds[results->columns[i].kind]);
		traza_text_add(out, is_hidden(results, i) ? ",\"hidden\":true}" : "}");
	}
	traza_text_add(out, "],\"rows\":[");
	for (size_t row = 0; row < count; row++) {
		traza_text_add(out, row ? ",[" : "[");
		for (size_t i = 0; i < results->column_count; i++)
			add_cell(out, results->columns[i].kind, traza_results_row(results, row)[i]);
		traza_text_add(out, "]");
	}
	traza_text_add(out, "]}");
}

static void add_tables(struct traza_text *out, const struct traza_report_table *tables,
		       size_t count, size_t top)
{
	traza_text_add(out, ",\"tables\":[");
	for (size_t i = 0; i < count; i++)
		add_table(out, &tables[i], top);
	traza_text_add(out, "]");
}

/* Ends the answer. Each line of @notes is one. */
static struct traza_error *finish(struct traza_api_call *call, const struct traza_text *notes,
				  unsigned int lacks)
{
	TRAZA_AUTO(heap) char *lines = strdup(traza_text_string(notes));

	TRAZA_NEED(lines && !notes->failed);
	traza_text_add(&call->out, ",\"notes\":[");
	for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
		if (*line)
			traza_api_string(&call->out, NULL, line);
	}
	traza_text_add(&call->out, "]");
	traza_api_lacks(call, "lacks", lacks);
	traza_text_add(&call->out, "}");
	return NULL;
}

static struct traza_error *finish_empty(struct traza_api_call *call, unsigned int lacks)
{
	traza_text_add(&call->out, "null,\"tables\":[]");
	return finish(call, &(struct traza_text){ 0 }, lacks);
}

struct traza_error *traza_route_stats(struct traza_api_call *call)
{
	TRAZA_AUTO(stats) struct traza_stats stats = { 0 };
	struct inquest inquest;

	TRAZA_TRY(start(call, &inquest));
	TRAZA_TRY(traza_stats_gather(&inquest.spec, &stats));
	traza_stats_json(&call->out, &stats, inquest.spec.reader, inquest.lost);

	const struct traza_report_table tables[] = { { "by_event", "Events", stats.by_event },
						     { "scopes", "Scopes", stats.scopes } };

	add_tables(&call->out, tables, TRAZA_COUNT(tables), inquest.top);
	TRAZA_TRY(traza_api_warnings(call, inquest.spec.rules));
	return finish(call, &(struct traza_text){ 0 }, 0);
}

struct traza_error *traza_route_report(struct traza_api_call *call)
{
	struct traza_report_spec spec = { .comm = traza_api_text(call, "comm"), .galleries = true };
	TRAZA_AUTO(report) struct traza_report report = { 0 };
	TRAZA_AUTO(text) struct traza_text notes = { 0 };
	struct inquest inquest;

	TRAZA_TRY(start(call, &inquest));
	TRAZA_TRY(traza_api_need(call, "name", &spec.name));
	TRAZA_TRY(traza_api_blame(call, "name", traza_report_check(&spec)));
	spec.sort = traza_api_text(call, "sort");
	TRAZA_TRY(traza_api_blame(call, "sort", traza_report_check(&spec)));
	TRAZA_TRY(traza_api_integer(call, "pid", 0, INT64_MAX, &spec.pid));
	TRAZA_TRY(traza_api_integer(call, "tid", 0, INT64_MAX, &spec.tid));
	spec.top = inquest.top == SIZE_MAX ? 0 : inquest.top;
	if (!(call->exhibit->cast.declared & traza_report_needs(spec.name)))
		return finish_empty(call, traza_report_needs(spec.name));
	TRAZA_TRY(traza_report_make(&report, &spec, inquest.spec.reader, &inquest.spec.pass));
	traza_report_json(&call->out, spec.name, &report, inquest.spec.reader, inquest.lost);
	add_tables(&call->out, report.tables, report.table_count, SIZE_MAX);
	for (size_t i = 0; i < report.note_count; i++)
		traza_text_printf(&notes, "%s\n", report.notes[i]);
	return finish(call, &notes, report.missing);
}

static struct traza_error *add_lock_tables(struct traza_text *out, const struct traza_locks *locks,
					   size_t top)
{
	TRAZA_AUTO(results) struct traza_results waits = { 0 };
	TRAZA_AUTO(results) struct traza_results conditions = { 0 };

	TRAZA_TRY(traza_locks_tabulate(&locks->locks, top, &waits));
	TRAZA_TRY(traza_locks_tabulate(&locks->conditions, top, &conditions));

	const struct traza_report_table tables[] = {
		{ "locks", "Locks", waits, locks->locks.count - waits.row_count,
		  locks->locks.gallery },
		{ "conditions", "Conditions", conditions,
		  locks->conditions.count - conditions.row_count, locks->conditions.gallery },
	};

	add_tables(out, tables, TRAZA_COUNT(tables), top);
	return NULL;
}

struct traza_error *traza_route_locks(struct traza_api_call *call)
{
	TRAZA_AUTO(locks) struct traza_locks locks = { 0 };
	TRAZA_AUTO(text) struct traza_text notes = { 0 };
	struct inquest inquest;
	int sort = TRAZA_SORT_WAIT;

	TRAZA_TRY(start(call, &inquest));
	TRAZA_TRY(traza_api_choice(call, "sort", traza_lock_sort_names, &sort));
	TRAZA_TRY(traza_locks_gather(&inquest.spec, &locks));
	if (!locks.recorded)
		return finish_empty(call, TRAZA_SAW_LOCKS);
	traza_locks_sort(&locks, (enum traza_lock_sort)sort);

	const struct traza_locks_view view = {
		.locks = &locks,
		.limits.top = inquest.top,
		.lost_events = inquest.lost.events + inquest.lost.earlier,
		.lost_packets = inquest.lost.packets,
		.damaged_files = traza_count_damaged_files(inquest.spec.reader),
		.style = { "", "", "" },
		.alarm = "",
	};

	traza_locks_json(&call->out, &view);
	TRAZA_TRY(add_lock_tables(&call->out, &locks, inquest.top));
	traza_locks_caveats(&notes, &view);
	return finish(call, &notes, 0);
}

/* If the parameter @name is given, only pairs of which "@test NUMBER" holds count. */
static struct traza_error *narrow(struct traza_api_call *call, struct traza_question *question,
				  const char *name, const char *test, enum traza_half half)
{
	TRAZA_AUTO(text) struct traza_text filter = { 0 };
	int64_t number = -1;

	TRAZA_TRY(traza_api_integer(call, name, 0, INT64_MAX, &number));
	if (number < 0)
		return NULL;
	traza_text_printf(&filter, "%s %" PRId64, test, number);
	return traza_api_blame(
		call, name, traza_question_add_filter(question, traza_text_string(&filter), half));
}

static struct traza_error *pose(struct traza_api_call *call, struct traza_question *question,
				const char *until)
{
	const char *filter = traza_api_text(call, "filter");
	const char *scope;

	TRAZA_TRY(traza_api_need(call, "scope", &scope));
	TRAZA_TRY(traza_api_blame(call, "scope", traza_question_time(question, scope, until)));
	TRAZA_TRY(traza_question_fit(question, call->exhibit->reader));
	if (filter)
		TRAZA_TRY(traza_api_blame(
			call, "filter",
			traza_question_add_filter(question, filter, TRAZA_HALF_EITHER)));
	TRAZA_TRY(narrow(call, question, "min_ns", "$duration >=", TRAZA_HALF_EITHER));
	TRAZA_TRY(narrow(call, question, "max_ns", "$duration <=", TRAZA_HALF_EITHER));
	question->max_open = TRAZA_MAX_OPEN_BEGINS;
	return narrow(call, question, "tid", "$tid ==", TRAZA_HALF_END);
}

static struct traza_error *add_terms(struct traza_api_call *call, struct traza_question *question)
{
	const char *key = traza_api_text(call, "key");
	const char *by = traza_api_text(call, "by");

	if (!by && question->shape != TRAZA_SHAPE_EVENTS &&
	    traza_side_is_plural(&question->sides[0]))
		by = "$name";
	if (key)
		TRAZA_TRY(traza_api_blame(call, "key", traza_question_add_keys(question, key)));
	return by ? traza_api_blame(call, "by", traza_question_add_by(question, by)) : NULL;
}

struct traza_error *traza_route_latency(struct traza_api_call *call)
{
	TRAZA_AUTO(question) struct traza_question question = TRAZA_QUESTION;
	TRAZA_AUTO(answer) struct traza_answer answer = { &question };
	TRAZA_AUTO(digest) struct traza_digest digest = { .way = "trace", .final = true };
	int64_t worst = TRAZA_DEFAULT_WORST;
	struct inquest inquest;

	TRAZA_TRY(start(call, &inquest));
	TRAZA_TRY(pose(call, &question, traza_api_text(call, "until")));
	TRAZA_TRY(add_terms(call, &question));
	TRAZA_TRY(traza_api_integer(call, "worst", 0, TRAZA_MAX_WORST, &worst));
	question.worst = (size_t)worst;
	TRAZA_TRY(traza_question_check_names(&question, inquest.spec.reader));
	TRAZA_TRY(traza_inquire(&(struct traza_inquiry){ inquest.spec.reader, inquest.spec.pass },
				&answer));
	digest.elapsed_ns = traza_time_between(answer.first, answer.last);
	TRAZA_TRY(traza_digest_make(&digest, &answer, TRAZA_SORT_TOTAL, NULL));
	digest.top = inquest.top;
	traza_digest_json(&call->out, &digest);
	add_tables(&call->out, NULL, 0, 0);
	return finish(call, &answer.notes, 0);
}

struct traza_error *traza_route_why(struct traza_api_call *call)
{
	TRAZA_AUTO(question) struct traza_question question = TRAZA_QUESTION;
	TRAZA_AUTO(selection) struct traza_selection scopes = { 0 };
	TRAZA_AUTO(slowest) struct traza_slowest slowest = { 0 };
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	int64_t limit = 1, depth = TRAZA_WHY_DEFAULT_DEPTH;
	struct inquest inquest;

	TRAZA_TRY(start(call, &inquest));
	TRAZA_TRY(pose(call, &question, NULL));
	TRAZA_TRY(traza_api_integer(call, "limit", 1, TRAZA_MAX_WORST, &limit));
	TRAZA_TRY(traza_api_integer(call, "depth", 0, TRAZA_WHY_MAX_DEPTH, &depth));
	question.worst = (size_t)limit;
	TRAZA_TRY(traza_question_check_names(&question, inquest.spec.reader));

	const struct traza_slowest_spec spec = { inquest.spec.reader, inquest.spec.pass, &question,
						 traza_selection_rules(&scopes),
						 (unsigned int)depth };

	TRAZA_TRY(traza_slowest_find(&spec, &slowest));

	const struct traza_why_view view = { &slowest,
					     traza_count_damaged_files(spec.reader),
					     { "", "", "" } };

	traza_why_json(&call->out, &view);
	traza_why_text(&text, &view);
	TRAZA_NEED(!text.failed);
	traza_api_string(&call->out, "text", traza_text_string(&text));
	add_tables(&call->out, NULL, 0, 0);
	return finish(call, &slowest.answer.notes, 0);
}
