#include "record/room.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include "base/file.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

static void lower(struct traza_room *room, uint64_t bytes, const char *limit)
{
	if (bytes < room->bytes)
		*room = (struct traza_room){ bytes, limit };
}

/* The number after @key in a file, or @otherwise. */
static uint64_t number_in(const char *folder, const char *name, const char *key, uint64_t otherwise)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	char path[PATH_MAX];
	char *end;

	if (snprintf(path, sizeof(path), "%s/%s", folder, name) >= (int)sizeof(path) ||
	    traza_file_read(AT_FDCWD, path, 1 << 16, &text) != 0)
		return otherwise;

	const char *at = strstr(traza_text_string(&text), key);

	if (!at)
		return otherwise;
	at += strlen(key);

	uint64_t value = strtoull(at, &end, 10);

	return end == at ? otherwise : value;
}

/* Going past the limit of any enclosing group would get a process in it killed. */
static void lower_to_cgroup(struct traza_room *room)
{
	TRAZA_AUTO(text) struct traza_text groups = { 0 };
	char folder[PATH_MAX];

	if (traza_file_read(AT_FDCWD, "/proc/self/cgroup", 1 << 16, &groups) != 0)
		return;

	const char *own = strstr(traza_text_string(&groups), "0::/");

	if (!own)
		return;
	own += strlen("0::");
	snprintf(folder, sizeof(folder), CGROUP_ROOT "%.*s", (int)strcspn(own, "\n"), own);
	for (; strlen(folder) >= strlen(CGROUP_ROOT); *strrchr(folder, '/') = '\0') {
		uint64_t limit = number_in(folder, "memory.max", "", UINT64_MAX);

		if (limit == UINT64_MAX)
			continue;

		uint64_t used = number_in(folder, "memory.stat", "anon ", 0) +
				number_in(folder, "memory.stat", "\nshmem ", 0);

		lower(room, (limit - MIN(used, limit)) / 10 * 9,
		      "the control group's memory limit");
	}
}

struct traza_room traza_room_in(int folder)
{
	struct traza_room room = { SIZE_MAX / 2, "the address space" };
	uint64_t available_kib = number_in("/proc", "meminfo", "MemAvailable:", UINT64_MAX >> 10);
	struct statvfs volume;
	struct rlimit limit;

	if (fstatvfs(folder, &volume) == 0 && volume.f_blocks > 0)
		lower(&room, (uint64_t)volume.f_bavail * volume.f_frsize, "the free space there");
	lower(&room, (available_kib << 10) / 10 * 9, "the available memory");
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
		lower(&room, limit.rlim_cur, "the limit on file size (ulimit -f)");
	lower_to_cgroup(&room);
	return room;
}
