/* Completes the names of events, from the program, the process or the traces on the line. */
#include <string.h>
#include <sys/stat.h>

#include "analysis/pairs.h"
#include "base/program.h"
#include "cli/completion.h"
#include "cli/listing.h"
#include "cli/reading.h"
#include "kernel/tracefs.h"
#include "kernel/tracepoints.h"
#include "record/maps.h"
#include "symbols/image.h"
#include "symbols/libraries.h"

#define KERNEL "kernel:"

static struct traza_error *offer_kernel(const struct traza_typed_word *word)
{
	TRAZA_AUTO(fd) int tracefs = -1;

	TRAZA_TRY(traza_tracefs_open(&tracefs));

	TRAZA_AUTO(tracepoints) struct traza_tracepoints points = { tracefs };
	const struct traza_typed_word rest = { word->text, word->kept + strlen(KERNEL) };
	const char *all = KERNEL "*";
	struct traza_selector selector;

	traza_selector_next(&all, &selector);
	TRAZA_TRY(traza_tracepoints_find(&points, &selector));
	for (size_t i = 0; i < points.count; i++)
		traza_completion_offer(&rest, points.items[i].name, NULL);
	return NULL;
}

static void add_file(struct traza_listing *listing, const char *path)
{
	if (path)
		traza_error_free(traza_listing_add_files(listing, &path, NULL, 1));
}

static struct traza_error *add_program(struct traza_listing *listing, const char *name)
{
	TRAZA_AUTO(libraries) struct traza_libraries libraries = { 0 };
	TRAZA_AUTO(heap) char *path = NULL;

	if (!strchr(name, '/') && !traza_image_has_magic(name))
		TRAZA_TRY(traza_program_find(name, &path));
	TRAZA_TRY(traza_libraries_find(&libraries, path ?: name));
	for (size_t i = 0; i < libraries.count; i++)
		add_file(listing, libraries.items[i].path);
	return NULL;
}

static struct traza_error *add_process(struct traza_listing *listing, pid_t pid)
{
	TRAZA_AUTO(mapped_files) struct traza_mapped_files files = { 0 };

	TRAZA_TRY(traza_maps_list_files(pid, &files));
	for (size_t i = 0; i < files.count; i++)
		add_file(listing, files.items[i].path);
	return NULL;
}

/* @path is NULL for the newest trace here. */
static struct traza_error *add_trace(struct traza_listing *listing, char *path)
{
	TRAZA_AUTO(reading) struct traza_reading reading = { 0 };
	const struct traza_invocation one = { .operands = &path, .operand_count = path != NULL };

	TRAZA_TRY(traza_reading_open(&reading, &(struct traza_read_args){ 0 }, &one));
	return traza_listing_add_traces(listing, reading.spec.reader);
}

/* An archive is passed over, since it would have to be unpacked. */
static struct traza_error *add_operands(struct traza_listing *listing,
					const struct traza_typed_line *line)
{
	bool has_path = false;

	for (size_t i = 0; i < line->operand_count; i++) {
		char *path = line->operands[i];
		struct stat status;

		if (stat(path, &status) != 0)
			continue;
		has_path = true;
		if (S_ISDIR(status.st_mode))
			traza_error_free(add_trace(listing, path));
		else if (S_ISREG(status.st_mode) && traza_image_has_magic(path))
			traza_error_free(add_program(listing, path));
	}
	return has_path ? NULL : add_trace(listing, NULL);
}

static struct traza_error *offer_listed(const struct traza_typed_word *word,
					const struct traza_typed_line *line, bool only_scopes)
{
	struct traza_selection everything = { 0 };
	TRAZA_AUTO(listing) struct traza_listing *listing = NULL;

	TRAZA_TRY(traza_listing_new(traza_selection_rules(&everything), &listing));
	if (line->program)
		TRAZA_TRY(add_program(listing, line->program));
	else if (line->pid > 0)
		TRAZA_TRY(add_process(listing, line->pid));
	else if (strstr(line->command->operands, "TRACE"))
		TRAZA_TRY(add_operands(listing, line));

	for (size_t i = 0; i < traza_listing_facts(listing).selected; i++) {
		unsigned int pairing;
		const char *name = traza_listing_name(listing, i, &pairing);
		const char *suffix = pairing & TRAZA_PAIRING_BEGIN ? strrchr(name, '_') : NULL;
		TRAZA_AUTO(heap) char *scope = suffix ? strndup(name, suffix - name) : NULL;

		if (scope)
			traza_completion_offer(word, scope, NULL);
		if (!only_scopes)
			traza_completion_offer(word, name, NULL);
	}
	return NULL;
}

void traza_completion_offer_events(const struct traza_typed_word *word,
				   const struct traza_typed_line *line, bool only_scopes)
{
	bool is_kernel = strncmp(word->text + word->kept, KERNEL, strlen(KERNEL)) == 0;

	traza_error_free(is_kernel ? offer_kernel(word) : offer_listed(word, line, only_scopes));
}
