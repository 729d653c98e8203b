/* traza list: the events that programs, libraries and traces offer. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/destination.h"
#include "cli/listing.h"
#include "cli/reading.h"
#include "cli/select_options.h"
#include "record/child.h"
#include "record/maps.h"
#include "select/layout.h"
#include "symbols/image.h"
#include "symbols/libraries.h"

struct list_args {
	struct traza_selection selection;
	struct traza_destination_args destination;
	uint64_t pid;
	bool kernel;
	bool json;
};

struct survey {
	struct traza_listing *listing;
	struct traza_invocation *invocation;
	bool programs; /* some operand is one */
	bool kernel;
	char process[32]; /* what to call the one of -p, or "" */
};

/* Every program has these, so their probes are shown only when they are named. */
static bool is_runtime(const char *name)
{
	static const char *const starts[] = { "ld-",	 "libc.so",	  "libgcc_s.so",
					      "libm.so", "libpthread.so", "libstdc++.so" };
	const char *slash = strrchr(name, '/');

	for (size_t i = 0; i < TRAZA_COUNT(starts); i++) {
		if (strncmp(slash ? slash + 1 : name, starts[i], strlen(starts[i])) == 0)
			return true;
	}
	return false;
}

static struct traza_error *add_program(struct survey *survey, const char *path, const char *typed)
{
	TRAZA_AUTO(libraries) struct traza_libraries libraries = { 0 };

	survey->programs = true;
	TRAZA_TRY(traza_libraries_find(&libraries, path));
	for (size_t i = 0; i < libraries.count; i++) {
		const struct traza_library *library = &libraries.items[i];

		if (library->path && (i == 0 || !is_runtime(library->name)))
			TRAZA_TRY(traza_listing_add_probes(survey->listing, library->path,
							   i == 0 ? typed : library->name));
		if (library->path)
			TRAZA_TRY(traza_listing_add_files(survey->listing,
							  (const char *const *)&library->path,
							  (const char *const *)&library->name, 1));
		else if (strncmp(library->name, "libtraza.so", strlen("libtraza.so")) != 0)
			traza_console_warn(
				"%s needs %s, which was not found, so its events are left out; add its folder to LD_LIBRARY_PATH",
				libraries.items[library->parent].path, library->name);
	}
	return NULL;
}

static struct traza_error *add_process(struct survey *survey, uint64_t pid)
{
	TRAZA_AUTO(mapped_files) struct traza_mapped_files files = { 0 };

	survey->programs = true;
	if (pid > INT32_MAX)
		return traza_error_new(TRAZA_ERR_USAGE, "-p needs the number of a process");
	snprintf(survey->process, sizeof(survey->process), "Process %d", (int)pid);
	TRAZA_TRY(traza_maps_list_files((pid_t)pid, &files));
	for (size_t i = 0; i < files.count; i++) {
		TRAZA_AUTO(error)
		struct traza_error *err = traza_listing_add_files(
			survey->listing, (const char *const *)&files.items[i].path,
			(const char *const *)&files.items[i].name, 1);

		if (!err && !is_runtime(files.items[i].name))
			err = traza_listing_add_probes(survey->listing, files.items[i].path,
						       files.items[i].name);
		if (err && traza_error_code(err) != ENOENT)
			traza_console_warn("the events of %s are left out: %s", files.items[i].name,
					   traza_error_message(err));
	}
	return NULL;
}

/* @path is NULL for the newest trace here. */
static struct traza_error *add_trace(struct survey *survey, char *path)
{
	TRAZA_AUTO(reading) struct traza_reading reading = { 0 };
	struct traza_invocation one = { .operands = &path, .operand_count = path != NULL };
	struct traza_error *err =
		traza_reading_open(&reading, &(struct traza_read_args){ 0 }, &one);

	if (err && !path)
		return traza_error_hint(err, "or name a program: traza list ./app");
	TRAZA_TRY(err);
	TRAZA_TRY(traza_listing_add_traces(survey->listing, reading.spec.reader));
	return traza_reading_finish(&reading, survey->invocation);
}

/* The files that people take for programs, and that are none. */
static struct traza_error *refuse_lookalike(const char *path)
{
	TRAZA_AUTO(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char start[8] = { 0 };

	if (fd < 0 || read(fd, start, sizeof(start)) < 0)
		return NULL;
	if (memcmp(start, "#!", 2) == 0)
		return traza_error_new(TRAZA_ERR_FAILED,
				       "%s is a script; name the program that it runs", path);
	if (memcmp(start, "!<arch>\n", 8) == 0)
		return traza_error_new(
			TRAZA_ERR_FAILED,
			"%s is a static library; name the program that it is linked into", path);
	return NULL;
}

static struct traza_error *add_operand(struct survey *survey, char *operand)
{
	TRAZA_AUTO(heap) char *command = NULL;
	struct stat status;

	if (!strchr(operand, '/') && stat(operand, &status) != 0) {
		TRAZA_AUTO(error) struct traza_error *err = traza_child_find(operand, &command);

		if (err)
			return traza_error_new(
				TRAZA_ERR_FAILED,
				"'%s' is no file or folder here, and no command on PATH", operand);
	}

	char *path = command ?: operand;

