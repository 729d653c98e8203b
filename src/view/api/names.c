/* The routes that tell what can be typed: the names of events, fields and scopes. */
#include <ctype.h>
#include <string.h>

#include "analysis/matcher.h"
#include "output/json.h"
#include "view/api/call.h"

#define MAX_COMPLETIONS 50
#define MAX_PATH_DEPTH 4
#define MAX_FIELDS 256 /* of one event */

/* Different texts, in no order until they are sorted. Start from { 0 }. */
struct words {
	struct traza_arena *arena;
	struct traza_table seen;
	struct word {
		const char *text;
		const char *kind;
		const struct traza_kind *event;
		bool numeric;
		bool leads; /* it starts with what was typed */
	} * items;
	size_t count, capacity;
	bool failed;
};

static void traza_words_cleanup(struct words *words)
{
	traza_table_cleanup(&words->seen);
	traza_arena_free(words->arena);
	free(words->items);
}

static void add_word(struct words *words, struct word word, size_t length)
{
	if (words->failed || traza_table_get(&words->seen, NULL, word.text, length))
		return;
	words->arena = words->arena ?: traza_arena_new();
	word.text = words->arena ? traza_arena_string(words->arena, word.text, length) : NULL;

	void **place = word.text ? traza_table_put(&words->seen, NULL, word.text, length) : NULL;

	words->failed = !place || !traza_array_reserve(&words->items, &words->capacity,
						       words->count + 1, sizeof(word));
	if (words->failed)
		return;
	*place = words;
	words->items[words->count++] = word;
}

static int compare_words(const void *left, const void *right)
{
	const struct word *a = left;
	const struct word *b = right;

	return TRAZA_COMPARE(b->leads, a->leads) ?: strcmp(a->text, b->text);
}

static struct traza_error *sort_words(struct words *words)
{
	if (words->count)
		qsort(words->items, words->count, sizeof(*words->items), compare_words);
	return words->failed ? traza_error_nomem() : NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_PATH_DEPTH bounds it. */
static void add_members(struct words *words, const struct traza_field_class *class,
			const char *prefix, int depth, size_t *room)
{
	for (uint32_t i = 0; class && i < class->member_count && *room; i++) {
		const struct traza_member *member = &class->members[i];
		TRAZA_AUTO(text) struct traza_text path = { 0 };

		if (!traza_field_is_data(member->class))
			continue;
		--*room;
		traza_text_printf(&path, "%s%s%s", prefix, depth ? "." : "", member->name);
		if (member->class->kind == TRAZA_FIELD_STRUCT && depth < MAX_PATH_DEPTH)
			add_members(words, member->class, traza_text_string(&path), depth + 1,
				    room);
		else
			add_word(words,
				 (struct word){ traza_text_string(&path), "field",
						.numeric =
							member->class->kind <= TRAZA_FIELD_VARINT },
				 path.length);
	}
}

static void add_fields(struct words *words, const struct traza_kind *kind)
{
	size_t room = MAX_FIELDS;

	for (int scope = TRAZA_SCOPE_PAYLOAD; scope >= TRAZA_SCOPE_COMMON_CONTEXT; scope--)
		add_members(words, traza_model_scope(kind->trace->model, kind->class, scope), "", 0,
			    &room);
}

static struct traza_error *add_event(struct traza_text *out, const struct traza_kind *kind)
{
	TRAZA_AUTO(words) struct words fields = { 0 };

	add_fields(&fields, kind);
	TRAZA_NEED(!fields.failed);
	traza_api_key(out, NULL);
	traza_text_add(out, "{");
	traza_api_string(out, "name", kind->name);
	traza_text_add(out, ",\"fields\":[");
	for (size_t i = 0; i < fields.count; i++) {
		traza_text_add(out, i ? ",{" : "{");
		traza_api_string(out, "name", fields.items[i].text);
		traza_text_printf(out, ",\"numeric\":%s}",
				  fields.items[i].numeric ? "true" : "false");
	}
	traza_text_add(out, "]}");
	return NULL;
}

static const char *scope_of(const struct traza_cast *cast, const struct traza_kind *kind)
{
	const struct traza_actor *actor = &cast->actors[kind->index];

	return actor->part == TRAZA_PLAYS_ENTER || actor->part == TRAZA_PLAYS_KEYED
		       ? actor->name
		       : traza_kind_entered_call(kind);
}

struct traza_error *traza_route_names(struct traza_api_call *call)
{
	TRAZA_AUTO(words) struct words events = { 0 };
	TRAZA_AUTO(words) struct words scopes = { 0 };
	const struct traza_kind *kind;

