#include "record/kernel/shared.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "base/units.h"
#include "pool/folder.h"

struct traza_kshared_name traza_kshared_name(uint64_t id, const char *suffix)
{
	struct traza_kshared_name name;

	snprintf(name.text, sizeof(name.text), "%s%s", traza_folder_file_name("kernel", id).text,
		 suffix);
	return name;
}

static int map(struct traza_kshared *shared, int *fd, uint64_t size)
{
	void *memory = mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0);

	if (memory == MAP_FAILED)
		return errno;
	*shared = (struct traza_kshared){ memory, (size_t)size, traza_fd_move(fd) };
	return 0;
}

struct traza_error *traza_kshared_create(struct traza_kshared *shared, int folder, const char *name,
					 uint64_t size)
{
	TRAZA_AUTO(fd)
	int fd = openat(folder, name, O_RDWR | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (fd < 0)
		return traza_error_errno(errno, "cannot create %s in the runtime folder", name);
	flock(fd, LOCK_EX);

	int code = size > SIZE_MAX / 2 ? ENOMEM : posix_fallocate(fd, 0, (off_t)size);

	if (code == 0)
		code = map(shared, &fd, size);
	if (code == 0)
		return NULL;
	unlinkat(folder, name, 0);
	return traza_error_hint(
		traza_error_errno(code, "cannot keep %s of kernel events in the runtime folder",
				  traza_size_format(size).text),
		"Try a smaller --buffer, or name a roomier folder in TRAZA_RUNTIME_DIR.");
}

struct traza_error *traza_kshared_open(struct traza_kshared *shared, int folder, const char *name)
{
	uint64_t size = 0;
	TRAZA_AUTO(fd) int fd = traza_folder_open_file(folder, name, O_RDWR, geteuid(), &size);
	/* An empty one was never finished. */
	int code = fd < 0 ? -fd : size == 0 ? ENOENT : map(shared, &fd, size);

	return code ? traza_error_errno(code, "cannot open %s in the runtime folder", name) : NULL;
}

bool traza_kshared_lock(const struct traza_kshared *shared)
{
	return flock(shared->fd, LOCK_EX | LOCK_NB) == 0;
}

void traza_kshared_cleanup(struct traza_kshared *shared)
{
	if (!shared->memory)
		return;
	munmap(TRAZA_MOVE(shared->memory), shared->size);
	close(shared->fd);
}
