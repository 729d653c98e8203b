/* Reads the parameters of a request, and writes the parts that answers share. */
#include "view/api/call.h"

#include <errno.h>
#include <string.h>

#include "analysis/matcher.h"

#define DEFAULT_WIDTH 1000

const char *traza_api_text(const struct traza_api_call *call, const char *name)
{
	const char *text = call->look_up(call->context, name);

	return text && *text ? text : NULL;
}

struct traza_error *traza_api_blame(struct traza_api_call *call, const char *name,
				    struct traza_error *err)
{
	if (err)
		call->parameter = name;
	return err;
}

struct traza_error *traza_api_need(struct traza_api_call *call, const char *name, const char **out)
{
	*out = traza_api_text(call, name);
	if (*out)
		return NULL;
	call->parameter = name;
	return traza_error_new(TRAZA_ERR_USAGE, "'%s' is needed", name);
}

struct traza_error *traza_api_integer(struct traza_api_call *call, const char *name, int64_t least,
				      int64_t most, int64_t *out)
{
	const char *text = traza_api_text(call, name);
	char *end;

	if (!text)
		return NULL;
	errno = 0;

	int64_t number = strtoll(text, &end, 10);

	if (errno || *end)
		return traza_api_blame(call, name,
				       traza_error_new(TRAZA_ERR_USAGE,
						       "'%s' must be a whole number of 64 bits",
						       name));
	if (number < least || number > most)
		return traza_api_blame(call, name,
				       traza_error_new(TRAZA_ERR_USAGE,
						       "'%s' goes from %" PRId64 " to %" PRId64,
						       name, least, most));
	*out = number;
	return NULL;
}

struct traza_error *traza_api_choice(struct traza_api_call *call, const char *name,
				     const char *const *choices, int *out)
{
	TRAZA_AUTO(text) struct traza_text list = { 0 };
	const char *text = traza_api_text(call, name);

	for (int i = 0; text && choices[i]; i++) {
		if (strcmp(text, choices[i]) == 0) {
			*out = i;
			return NULL;
		}
		traza_text_printf(&list, "%s%s", i ? ", " : "", choices[i]);
	}
	if (!text)
		return NULL;
	return traza_api_blame(call, name,
			       traza_error_new(TRAZA_ERR_USAGE, "'%s' is one of %s", name,
					       traza_text_string(&list)));
}

static struct traza_error *read_range(struct traza_api_call *call, int64_t *begin, int64_t *end)
{
	TRAZA_TRY(traza_api_integer(call, "begin", INT64_MIN, INT64_MAX, begin));
	TRAZA_TRY(traza_api_integer(call, "end", INT64_MIN, INT64_MAX, end));
	if (*begin > *end)
		return traza_api_blame(call, "begin",
				       traza_error_new(TRAZA_ERR_USAGE, "'begin' is after 'end'"));
	return NULL;
}

struct traza_error *traza_api_pass(struct traza_api_call *call, struct traza_pass *out)
{
	*out = TRAZA_PASS_ALL;
	return read_range(call, &out->begin, &out->end);
}

struct traza_error *traza_api_axis(struct traza_api_call *call, struct traza_axis *out)
{
	int64_t begin = call->exhibit->first;
	int64_t end = call->exhibit->last;
	int64_t width = DEFAULT_WIDTH;

	TRAZA_TRY(read_range(call, &begin, &end));
	TRAZA_TRY(traza_api_integer(call, "width", 1, TRAZA_MAX_WIDTH, &width));
	*out = traza_axis_make(begin, end, (uint32_t)width);
	return NULL;
}

struct traza_error *traza_api_select(struct traza_api_call *call, const char *select,
				     const char *exclude, const char *filter)
{
	if (filter && *filter)
		TRAZA_TRY(traza_api_blame(call, "filter",
					  traza_selection_filter(&call->selection, filter)));
	if (select && *select)
		TRAZA_TRY(traza_api_blame(call, "select",
					  traza_selection_include(&call->selection, select)));
	if (exclude && *exclude)
		TRAZA_TRY(traza_api_blame(call, "exclude",
					  traza_selection_exclude(&call->selection, exclude)));
	return NULL;
}

struct traza_error *traza_api_rules(struct traza_api_call *call, const struct traza_rules **out)
{
	TRAZA_TRY(traza_api_select(call, traza_api_text(call, "select"),
				   traza_api_text(call, "exclude"),
				   traza_api_text(call, "filter")));
	*out = traza_selection_rules(&call->selection);
	return NULL;
}

struct traza_error *traza_api_walked(struct traza_api_call *call, struct traza_error *err)
{
	if (!err || traza_error_kind(err) != TRAZA_ERR_CORRUPT)
		return err;
	traza_depot_forget(&call->viewer->depot, &call->exhibit->key);
	traza_error_free(traza_viewer_show(call->viewer, call->now.holding));
	call->status = TRAZA_STATUS_CONFLICT;
	return traza_error_hint(err, "They are being built again.");
}