	for (size_t i = 0; (kind = traza_reader_kind(call->exhibit->reader, i)); i++) {
		const char *scope = scope_of(&call->exhibit->cast, kind);

		add_word(&events, (struct word){ kind->name, .event = kind }, strlen(kind->name));
		if (scope)
			add_word(&scopes,
				 (struct word){ scope, .leads = !traza_kind_entered_call(kind) },
				 strlen(scope));
	}
	TRAZA_TRY(sort_words(&events));
	TRAZA_TRY(sort_words(&scopes));
	traza_text_add(&call->out, "{\"events\":[");
	for (size_t i = 0; i < events.count; i++)
		TRAZA_TRY(add_event(&call->out, events.items[i].event));
	traza_text_add(&call->out, "],\"scopes\":[");
	for (size_t i = 0; i < scopes.count; i++)
		traza_api_string(&call->out, NULL, scopes.items[i].text);
	traza_text_add(&call->out, "]}");
	return NULL;
}

static void offer_selectors(struct words *words, const struct traza_exhibit *exhibit, bool prefixed)
{
	const struct traza_kind *kind;

	for (size_t i = 0; exhibit && (kind = traza_reader_kind(exhibit->reader, i)); i++) {
		const struct traza_actor *actor = &exhibit->cast.actors[i];
		const char *colon = strchr(kind->name, ':');
		TRAZA_AUTO(text) struct traza_text text = { 0 };

		if (traza_kind_pairing(kind) && actor->name != kind->name)
			add_word(words, (struct word){ actor->name, "scope" }, strlen(actor->name));
		traza_text_printf(&text, "%s%s",
				  prefixed && kind->trace->kernel && !colon ? "kernel:" : "",
				  kind->name);
		add_word(words, (struct word){ traza_text_string(&text), "event" }, text.length);
		traza_text_clear(&text);
		if (colon)
			traza_text_printf(&text, "%.*s:*", (int)(colon - kind->name), kind->name);
		else if (kind->trace->kernel)
			traza_text_add(&text, "kernel:*");
		if (text.length)
			add_word(words, (struct word){ text.data, "group" }, text.length);
	}
}

static void offer_operands(struct words *words, const struct traza_api_call *call)
{
	static const char *const variables[] = { "$name", "$pid",   "$tid",	"$comm",
						 "$cpu",  "$level", "$duration" };
	TRAZA_AUTO(selection) struct traza_selection selection = { 0 };
	const char *select = traza_api_text(call, "select");
	const struct traza_kind *kind;

	/* Selectors that are only half typed narrow nothing. */
	if (select)
		traza_error_free(traza_selection_include(&selection, select));
	for (size_t i = 0; i < TRAZA_COUNT(variables); i++)
		add_word(words, (struct word){ variables[i], "variable" }, strlen(variables[i]));
	for (size_t i = 0; call->exhibit && (kind = traza_reader_kind(call->exhibit->reader, i));
	     i++) {
		if (traza_rules_may_take(traza_selection_rules(&selection), kind))
			add_fields(words, kind);
	}
}

static bool is_continuation(char byte)
{
	return ((uint8_t)byte & 0xc0) == 0x80;
}

/* The word that ends at the character *@at, which becomes the one at which it starts. */
static char *word_before(const char *text, bool filter, int64_t *at)
{
	const char *end = text;
	int64_t count = 0;

	for (; *end && (count < *at || is_continuation(*end)); end++)
		count += !is_continuation(*end);

	const char *start = end;

	while (start > text && (filter ? isalnum((uint8_t)start[-1]) || strchr("_.$", start[-1])
				       : !strchr(", ", start[-1])))
		count -= !is_continuation(*--start);
	*at = count;
	return strndup(start, (size_t)(end - start));
}

static struct traza_error *keep_matches(struct words *words, const char *typed)
{
	size_t kept = 0;

	for (size_t i = 0; i < words->count; i++) {
		const char *found = strcasestr(words->items[i].text, typed);

		words->items[i].leads = found == words->items[i].text;
		if (found)
			words->items[kept++] = words->items[i];
	}
	words->count = kept;
	return sort_words(words);
}

static void add_problem(struct traza_api_call *call, const char *text, bool filter)
{
	TRAZA_AUTO(error)
	struct traza_error *err =
		traza_api_select(call, filter ? NULL : text, NULL, filter ? text : NULL);

	traza_api_key(&call->out, "problem");
	if (err)
		traza_api_error(&call->out, err, call->parameter);
	else
		traza_text_add(&call->out, "null");
}

struct traza_error *traza_route_complete(struct traza_api_call *call)
{
	TRAZA_AUTO(words) struct words words = { 0 };
	const char *text = traza_api_text(call, "text") ?: "";
	struct traza_text *out = &call->out;
	int64_t at = INT32_MAX;
	int filter = 0;

	TRAZA_TRY(traza_api_choice(call, "kind", (const char *const[]){ "select", "filter", NULL },
				   &filter));
	TRAZA_TRY(traza_api_integer(call, "at", 0, INT32_MAX, &at));

	TRAZA_AUTO(heap) char *typed = word_before(text, filter, &at);

	TRAZA_NEED(typed);
	if (filter)
		offer_operands(&words, call);
	else
		offer_selectors(&words, call->exhibit,
				strncmp(typed, "kernel:", strlen("kernel:")) == 0);
	TRAZA_TRY(keep_matches(&words, typed));
	traza_text_printf(out, "{\"from\":%" PRId64 ",\"more\":%s,\"items\":[", at,
			  words.count > MAX_COMPLETIONS ? "true" : "false");
	for (size_t i = 0; i < MIN(words.count, MAX_COMPLETIONS); i++) {
		traza_text_add(out, i ? ",{" : "{");
		traza_api_string(out, "text", words.items[i].text);
		traza_api_string(out, "kind", words.items[i].kind);
		traza_text_add(out, "}");
	}
	traza_text_add(out, "]");
	add_problem(call, text, filter);
	traza_text_add(out, "}");
	return NULL;
}
