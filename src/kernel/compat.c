#include "kernel/compat.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

static ssize_t read_start(const char *path, void *bytes, size_t size)
{
	struct stat status;

	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return -1;

	TRAZA_AUTO(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	return fd < 0 ? -1 : read(fd, bytes, size);
}

static bool kernel_is_64_bit(void)
{
	struct utsname system;

	return sizeof(long) == 8 || (uname(&system) == 0 && strstr(system.machine, "64"));
}

bool traza_is_compat_program(pid_t pid, const char *path)
{
	unsigned char ident[EI_NIDENT];
	uint64_t vector[2];
	char name[32];

	if (!kernel_is_64_bit())
		return false;
	/* The vector has pairs of words, the first of each a small number. It needs no disk. */
	snprintf(name, sizeof(name), "/proc/%d/auxv", pid);
	if (read_start(name, vector, sizeof(vector)) == sizeof(vector) && vector[0] != 0)
		return (vector[0] >> 32) != 0;
	return path && read_start(path, ident, sizeof(ident)) == sizeof(ident) &&
	       memcmp(ident, ELFMAG, SELFMAG) == 0 && ident[EI_CLASS] == ELFCLASS32;
}