	if (traza_image_has_magic(path))
		return add_program(survey, path, operand);
	if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
		TRAZA_TRY(refuse_lookalike(path));
	return add_trace(survey, path);
}

static void explain_nothing(const struct survey *survey, const struct traza_listing_facts *facts)
{
	const struct traza_invocation *invocation = survey->invocation;
	const char *subject = invocation->operand_count == 0   ? "The newest trace"
			      : invocation->operand_count == 1 ? invocation->operands[0]
							       : "What was named";

	if (survey->kernel && invocation->operand_count == 0)
		subject = "The kernel";
	if (survey->process[0] && invocation->operand_count == 0)
		subject = survey->process;
	if (facts->offered > 0)
		traza_console_note("%s has events, but none of them is selected.", subject);
	else if (!survey->programs)
		traza_console_note("%s declares no events.", subject);
	else if (subject == survey->process && !facts->uses_lttng)
		traza_console_note("%s is not instrumented: nothing that it has loaded has events.",
				   subject);
	else if (facts->uses_lttng)
		traza_console_note(
			"%s uses LTTng, but shows no events. They may be in a plugin, or of another version than 2.13 to 2.15, or for another word size.",
			subject);
	else
		traza_console_note(
			"%s has no events, and neither have the libraries that it needs.\n"
			"Add one such as traza_event(app, start); from <traza.h>. If a plugin has them, name its file.",
			subject);
}

static struct traza_error *show(const struct survey *survey, const struct list_args *args)
{
	TRAZA_AUTO(destination) struct traza_destination destination = { 0 };
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	struct traza_listing_facts facts = traza_listing_facts(survey->listing);

	TRAZA_TRY(traza_destination_open(&destination, &args->destination));
	TRAZA_TRY(args->json ? traza_listing_render_json(survey->listing, &text)
			     : traza_listing_render_text(survey->listing, destination.fd, &text));
	TRAZA_TRY(traza_destination_write(&destination, &text));
	if (facts.offered > 0)
		traza_select_warn(facts.audit);
	if (facts.selected == 0)
		explain_nothing(survey, &facts);
	return traza_destination_close(&destination);
}

static bool has_include(const struct traza_rules *rules)
{
	TRAZA_EACH_RULE(rule, rules) {
		if (rule->action == TRAZA_RULE_INCLUDE)
			return true;
	}
	return false;
}

static struct traza_error *list_run(void *data, struct traza_invocation *invocation)
{
	struct list_args *args = data;
	TRAZA_AUTO(listing) struct traza_listing *listing = NULL;

	if (args->kernel && !has_include(traza_selection_rules(&args->selection)))
		TRAZA_TRY(traza_selection_include(&args->selection, "*"));
	TRAZA_TRY(traza_listing_new(traza_selection_rules(&args->selection), &listing));

	struct survey survey = { listing, invocation };

	survey.kernel = args->kernel;
	if (args->kernel)
		TRAZA_TRY(traza_listing_add_kernel(listing, traza_selection_rules(&args->selection),
						   args->pid <= INT32_MAX ? (pid_t)args->pid : 0));
	if (args->pid != UINT64_MAX)
		TRAZA_TRY(add_process(&survey, args->pid));
	else if (invocation->operand_count == 0 && !args->kernel)
		TRAZA_TRY(add_trace(&survey, NULL));
	for (size_t i = 0; i < invocation->operand_count; i++)
		TRAZA_TRY(add_operand(&survey, invocation->operands[i]));
	return show(&survey, args);
}

static const struct traza_option list_options[] = {
	{ "pid", 'p', TRAZA_OPT_COUNT, offsetof(struct list_args, pid),
	  "a running process, with all that it has loaded", "PID" },
	{ "kernel", 'k', TRAZA_OPT_FLAG, offsetof(struct list_args, kernel),
	  "the running kernel, and the functions that a probe selector names; it needs root" },
	{ "json", 0, TRAZA_OPT_FLAG, offsetof(struct list_args, json), "one JSON object" },
	TRAZA_OPTION_GROUP(traza_select_options, offsetof(struct list_args, selection)),
	TRAZA_OPTION_GROUP(traza_destination_options, offsetof(struct list_args, destination)),
	{ 0 },
};

static const struct traza_example list_examples[] = {
	{ "traza list ./app", "Show what a program and its libraries can record" },
	{ "traza list -e 'db:*' --json ./app", "Only some of that, for a program to read" },
	{ "traza list -p 4242", "The same for a running process, its plugins too" },
	{ "sudo traza list -k -e 'kernel:sched/*'", "Show the events of the kernel's scheduler" },
	{ "sudo traza list -k -e 'kprobe:vfs_*'", "Show kernel functions, with their arguments" },
	{ "traza list my-trace", "Show the events that a trace declares" },
	{ 0 },
};

const struct traza_command traza_cmd_list = {
	.name = "list",
	.operands = "[BINARY|TRACE...] | -p PID | -k",
	.summary = "show the events on offer, with their fields",
	.description =
		"Shows the name, level, fields and types of each event. A BINARY is a program, a "
		"shared library, or a command on PATH. It is not run, and may be stripped. The "
		"libraries that it needs are looked at too, but not those that it loads with "
		"dlopen(). Their USDT probes are shown too, as the selectors that record them. "
		"A TRACE is as for print, and the newest here is the default. A filter keeps the events that could pass it.",
	.options = list_options,
	.examples = list_examples,
	.args_size = sizeof(struct list_args),
	.defaults = &(const struct list_args){ .pid = UINT64_MAX },
	.run = list_run,
};
