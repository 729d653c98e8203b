#include "base/program.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define USUAL_PATH "/bin:/usr/bin"

static int runnable(const char *path)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return errno == ENOTDIR ? ENOENT : errno;
	if (S_ISDIR(status.st_mode))
		return EISDIR;
	return faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0 ? 0 : errno;
}

static struct traza_error *search(const char *name, char **path)
{
	const char *folders = getenv("PATH");
	int code = ENOENT;

	for (const char *at = folders ? folders : USUAL_PATH;; at++) {
		int length = (int)strcspn(at, ":");
		TRAZA_AUTO(heap) char *candidate = NULL;

		if (asprintf(&candidate, "%.*s/%s", MAX(length, 1), length ? at : ".", name) < 0) {
			candidate = NULL;
			return traza_error_nomem();
		}

		int found = runnable(candidate);

		if (found == 0) {
			*path = TRAZA_MOVE(candidate);
			return NULL;
		}
		if (found == EACCES && access(candidate, F_OK) == 0)
			code = found;
		at += length;
		if (!*at)
			break;
	}

	struct traza_error *err = traza_error_errno(code, "cannot run '%s'", name);

	return runnable(name) == 0 ? traza_error_hint(err, "It is in this folder: write ./%s", name)
				   : err;
}

struct traza_error *traza_program_find(const char *name, char **path)
{
	if (name[0] && !strchr(name, '/'))
		return search(name, path);

	int code = runnable(name);

	if (code != 0)
		return traza_error_errno(code, "cannot run '%s'", name);
	*path = strdup(name);
	return *path ? NULL : traza_error_nomem();
}
