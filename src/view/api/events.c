/* The routes that give events. */
#include <errno.h>

#include "output/events.h"
#include "output/json.h"
#include "output/locks.h"
#include "view/api/occupants.h"
#include "view/pager.h"

#define DEFAULT_LIMIT 100
#define MAX_LIMIT 1000
#define PATIENCE_NS TRAZA_NS_PER_SEC
#define STEPS_FOR_A_LOOK 4096 /* at the clock */
#define MAX_TEXT_BYTES 400
#define MAX_LISTED_BYTES ((size_t)16 << 10)
#define MAX_SHOWN_BYTES ((size_t)4 << 20)

struct lister {
	struct traza_api_call *call;
	size_t most_bytes; /* of one event's JSON, beyond which it goes without its fields */
	struct traza_printer printer;
	struct traza_text line;
};

static void traza_lister_cleanup(struct lister *lister)
{
	traza_printer_cleanup(&lister->printer);
	traza_text_cleanup(&lister->line);
}

/* NULL is null. */
static void add_spot(struct traza_text *out, const char *key, const struct traza_spot *spot)
{
	traza_api_key(out, key);
	if (spot)
		traza_text_printf(out, "\"%" PRId64 ".%" PRIu64 "\"", spot->time, spot->number);
	else
		traza_text_add(out, "null");
}

static struct traza_error *read_spot(struct traza_api_call *call, const char *name,
				     struct traza_spot *spot)
{
	const char *text;
	char *end;

	TRAZA_TRY(traza_api_need(call, name, &text));
	errno = 0;
	spot->time = strtoll(text, &end, 10);
	spot->number = end > text && *end == '.' ? strtoull(end + 1, &end, 10) : UINT64_MAX;
	if (errno || *end || spot->number > INT64_MAX)
		return traza_api_blame(
			call, name,
			traza_error_new(TRAZA_ERR_USAGE, "'%s' must be the id of an event", name));
	return NULL;
}

static bool is_hex(const struct traza_field_class *class)
{
	return traza_field_is_integer(class) && class->base == 16 && !class->mappings;
}

/* As JSON, but for what people read better otherwise. */
static void add_value(struct traza_text *line, const struct traza_value *value)
{
	const char *label = value->class->mappings ? traza_value_label(value, 0) : NULL;

	if (label && !traza_value_label(value, 1))
		traza_text_add(line, label);
	else
		traza_put_finish(line,
				 (is_hex(value->class) ? traza_put_text_value : traza_json_value)(
					 line, traza_put_start(line), value));
}

/* The printer has just decoded the event, here and in the next two. */
static void add_summary(struct lister *lister)
{
	const struct traza_value *payload = &lister->printer.fields.scopes[TRAZA_SCOPE_PAYLOAD];
	struct traza_text *line = &lister->line;

	traza_text_clear(line);
	for (uint32_t i = 0;
	     payload->class && i < payload->class->member_count && line->length <= MAX_TEXT_BYTES;
	     i++) {
		const struct traza_member *member = &payload->class->members[i];

		if (!traza_field_is_data(member->class))
			continue;
		traza_text_printf(line, "%s%s=", line->length ? " " : "", member->name);
		add_value(line, &payload->items[i]);
	}
	if (line->length > MAX_TEXT_BYTES) {
		for (line->length = MAX_TEXT_BYTES;
		     line->length && ((uint8_t)line->data[line->length] & 0xc0) == 0x80;)
			line->length--;
		traza_text_add(line, "…");
	}
	traza_api_string(&lister->call->out, "text", traza_text_string(line));
}

static void add_hex(struct lister *lister)
{
	const struct traza_value *payload = &lister->printer.fields.scopes[TRAZA_SCOPE_PAYLOAD];

	traza_text_add(&lister->call->out, ",\"hex\":[");
	for (uint32_t i = 0; payload->class && i < payload->class->member_count; i++) {
		if (is_hex(payload->class->members[i].class))
			traza_api_string(&lister->call->out, NULL, payload->class->members[i].name);
	}
	traza_text_add(&lister->call->out, "]");
}

/* For a trace with no thread in its events. Traza's own state dump says that it is of none. */
static struct traza_error *add_occupant(struct lister *lister, const struct traza_event *event)
{
	struct traza_origin origin = traza_event_origin(event, &lister->printer.fields);
	bool nobody = event->kind->trace->kernel && traza_kind_has_origin(event->kind);

	return origin.tid < 0 && !nobody && traza_event_has_time(event)
		       ? traza_api_occupant(lister->call, origin.cpu, event->time)
		       : NULL;
}

static struct traza_error *add_event(struct lister *lister, const struct traza_pager *pager)
{
	struct traza_event event = *pager->event;
	int64_t duration = pager->duration;
	struct traza_batch batch = { &event, &duration, 1 };
	struct traza_text *line = &lister->line;
	static const struct traza_print_options options;

