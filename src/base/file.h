/* Whole reads and writes of files, and guards for folder and stdio streams. */
#pragma once

#include <dirent.h>
#include <stdio.h>

#include "base/text.h"

/* Writes all of @bytes, through short writes and signals. Returns 0 or an errno value. */
int traza_file_write(int fd, const void *bytes, size_t length);
/* Appends the file @path, relative to @dir, to @out. Returns 0 or an errno value: EFBIG past
 * @limit. */
int traza_file_read(int dir, const char *path, size_t limit, struct traza_text *out);

static inline void traza_dir_cleanup(DIR **dir)
{
	if (*dir)
		closedir(*dir);
}

static inline void traza_stdio_cleanup(FILE **file)
{
	if (*file)
		fclose(*file);
}
