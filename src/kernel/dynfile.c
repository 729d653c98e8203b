#include "kernel/dynfile.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/nearest.h"
#include "base/program.h"
#include "symbols/image.h"
#include "symbols/libraries.h"

#define DELETED " (deleted)"

struct search {
	struct traza_dynfile *file;
	const char *typed;
	struct traza_nearest nearest;
	char best[NAME_MAX + 1]; /* what @nearest points to */
};

static const char *last_part(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* libc and libc.so both name libc.so.6 and libc-2.31.so, but not libcap.so.2. */
static bool names_file(const char *typed, const char *name)
{
	size_t length = strlen(typed);

	if (strncmp(name, typed, length) != 0)
		return false;

	const char *rest = name + length;

	if (strstr(typed, ".so"))
		return !rest[0] || rest[0] == '.';
	if (rest[0] == '-' && isdigit((uint8_t)rest[1]))
		return strstr(rest, ".so");
	return !rest[0] || strncmp(rest, ".so", 3) == 0;
}

/* Whether @name is the one. If not, it is remembered as what may have been meant. */
static bool consider(struct search *search, const char *name)
{
	const char *suffix = strstr(search->typed, ".so") ? NULL : strstr(name, ".so");
	char stem[sizeof(search->best)];

	if (names_file(search->typed, name))
		return true;
	snprintf(stem, sizeof(stem), "%.*s", (int)(suffix ? (size_t)(suffix - name) : strlen(name)),
		 name);
	traza_nearest_offer(&search->nearest, stem);
	if (search->nearest.best == stem)
		search->nearest.best = memcpy(search->best, stem, sizeof(stem));
	return false;
}

static bool take(struct search *search, const char *path)
{
	TRAZA_AUTO(heap) char *real = realpath(path, NULL);

	if (real) {
		traza_text_add(&search->file->path, real);
		traza_text_add(&search->file->name, real);
	}
	return real;
}

/* Takes the file that the target calls @name, and that is @path from here. */
static bool take_from_target(struct search *search, pid_t pid, const char *path, const char *name)
{
	struct stat theirs, ours;

	if (stat(path, &theirs) != 0)
		return false;
	if (stat(name, &ours) == 0 && ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino)
		return take(search, name);
	snprintf(search->file->root, sizeof(search->file->root), "/proc/%d/root", pid);
	traza_text_add(&search->file->path, path);
	traza_text_add(&search->file->name, name);
	return true;
}

/* map_files leads to a file that an upgrade has replaced, or that is in a container. */
static bool among_mappings(struct search *search, pid_t pid)
{
	char path[64 + NAME_MAX], name[PATH_MAX];
	int prefix = snprintf(path, sizeof(path), "/proc/%d/map_files/", pid);
	TRAZA_AUTO(dir) DIR *folder = opendir(path);

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		ssize_t length = readlinkat(dirfd(folder), entry->d_name, name, sizeof(name) - 1);
		size_t mark = strlen(DELETED);

		if (length <= 0)
			continue;
		name[length] = '\0';
		if ((size_t)length > mark && strcmp(name + length - mark, DELETED) == 0)
			name[(size_t)length - mark] = '\0';
		snprintf(path + prefix, sizeof(path) - (size_t)prefix, "%s", entry->d_name);
		if ((search->typed[0] == '/' ? strcmp(search->typed, name) == 0
					     : consider(search, last_part(name))) &&
		    take_from_target(search, pid, path, name))
			return true;
	}
	return false;
}

static bool in_root(struct search *search, pid_t pid)
{
	char path[PATH_MAX];

	return snprintf(path, sizeof(path), "/proc/%d/root%s", pid, search->typed) < PATH_MAX &&
	       take_from_target(search, pid, path, search->typed);
}

static bool among_needed(struct search *search, const char *command)
{
	TRAZA_AUTO(libraries) struct traza_libraries libraries = { 0 };

	traza_error_free(traza_libraries_find(&libraries, command));
	for (size_t i = 0; i < libraries.count; i++) {
		const struct traza_library *library = &libraries.items[i];

		if (library->name && library->path && consider(search, last_part(library->name)))
			return take(search, library->path);
	}
	return false;
}

static bool among_commands(struct search *search)
{
	TRAZA_AUTO(heap) char *path = NULL;
	TRAZA_AUTO(error) struct traza_error *err = traza_program_find(search->typed, &path);

	return !err && take(search, path);
}

static bool visit_installed(void *context, const char *name, const char *path)
{
	return consider(context, name) && traza_libraries_is_native(path) && take(context, path);
}

static bool is_file(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool find_name(struct search *search, pid_t pid, const char *command)
{
	return (pid && among_mappings(search, pid)) || (command && among_needed(search, command)) ||
	       (is_file(search->typed) && take(search, search->typed)) || among_commands(search) ||
	       traza_libraries_each_installed(visit_installed, search);
}

/* Looks for what was meant among the files beside it. */
static struct traza_error *missing_path(struct search *search, int code)
{
	const char *typed = search->typed;
	const char *name = last_part(typed);
	TRAZA_AUTO(heap) char *parent = strndup(typed, (size_t)(name - typed));
	TRAZA_AUTO(dir) DIR *folder = parent && code == ENOENT ? opendir(parent) : NULL;
	struct traza_error *err = traza_error_errno(code, "cannot open %s", typed);

	search->typed = name;
	search->nearest = TRAZA_NEAREST(name);
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		if (entry->d_name[0] != '.' && consider(search, entry->d_name))
			return traza_error_hint(err, "did you mean %s%s?", parent, entry->d_name);
	}
	return traza_nearest_likely(&search->nearest)
		       ? traza_error_hint(err, "did you mean %s%s?", parent, search->best)
		       : err;
}

static struct traza_error *missing_name(struct search *search)
{
	struct traza_error *err = traza_error_new(
		TRAZA_ERR_FAILED, "'%s' is no file here, no command on PATH and no library",
		search->typed);
	TRAZA_AUTO(heap) char *folders = strdup(getenv("PATH") ?: "");

	for (char *rest = folders; rest;) {
		TRAZA_AUTO(dir) DIR *folder = opendir(strsep(&rest, ":"));

		for (const struct dirent *entry; folder && (entry = readdir(folder));)
			consider(search, entry->d_name);
	}
	return traza_nearest_likely(&search->nearest)
		       ? traza_error_hint(err, "did you mean %s?", search->best)
		       : traza_error_hint(err, "give its path");
}

struct traza_error *traza_dynfile_find(struct traza_dynfile *file, const char *typed, pid_t pid,
				       const char *command)
{
	struct search search = { file, typed, TRAZA_NEAREST(typed) };

	if (!strchr(typed, '/')) {
		if (!find_name(&search, pid, command))
			return missing_name(&search);
	} else if (!(pid && typed[0] == '/' &&
		     (among_mappings(&search, pid) || in_root(&search, pid))) &&
		   !take(&search, typed)) {
		return missing_path(&search, errno);
	}
	return file->path.failed || file->name.failed ? traza_error_nomem() : NULL;
}

void traza_dynfile_cleanup(struct traza_dynfile *file)
{
	traza_text_cleanup(&file->path);
	traza_text_cleanup(&file->name);
}
