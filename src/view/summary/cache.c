#include "view/summary/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"

#define ROUGH "rough-"
#define KEPT ".summary"

static struct traza_error *make_folders(char *path)
{
	char *slash = path;
	struct stat status;

	do {
		slash = strchr(slash + 1, '/');
		if (slash)
			*slash = '\0';

		/* Under sudo, root must not leave a folder of its own in the user's. */
		bool foreign = stat(path, &status) == 0 && status.st_uid != geteuid() &&
			       status.st_uid != 0;
		int code = !foreign && mkdir(path, 0700) != 0 && errno != EEXIST ? errno : 0;

		if (foreign && geteuid() == 0)
			return traza_error_new(TRAZA_ERR_FAILED, "%s is another user's", path);
		if (code)
			return traza_error_errno(code, "cannot make %s", path);
		if (slash)
			*slash = '/';
	} while (slash);
	if (lstat(path, &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
	    ((status.st_mode & 077) && chmod(path, 0700) != 0))
		return traza_error_new(TRAZA_ERR_FAILED, "%s is not a private folder of yours",
				       path);
	return NULL;
}

struct traza_error *traza_depot_open(struct traza_depot *depot, uint64_t limit)
{
	const char *cache = getenv("XDG_CACHE_HOME");
	bool chosen = cache && cache[0] == '/';
	const char *base = chosen ? cache : getenv("HOME");
	TRAZA_AUTO(heap) char *path = NULL;

	*depot = (struct traza_depot){ .limit = limit };
	if (!limit)
		return NULL;
	if (!base || base[0] != '/')
		return traza_error_new(TRAZA_ERR_FAILED, "neither XDG_CACHE_HOME nor HOME is set");
	if (asprintf(&path, "%s%s/traza/view", base, chosen ? "" : "/.cache") < 0) {
		path = NULL;
		return traza_error_nomem();
	}
	TRAZA_TRY(make_folders(path));
	depot->path = TRAZA_MOVE(path);
	return NULL;
}

void traza_depot_cleanup(struct traza_depot *depot)
{
	free(TRAZA_MOVE(depot->path));
}

/* A sum, so that the order of a folder's entries does not matter. */
static bool note_file(struct traza_summary_key *key, int folder, const char *name)
{
	struct stat status;

	if (fstatat(folder, name, &status, 0) != 0)
		return false;

	const int64_t facts[] = { (int64_t)status.st_ino, status.st_size,
				  status.st_mtim.tv_sec,  status.st_mtim.tv_nsec,
				  status.st_ctim.tv_sec,  status.st_ctim.tv_nsec };
	const char *base = strrchr(name, '/') ?: name;

	for (size_t i = 0; !S_ISDIR(status.st_mode) && i < TRAZA_COUNT(key->state); i++)
		key->state[i] += traza_summary_hash(traza_summary_hash(i, base, strlen(base)),
						    facts, sizeof(facts));
	return true;
}

static void note_trace(struct traza_summary_key *key, const struct traza_trace *trace)
{
	TRAZA_AUTO(dir) DIR *dir = trace->archived ? NULL : opendir(trace->path);
	char path[PATH_MAX];
	char *slash;

	for (const struct dirent *entry; dir && (entry = readdir(dir));)
		note_file(key, dirfd(dir), entry->d_name);
	/* The path of a trace in an archive starts with that of the archive. */
	snprintf(path, sizeof(path), "%s", trace->path);
	while (!note_file(key, AT_FDCWD, path) && (slash = strrchr(path, '/')))
		*slash = '\0';

	TRAZA_AUTO(heap) char *real = realpath(path, NULL);

	key->place = traza_summary_hash(key->place, real ?: path, strlen(real ?: path));
}

struct traza_summary_key traza_depot_key(const struct traza_reader *reader)
{
	struct traza_summary_key key = {
		0, { traza_reader_size(reader), traza_reader_kind_count(reader) }
	};
	const struct traza_trace *trace;

	key.state[1] =
		traza_summary_hash(key.state[1], TRAZA_VERSION_TEXT, sizeof(TRAZA_VERSION_TEXT));
	note_file(&key, AT_FDCWD, "/proc/self/exe");
	for (size_t i = 0; (trace = traza_reader_trace(reader, i)); i++)
		note_trace(&key, trace);
	return key;
}

static bool path_of(const struct traza_depot *depot, const struct traza_summary_key *key,
		    char path[PATH_MAX])
{
	return depot->path &&
	       snprintf(path, PATH_MAX, "%s/%016" PRIx64 KEPT, depot->path, key->place) < PATH_MAX;
}

int traza_depot_find(const struct traza_depot *depot, const struct traza_summary_key *key)
{
	char path[PATH_MAX];
	int fd = path_of(depot, key, path)
			 ? open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)
			 : -1;

