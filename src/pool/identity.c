#include "pool/identity.h"

#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "pool/system.h"

/* Fields of /proc/PID/stat, counted from the one after the name. */
#define STAT_PARENT 1
#define STAT_START 19

static uint64_t number_at(const char *text)
{
	uint64_t value = 0;

	for (; *text >= '0' && *text <= '9'; text++)
		value = value * 10 + (uint64_t)(*text - '0');
	return value;
}

static int read_line(const char *path, char *line, size_t size)
{
	int fd = traza_sys_open(AT_FDCWD, path, O_RDONLY);

	if (fd < 0)
		return fd;

	long length = traza_sys_read(fd, line, size - 1);

	traza_sys_close(fd);
	line[MAX(length, 0)] = '\0';
	return (int)MIN(length, 0);
}

int traza_identity_read(uint32_t pid, struct traza_identity *out, uint32_t *parent)
{
	char path[32];
	char line[512]; /* enough to reach the start time */
	char *leaf = stpcpy(path, "/proc/");
	struct stat status;

	leaf = pid ? traza_put_decimal(leaf, pid) : stpcpy(leaf, "self");
	stpcpy(leaf, "/stat");

	int result = read_line(path, line, sizeof(line));

	if (result < 0)
		return result;

	/* The name may hold anything, parentheses too. */
	const char *at = strrchr(line, ')');

	for (int field = 0; at && field <= STAT_START; field++) {
		at = strchr(at + 1, ' ');
		if (at && field == STAT_PARENT)
			*parent = (uint32_t)number_at(at + 1);
	}
	if (!at)
		return -EINVAL;
	stpcpy(leaf, "/ns/pid");
	*out = (struct traza_identity){
		.pid_namespace = stat(path, &status) == 0 ? status.st_ino : 0,
		.start = number_at(at + 1),
		.pid = (uint32_t)number_at(line),
	};
	return 0;
}

uint64_t traza_identity_now(void)
{
	uint64_t rate = (uint64_t)sysconf(_SC_CLK_TCK);
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return (uint64_t)now.tv_sec * rate + (uint64_t)now.tv_nsec * rate / TRAZA_NS_PER_SEC;
}

uint64_t traza_identity_boot(void)
{
	char line[64];
	uint64_t hash = 0;

	if (read_line("/proc/sys/kernel/random/boot_id", line, sizeof(line)) < 0)
		return 0;
	for (const char *at = line; *at; at++)
		hash = hash * 131 + (uint8_t)*at;
	return hash;
}
