#include "cli/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "cli/signals.h"
#include "ctf/arena.h"
#include "ctf/metadata.h"
#include "ctf/stray.h"
#include "ctf/write/folder.h"

#define WALK_DESCRIPTORS 8

static const int held_signals[] = { SIGINT, SIGTERM, SIGHUP };
static volatile sig_atomic_t caught;

static void catch_signal(int number)
{
	caught = number;
}

/* A second signal of the same kind is not held back. */
static void handle_signals(void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART | SA_RESETHAND };

	for (size_t i = 0; i < TRAZA_COUNT(held_signals); i++) {
		if (!traza_signals_was_ignored(held_signals[i]))
			sigaction(held_signals[i], &action, NULL);
	}
}

static int remove_entry(const char *path, TRAZA_UNUSED const struct stat *status,
			TRAZA_UNUSED int type, TRAZA_UNUSED struct FTW *place)
{
	return remove(path);
}

static int remove_tree(const char *path)
{
	return nftw(path, remove_entry, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static bool has_metadata(const char *folder, int length, const char *above)
{
	TRAZA_AUTO(text) struct traza_text path = { 0 };
	char start[64];

	traza_text_printf(&path, "%.*s%smetadata", length, folder, above);

	TRAZA_AUTO(fd)
	int fd = path.failed ? -1 : open(path.data, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t count = fd < 0 ? -1 : read(fd, start, sizeof(start));

	return count > 0 && traza_metadata_sniff(start, (size_t)count);
}

/* Stops the walk at a file that is neither beside CTF metadata nor in the `index` beside that. */
static int find_stranger(const char *path, TRAZA_UNUSED const struct stat *status, int type,
			 struct FTW *place)
{
	const int index = (int)strlen("/index/");
	const char *name = path + place->base;

	if (type != FTW_F)
		return type != FTW_D;
	if (place->base >= index && strncmp(name - index, "/index/", index) == 0 &&
	    has_metadata(path, place->base, "../"))
		return 0;
	return !has_metadata(path, place->base, "") ||
	       (strcmp(name, "metadata") != 0 && traza_name_is_document(name));
}

static struct traza_error *is_taken(const char *path)
{
	return traza_error_hint(traza_error_new(TRAZA_ERR_FAILED, "%s already exists", path),
				"Choose another name, or replace it with --force.");
}

static struct traza_error *check_place(struct traza_staging *staging, const char *path, bool force)
{
	TRAZA_AUTO(fd) int dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (dir < 0 && errno == ENOENT) {
		size_t length = strlen(path);

		while (length > 1 && path[length - 1] == '/')
			length--;
		TRAZA_NEED(staging->path = strndup(path, length));
		return NULL;
	}
	if (dir < 0 || !(staging->path = realpath(path, NULL)))
		return traza_error_errno(errno, "cannot use %s as the folder of a trace", path);
	staging->exists = true;
	if (traza_folder_is_empty(dir))
		return NULL;
	if (!force)
		return is_taken(path);
	if (nftw(staging->path, find_stranger, WALK_DESCRIPTORS, FTW_PHYS) != 0)
		return traza_error_hint(
			traza_error_new(TRAZA_ERR_FAILED, "%s holds more than traces", path),
			"--force replaces only traces. Choose another name, or remove it yourself.");
	staging->replaces = true;
	return NULL;
}

/* Not mkdtemp(), whose folder only its owner could read. */
static struct traza_error *make_hidden(struct traza_staging *staging, const char *path)
{
	TRAZA_AUTO(text) struct traza_text hidden = { 0 };
	const char *slash = strrchr(staging->path, '/');
	uint64_t number;

	traza_random_fill((uint8_t *)&number, sizeof(number));
	if (staging->exists)
		traza_text_printf(&hidden, "%s/", staging->path);
	else if (slash)
		traza_text_append(&hidden, staging->path, (size_t)(slash - staging->path) + 1);
	traza_text_printf(&hidden, ".traza-%016" PRIx64, number);
	TRAZA_NEED(!hidden.failed);
	if (mkdir(hidden.data, 0777) != 0)
		return traza_error_errno(errno, "cannot make %s", path);
	staging->hidden = TRAZA_MOVE(hidden.data);
	staging->dir = open(staging->hidden, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return staging->dir < 0 ? traza_error_errno(errno, "cannot open %s", staging->hidden)
				: NULL;
}

struct traza_error *traza_staging_open(struct traza_staging *staging, const char *path, bool force)
{
	staging->dir = -1;
	TRAZA_TRY(check_place(staging, path, force));
	handle_signals(catch_signal);
	return make_hidden(staging, path);
}

bool traza_staging_covers(const struct traza_staging *staging, const char *path)
{
	TRAZA_AUTO(heap) char *real = staging->replaces ? realpath(path, NULL) : NULL;
	size_t length = strlen(staging->path);

	return real && strncmp(real, staging->path, length) == 0 &&
	       (real[length] == '/' || !real[length]);
}

struct traza_error *traza_staging_check(void)
{
	return caught ? traza_error_new(TRAZA_ERR_FAILED, "interrupted") : NULL;
}

static bool is_dots(const struct dirent *entry)
{
	return strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
}

static struct traza_error *remove_old(const struct traza_staging *staging)
{
	TRAZA_AUTO(dir) DIR *listing = opendir(staging->path);
	TRAZA_AUTO(text) struct traza_text old = { 0 };

	if (!listing)
		return traza_error_errno(errno, "cannot replace %s", staging->path);
	for (const struct dirent *entry; (entry = readdir(listing));) {
		traza_text_clear(&old);
		traza_text_printf(&old, "%s/%s", staging->path, entry->d_name);
		TRAZA_NEED(!old.failed);
		if (!is_dots(entry) && strcmp(old.data, staging->hidden) != 0 &&
		    remove_tree(old.data) != 0)
			return traza_error_errno(errno, "cannot remove %s", old.data);
	}
	return NULL;
}

static struct traza_error *move_up(const struct traza_staging *staging)
{
	TRAZA_AUTO(fd) int above = open(staging->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	TRAZA_AUTO(dir) DIR *listing = above < 0 ? NULL : opendir(staging->hidden);

	if (!listing)
		return traza_error_errno(errno, "cannot fill %s", staging->path);
	for (const struct dirent *entry; (entry = readdir(listing));) {
		if (!is_dots(entry) &&
		    renameat(staging->dir, entry->d_name, above, entry->d_name) != 0)
			return traza_error_errno(errno, "cannot make %s/%s", staging->path,
						 entry->d_name);
	}
	return NULL;
}

struct traza_error *traza_staging_commit(struct traza_staging *staging)
{
	TRAZA_TRY(traza_staging_check());
	if (staging->replaces)
		TRAZA_TRY(remove_old(staging));
	if (staging->exists)
		return move_up(staging);
	if (rename(staging->hidden, staging->path) != 0)
		return traza_error_errno(errno, "cannot make %s", staging->path);
	free(TRAZA_MOVE(staging->hidden));
	return NULL;
}

struct traza_error *traza_staging_open_file(struct traza_staging *staging, const char *path,
					    bool force)
{
	struct stat status;

	staging->dir = -1;
	if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
		return traza_error_new(TRAZA_ERR_USAGE,
				       "%s is a folder; give -o the name of a file", path);
	if (lstat(path, &status) == 0 && !force)
		return is_taken(path);
	TRAZA_NEED(staging->path = strdup(path));
	handle_signals(catch_signal);
	return make_hidden(staging, path);
}

struct traza_error *traza_staging_commit_file(struct traza_staging *staging)
{
	TRAZA_TRY(traza_staging_check());
	if (renameat(staging->dir, TRAZA_STAGED_FILE, AT_FDCWD, staging->path) != 0)
		return traza_error_errno(errno, "cannot make %s", staging->path);
	return NULL;
}

void traza_staging_cleanup(struct traza_staging *staging)
{
	if (!staging->path)
		return;
	traza_fd_cleanup(&staging->dir);
	if (staging->hidden)
		(void)remove_tree(staging->hidden);
	free(staging->hidden);
	free(staging->path);
	handle_signals(SIG_DFL);
	if (caught)
		(void)raise(caught);
}
