/* Finds the FILE of a probe's selector: a path, a library's name such as libc, or a command. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/text.h"

/* Start from { 0 }, under TRAZA_AUTO(dynfile). */
struct traza_dynfile {
	struct traza_text path; /* absolute; this process can open it */
	struct traza_text name; /* as the target knows it, in @root */
	char root[32];		/* "" for that of this process */
};

/* What @pid has loaded, or @command needs, comes first. They may be 0 and NULL. */
struct traza_error *traza_dynfile_find(struct traza_dynfile *file, const char *typed, pid_t pid,
				       const char *command);
void traza_dynfile_cleanup(struct traza_dynfile *file);
