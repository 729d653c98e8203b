/* The kernel's events, for traza list -k. Only the formats of those that are selected are read. */
#include <string.h>

#include "cli/console.h"
#include "cli/listing.h"
#include "kernel/dynprobe.h"
#include "kernel/kevent.h"
#include "kernel/tracefs.h"
#include "select/layout.h"
#include "symbols/parameters.h"

/* Beside what selects it for a recording, its bare name will do, as it does in a trace. */
static bool selects(void *context, const struct traza_selector *selector)
{
	const struct traza_tracepoint *point = context;

	if (selector->kind == TRAZA_SELECTOR_KERNEL)
		return traza_tracepoint_matches(point, selector);
	return traza_selector_matches(selector, &(struct traza_subject){ .name = point->name });
}

static void add_type(struct traza_text *out, const struct traza_kfield *field)
{
	if (field->kind == TRAZA_KFIELD_TEXT || field->style == TRAZA_KFIELD_BOOL)
		traza_text_add(out, field->kind == TRAZA_KFIELD_TEXT ? "string" : "bool");
	else
		traza_text_printf(out, "%s%c%u", field->style == TRAZA_KFIELD_HEX ? "hex " : "",
				  field->is_signed ? 'i' : 'u', 8U * field->width);
	if (field->kind == TRAZA_KFIELD_ARRAY && field->place == TRAZA_KFIELD_FIXED)
		traza_text_printf(out, "[%u]", field->size / field->width);
	else if (field->kind == TRAZA_KFIELD_ARRAY)
		traza_text_add(out, "[]");
}

static struct traza_error *add_event(struct traza_listing *listing, const struct traza_rules *rules,
				     int tracefs, struct traza_tracepoint *point)
{
	const struct traza_subject subject = { point->name, true, TRAZA_LEVEL_UNKNOWN,
					       .context = point, .selects = selects };
	TRAZA_AUTO(kevent) struct traza_kevent *event = NULL;
	TRAZA_AUTO(text) struct traza_text strings = { 0 };

	if (traza_rules_take_name(rules, &subject)) {
		TRAZA_AUTO(error)
		struct traza_error *err =
			traza_kevent_load(tracefs, point->group, point->event, &event);

		if (err) {
			traza_console_warn("%s", traza_error_message(err));
			return NULL;
		}
	}
	traza_text_printf(&strings, "kernel:%s%c%s%c", point->name, 0, point->group, 0);
	for (size_t i = 0; event && i < event->field_count; i++) {
		traza_text_append(&strings, event->fields[i].name,
				  strlen(event->fields[i].name) + 1);
		add_type(&strings, &event->fields[i]);
		traza_text_append(&strings, "", 1);
	}
	return traza_listing_add(listing, &subject, &strings, event ? event->field_count : 0);
}

static struct traza_error *add_tracepoints(struct traza_listing *listing,
					   const struct traza_rules *rules)
{
	TRAZA_AUTO(fd) int tracefs = -1;

	TRAZA_TRY(traza_tracefs_open(&tracefs));

	TRAZA_AUTO(tracepoints) struct traza_tracepoints points = { tracefs };
	const char *all = "kernel:*";
	struct traza_selector selector;

	traza_selector_next(&all, &selector);
	TRAZA_TRY(traza_tracepoints_find(&points, &selector));
	for (size_t i = 0; i < points.count; i++)
		TRAZA_TRY(add_event(listing, rules, tracefs, &points.items[i]));
	return NULL;
}

static struct traza_error *add_probe(struct traza_listing *listing,
				     const struct traza_dynprobe *probe)
{
	const struct traza_subject subject = { probe->name, false, TRAZA_LEVEL_UNKNOWN };
	TRAZA_AUTO(text) struct traza_text strings = { 0 };

	traza_text_printf(&strings, "%s%c%s%c", probe->name, 0, probe->path ?: "kernel", 0);
	for (size_t i = 0; i < probe->field_count; i++)
		traza_text_printf(&strings, "%s%c%s%c", probe->fields[i].name, 0,
				  traza_argument_type_name(&probe->fields[i]), 0);
	return traza_listing_add(listing, &subject, &strings, probe->field_count);
}

static struct traza_error *add_probes(struct traza_listing *listing,
				      const struct traza_rules *rules, pid_t pid)
{
	TRAZA_AUTO(dynprobes) struct traza_dynprobes probes = { .pid = pid };

	TRAZA_TRY(traza_dynprobes_resolve_rules(&probes, rules));
	traza_audit_pass(traza_listing_facts(listing).audit, TRAZA_SELECTOR_PROBES);
	for (char *rest = probes.notes.data; rest && *rest;)
		traza_console_warn("%s", strsep(&rest, "\n"));
	for (size_t i = 0; i < probes.count; i++)
		TRAZA_TRY(add_probe(listing, &probes.items[i]));
	return NULL;
}

static unsigned int included_kinds(const struct traza_rules *rules)
{
	unsigned int kinds = 0;

	TRAZA_EACH_RULE(rule, rules) {
		const char *rest =
			rule->action == TRAZA_RULE_INCLUDE ? traza_rule_text(rule) : NULL;

		for (struct traza_selector selector; traza_selector_next(&rest, &selector);)
			kinds |= selector.kind;
	}
	return kinds;
}

struct traza_error *traza_listing_add_kernel(struct traza_listing *listing,
					     const struct traza_rules *rules, pid_t pid)
{
	if (included_kinds(rules) & ~TRAZA_SELECTOR_PROBES)
		TRAZA_TRY(add_tracepoints(listing, rules));
	return add_probes(listing, rules, pid);
}
