#include "kernel/dynevents.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "kernel/plan/filenames.h"
#include "kernel/tracefs.h"

#define GROUP_PREFIX "traza_"
#define GROUP_DIGITS 16
#define KERNEL_LIST "kprobe_events"
#define USER_LIST "uprobe_events"

/* The calls that may be under way at once. The kernel's default, about 10, misses the others. */
#define RETURNS_NAMED 4096
#define RETURNS_BY_PATTERN 256

/* The kernel waits for a grace period each time that it turns off a uprobe. */
#define REMOVALS_A_SECOND 20
#define PATIENCE_SECONDS 3

struct traza_dynevents_group traza_dynevents_group(const char *owner)
{
	struct traza_dynevents_group group;

	snprintf(group.text, sizeof(group.text), GROUP_PREFIX "%016" PRIx64,
		 traza_dynprobe_hash(TRAZA_DYNPROBE_HASH, owner, strlen(owner)));
	return group;
}

bool traza_dynevents_is_private(const char *group)
{
	size_t prefix = strlen(GROUP_PREFIX);

	return strncmp(group, GROUP_PREFIX, prefix) == 0 &&
	       strspn(group + prefix, "0123456789abcdef") == GROUP_DIGITS &&
	       !group[prefix + GROUP_DIGITS];
}

static const char *list_of(const struct traza_dynprobe *probe)
{
	return probe->path ? USER_LIST : KERNEL_LIST;
}

struct traza_error *traza_dynevents_check(int tracefs, bool kernel)
{
	if (faccessat(tracefs, kernel ? KERNEL_LIST : USER_LIST, F_OK, 0) == 0)
		return NULL;
	if (kernel)
		return traza_error_hint(
			traza_error_new(TRAZA_ERR_FAILED, "this kernel has no kprobes"),
			"Boot one built with CONFIG_KPROBE_EVENTS, as those of the distributions are, or use a tracepoint of `traza list -k`.");
	return traza_error_hint(
		traza_error_new(TRAZA_ERR_FAILED, "this kernel has no uprobes"),
		"Boot one built with CONFIG_UPROBE_EVENTS, as those of the distributions are.");
}

static void add_argument(struct traza_text *line, const struct traza_argument *field,
			 const struct traza_fetch *fetch)
{
	static const char letters[] = { [TRAZA_ARGUMENT_UNSIGNED] = 'u',
					[TRAZA_ARGUMENT_SIGNED] = 's',
					[TRAZA_ARGUMENT_HEX] = 'x',
					[TRAZA_ARGUMENT_FLOAT] = 'x' };
	bool is_string = field->kind == TRAZA_ARGUMENT_STRING;

	traza_text_printf(line, " %s=%s", field->name, is_string ? "+0(" : "");
	if (fetch->kind == TRAZA_FETCH_CONSTANT)
		traza_text_printf(line, "\\%" PRId64, fetch->offset);
	else if (fetch->kind == TRAZA_FETCH_MEMORY)
		traza_text_printf(line, "%+" PRId64 "(%%%s)", fetch->offset, fetch->base->name);
	else
		traza_text_printf(line, "%%%s", fetch->base->name);
	if (is_string)
		traza_text_add(line, "):string");
	else
		traza_text_printf(line, ":%c%d", letters[field->kind], field->size * 8);
}

/* @place is the function, or a path that has no space. */
static void add_definition(struct traza_text *line, const char *group, const char *place,
			   const struct traza_dynprobe *probe,
			   const struct traza_dynprobe_site *site)
{
	if (probe->kind == TRAZA_DYNPROBE_KRETPROBE)
		traza_text_printf(line, "r%d",
				  probe->by_pattern ? RETURNS_BY_PATTERN : RETURNS_NAMED);
	else
		traza_text_add(line, probe->kind == TRAZA_DYNPROBE_URETPROBE ? "r" : "p");
	traza_text_printf(line, ":%s/%s %s", group, probe->tracepoint, place);
	if (probe->path)
		traza_text_printf(line, ":0x%" PRIx64, site->offset);
	if (site->semaphore)
		traza_text_printf(line, "(0x%" PRIx64 ")", site->semaphore);
	for (size_t i = 0; i < probe->field_count; i++)
		add_argument(line, &probe->fields[i], &site->fetches[i]);
	traza_text_add(line, "\n");
}

