#include "cli/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"

const struct traza_option traza_destination_options[] = {
	{ "output", 'o', TRAZA_OPT_STRING, offsetof(struct traza_destination_args, path),
	  "write to this file, not to standard output", .value = "FILE" },
	{ "force", 0, TRAZA_OPT_FLAG, offsetof(struct traza_destination_args, force),
	  "overwrite that file if it exists" },
	{ 0 },
};

struct traza_error *traza_destination_open(struct traza_destination *destination,
					   const struct traza_destination_args *args)
{
	struct stat status;

	if (!args->path || strcmp(args->path, "-") == 0 || strcmp(args->path, "/dev/stdout") == 0) {
		*destination = (struct traza_destination){ STDOUT_FILENO, "standard output" };
		return NULL;
	}

	if (strcmp(args->path, "/dev/stderr") == 0) {
		*destination = (struct traza_destination){ STDERR_FILENO, "standard error" };
		return NULL;
	}

	/* Writing to a pipe or a device, such as /dev/null, overwrites nothing. */
	bool stream =
		stat(args->path, &status) == 0 &&
		(S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode) || S_ISDIR(status.st_mode));
	int mode = stream ? 0 : O_CREAT | (args->force ? O_TRUNC : O_EXCL);
	int fd = open(args->path, O_WRONLY | O_CLOEXEC | O_NOCTTY | mode, 0666);

	if (fd < 0 && errno == EEXIST)
		return traza_error_hint(traza_error_new(TRAZA_ERR_FAILED, "%s exists", args->path),
					"choose another name, or add --force to overwrite it");
	if (fd < 0)
		return traza_error_errno(errno, "cannot write to %s", args->path);
	*destination = (struct traza_destination){ fd, args->path, true };
	return NULL;
}

struct traza_error *traza_destination_write(const struct traza_destination *destination,
					    const struct traza_text *text)
{
	if (text->failed)
		return traza_error_nomem();

	int code = traza_file_write(destination->fd, text->data, text->length);

	return code ? traza_error_errno(code, "cannot write to %s", destination->name) : NULL;
}

struct traza_error *traza_destination_write_untrusted(const struct traza_destination *destination,
						      const struct traza_text *text)
{
	TRAZA_AUTO(text) struct traza_text visible = { 0 };

	if (text->failed || !isatty(destination->fd))
		return traza_destination_write(destination, text);
	traza_text_add_visible_lines(&visible, text->data, text->length);
	return traza_destination_write(destination, &visible);
}

struct traza_error *traza_destination_close(struct traza_destination *destination)
{
	bool failed = destination->owned && close(destination->fd) != 0;

	destination->owned = false;
	return failed ? traza_error_errno(errno, "cannot write to %s", destination->name) : NULL;
}

void traza_destination_cleanup(struct traza_destination *destination)
{
	traza_error_free(traza_destination_close(destination));
}