	lister->printer.options = &options;
	traza_text_clear(line);
	TRAZA_TRY(traza_printer_print(&lister->printer, &traza_format_json, &batch, line));
	if (line->length <= lister->most_bytes) {
		traza_text_append(&lister->call->out, line->data, line->length - strlen("}\n"));
	} else {
		const char *fields =
			strstr(line->data, ",\"context\":{") ?: strstr(line->data, ",\"fields\":{");

		traza_text_append(&lister->call->out, line->data, (size_t)(fields - line->data));
		traza_text_add(&lister->call->out, ",\"fields\":{},\"cut\":true");
	}
	add_spot(&lister->call->out, "id", &pager->spot);
	add_summary(lister);
	TRAZA_TRY(add_occupant(lister, &event));
	traza_text_add(&lister->call->out, "}");
	return line->failed ? traza_error_nomem() : NULL;
}

/* One page of the table. */
struct page {
	struct traza_pass range;
	const struct traza_rules *rules;
	int64_t limit;
	struct traza_spot from;
	struct traza_spot before; /* it stops short of this */
	int64_t deadline;
	bool empty;

	bool disordered; /* time ran backward, and ids cannot find such events again */
	bool goes_on;
	struct traza_spot reached; /* if so, the last event that was looked at */
};

static struct traza_error *list_page(struct traza_api_call *call, struct page *page)
{
	TRAZA_AUTO(lister) struct lister lister = { call, MAX_LISTED_BYTES };
	TRAZA_AUTO(pager) struct traza_pager pager = { 0 };
	int64_t count = 0;

	TRAZA_TRY(traza_pager_open(&pager, call->exhibit->reader, page->rules, page->from,
				   page->range.end));
	for (uint64_t steps = 1;; steps++) {
		TRAZA_TRY(traza_pager_step(&pager));
		page->goes_on = pager.event;
		if (!pager.event || count == page->limit ||
		    traza_spot_compare(pager.spot, page->before) >= 0 ||
		    (steps % STEPS_FOR_A_LOOK == 0 && traza_pager_clock() > page->deadline))
			return NULL;
		page->reached = pager.spot;
		page->disordered |= pager.event->time < pager.spot.time;
		if (!pager.selected)
			continue;
		traza_api_key(&call->out, NULL);
		TRAZA_TRY(add_event(&lister, &pager));
		count++;
	}
}

/* The id after which comes the event at @spot. No event need have it. */
static struct traza_spot just_before(struct traza_spot spot)
{
	if (spot.number || spot.time == TRAZA_TIME_MIN)
		return (struct traza_spot){ spot.time, spot.number - (spot.number > 0) };
	return (struct traza_spot){ spot.time - 1, INT64_MAX };
}

/* Where the first and the last event of the range can be. Events with no time come before all. */
static int64_t floor_of(const struct traza_api_call *call, const struct page *page)
{
	return MAX(page->range.begin, call->exhibit->first);
}

static struct traza_error *plan_backward(struct traza_api_call *call, struct page *page,
					 const char *before)
{
	struct traza_exhibit *exhibit = call->exhibit;
	const struct traza_spot end = { MIN(page->range.end, exhibit->last), INT64_MAX };
	double events = MAX(traza_exhibit_count(exhibit, exhibit->first, exhibit->last), 1);
	double guess = (double)traza_time_between(exhibit->first, exhibit->last) / events * 4 *
		       (double)page->limit;

	if (strcmp(before, "end") != 0)
		TRAZA_TRY(read_spot(call, "before", &page->before));
	if (traza_spot_compare(page->before, end) > 0)
		page->before = end;

	const struct traza_look_back look = { exhibit->reader,
					      page->rules,
					      page->before,
					      floor_of(call, page),
					      (uint64_t)MIN(guess, 1e18),
					      (size_t)page->limit,
					      page->deadline };

	page->deadline = INT64_MAX;
	page->reached = just_before(page->before);
	TRAZA_TRY(traza_pager_look_back(&look, &page->from, &page->empty));
	page->goes_on = traza_spot_compare(page->before, end) < 0;
	return NULL;
}

static struct traza_error *plan_forward(struct traza_api_call *call, struct page *page)
{
	page->from.time = TRAZA_TIME_MIN;
	TRAZA_TRY(traza_api_integer(call, "from", INT64_MIN, INT64_MAX, &page->from.time));
	if (traza_api_text(call, "after")) {
		TRAZA_TRY(read_spot(call, "after", &page->from));
		page->from.number++;
	}
	if (page->from.time < page->range.begin)
		page->from = (struct traza_spot){ page->range.begin };
	page->empty = page->from.time > page->range.end;
	return NULL;
}

struct traza_error *traza_route_events(struct traza_api_call *call)
{
	struct page page = { .limit = DEFAULT_LIMIT,
			     .before = { TRAZA_TIME_MAX, INT64_MAX },
			     .deadline = traza_pager_clock() + PATIENCE_NS };
	const char *before = traza_api_text(call, "before");