void traza_api_key(struct traza_text *out, const char *key)
{
	if (out->length && !strchr("[{", out->data[out->length - 1]))
		traza_text_add(out, ",");
	if (key)
		traza_text_printf(out, "\"%s\":", key);
}

void traza_api_string(struct traza_text *out, const char *key, const char *text)
{
	traza_api_key(out, key);
	if (text)
		traza_render_json_string(out, text);
	else
		traza_text_add(out, "null");
}

void traza_api_time(struct traza_text *out, const char *key, int64_t time)
{
	traza_api_key(out, key);
	if (time == TRAZA_TIME_MIN)
		traza_text_add(out, "null");
	else
		traza_text_printf(out, "\"%" PRId64 "\"", time);
}

void traza_api_id(struct traza_text *out, const char *key, int64_t id)
{
	traza_api_key(out, key);
	if (id < 0)
		traza_text_add(out, "null");
	else
		traza_text_printf(out, "%" PRId64, id);
}

void traza_api_open_range(struct traza_text *out, int64_t begin, int64_t end)
{
	traza_text_add(out, "{");
	traza_api_time(out, "begin_ts", begin);
	traza_api_time(out, "end_ts", end);
}

void traza_api_error(struct traza_text *out, const struct traza_error *err, const char *parameter)
{
	TRAZA_AUTO(heap) char *copy = strdup(traza_error_message(err));
	size_t column = traza_error_column(err);
	char *rest = copy;

	traza_text_add(out, "{");
	traza_api_string(out, "error", strsep(&rest, "\n") ?: "out of memory");
	if (parameter)
		traza_api_string(out, "parameter", parameter);
	if (column) {
		traza_api_id(out, "column", (int64_t)column);
		/* The text with its caret, and advice on a shell's quotes, are for a terminal. */
		strsep(&rest, "\n");
		strsep(&rest, "\n");
		rest = rest && strstr(rest, "the shell") ? NULL : rest;
	}
	if (rest)
		traza_api_string(out, "hint", rest);
	traza_text_add(out, "}");
}

struct traza_error *traza_api_warnings(struct traza_api_call *call, const struct traza_rules *rules)
{
	TRAZA_AUTO(audit) struct traza_audit *audit = NULL;

	traza_text_add(&call->out, ",\"warnings\":[");
	if (rules->count)
		TRAZA_TRY(traza_rules_audit(rules, call->exhibit->reader, &audit));
	for (const char *warning; audit && (warning = traza_audit_next_warning(audit));)
		traza_api_string(&call->out, NULL, warning);
	traza_text_add(&call->out, "]");
	return NULL;
}

void traza_api_lacks(struct traza_api_call *call, const char *key, unsigned int families)
{
	static const struct {
		unsigned int family;
		const char *what, *option;
		const char *events; /* NULL for the kernel's */
	} lacks[] = {
		{ TRAZA_SAW_SCOPES, "scopes", "", "traza_scope() or traza_begin()" },
		{ TRAZA_SAW_LOCKS, "lock waits", "--locks", "traza:lock_wait" },
		{ TRAZA_SAW_SWITCHES, "thread states and CPU use", "-k" },
		{ TRAZA_SAW_WAKEUPS, "wake-ups", "-k" },
		{ TRAZA_SAW_SYSCALLS, "system calls", "-k" },
		{ TRAZA_SAW_IRQS, "interrupts", "-k -a" },
		{ TRAZA_SAW_SOFTIRQS, "softirqs", "-k -a" },
		{ TRAZA_SAW_ISSUES, "block requests", "-k" },
	};
	const struct traza_cast *cast = &call->exhibit->cast;
	struct traza_text *out = &call->out;

	families &= ~(cast->declared | (cast->has_scopes ? TRAZA_SAW_SCOPES : 0) |
		      (cast->has_locks ? TRAZA_SAW_LOCKS : 0));
	traza_api_key(out, key);
	traza_text_add(out, "[");
	for (size_t i = 0; i < TRAZA_COUNT(lacks); i++) {
		if (!(families & lacks[i].family))
			continue;
		traza_api_key(out, NULL);
		traza_text_add(out, "{");
		traza_api_string(out, "what", lacks[i].what);
		traza_api_string(out, "events",
				 lacks[i].events ?: traza_evidence_selector(lacks[i].family));
		traza_api_string(out, "option", lacks[i].option);
		traza_text_add(out, "}");
	}
	traza_text_add(out, "]");
}

void traza_api_call_cleanup(struct traza_api_call *call)
{
	traza_text_cleanup(&call->out);
	traza_exhibit_free(call->now.exhibit);
	json_object_put(call->body);
	traza_selection_cleanup(&call->selection);
}
