#include "kernel/tracepoints.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/nearest.h"
#include "kernel/dynevents.h"
#include "kernel/tracefs.h"
#include "select/glob.h"

static const struct {
	const char *group;
	const char *in_tracefs;
	const char *in_trace;
} renamed[] = {
	{ "syscalls", "sys_enter_", "syscall_entry_" },
	{ "syscalls", "sys_exit_", "syscall_exit_" },
	/* LTTng's tools would take sys_enter for the entry to a call named "enter". */
	{ "raw_syscalls", "sys_", "raw_syscalls_sys_" },
};

/* What follows @prefix in @text, or NULL. */
static const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static bool join(char *out, size_t size, const char *first, const char *second)
{
	if (strlen(first) + strlen(second) >= size)
		return false;
	stpcpy(stpcpy(out, first), second);
	return true;
}

bool traza_tracepoint_init(struct traza_tracepoint *point, const char *group, const char *event)
{
	if (!join(point->group, sizeof(point->group), group, "") ||
	    !join(point->event, sizeof(point->event), event, ""))
		return false;
	for (size_t i = 0; i < TRAZA_COUNT(renamed); i++) {
		const char *rest = after(event, renamed[i].in_tracefs);

		if (rest && strcmp(group, renamed[i].group) == 0)
			return join(point->name, sizeof(point->name), renamed[i].in_trace, rest);
	}
	return join(point->name, sizeof(point->name), event, "");
}

static bool matches(const char *pattern, size_t length, const char *name)
{
	return traza_glob_matches(pattern, length, name, strlen(name));
}

static bool is_plain(const char *pattern, size_t length)
{
	return strcspn(pattern, "*?\\") >= length;
}

bool traza_tracepoint_matches(const struct traza_tracepoint *point,
			      const struct traza_selector *selector)
{
	const char *pattern = selector->text + selector->prefix_length;
	const char *end = selector->text + selector->length;
	const char *slash = memchr(pattern, '/', (size_t)(end - pattern));

	if (selector->kind != TRAZA_SELECTOR_KERNEL)
		return false;
	if (slash) {
		if (!matches(pattern, (size_t)(slash - pattern), point->group))
			return false;
		pattern = slash + 1;
	}

	size_t length = (size_t)(end - pattern);

	return matches(pattern, length, point->name) ||
	       (slash && matches(pattern, length, point->event)) ||
	       traza_call_synonym_matches(pattern, length, point->name);
}

void traza_tracepoints_cleanup(struct traza_tracepoints *points)
{
	free(points->items);
	free(points->all);
}

/* Only the first @known of the items can be the same. */
static struct traza_error *add(struct traza_tracepoints *points,
			       const struct traza_tracepoint *point, size_t known)
{
	for (size_t i = 0; i < known; i++) {
		if (strcmp(points->items[i].event, point->event) == 0 &&
		    strcmp(points->items[i].group, point->group) == 0)
			return NULL;
	}
	if (!traza_array_reserve(&points->items, &points->capacity, points->count + 1,
				 sizeof(*point)))
		return traza_error_nomem();
	points->items[points->count++] = *point;
	return NULL;
}

static bool exists(int tracefs, struct traza_tracepoint *point, const char *group,
		   const char *event)
{
	char path[sizeof(*point) + 32];

	if (!traza_tracepoint_init(point, group, event) || traza_dynevents_is_private(group) ||
	    group[0] == '.' || event[0] == '.' || strchr(event, '/'))
		return false;
	snprintf(path, sizeof(path), "events/%s/%s/enable", group, event);
	return faccessat(tracefs, path, F_OK, AT_EACCESS) == 0;
}

/* Most names begin with their group's, which saves reading the list. It spoils @name. */
static bool guess(int tracefs, char *name, struct traza_tracepoint *point)
{
	char text[TRAZA_TRACEPOINT_NAME_SIZE];
	char *slash = strchr(name, '/');

	if (slash) {
		*slash = '\0';
		return exists(tracefs, point, name, slash + 1);
	}
	for (size_t i = 0; i < TRAZA_COUNT(renamed); i++) {
		const char *rest = after(name, renamed[i].in_trace);

		if (rest)
			return join(text, sizeof(text), renamed[i].in_tracefs, rest) &&
			       exists(tracefs, point, renamed[i].group, text);
	}
	snprintf(text, sizeof(text), "%.*s", (int)strcspn(name, "_"), name);
	return exists(tracefs, point, text, name);
}

static struct traza_error *read_all(struct traza_tracepoints *points)
{
	TRAZA_AUTO(text) struct traza_text list = { 0 };
	size_t lines = 1;

