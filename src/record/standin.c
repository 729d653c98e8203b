#include "record/standin.h"

#include <fcntl.h>
#include <string.h>

#include "record/installation.h"
#include "symbols/libraries.h"

static const char *const names[] = {
	"liblttng-ust.so.1",
	"liblttng-ust-common.so.1",
	"liblttng-ust-tracepoint.so.1",
};

bool traza_standin_is_declined(void)
{
	const char *value = getenv(TRAZA_NO_STANDIN_VARIABLE);

	return value && value[0] && strcmp(value, "0") != 0;
}

/* Under another recording, it is there already. */
static struct traza_error *put_first(const char *variable, const char *path)
{
	TRAZA_AUTO(text) struct traza_text value = { 0 };
	const char *others = getenv(variable) ?: "";
	size_t length = strlen(path);

	if (strncmp(others, path, length) == 0 && (!others[length] || others[length] == ':'))
		return NULL;
	traza_text_printf(&value, "%s%s%s", path, others[0] ? ":" : "", others);
	return value.failed || setenv(variable, value.data, 1) != 0 ? traza_error_nomem() : NULL;
}

/* DT_RPATH comes before LD_LIBRARY_PATH, and programs that bring their own LTTng often have one. */
static bool goes_round(const char *program, const char *folder)
{
	TRAZA_AUTO(libraries) struct traza_libraries libraries = { 0 };

	traza_error_free(traza_libraries_find(&libraries, program));
	for (size_t i = 1; i < libraries.count; i++) {
		const struct traza_library *library = &libraries.items[i];

		if (library->path && strcmp(library->name, names[0]) == 0)
			return strncmp(library->path, folder, strlen(folder)) != 0 &&
			       traza_libraries_is_native(library->path);
	}
	return false;
}

/* After any others: a sanitizer's runtime insists on being the first. */
static struct traza_error *preload(const char *folder)
{
	TRAZA_AUTO(text) struct traza_text value = { 0 };

	traza_text_add(&value, getenv("LD_PRELOAD") ?: "");
	for (size_t i = 0; i < TRAZA_COUNT(names); i++)
		traza_text_printf(&value, "%s%s/%s", value.length ? ":" : "", folder, names[i]);
	return value.failed || setenv("LD_PRELOAD", value.data, 1) != 0 ? traza_error_nomem()
									: NULL;
}

static struct traza_error *find_folder(char **folder)
{
	struct traza_error *err = traza_installation_find("standin", "standin", names[0], folder);

	if (err)
		return traza_error_hint(
			traza_error_wrap(err, "the stand-in for liblttng-ust is missing"),
			"Install all of Traza, built with the headers of LTTng-UST 2.13 or later.");
	if (strpbrk(*folder, ":;$"))
		return traza_error_new(
			TRAZA_ERR_FAILED,
			"LD_LIBRARY_PATH cannot name a folder with a colon, a semicolon or a $, as %s is; move Traza",
			*folder);
	return NULL;
}

struct traza_error *traza_standin_name_in_environment(const char *program)
{
	TRAZA_AUTO(heap) char *folder = NULL;

	TRAZA_TRY(find_folder(&folder));
	TRAZA_TRY(put_first("LD_LIBRARY_PATH", folder));
	return program && !strchr(folder, ' ') && goes_round(program, folder) ? preload(folder)
									      : NULL;
}

void traza_standin_explain_absence(struct traza_text *why, const char *program,
				   const struct traza_sites *sites)
{
	TRAZA_AUTO(heap) char *folder = NULL;
	TRAZA_AUTO(error) struct traza_error *err = find_folder(&folder);

	traza_text_printf(why, "%s is instrumented for LTTng, but ", program);
	if (sites->uses_old_lttng)
		traza_text_add(why, "for 2.12 or older. Build it with LTTng-UST 2.13 to 2.15.");
	else if (traza_standin_is_declined())
		traza_text_add(why, TRAZA_NO_STANDIN_VARIABLE " is set.");
	else if (err)
		traza_text_printf(why, "%s.", traza_error_message(err));
	else
		traza_text_add(
			why,
			"did not load Traza's stand-in. It may be built for another word size, or reset LD_LIBRARY_PATH.");
}

static bool is_script(const char *program)
{
	TRAZA_AUTO(fd) int fd = open(program, O_RDONLY | O_CLOEXEC);
	char start[2];

	return fd >= 0 && read(fd, start, sizeof(start)) == sizeof(start) &&
	       memcmp(start, "#!", sizeof(start)) == 0;
}

void traza_standin_explain_misses(struct traza_text *why, const char *program)
{
	if (!is_script(program))
		return;
	traza_text_add(why, "\nA program built for LTTng goes unseen ");
	traza_text_add(
		why,
		traza_standin_is_declined()
			? "while " TRAZA_NO_STANDIN_VARIABLE " is set."
			: "if a script replaces LD_LIBRARY_PATH. Have it append: LD_LIBRARY_PATH=$LD_LIBRARY_PATH:FOLDER");
}
