#include "ctf/write/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "ctf/arena.h"

#define NEXT_METADATA ".metadata.new"

struct traza_error *traza_folder_make(int dir, const char *path)
{
	TRAZA_AUTO(heap) char *copy = strdup(path);

	TRAZA_NEED(copy);
	for (char *end = copy; *end;) {
		end += strspn(end, "/");
		end += strcspn(end, "/");

		char after = *end;

		*end = '\0';
		if (mkdirat(dir, copy, 0777) != 0 && errno != EEXIST)
			return traza_error_errno(errno, "cannot make the folder %s", copy);
		*end = after;
	}
	return NULL;
}

bool traza_folder_is_empty(int dir)
{
	TRAZA_AUTO(fd) int fd = openat(dir, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	TRAZA_AUTO(dir) DIR *listing = fd < 0 ? NULL : fdopendir(fd);

	if (!listing)
		return false;
	(void)traza_fd_move(&fd);
	for (const struct dirent *entry; (entry = readdir(listing));) {
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			return false;
	}
	return true;
}

struct traza_error *traza_folder_put_metadata(int dir, const char *path,
					      const struct traza_text *text)
{
	TRAZA_AUTO(fd) int folder = openat(dir, path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0)
		return traza_error_errno(errno, "cannot open the folder %s", path);

	int fd = openat(folder, NEXT_METADATA,
			O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0666);
	int code = fd < 0 ? errno : traza_file_write(fd, text->data, text->length);

	if (fd >= 0 && close(fd) != 0 && !code)
		code = errno;
	if (!code && renameat(folder, NEXT_METADATA, folder, "metadata") != 0)
		code = errno;
	if (!code)
		return NULL;
	(void)unlinkat(folder, NEXT_METADATA, 0);
	return traza_error_errno(code, "cannot write the metadata");
}

void traza_random_fill(uint8_t *bytes, size_t length)
{
	struct timespec now;

	if (getrandom(bytes, length, GRND_NONBLOCK) == (ssize_t)length)
		return;
	clock_gettime(CLOCK_REALTIME, &now);

	uint64_t state =
		(uint64_t)now.tv_sec << 32 ^ (uint64_t)now.tv_nsec ^ (uint64_t)getpid() << 20;

	for (size_t i = 0; i < length; i++) {
		state = state * UINT64_C(6364136223846793005) + 1;
		bytes[i] = (uint8_t)(state >> 56);
	}
}
