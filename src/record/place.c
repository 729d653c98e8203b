#include "record/place.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"

static bool id_from(const char *variable, unsigned long *id)
{
	const char *text = getenv(variable);
	char *end;

	if (!text || !text[0])
		return false;
	*id = strtoul(text, &end, 10);
	return !*end;
}

void traza_place_hand_over(int fd)
{
	unsigned long user;
	unsigned long group;

	/* A file system that has no owners, such as FAT, refuses, and the trace is none the worse.
	 */
	if (geteuid() == 0 && id_from("SUDO_UID", &user) && id_from("SUDO_GID", &group))
		(void)!fchown(fd, (uid_t)user, (gid_t)group);
}

int traza_place_open(int folder, const char *name, int flags)
{
	return openat(folder, name, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);
}

int traza_place_create_file(int folder, const char *name)
{
	int fd = traza_place_open(folder, name, O_RDWR | O_CREAT | O_EXCL);

	if (fd >= 0)
		traza_place_hand_over(fd);
	return fd;
}

int traza_place_create_folder(int folder, const char *name)
{
	if (mkdirat(folder, name, 0700) != 0)
		return -1;

	int fd = traza_place_open(folder, name, O_RDONLY | O_DIRECTORY);

	if (fd >= 0)
		traza_place_hand_over(fd);
	return fd;
}

int traza_place_each(int folder, int (*visit)(void *context, int folder, const char *name),
		     void *context)
{
	int fd = traza_place_open(folder, ".", O_RDONLY | O_DIRECTORY);
	TRAZA_AUTO(dir) DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	int result = dir ? 0 : errno;

	if (!dir) {
		traza_fd_cleanup(&fd);
		return result;
	}
	for (struct dirent *entry; result == 0 && (entry = readdir(dir));) {
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			result = visit(context, folder, entry->d_name);
	}
	return result;
}

static int remove_entry(TRAZA_UNUSED void *context, int folder, const char *name)
{
	return traza_place_remove(folder, name);
}

int traza_place_remove(int folder, const char *name)
{
	if (unlinkat(folder, name, 0) == 0 || errno == ENOENT)
		return 0;
	if (errno != EISDIR)
		return errno;

	TRAZA_AUTO(fd) int fd = traza_place_open(folder, name, O_RDONLY | O_DIRECTORY);
	int code = fd < 0 ? errno : traza_place_each(fd, remove_entry, NULL);

	if (code == 0 && unlinkat(folder, name, AT_REMOVEDIR) != 0)
		return errno;
	return code;
}

int traza_place_write_at(int fd, const void *bytes, size_t length, uint64_t offset)
{
	if (lseek(fd, (off_t)offset, SEEK_SET) < 0)
		return errno;
	return traza_file_write(fd, bytes, length);
}

bool traza_place_is_same(int a, int b)
{
	struct stat left;
	struct stat right;

	return fstat(a, &left) == 0 && fstat(b, &right) == 0 && left.st_dev == right.st_dev &&
	       left.st_ino == right.st_ino;
}