	TRAZA_TRY(traza_tracefs_read(points->tracefs, "available_events", &list));
	for (size_t i = 0; i < list.length; i++)
		lines += list.data[i] == '\n';
	points->all = calloc(lines, sizeof(*points->all));
	if (!points->all)
		return traza_error_nomem();
	for (char *rest = list.data, *line; (line = strsep(&rest, "\n"));) {
		const char *group = strsep(&line, ":");

		if (line && !traza_dynevents_is_private(group))
			points->all_count +=
				traza_tracepoint_init(&points->all[points->all_count], group, line);
	}
	return NULL;
}

struct suggestion {
	struct traza_nearest nearest;
	char best[sizeof(struct traza_tracepoint)];
};

static void suggest(struct suggestion *suggestion, const char *first, const char *between,
		    const char *second)
{
	char text[sizeof(suggestion->best)];

	snprintf(text, sizeof(text), "%s%s%s", first, between, second);
	traza_nearest_offer(&suggestion->nearest, text);
	if (suggestion->nearest.best == text)
		suggestion->nearest.best = memcpy(suggestion->best, text, sizeof(text));
}

/* The name that people give an event by habit: perf's, or a later LTTng's. */
static bool is_habit(const struct traza_tracepoint *point, const char *wanted)
{
	const char *rest = after(after(wanted, "x86_") ?: wanted, point->group);

	return (rest && *rest && strcmp(rest + 1, point->event) == 0) ||
	       strcmp(wanted, point->event) == 0;
}

static void suggest_all(struct suggestion *suggestion, const struct traza_tracepoints *points)
{
	const char *wanted = suggestion->nearest.wanted;
	bool plain = is_plain(wanted, strlen(wanted));

	for (size_t i = 0; i < points->all_count; i++) {
		const struct traza_tracepoint *point = &points->all[i];
		const char *call = after(point->name, "syscall_entry_");
		char family[sizeof(point->name)];

		if (call && strcmp(call, after(wanted, "syscall_") ?: wanted) == 0) {
			join(suggestion->best, sizeof(suggestion->best), "syscall_*_", call);
			suggestion->nearest.best = suggestion->best;
			return;
		}
		if (is_habit(point, wanted)) {
			suggestion->nearest.best = point->name;
			return;
		}
		if (strcmp(wanted, point->group) == 0) {
			join(suggestion->best, sizeof(suggestion->best), wanted, "/*");
			suggestion->nearest.best = suggestion->best;
			return;
		}
		snprintf(family, sizeof(family), "%.*s", (int)strcspn(point->name, "_"),
			 point->name);
		if (strchr(wanted, '/'))
			suggest(suggestion, point->group, "/", plain ? point->event : "*");
		else
			suggest(suggestion, point->name, "", "");
		if (!plain)
			suggest(suggestion, family, "_", "*");
	}
}

static struct traza_error *refuse(const struct traza_tracepoints *points, const char *wanted)
{
	struct suggestion suggestion = { TRAZA_NEAREST(wanted) };

	if (after(wanted, "syscall") &&
	    faccessat(points->tracefs, "events/syscalls", F_OK, AT_EACCESS) < 0)
		return traza_error_hint(
			traza_error_new(
				TRAZA_ERR_USAGE,
				"this kernel has no system calls by name: it lacks CONFIG_FTRACE_SYSCALLS"),
			"-e 'kernel:raw_syscalls/*' records them by number");
	suggest_all(&suggestion, points);
	return traza_error_hint(
		traza_error_new(TRAZA_ERR_USAGE,
				"this kernel has no event 'kernel:%s'; the nearest is 'kernel:%s'",
				wanted, suggestion.nearest.best ?: "*"),
		"'traza list -k' shows them all");
}

struct traza_error *traza_tracepoints_find(struct traza_tracepoints *points,
					   const struct traza_selector *selector)
{
	const char *pattern = selector->text + selector->prefix_length;
	size_t length = selector->length - selector->prefix_length;
	char name[2 * TRAZA_TRACEPOINT_NAME_SIZE];
	struct traza_tracepoint point;
	size_t known = points->count;
	bool found = false;

	snprintf(name, sizeof(name), "%.*s", (int)length, pattern);
	if (!points->all && is_plain(pattern, length) && guess(points->tracefs, name, &point) &&
	    traza_tracepoint_matches(&point, selector))
		return add(points, &point, known);
	if (!points->all)
		TRAZA_TRY(read_all(points));
	for (size_t i = 0; i < points->all_count; i++) {
		if (!traza_tracepoint_matches(&points->all[i], selector))
			continue;
		TRAZA_TRY(add(points, &points->all[i], known));
		found = true;
	}
	snprintf(name, sizeof(name), "%.*s", (int)length, pattern);
	return found ? NULL : refuse(points, name);
}