static struct traza_error *remove_one(int tracefs, const char *list, const char *group,
				      const char *tracepoint)
{
	char line[256];

	snprintf(line, sizeof(line), "-:%s/%s\n", group, tracepoint);

	struct traza_error *err = traza_tracefs_append(tracefs, list, line);

	if (err && traza_error_code(err) == ENOENT)
		traza_error_free(TRAZA_MOVE(err));
	return err;
}

/* Takes @err, which is tracefs's answer to a definition. */
static struct traza_error *explain(struct traza_error *err, const struct traza_dynprobe *probe)
{
	int code = traza_error_code(err);
	const char *why = NULL;

	if (!probe->path && (code == EINVAL || code == EILSEQ || code == ERANGE))
		why = "the kernel does not let this function be probed";
	else if (!probe->path && code == ENOENT)
		why = "the kernel has no code by that name: it is inlined, or was freed after boot";
	else if (!probe->path && code == EADDRNOTAVAIL)
		why = "the kernel has several functions of that name, and will not choose";
	else if (probe->path && (code == EEXIST || code == EINVAL))
		return traza_error_hint(
			err, "several sites, constants and semaphores need Linux 5.4 or later");
	if (!why)
		return err;
	traza_error_free(err);
	return traza_error_new(TRAZA_ERR_USAGE, "%s", why);
}

static bool is_plain(const char *path)
{
	for (; *path; path++) {
		if ((uint8_t)*path <= ' ' || (uint8_t)*path > '~' || strchr("#:%(\"", *path))
			return false;
	}
	return true;
}

static struct traza_error *create_one(int tracefs, const char *group,
				      const struct traza_dynprobe *probe)
{
	TRAZA_AUTO(text) struct traza_text line = { 0 };
	TRAZA_AUTO(fd) int file = probe->path ? open(probe->path, O_PATH | O_CLOEXEC) : -1;
	const char *place = probe->path ?: probe->function;
	char by_descriptor[32];

	if (probe->path && file < 0)
		return traza_error_errno(errno, "cannot open %s", probe->path);
	/* tracefs has no quoting. It opens the file at once, and keeps it. */
	if (probe->path && (!is_plain(place) || strlen(place) > 1024)) {
		snprintf(by_descriptor, sizeof(by_descriptor), "/proc/self/fd/%d", file);
		place = by_descriptor;
	}
	for (size_t i = 0; i < probe->site_count; i++)
		add_definition(&line, group, place, probe, &probe->sites[i]);
	if (line.failed)
		return traza_error_nomem();

	struct traza_error *err =
		traza_tracefs_append(tracefs, list_of(probe), traza_text_string(&line));

	if (!err)
		return NULL;
	traza_error_free(remove_one(tracefs, list_of(probe), group, probe->tracepoint));
	return explain(err, probe);
}

static bool exists(int tracefs, const char *group, const char *tracepoint)
{
	char path[128];

	snprintf(path, sizeof(path), "events/%s/%s", group, tracepoint);
	return faccessat(tracefs, path, F_OK, 0) == 0;
}

struct refusals {
	size_t count;
	struct traza_error *first;
};

/* Sets @created for each probe that it makes. */
static struct traza_error *create_all(int tracefs, const char *group,
				      struct traza_dynprobes *probes, bool *created,
				      struct refusals *refused)
{
	for (size_t i = 0; i < probes->count; i++) {
		const struct traza_dynprobe *probe = &probes->items[i];

		if (exists(tracefs, group, probe->tracepoint))
			continue;

		TRAZA_AUTO(error)
		struct traza_error *err = traza_dynevents_check(tracefs, !probe->path)
						  ?: create_one(tracefs, group, probe);

		created[i] = !err;
		if (!err)
			continue;
		err = traza_error_wrap(err, "%s", probe->name);
		if (!probe->by_pattern || traza_error_kind(err) != TRAZA_ERR_USAGE)
			return TRAZA_MOVE(err);
		if (refused->count++ == 0)
			refused->first = TRAZA_MOVE(err);
		traza_dynprobes_drop(probes, i--);
	}
	return refused->count > 0 && probes->count == 0 ? TRAZA_MOVE(refused->first) : NULL;
}