	if (fd >= 0)
		futimens(fd, NULL); /* It was used last. */
	return fd;
}

void traza_depot_forget(const struct traza_depot *depot, const struct traza_summary_key *key)
{
	char path[PATH_MAX];

	if (path_of(depot, key, path))
		unlink(path);
}

/* Returns 0 or an errno value. */
static int create_in(const char *folder, struct traza_rough_file *file)
{
	TRAZA_AUTO(heap) char *path = NULL;

	if (asprintf(&path, "%s/" ROUGH "XXXXXX", folder) < 0) {
		path = NULL;
		return ENOMEM;
	}
	file->fd = mkostemp(path, O_CLOEXEC);
	if (file->fd < 0)
		return errno;
	flock(file->fd, LOCK_EX); /* One that is not locked was left by a server that was killed. */
	file->path = TRAZA_MOVE(path);
	return 0;
}

struct kept_file {
	char name[32];
	uint64_t bytes;
	struct timespec used;
};

static int compare_newest_first(const void *left, const void *right)
{
	const struct timespec *a = &((const struct kept_file *)left)->used;
	const struct timespec *b = &((const struct kept_file *)right)->used;

	return TRAZA_COMPARE(b->tv_sec, a->tv_sec) ?: TRAZA_COMPARE(b->tv_nsec, a->tv_nsec);
}

static void remove_if_orphaned(int folder, const char *name)
{
	TRAZA_AUTO(fd) int fd = openat(folder, name, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

	if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
		unlinkat(folder, name, 0);
}

static void tidy(const struct traza_depot *depot)
{
	TRAZA_AUTO(dir) DIR *dir = opendir(depot->path);
	TRAZA_AUTO(heap) struct kept_file *files = NULL;
	size_t count = 0, capacity = 0;
	uint64_t total = 0;

	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		const char *name = entry->d_name;
		struct stat status;

		if (strncmp(name, ROUGH, strlen(ROUGH)) == 0)
			remove_if_orphaned(dirfd(dir), name);
		if (strcmp(strchrnul(name, '.'), KEPT) != 0 ||
		    strlen(name) >= sizeof(files->name) ||
		    fstatat(dirfd(dir), name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
		    !traza_array_reserve(&files, &capacity, count + 1, sizeof(*files)))
			continue;
		files[count] = (struct kept_file){ .bytes = (uint64_t)status.st_size,
						   .used = status.st_mtim };
		memcpy(files[count++].name, name, strlen(name));
	}
	if (count)
		qsort(files, count, sizeof(*files), compare_newest_first);
	for (size_t i = 0; i < count; i++) {
		total += files[i].bytes;
		if (total > depot->limit)
			unlinkat(dirfd(dir), files[i].name, 0);
	}
}

struct traza_error *traza_depot_create(const struct traza_depot *depot, bool may_keep,
				       struct traza_rough_file *file)
{
	const char *temporary = getenv("TMPDIR") ?: "/tmp";

	if (depot->path)
		tidy(depot);
	if (may_keep && depot->path && create_in(depot->path, file) == 0)
		return NULL;

	int code = create_in(temporary, file);

	if (code)
		return traza_error_errno(code, "cannot make a file for the summaries in %s",
					 temporary);
	unlink(file->path);
	free(TRAZA_MOVE(file->path));
	return NULL;
}

void traza_depot_keep(const struct traza_depot *depot, struct traza_rough_file *file,
		      const struct traza_summary_key *key)
{
	char path[PATH_MAX];
	struct stat status;

	if (!file->path || fstat(file->fd, &status) != 0 ||
	    (uint64_t)status.st_size > depot->limit || !path_of(depot, key, path) ||
	    rename(file->path, path) != 0)
		return;
	free(TRAZA_MOVE(file->path));
	tidy(depot);
}

void traza_rough_file_cleanup(struct traza_rough_file *file)
{
	if (file->path)
		unlink(file->path);
	free(TRAZA_MOVE(file->path));
	traza_fd_cleanup(&file->fd);
	file->fd = -1;
}
