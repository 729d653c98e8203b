#include "cli/detach.h"

#include <fcntl.h>

#include "record/place.h"

#define FIRST_FREE_FD 3
#define FDS_TRIED 65536 /* where there is no /proc to list them */

static void close_inherited(int fd, int keep)
{
	/* Ours are closed on exec, and so could not have been inherited. */
	if (fd >= FIRST_FREE_FD && fd != keep && !(fcntl(fd, F_GETFD) & FD_CLOEXEC))
		close(fd);
}

static int close_listed(void *keep, TRAZA_UNUSED int folder, const char *name)
{
	close_inherited((int)strtol(name, NULL, 10), *(int *)keep);
	return 0;
}

static void close_all_inherited(int keep)
{
	TRAZA_AUTO(fd) int listed = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (listed >= 0) {
		traza_place_each(listed, close_listed, &keep);
		return;
	}
	for (long fd = MIN(sysconf(_SC_OPEN_MAX), FDS_TRIED); fd-- > 0;)
		close_inherited((int)fd, keep);
}

void traza_detach_session(int keep)
{
	setsid();
	close_all_inherited(keep);
}

void traza_detach_stdio(void)
{
	int null = open("/dev/null", O_RDWR);

	if (null < 0)
		null = open("/", O_PATH);

	for (int fd = 0; null >= 0 && fd < FIRST_FREE_FD; fd++)
		dup2(null, fd);
	if (null >= FIRST_FREE_FD)
		close(null);
}
