#include "live/names.h"

#include <string.h>

#include "base/nearest.h"
#include "kernel/dynprobe.h"
#include "kernel/kevent.h"
#include "kernel/tracefs.h"
#include "record/maps.h"
#include "record/summary.h"
#include "select/audit.h"

/* -1 where it is not to be had: a way then says why. */
static int open_tracefs(void)
{
	int tracefs = -1;

	traza_error_free(traza_tracefs_open(&tracefs));
	return tracefs;
}

static struct traza_error *find_tracepoints(struct traza_tracepoints *points, const char *list)
{
	for (struct traza_selector selector; traza_selector_next(&list, &selector);) {
		if (selector.kind == TRAZA_SELECTOR_KERNEL)
			TRAZA_TRY(traza_tracepoints_find(points, &selector));
	}
	return NULL;
}

static bool has_probes(const struct traza_live_target *target, const char *list)
{
	TRAZA_AUTO(dynprobes)
	struct traza_dynprobes probes = { .pid = target->pid, .command = target->program };
	TRAZA_AUTO(error) struct traza_error *err = NULL;

	for (struct traza_selector selector; !err && traza_selector_next(&list, &selector);)
		err = traza_dynprobes_resolve(&probes, &selector);
	return !err;
}

static struct traza_error *fit_probes(struct traza_question *question,
				      const struct traza_live_target *target)
{
	bool exists = true;

	for (size_t i = 0; exists; i++) {
		TRAZA_TRY(traza_question_respell(question, i, &exists));
		if (question->shape == TRAZA_SHAPE_SCOPE &&
		    has_probes(target, question->sides[0].selectors) &&
		    has_probes(target, question->sides[1].selectors))
			return NULL;
	}
	if (has_probes(target, question->operand))
		TRAZA_TRY(traza_question_refuse_lone(question, question->operand));
	return traza_question_respell(question, 0, &exists);
}

static struct traza_error *fit_tracepoints(struct traza_question *question)
{
	TRAZA_AUTO(fd) int tracefs = open_tracefs();
	TRAZA_AUTO(tracepoints) struct traza_tracepoints points = { tracefs };
	bool exists = tracefs >= 0;

	for (size_t i = 0; exists; i++) {
		TRAZA_TRY(traza_question_respell(question, i, &exists));

		TRAZA_AUTO(error)
		struct traza_error *err =
			find_tracepoints(&points, question->sides[0].selectors)
				?: find_tracepoints(&points, question->sides[1].selectors);

		if (!err)
			return NULL;
	}
	if (tracefs >= 0) {
		TRAZA_AUTO(error)
		struct traza_error *err = find_tracepoints(&points, question->operand);

		if (!err)
			TRAZA_TRY(traza_question_refuse_lone(question, question->operand));
	}
	return traza_question_respell(question, 0, &exists);
}

struct traza_error *traza_live_fit(struct traza_question *question,
				   const struct traza_live_target *target)
{
	if (question->shape != TRAZA_SHAPE_SCOPE || !question->operand)
		return NULL;
	if (question->sides[0].kinds == TRAZA_SELECTOR_USDT)
		return fit_probes(question, target);
	return question->sides[0].kinds == TRAZA_SELECTOR_KERNEL ? fit_tracepoints(question) : NULL;
}

struct traza_error *traza_live_name_plainly(const struct traza_side *side,
					    struct traza_selection *selection)
{
	bool grouped = (side->kinds & TRAZA_SELECTOR_KERNEL) && strchr(side->selectors, '/');
	TRAZA_AUTO(fd) int tracefs = grouped ? open_tracefs() : -1;
	TRAZA_AUTO(tracepoints) struct traza_tracepoints points = { tracefs };
	TRAZA_AUTO(text) struct traza_text list = { 0 };

	TRAZA_TRY(tracefs < 0 ? NULL : find_tracepoints(&points, side->selectors));
	traza_text_add(&list, side->selectors);
	for (size_t i = 0; i < points.count; i++)
		traza_text_printf(&list, ",%s", points.items[i].name);
	TRAZA_TRY(list.failed ? traza_error_nomem()
			      : traza_selection_include(selection, list.data));
	return traza_side_add_excludes(side, selection);
}

/* A file that cannot be read only leaves less to be known. */
static void read_sites(struct traza_sites *sites, const struct traza_live_target *target)
{
	TRAZA_AUTO(mapped_files) struct traza_mapped_files files = { 0 };

	if (target->kind == TRAZA_LIVE_COMMAND)
		traza_error_free(traza_sites_read_with_libraries(sites, target->program));
	else if (target->kind == TRAZA_LIVE_PROCESS)
		traza_error_free(traza_maps_list_files(target->pid, &files));
	for (size_t i = 0; i < files.count; i++)
		traza_error_free(traza_sites_read(sites, files.items[i].path));
}

static bool has_any(const struct traza_sites *sites, const char *selectors)
{
	for (size_t i = 0; i < sites->count; i++) {
		if (traza_selector_list_matches(selectors,
						&(struct traza_subject){ sites->classes[i]->name }))
			return true;
	}
	return false;
}

