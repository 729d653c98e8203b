#include "select/selector.h"

#include <string.h>

#include "select/glob.h"

static void classify(struct traza_selector *selector)
{
	static const struct {
		char text[12];
		enum traza_selector_kind kind;
	} prefixes[] = {
		{ "kernel:", TRAZA_SELECTOR_KERNEL },	 { "kprobe:", TRAZA_SELECTOR_KPROBE },
		{ "kretprobe:", TRAZA_SELECTOR_KPROBE }, { "uprobe:", TRAZA_SELECTOR_UPROBE },
		{ "uretprobe:", TRAZA_SELECTOR_UPROBE }, { "usdt:", TRAZA_SELECTOR_USDT },
	};

	for (size_t i = 0; i < TRAZA_COUNT(prefixes); i++) {
		size_t length = strlen(prefixes[i].text);

		if (strncmp(selector->text, prefixes[i].text, length) == 0) {
			selector->kind = prefixes[i].kind;
			selector->prefix_length = length;
		}
	}
}

/* If @at opens a list that ends a probe's selector, takes that and returns what follows it. */
static const char *take_arguments(struct traza_selector *selector, const char *at)
{
	if (*at != '(' || !(selector->kind & TRAZA_SELECTOR_PROBES))
		return NULL;

	const char *close = at + 1;

	while (*close && *close != '(' && *close != ')')
		close++;
	if (*close != ')')
		return NULL;

	const char *next = close + 1;

	while (*next == ' ')
		next++;
	if (*next && *next != ',')
		return NULL;
	selector->arguments = at + 1;
	selector->arguments_length = (size_t)(close - selector->arguments);
	return next;
}

bool traza_selector_next(const char **list, struct traza_selector *out)
{
	const char *at = *list;

	if (!at)
		return false;
	while (*at == ' ')
		at++;
	*out = (struct traza_selector){ .text = at, .kind = TRAZA_SELECTOR_NAME };
	classify(out);
	while (*at && *at != ',') {
		const char *after_list = take_arguments(out, at);
		bool counts = *at != ' ';

		if (after_list) {
			at = after_list;
			break;
		}
		at += at[0] == '\\' && at[1] ? 2 : 1;
		if (counts)
			out->length = (size_t)(at - out->text);
	}
	*list = *at ? at + 1 : NULL;
	return true;
}

size_t traza_name_stem_length(const char *name, size_t length)
{
	if (length > 6 && memcmp(name + length - 6, "_begin", 6) == 0)
		return length - 6;
	if (length > 4 && memcmp(name + length - 4, "_end", 4) == 0)
		return length - 4;
	return length;
}

static bool matches_name(const char *pattern, size_t length, const char *name)
{
	size_t name_length = strlen(name);
	size_t stem = traza_name_stem_length(name, name_length);

	return traza_glob_matches(pattern, length, name, name_length) ||
	       (stem < name_length && traza_glob_matches(pattern, length, name, stem));
}

/*
 * perf names a kernel event GROUP:NAME. LTTng names it NAME and records no group, but starts the
 * name with the group and an underscore.
 */
static bool matches_group(const char *pattern, size_t length, const char *name)
{
	const char *colon = strchr(name, ':');

	if (colon)
		return traza_glob_matches(pattern, length, name, (size_t)(colon - name));
	for (const char *end = strchr(name, '_'); end; end = strchr(end + 1, '_')) {
		if (traza_glob_matches(pattern, length, name, (size_t)(end - name)))
			return true;
	}
	return traza_glob_matches(pattern, length, name, strlen(name));
}

/* The kernel and LTTng name a call after its function, and the manual after its number. */
static const struct {
	char function[12];
	char manual[12];
} synonyms[] = {
	{ "newstat", "stat" },	    { "newlstat", "lstat" },	 { "newfstat", "fstat" },
	{ "newuname", "uname" },    { "newfstatat", "fstatat" }, { "sendfile64", "sendfile" },
	{ "umount", "umount2" },    { "pread64", "pread" },	 { "pwrite64", "pwrite" },
	{ "prlimit64", "prlimit" },
};

bool traza_call_synonym_matches(const char *pattern, size_t length, const char *name)
{
	char other[32];

	if (length == 0 || pattern[0] != 's' || strncmp(name, "syscall_e", 9) != 0)
		return false;

	size_t stem = (size_t)(strrchr(name, '_') + 1 - name);

	for (size_t i = 0; i < TRAZA_COUNT(synonyms) && stem <= strlen("syscall_entry_"); i++) {
		if (strcmp(name + stem, synonyms[i].function) != 0)
			continue;
		memcpy(other, name, stem);
		memcpy(other + stem, synonyms[i].manual, sizeof(synonyms[i].manual));
		return traza_glob_matches(pattern, length, other, SIZE_MAX);
	}
	return false;
}

static bool matches_kernel(const char *pattern, size_t length, const char *name)
{
	const char *slash = memchr(pattern, '/', length);
	const char *colon = strchr(name, ':');
	const char *event = colon ? colon + 1 : name;
	size_t skipped = slash ? (size_t)(slash + 1 - pattern) : 0;

	if (slash && !matches_group(pattern, skipped - 1, name))
		return false;
	return traza_glob_matches(pattern + skipped, length - skipped, event, strlen(event)) ||
	       traza_call_synonym_matches(pattern + skipped, length - skipped, event);
}

/* Traza records the group, and the name in tracefs. Either name will do. */
static bool matches_tracefs(const char *pattern, size_t length, const struct traza_subject *subject)
{
	const char *slash = memchr(pattern, '/', length);
	size_t skipped = strlen(TRAZA_TRACEFS_URI);

	if (!slash || !subject->uri || strncmp(subject->uri, TRAZA_TRACEFS_URI, skipped) != 0)
		return false;

	const char *place = subject->uri + skipped;
	size_t group = (size_t)(slash - pattern);

	return traza_glob_matches(pattern, length, place, SIZE_MAX) ||
	       (traza_glob_matches(pattern, group, place, strcspn(place, "/")) &&
		traza_glob_matches(slash + 1, length - group - 1, subject->name, SIZE_MAX));
}

bool traza_selector_matches(const struct traza_selector *selector,
			    const struct traza_subject *subject)
{
	const char *rest = selector->text + selector->prefix_length;
	size_t rest_length = selector->length - selector->prefix_length;

	if (subject->selects)
		return subject->selects(subject->context, selector);
	if (matches_name(selector->text, selector->length, subject->name))
		return true;
	return selector->kind == TRAZA_SELECTOR_KERNEL && subject->kernel &&
	       (traza_glob_matches(rest, rest_length, subject->name, strlen(subject->name)) ||
		matches_kernel(rest, rest_length, subject->name) ||
		matches_tracefs(rest, rest_length, subject));
}

bool traza_selector_list_matches(const char *list, const struct traza_subject *subject)
{
	for (struct traza_selector selector; traza_selector_next(&list, &selector);) {
		if (traza_selector_matches(&selector, subject))
			return true;
	}
	return false;
}
