#include "base/file.h"

#include <errno.h>
#include <fcntl.h>

int traza_file_write(int fd, const void *bytes, size_t length)
{
	for (const char *at = bytes; length > 0;) {
		ssize_t written = write(fd, at, length);

		if (written < 0 && errno == EINTR)
			continue;
		if (written < 0)
			return errno;
		at += written;
		length -= (size_t)written;
	}
	return 0;
}

int traza_file_read(int dir, const char *path, size_t limit, struct traza_text *out)
{
	TRAZA_AUTO(fd) int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
	char block[16384];

	if (fd < 0)
		return errno;
	for (size_t total = 0;;) {
		ssize_t got = read(fd, block, sizeof(block));

		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0)
			return got < 0 ? errno : 0;
		total += (size_t)got;
		if (total > limit)
			return EFBIG;
		traza_text_append(out, block, (size_t)got);
		if (out->failed)
			return ENOMEM;
	}
}
