#include "pool/folder.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "pool/system.h"

bool traza_folder_is_disabled(void)
{
	const char *disable = getenv("TRAZA_DISABLE");

	return disable && disable[0] && strcmp(disable, "0") != 0;
}

bool traza_folder_path_of(char *path, const char *prefix, uid_t user)
{
	if (strlen(prefix) + sizeof("-4294967295") > TRAZA_FOLDER_PATH_MAX)
		return false;
	traza_put_decimal(stpcpy(stpcpy(path, prefix), "-"), user);
	return true;
}

bool traza_folder_path_absolute(char *out, const char *path)
{
	size_t length = 0;

	if (path[0] != '/') {
		if (!getcwd(out, TRAZA_FOLDER_PATH_MAX - 1))
			return false;
		length = strlen(out);
		out[length++] = '/';
	}
	if (length + strlen(path) >= TRAZA_FOLDER_PATH_MAX)
		return false;
	for (char *end = stpcpy(out + length, path); end > out + 1 && end[-1] == '/';)
		*--end = '\0';
	return true;
}

static int refuse(int fd, int code)
{
	traza_sys_close(fd);
	return -code;
}

int traza_folder_open(int dir, const char *path, uid_t user, bool create)
{
	int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW;
	int fd = traza_sys_open(dir, path, flags);
	struct stat status;

	if (fd == -ENOENT && create) {
		if (mkdirat(dir, path, 0700) != 0 && errno != EEXIST)
			return -errno;
		fd = traza_sys_open(dir, path, flags);
	}
	if (fd < 0)
		return fd == -ENOTDIR || fd == -ELOOP ? -EPERM : fd;
	if (fstat(fd, &status) != 0)
		return refuse(fd, errno);
	if (status.st_uid != user || (status.st_mode & (S_IWGRP | S_IWOTH)))
		return refuse(fd, EPERM);
	return fd;
}

int traza_folder_open_file(int folder, const char *name, int flags, uid_t user, uint64_t *size)
{
	/* O_NONBLOCK, so that a FIFO of that name cannot hold us. */
	int fd = traza_sys_open(folder, name, flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
	struct stat status;

	if (fd < 0)
		return fd == -ELOOP || fd == -EISDIR ? -EPERM : fd;
	if (fstat(fd, &status) != 0)
		return refuse(fd, errno);
	if (!S_ISREG(status.st_mode) || status.st_uid != user ||
	    (status.st_mode & (S_IRWXG | S_IRWXO)))
		return refuse(fd, EPERM);
	*size = (uint64_t)status.st_size;
	return fd;
}

int traza_folder_open_gate(int folder, uid_t user)
{
	uint64_t size = 0;
	int fd = traza_folder_open_file(folder, TRAZA_GATE_FILE, O_RDWR | O_CREAT, user, &size);
	struct rlimit limit;

	if (fd < 0 || size >= sizeof(struct traza_gate))
		return fd;
	/* Growing a file past this limit would raise SIGXFSZ. */
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < sizeof(struct traza_gate))
		return refuse(fd, EFBIG);

	/* Real pages, so that a full file system cannot raise SIGBUS later. It never shrinks. */
	int code = posix_fallocate(fd, 0, sizeof(struct traza_gate));

	return code ? refuse(fd, code) : fd;
}

struct traza_file_name traza_folder_file_name(const char *kind, uint64_t id)
{
	struct traza_file_name name;
	char *at = stpcpy(stpcpy(name.text, kind), "-");

	for (int shift = 60; shift >= 0; shift -= 4)
		*at++ = "0123456789abcdef"[(id >> shift) & 15];
	*at = '\0';
	return name;
}
