#include "cli/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/signals.h"
#include "ctf/arena.h"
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

	traza_text_printf(&path, "%.*s%smetadata", length, folder, above);
	return !path.failed && access(path.data, F_OK) == 0;
}

/* Stops the walk at a file that is neither beside a `metadata` nor in the `index` beside one. */
static int find_stranger(const char *path, TRAZA_UNUSED const struct stat *status, int type,
			 struct FTW *place)
{
	const int index = (int)strlen("/index/");

	if (type == FTW_D)
		return 0;
	if (type == FTW_DNR || type == FTW_NS)
		return 1;
	return !has_metadata(path, place->base, "") &&
	       !(place->base >= index && !strncmp(path + place->base - index, "/index/", index) &&
		 has_metadata(path, place->base, "../"));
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
	if (traza_folder_is_empty(dir))
		return NULL;
	if (!force)
		return traza_error_hint(
			traza_error_new(TRAZA_ERR_FAILED, "%s already exists", path),
			"Choose another name, or replace it with --force.");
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
	traza_text_printf(&hidden, "%.*s.traza-%016" PRIx64,
			  slash ? (int)(slash - staging->path) + 1 : 0, staging->path, number);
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

struct traza_error *traza_staging_commit(struct traza_staging *staging)
{
	TRAZA_TRY(traza_staging_check());
	if (staging->replaces) {
		/* The cleanup then removes the old traces, under the hidden name. */
		if (renameat2(AT_FDCWD, staging->hidden, AT_FDCWD, staging->path,
			      RENAME_EXCHANGE) == 0)
			return NULL;
		if (errno != EINVAL || remove_tree(staging->path) != 0)
			return traza_error_errno(errno, "cannot replace %s", staging->path);
	}
	if (rename(staging->hidden, staging->path) != 0)
		return traza_error_errno(errno, "cannot make %s", staging->path);
	free(TRAZA_MOVE(staging->hidden));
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
