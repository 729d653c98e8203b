#include "cli/export_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/units.h"
#include "cli/console.h"
#include "cli/destination.h"
#include "cli/staging.h"
#include "output/export/walk.h"

static bool is_stream(const char *path)
{
	struct stat status;

	return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0 ||
	       (stat(path, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode)));
}

static bool is_same_file(const char *path, const char *other)
{
	struct stat one, two;

	return stat(path, &one) == 0 && stat(other, &two) == 0 && one.st_dev == two.st_dev &&
	       one.st_ino == two.st_ino;
}

/* Beside a trace's streams, a file would be taken for one of them. */
static struct traza_error *check_sources(const char *path, const struct traza_reader *reader,
					 const struct traza_invocation *invocation)
{
	const char *slash = strrchr(path, '/');
	TRAZA_AUTO(heap)
	char *folder = slash ? strndup(path, (size_t)(slash - path) + 1) : strdup(".");
	const struct traza_trace *trace;
	bool among = false;

	TRAZA_NEED(folder);
	for (size_t i = 0; i < invocation->operand_count; i++)
		among |= is_same_file(path, invocation->operands[i]);
	for (size_t i = 0; (trace = traza_reader_trace(reader, i)); i++)
		among |= is_same_file(folder, trace->path);
	if (!among)
		return NULL;
	return traza_error_hint(traza_error_new(TRAZA_ERR_USAGE,
						"%s is, or is in, a trace that is being exported",
						path),
				"Choose another name for -o.");
}

/* A kernel trace is for its owner alone, and so is what is made of it. */
static mode_t mode_for(const struct traza_reader *reader)
{
	const struct traza_trace *trace;
	struct stat status;

	for (size_t i = 0; (trace = traza_reader_trace(reader, i)); i++) {
		if (stat(trace->path, &status) == 0 && !(status.st_mode & (S_IRGRP | S_IROTH)))
			return 0600;
	}
	return 0666;
}

static struct traza_error *open_place(struct traza_staging *staging,
				      struct traza_destination *destination,
				      enum traza_export_format format, const char *path, bool force,
				      mode_t mode)
{
	if (!is_stream(path)) {
		TRAZA_TRY(traza_staging_open_file(staging, path, force));
		*destination =
			(struct traza_destination){ openat(staging->dir, TRAZA_STAGED_FILE,
							   O_WRONLY | O_CREAT | O_CLOEXEC, mode),
						    path };
		destination->owned = destination->fd >= 0;
		return destination->owned ? NULL : traza_error_errno(errno, "cannot make %s", path);
	}
	if (format == TRAZA_EXPORT_SQLITE)
		return traza_error_new(TRAZA_ERR_USAGE,
				       "a database must be a file; give -o its name");
	TRAZA_TRY(traza_destination_open(destination, &(struct traza_destination_args){ path }));
	if (format == TRAZA_EXPORT_PERFETTO && isatty(destination->fd))
		return traza_error_new(
			TRAZA_ERR_USAGE,
			"Perfetto's format is not for a terminal; give -o a file's name");
	return NULL;
}

static struct traza_error *write_all(enum traza_export_format format,
				     const struct traza_staging *staging, int fd,
				     const struct traza_query_spec *spec, uint64_t *count)
{
	TRAZA_AUTO(sink) struct traza_sink *sink = NULL;
	TRAZA_AUTO(text) struct traza_text path = { 0 };

	if (format == TRAZA_EXPORT_SQLITE) {
		/* SQLite would take a name that starts with "file:" for a URI. */
		traza_text_printf(&path, "%s%s/" TRAZA_STAGED_FILE,
				  staging->hidden[0] == '/' ? "" : "./", staging->hidden);
		TRAZA_NEED(!path.failed);
		TRAZA_TRY(traza_sqlite_new(path.data, &sink));
	} else {
		TRAZA_TRY((format == TRAZA_EXPORT_CHROME ? traza_chrome_new
							 : traza_perfetto_new)(fd, &sink));
	}
	return traza_walk_export(spec, sink, traza_staging_check, count);
}

struct traza_error *traza_export_file(enum traza_export_format format, const char *path, bool force,
				      struct traza_reading *reading,
				      struct traza_invocation *invocation)
{
	TRAZA_AUTO(staging) struct traza_staging staging = { 0 };
	TRAZA_AUTO(destination) struct traza_destination destination = { 0 };
	uint64_t count = 0;
	struct stat status;

	if (!is_stream(path))
		TRAZA_TRY(check_sources(path, reading->spec.reader, invocation));
	TRAZA_TRY(open_place(&staging, &destination, format, path, force,
			     mode_for(reading->spec.reader)));
	if (!isatty(destination.fd))
		traza_reading_show_progress(reading);

	struct traza_error *err =
		write_all(format, &staging, destination.fd, &reading->spec, &count);

	if (err)
		return traza_error_wrap(err, "%s", destination.name);
	TRAZA_TRY(traza_destination_close(&destination));
	TRAZA_TRY(traza_reading_finish(reading, invocation));
	if (!staging.path)
		return NULL;
	TRAZA_TRY(traza_staging_commit_file(&staging));
	traza_console_note(
		"Wrote %s event%s (%s) to %s", traza_count_format(count).text,
		count == 1 ? "" : "s",
		traza_size_format(stat(path, &status) == 0 ? (uint64_t)status.st_size : 0).text,
		path);
	return NULL;
}