	TRAZA_TRY(traza_api_pass(call, &page.range));
	TRAZA_TRY(traza_api_rules(call, &page.rules));
	TRAZA_TRY(traza_api_integer(call, "limit", 1, MAX_LIMIT, &page.limit));
	TRAZA_TRY(before ? plan_backward(call, &page, before) : plan_forward(call, &page));
	traza_text_add(&call->out, "{\"events\":[");
	if (!page.empty)
		TRAZA_TRY(list_page(call, &page));
	traza_text_add(&call->out, "]");

	bool has_earlier =
		traza_spot_compare(page.from, (struct traza_spot){ floor_of(call, &page) }) > 0;

	page.from.number = MIN(page.from.number, INT64_MAX);
	add_spot(&call->out, "previous", has_earlier ? &page.from : NULL);
	add_spot(&call->out, "next", page.goes_on ? &page.reached : NULL);
	traza_text_add(&call->out, page.disordered ? ",\"disordered\":true" : "");
	TRAZA_TRY(traza_api_warnings(call, page.rules));
	traza_text_add(&call->out, "}");
	return NULL;
}

static void add_stack(struct traza_text *out, const char *key, const struct traza_stack *stack)
{
	traza_api_key(out, key);
	traza_locks_json_open_stack(out, &(struct traza_locks_view){ 0 }, stack);
	traza_text_add(out, "}");
}

/* Under the exhibit's names_lock. */
static struct traza_error *add_lock(struct traza_api_call *call, const struct traza_event *event)
{
	struct traza_exhibit *exhibit = call->exhibit;
	struct traza_text *out = &call->out;
	struct traza_lock_wait wait;

	if (!exhibit->lock_names)
		TRAZA_TRY(traza_lock_names_new(exhibit->reader, &exhibit->lock_names));
	if (!traza_lock_names_is_wait(exhibit->lock_names, event))
		return NULL;
	TRAZA_TRY(traza_lock_names_wait(exhibit->lock_names, event, &wait));
	traza_text_printf(out, ",\"lock\":{\"wait_ns\":%" PRIu64, wait.wait_ns);
	traza_api_string(out, "name", wait.lock->name);
	traza_api_string(out, "kind", wait.lock->kind);
	traza_api_time(out, "begin_ts", wait.begin);
	traza_api_id(out, "holder_tid", wait.holder_tid ?: -1);
	traza_api_string(out, "holder_name", traza_api_thread_name(call, wait.holder_tid));
	add_stack(out, "waiter", wait.waiter);
	add_stack(out, "holder", wait.holder);
	traza_text_add(out, "}");
	return NULL;
}

struct traza_error *traza_route_event(struct traza_api_call *call)
{
	TRAZA_AUTO(lister) struct lister lister = { call, MAX_SHOWN_BYTES };
	TRAZA_AUTO(pager) struct traza_pager pager = { 0 };
	struct traza_exhibit *exhibit = call->exhibit;
	struct traza_error *err = NULL;
	struct traza_spot spot;

	TRAZA_TRY(read_spot(call, "id", &spot));
	TRAZA_TRY(traza_pager_open(&pager, exhibit->reader, traza_selection_rules(&call->selection),
				   spot, spot.time));
	TRAZA_TRY(traza_pager_step(&pager));
	if (!pager.event) {
		call->status = TRAZA_STATUS_NOT_FOUND;
		return traza_api_blame(call, "id",
				       traza_error_new(TRAZA_ERR_USAGE, "no event has this id"));
	}
	traza_text_add(&call->out, "{\"event\":");
	TRAZA_TRY(add_event(&lister, &pager));
	add_hex(&lister);
	if (exhibit->cast.actors[pager.event->kind->index].part == TRAZA_PLAYS_WAIT) {
		pthread_mutex_lock(&exhibit->names_lock);
		err = add_lock(call, pager.event);
		pthread_mutex_unlock(&exhibit->names_lock);
	}
	traza_text_add(&call->out, "}");
	return err;
}

struct traza_error *traza_api_event_at(struct traza_api_call *call, int64_t time, int64_t tid,
				       const char *name)
{
	TRAZA_AUTO(pager) struct traza_pager pager = { 0 };
	TRAZA_AUTO(fields) struct traza_fields fields = { 0 };
	struct traza_spot best = { 0 };
	int best_score = 0;

	TRAZA_TRY(traza_pager_open(&pager, call->exhibit->reader,
				   traza_selection_rules(&call->selection),
				   (struct traza_spot){ time }, time));
	for (;;) {
		TRAZA_TRY(traza_pager_step(&pager));
		if (!pager.event)
			break;
		TRAZA_TRY(traza_fields_decode(&fields, pager.event));

		const struct traza_actor *actor =
			&call->exhibit->cast.actors[pager.event->kind->index];
		int score = 1 + 4 * (traza_event_origin(pager.event, &fields).tid == tid) +
			    2 * (strstr(actor->name, name) != NULL) +
			    (actor->part != TRAZA_PLAYS_LEAVE);

		best = score > best_score ? pager.spot : best;
		best_score = MAX(best_score, score);
	}
	add_spot(&call->out, "event", best_score ? &best : NULL);
	return NULL;
}
