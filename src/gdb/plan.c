#include "gdb/plan.h"

#include <stdio.h>
#include <string.h>

#define PLACES_SHOWN 4

static struct traza_error *add_option(struct traza_run_plan *plan, const char *option,
				      const char *value)
{
	char *word;

	if (!traza_array_reserve(&plan->words, &plan->capacity, plan->count + 2, sizeof(word)) ||
	    asprintf(&word, "%s%s", option, value) < 0)
		return traza_error_nomem();
	plan->words[plan->count++] = word;
	return NULL;
}

/* The end of a scope is recorded only if its begin was, so the filter goes there. */
static struct traza_error *select_marker(struct traza_run_plan *plan,
					 const struct traza_probe *marker, const char *filter)
{
	TRAZA_TRY(add_option(plan, "-e", marker->name));
	if (marker->ends_scope) {
		TRAZA_AUTO(text) struct traza_text begin = { 0 };

		traza_text_printf(&begin, "%.*s_begin",
				  (int)(strlen(marker->name) - strlen("_end")), marker->name);
		TRAZA_TRY(begin.failed ? traza_error_nomem() : add_option(plan, "-e", begin.data));
	}
	return *filter ? add_option(plan, "--filter=", filter) : NULL;
}

static bool repeats_an_earlier(const struct traza_gdb_tracepoint *tracepoint, size_t index)
{
	for (size_t i = 0; i < index; i++) {
		if (traza_markers_alike(&tracepoint->catches[i].marker,
					&tracepoint->catches[index].marker))
			return true;
	}
	return false;
}

static bool catches(const struct traza_gdb_tracepoint *tracepoint, const struct traza_probe *marker)
{
	for (size_t i = 0; i < tracepoint->catch_count; i++) {
		const struct traza_probe *own = &tracepoint->catches[i].marker;

		if (own->address == marker->address)
			return true;
	}
	return false;
}

/* An event does not say which site wrote it. */
static void warn_of_twins(const struct traza_gdb_tracepoint *tracepoint,
			  const struct traza_probe *marker, struct traza_inferior *inferior,
			  struct traza_link *link)
{
	TRAZA_AUTO(text) struct traza_text places = { 0 };
	size_t count, twins = 0;
	const struct traza_probe *markers = traza_inferior_markers(inferior, &count);

	for (size_t i = 0; i < count; i++) {
		if (!traza_markers_alike(marker, &markers[i]) || catches(tracepoint, &markers[i]) ||
		    twins++ >= PLACES_SHOWN)
			continue;
		traza_text_add(&places, twins > 1 ? ", " : "");
		traza_marker_add_place(&places, &markers[i]);
	}
	if (twins > PLACES_SHOWN)
		traza_text_printf(&places, " and %zu more", twins - PLACES_SHOWN);
	if (twins > 0)
		traza_link_say(link, "  It also gets the %s of %s, which cannot be told apart.",
			       marker->name, traza_text_string(&places));
}

/* An event is one frame, of the first tracepoint that wants it. */
static void warn_of_shadow(const struct traza_gdb_tracepoints *all,
			   const struct traza_gdb_tracepoint *tracepoint,
			   const struct traza_probe *marker, struct traza_link *link)
{
	for (const struct traza_gdb_tracepoint *other = all->items; other < tracepoint; other++) {
		for (size_t i = 0; other->filter.length == 0 && i < other->catch_count; i++) {
			if (traza_markers_alike(marker, &other->catches[i].marker)) {
				traza_link_say(link, "  Those frames all go to tracepoint %d.",
					       other->number);
				return;
			}
		}
	}
}

static void announce(const struct traza_gdb_tracepoint *tracepoint,
		     const struct traza_probe *marker, struct traza_link *link)
{
	TRAZA_AUTO(text) struct traza_text line = { 0 };

	traza_text_printf(&line, "Tracepoint %d records %s at ", tracepoint->number, marker->name);
	traza_marker_add_place(&line, marker);
	if (tracepoint->filter.length > 0 && !marker->ends_scope)
		traza_text_printf(&line, ", where its fields pass %s", tracepoint->filter.data);
	traza_link_say(link, "%s.", traza_text_string(&line));
}

static struct traza_error *resolve_all(struct traza_gdb_tracepoints *tracepoints,
				       struct traza_inferior *inferior, struct traza_link *link)
{
	bool any = false;

	for (size_t i = 0; i < tracepoints->count; i++) {
		struct traza_gdb_tracepoint *tracepoint = &tracepoints->items[i];

		if (!tracepoint->enabled)
			continue;
		any = true;
		traza_link_keep_alive(link);

		struct traza_error *err = traza_gdb_tracepoint_resolve(tracepoint, inferior);

		if (!err)
			err = traza_gdb_tracepoint_translate(tracepoint);
		if (err)
			return traza_error_wrap(err, "tracepoint %d", tracepoint->number);
	}
	return any ? NULL
		   : traza_error_new(TRAZA_ERR_USAGE, "no enabled tracepoint has an address");
}

struct traza_error *traza_run_plan_make(struct traza_run_plan *plan,
					struct traza_gdb_tracepoints *tracepoints,
					struct traza_inferior *inferior, const char *filter,
					struct traza_link *link)
{
	TRAZA_AUTO(selection) struct traza_selection common = { 0 };

	TRAZA_TRY(resolve_all(tracepoints, inferior, link));
	if (*filter) {
		TRAZA_TRY(traza_selection_filter(&common, filter));
		TRAZA_TRY(add_option(plan, "--filter=", filter));
	}
	for (size_t i = 0; i < tracepoints->count; i++) {
		const struct traza_gdb_tracepoint *tracepoint = &tracepoints->items[i];

		for (size_t k = 0; k < tracepoint->catch_count; k++) {
			const struct traza_probe *marker = &tracepoint->catches[k].marker;

			if (repeats_an_earlier(tracepoint, k))
				continue;
			TRAZA_TRY(select_marker(plan, marker,
						traza_text_string(&tracepoint->filter)));
			announce(tracepoint, marker, link);
			warn_of_twins(tracepoint, marker, inferior, link);
			warn_of_shadow(tracepoints, tracepoint, marker, link);
			if (!marker->ends_scope && marker->fields &&
			    !traza_marker_serves(marker, traza_selection_rules(&common),
						 UINT32_MAX))
				traza_link_say(
					link,
					"  None will pass the filter %s: its fields are (%s).",
					filter, marker->fields);
		}
		if (tracepoint->enabled && tracepoint->collects_more)
			traza_link_say(
				link,
				"  Only $_sdata is collected; its other actions are not done.");
	}
	return NULL;
}

void traza_run_plan_cleanup(struct traza_run_plan *plan)
{
	for (size_t i = 0; i < plan->count; i++)
		free(plan->words[i]);
	free(plan->words);
}