static void note_slow_removal(struct traza_dynprobes *probes, const bool *created)
{
	size_t count = 0;

	for (size_t i = 0; i < probes->count; i++)
		count += created[i] && probes->items[i].path;
	if (count >= (size_t)REMOVALS_A_SECOND * PATIENCE_SECONDS)
		traza_text_printf(
			&probes->notes,
			"the kernel will take about %zu s to remove these %zu probes at the end\n",
			count / REMOVALS_A_SECOND, count);
}

struct traza_error *traza_dynevents_create(int tracefs, const char *owner,
					   struct traza_dynprobes *probes)
{
	struct traza_dynevents_group group = traza_dynevents_group(owner);
	TRAZA_AUTO(heap) bool *created = calloc(probes->count + 1, sizeof(*created));
	struct refusals refused = { 0 };

	if (!created)
		return traza_error_nomem();

	struct traza_error *err = create_all(tracefs, group.text, probes, created, &refused);

	for (size_t i = 0; err && i < probes->count; i++) {
		if (created[i])
			traza_error_free(remove_one(tracefs, list_of(&probes->items[i]), group.text,
						    probes->items[i].tracepoint));
	}
	if (refused.first)
		traza_text_printf(&probes->notes, "%zu function%s left out, such as %s\n",
				  refused.count, refused.count == 1 ? " is" : "s are",
				  traza_error_message(refused.first));
	traza_error_free(refused.first);
	note_slow_removal(probes, created);
	return err;
}

/* @line is "p:GROUP/NAME PLACE ...". If it is of @group, this ends it after NAME and returns that.
 */
static const char *tracepoint_in(char *line, const char *group)
{
	char *name = strchr(strsep(&(char *){ line }, " "), ':');
	size_t length = strlen(group);

	return name && strncmp(name + 1, group, length) == 0 && name[1 + length] == '/'
		       ? name + length + 2
		       : NULL;
}

static struct traza_error *remove_from(int tracefs, const char *list, const char *group)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	struct traza_error *first = NULL;

	if (faccessat(tracefs, list, F_OK, 0) != 0)
		return NULL;
	TRAZA_TRY(traza_tracefs_read(tracefs, list, &text));
	for (char *rest = text.data; rest;) {
		const char *tracepoint = tracepoint_in(strsep(&rest, "\n"), group);
		struct traza_error *err =
			tracepoint ? remove_one(tracefs, list, group, tracepoint) : NULL;

		if (err && !first)
			first = traza_error_wrap(err, "the probe %s/%s is left", group, tracepoint);
		else
			traza_error_free(err);
	}
	return first;
}

struct traza_error *traza_dynevents_remove(int tracefs, const char *owner)
{
	struct traza_dynevents_group group = traza_dynevents_group(owner);

	if (!exists(tracefs, group.text, ""))
		return NULL;

	TRAZA_AUTO(error) struct traza_error *user = remove_from(tracefs, USER_LIST, group.text);

	return remove_from(tracefs, KERNEL_LIST, group.text) ?: TRAZA_MOVE(user);
}

/* kprobe_profile has "NAME HITS MISSES" for each line of kprobe_events, but no group. */
uint64_t traza_dynevents_missed(int tracefs, const char *owner)
{
	struct traza_dynevents_group group = traza_dynevents_group(owner);
	TRAZA_AUTO(text) struct traza_text definitions = { 0 };
	TRAZA_AUTO(text) struct traza_text profile = { 0 };

	if (!exists(tracefs, group.text, ""))
		return 0;

	TRAZA_AUTO(error)
	struct traza_error *err =
		traza_tracefs_read(tracefs, KERNEL_LIST, &definitions)
			?: traza_tracefs_read(tracefs, "kprobe_profile", &profile);
	uint64_t missed = 0;

	for (char *rest = definitions.data, *counts = profile.data; !err && rest && counts;) {
		const char *tracepoint = tracepoint_in(strsep(&rest, "\n"), group.text);
		const char *line = strsep(&counts, "\n");

		if (tracepoint && strcmp(tracepoint, TRAZA_FILENAMES_EVENT) != 0 &&
		    strstr(line, tracepoint))
			missed += strtoull(strrchr(line, ' ') ?: "", NULL, 10);
	}
	return missed;
}
