#include "kernel/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/file.h"

#define FILE_SIZE_MAX (64 << 20)
#define USUAL_PLACE "/sys/kernel/tracing"

/* From linux/mount.h, which cannot be included beside every version of sys/mount.h. */
enum {
	OPEN_CLOEXEC = 1,
	COMMAND_CREATE = 6,
	MOUNT_CLOEXEC = 1
};

/* These three return a descriptor, or a negative errno value. */
static int open_mounted(int dir, const char *path)
{
	TRAZA_AUTO(fd) int fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs facts;

	if (fd < 0 || fstatfs(fd, &facts) < 0)
		return -errno;
	return facts.f_type == TRACEFS_MAGIC ? traza_fd_move(&fd) : -ENOENT;
}

static int mount_detached(void)
{
	TRAZA_AUTO(fd) int context = (int)syscall(SYS_fsopen, "tracefs", OPEN_CLOEXEC);

	if (context < 0 || syscall(SYS_fsconfig, context, COMMAND_CREATE, NULL, NULL, 0) < 0)
		return -errno;

	TRAZA_AUTO(fd) int top = (int)syscall(SYS_fsmount, context, MOUNT_CLOEXEC, 0);

	return top < 0 ? -errno : open_mounted(top, ".");
}

static void *mount_in_namespace(void *result)
{
	bool mounted = unshare(CLONE_NEWNS) == 0 &&
		       mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
		       mount("tracefs", USUAL_PLACE, "tracefs", 0, NULL) == 0;

	*(int *)result = mounted ? open_mounted(AT_FDCWD, USUAL_PLACE) : -errno;
	return NULL;
}

/* Without fsopen(). The namespace ends with its thread, and the descriptor keeps the mount. */
static int mount_in_thread(void)
{
	pthread_t thread;
	int fd = -1;
	int code = pthread_create(&thread, NULL, mount_in_namespace, &fd);

	if (code)
		return -code;
	pthread_join(thread, NULL);
	return fd;
}

static struct traza_error *explain(int code)
{
	if (code == ENODEV || code == ENOENT)
		return traza_error_hint(
			traza_error_new(TRAZA_ERR_FAILED, "this kernel has no tracefs"),
			"kernel events need a kernel built with CONFIG_FTRACE and CONFIG_EVENT_TRACING");
	if (code != EPERM && code != EACCES && code != EROFS)
		return traza_error_errno(code, "cannot mount tracefs");
	if (geteuid() != 0)
		return traza_error_hint(
			traza_error_new(TRAZA_ERR_FAILED,
					"kernel events need root: this user may not use tracefs"),
			"run the same command with sudo");
	return traza_error_hint(
		traza_error_new(
			TRAZA_ERR_FAILED,
			"cannot mount tracefs: that needs CAP_SYS_ADMIN outside any user namespace"),
		"run this on the host, or give the container that capability or a writable " USUAL_PLACE);
}

struct traza_error *traza_tracefs_open(int *out)
{
	int fd = open_mounted(AT_FDCWD, USUAL_PLACE);

	/* A mount that is read-only, or another user's, is of no use. */
	if (fd >= 0 && faccessat(fd, "instances", W_OK, AT_EACCESS) < 0) {
		close(fd);
		fd = -1;
	}
	if (fd < 0)
		fd = mount_detached();
	if (fd == -ENOSYS)
		fd = mount_in_thread();
	if (fd < 0)
		return explain(-fd);
	if (faccessat(fd, "events", R_OK, AT_EACCESS) < 0) {
		int code = errno;

		close(fd);
		return explain(code);
	}
	*out = fd;
	return NULL;
}

/* Root is refused a file that it may open only by the kernel's lockdown, or by a security module.
 */
static struct traza_error *refusal(int code, const char *verb, const char *path)
{
	struct traza_error *err = traza_error_errno(code, "cannot %s %s in tracefs", verb, path);

	if (code == EPERM && geteuid() == 0)
		return traza_error_hint(err,
					"if /sys/kernel/security/lockdown says [confidentiality], "
					"boot with lockdown=integrity");
	return err;
}

struct traza_error *traza_tracefs_read(int dir, const char *path, struct traza_text *out)
{
	int code = traza_file_read(dir, path, FILE_SIZE_MAX, out);

	return code ? refusal(code, "read", path) : NULL;
}

static struct traza_error *put(int dir, const char *path, const char *text, int flags)
{
	TRAZA_AUTO(fd) int fd = openat(dir, path, O_WRONLY | O_CLOEXEC | flags);
	int code = fd < 0 ? errno : traza_file_write(fd, text, strlen(text));

	return code ? refusal(code, "write to", path) : NULL;
}

struct traza_error *traza_tracefs_write(int dir, const char *path, const char *text)
{
	return put(dir, path, text, O_TRUNC);
}

struct traza_error *traza_tracefs_append(int dir, const char *path, const char *text)
{
	return put(dir, path, text, O_APPEND);
}