bool traza_live_mixes_tracers(const struct traza_question *question,
			      const struct traza_live_target *target)
{
	TRAZA_AUTO(sites) struct traza_sites sites = { 0 };
	bool found[2] = { false };

	read_sites(&sites, target);
	for (size_t i = 0; i < sites.count; i++) {
		const struct traza_subject subject = { sites.classes[i]->name };

		for (size_t half = 0; half < traza_question_side_count(question); half++)
			found[sites.classes[i]->is_packed != 0] |= traza_selector_list_matches(
				question->sides[half].selectors, &subject);
	}
	return found[0] && found[1];
}

static struct traza_error *check_scope(const struct traza_question *question,
				       const struct traza_sites *sites)
{
	if (has_any(sites, question->sides[TRAZA_HALF_BEGIN].selectors))
		return NULL;
	for (size_t i = 0; i < sites->count; i++)
		TRAZA_TRY(traza_question_refuse_lone(question, sites->classes[i]->name));
	return NULL;
}

/*
 * Whether @name is among @sites, or a slip for one that is. Any other may belong to a plug-in or to
 * a child.
 */
static bool is_within(const struct traza_sites *sites, const char *name)
{
	struct traza_nearest nearest = TRAZA_NEAREST(name);

	if (has_any(sites, name))
		return true;
	for (size_t i = 0; i < sites->count; i++)
		traza_nearest_offer(&nearest, sites->classes[i]->name);
	return !strpbrk(name, "*?") && traza_nearest_likely(&nearest);
}

/* Clears *@known unless all events of programs that @list names can be judged by @sites. */
static struct traza_error *judge_names(const struct traza_sites *sites, const char *list,
				       bool *known)
{
	for (struct traza_selector selector; traza_selector_next(&list, &selector);) {
		if (selector.kind != TRAZA_SELECTOR_NAME)
			continue;

		TRAZA_AUTO(heap) char *name = strndup(selector.text, selector.length);

		if (!name)
			return traza_error_nomem();
		if (!strpbrk(name, ":*?"))
			return traza_error_new(
				TRAZA_ERR_USAGE,
				"a program's event is PROVIDER:NAME; for the kernel's, "
				"write kernel:%s",
				name);
		*known &= is_within(sites, name);
	}
	return NULL;
}

static void offer_tracepoint(struct traza_audit *audit, int tracefs,
			     const struct traza_tracepoint *point)
{
	TRAZA_AUTO(kevent) struct traza_kevent *event = NULL;
	TRAZA_AUTO(error)
	struct traza_error *err = traza_kevent_load(tracefs, point->group, point->event, &event);
	TRAZA_AUTO(heap)
	const char **fields = err ? NULL : calloc(event->field_count + 1, sizeof(char *));

	for (size_t i = 0; fields && i < event->field_count; i++)
		fields[i] = event->fields[i].name;
	traza_audit_offer(audit, &(struct traza_subject){ point->name, .kernel = true }, fields,
			  fields ? event->field_count : 0);
}

static bool names_fields(const struct traza_rules *rules)
{
	return rules->variables & (1 << TRAZA_VAR_FIELD);
}

struct traza_error *traza_live_check_names(const struct traza_question *question,
					   const struct traza_live_target *target)
{
	unsigned int kinds = traza_question_kinds(question);
	TRAZA_AUTO(fd) int tracefs = kinds & TRAZA_SELECTOR_KERNEL ? open_tracefs() : -1;
	TRAZA_AUTO(tracepoints) struct traza_tracepoints points = { tracefs };
	TRAZA_AUTO(sites) struct traza_sites sites = { 0 };
	TRAZA_AUTO(selection) struct traza_selection selection = { 0 };
	TRAZA_AUTO(audit) struct traza_audit *audit = NULL;
	bool known = !(kinds & TRAZA_SELECTOR_PROBES) &&
		     (tracefs >= 0 || !(kinds & TRAZA_SELECTOR_KERNEL));

	if (kinds & TRAZA_SELECTOR_NAME)
		read_sites(&sites, target);
	TRAZA_TRY(check_scope(question, &sites));
	for (size_t half = 0; half < traza_question_side_count(question); half++) {
		const char *selectors = question->sides[half].selectors;

		TRAZA_TRY(judge_names(&sites, selectors, &known));
		TRAZA_TRY(tracefs < 0 ? NULL : find_tracepoints(&points, selectors));
		/* An audit knows an event by its name alone, and not by its group. */
		known &= !strchr(selectors, '/');
	}
	TRAZA_TRY(traza_question_audit_rules(question, &selection));
	if (!known || !(names_fields(selection.rules) || sites.count))
		return NULL;
	TRAZA_TRY(traza_audit_new(selection.rules, &audit));
	for (size_t i = 0; i < sites.count; i++)
		traza_summary_offer_class(audit, sites.classes[i]);
	for (size_t i = 0; i < points.count; i++)
		offer_tracepoint(audit, tracefs, &points.items[i]);

	const char *warning = traza_audit_next_warning(audit);

	return warning ? traza_error_new(TRAZA_ERR_USAGE, "%s", warning) : NULL;
}
