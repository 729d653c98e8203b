#include "record/home.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "record/packet.h"
#include "record/place.h"
#include "symbols/saved.h"

static int any_entry(TRAZA_UNUSED void *context, TRAZA_UNUSED int folder, const char *name)
{
	return strcmp(name, "lost+found") == 0 ? 0 : ENOTEMPTY;
}

static bool is_trace_part(int folder, const char *name);

/* Anything but metadata, symbols, a stream, or a part inside this one. */
static int any_stranger(TRAZA_UNUSED void *context, int folder, const char *name)
{
	TRAZA_AUTO(fd) int fd = traza_place_open(folder, name, O_RDONLY);
	uint32_t start = 0;
	ssize_t length = fd < 0 ? -1 : read(fd, &start, sizeof(start));
	bool ours = length < 0 ? is_trace_part(folder, name)
			       : length == 0 || strstr(name, TRAZA_SYMBOLS_FILE) == name ||
					 start == TRAZA_PACKET_MAGIC ||
					 (strstr(name, "metadata") && !memcmp(&start, "/* C", 4));

	return ours ? 0 : ENOTEMPTY;
}

/* A folder that a recorder wrote: it has one of their names, and only a trace in it. */
static bool is_trace_part(int folder, const char *name)
{
	static const char *const parts[][2] = {
		{ "user", "metadata" },	 { "user-[0-9]*", "metadata" }, { "kernel", "metadata" },
		{ "locks", "metadata" }, { "piece-[0-9]*", "user" },
	};
	TRAZA_AUTO(fd) int fd = traza_place_open(folder, name, O_RDONLY | O_DIRECTORY);

	for (size_t i = 0; fd >= 0 && i < TRAZA_COUNT(parts); i++) {
		if (fnmatch(parts[i][0], name, 0) == 0)
			return traza_place_each(fd,
						faccessat(fd, parts[i][1], F_OK, 0) == 0
							? any_stranger
							: any_entry,
						NULL) == 0;
	}
	return false;
}

static int remove_part(TRAZA_UNUSED void *context, int folder, const char *name)
{
	return is_trace_part(folder, name) ? traza_place_remove(folder, name) : 0;
}

/* The lock is held for as long as @folder is open. */
static struct traza_error *claim(int folder, const char *path, bool force)
{
	if (flock(folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
		return traza_error_new(
			TRAZA_ERR_FAILED,
			"%s is being recorded to; end that recording, or choose another folder",
			path);

	int code = force ? 0 : traza_place_each(folder, any_entry, NULL);

	if (code == ENOTEMPTY)
		return traza_error_new(
			TRAZA_ERR_FAILED,
			"%s is not empty; choose another folder, or replace its trace with --force",
			path);
	if (faccessat(folder, "user", F_OK, AT_SYMLINK_NOFOLLOW) == 0 &&
	    !is_trace_part(folder, "user"))
		return traza_error_new(
			TRAZA_ERR_FAILED,
			"%s/user holds something other than a trace, which --force does not remove; move that away, or choose another folder",
			path);
	return code ? traza_error_errno(code, "cannot read %s", path) : NULL;
}

static struct traza_error *cannot_open(int code, const char *path)
{
	if (code == ENOTDIR)
		return traza_error_new(TRAZA_ERR_FAILED,
				       "%s is a file, or lies under one; a trace is a folder",
				       path);
	return traza_error_errno(code, "cannot create the folder %s", path);
}

struct traza_error *traza_home_check(const char *path, bool force)
{
	if (!path)
		return NULL;

	TRAZA_AUTO(fd) int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0)
		return errno == ENOENT ? NULL : cannot_open(errno, path);
	return claim(folder, path, force);
}

static int make_folder(const char *path, mode_t mode)
{
	if (mkdir(path, mode) != 0)
		return errno;

	TRAZA_AUTO(fd) int fd = traza_place_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);

	traza_place_hand_over(fd);
	return 0;
}

/* As mkdir -p. The trace's own folder is private. */
static int make_path(struct traza_home *home)
{
	char *path = home->path;

	for (char *end = path + strspn(path, "/"); *end; end += strspn(end, "/")) {
		end += strcspn(end, "/");

		char after = *end;
		bool last = !end[strspn(end, "/")];

		*end = '\0';

		int code = access(path, F_OK) == 0 ? EEXIST : make_folder(path, last ? 0700 : 0777);

		*end = after;
		if (code != 0 && code != EEXIST)
			return code;
		home->created += code == 0;
	}
	return 0;
}

static int make_dated(struct traza_home *home)
{
	time_t now = time(NULL);
	char stamp[32];
	struct tm parts;
	int code = EEXIST;

	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime_r(&now, &parts));
	for (unsigned int number = 1; code == EEXIST; number++) {
		free(TRAZA_MOVE(home->path));
		if ((number == 1 ? asprintf(&home->path, "trace-%s", stamp)
				 : asprintf(&home->path, "trace-%s-%u", stamp, number)) < 0) {
			home->path = NULL;
			return ENOMEM;
		}
		code = make_folder(home->path, 0700);
	}
	home->created = code == 0;
	return code;
}

struct traza_error *traza_home_open(const char *path, bool force, struct traza_home **out)
{
	TRAZA_AUTO(home)
	struct traza_home *home = malloc(sizeof(*home));

	if (!home)
		return traza_error_nomem();
	*home = (struct traza_home){ .path = path ? strdup(path) : NULL, .folder = -1 };

	int code = !path ? make_dated(home) : home->path ? make_path(home) : ENOMEM;

	if (!home->path)
		return traza_error_nomem();
	if (code == 0) {
		home->folder = open(home->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		code = home->folder < 0 ? errno : 0;
	}
	if (code != 0) {
		struct traza_error *err = cannot_open(code, home->path);

		traza_home_undo(home);
		return path ? err
			    : traza_error_hint(err, "Name a folder that you can write to with -o.");
	}
	TRAZA_TRY(claim(home->folder, home->path, force));
	code = force ? traza_place_each(home->folder, remove_part, NULL) : 0;
	if (code != 0)
		return traza_error_errno(code, "cannot remove the trace in %s", home->path);
	home->absolute = realpath(home->path, NULL);
	if (!home->absolute)
		return traza_error_errno(errno, "cannot find the folder %s", home->path);
	*out = TRAZA_MOVE(home);
	return NULL;
}

void traza_home_undo(struct traza_home *home)
{
	TRAZA_AUTO(heap) char *path = strdup(home->path);

	if (home->folder >= 0)
		traza_place_each(home->folder, remove_part, NULL);
	while (path && home->created > 0) {
		char *slash = strrchr(path, '/');

		home->created -= rmdir(path) == 0;
		if (!slash)
			break;
		*slash = '\0';
	}
}

void traza_home_remove(const char *path)
{
	TRAZA_AUTO(fd) int folder = traza_place_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);

	traza_place_each(folder, remove_part, NULL);
	rmdir(path);
}

void traza_home_free(struct traza_home *home)
{
	if (!home)
		return;
	traza_fd_cleanup(&home->folder);
	free(home->path);
	free(home->absolute);
	free(home);
}
