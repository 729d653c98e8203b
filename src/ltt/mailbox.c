#include "ltt/mailbox.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "cli/detach.h"
#include "cli/marks.h"
#include "pool/clock.h"

/*
 * The link goes by way of the postman's working folder, the desk, and this folder in it. So it
 * leads nowhere if another process has got the pid. The postman keeps the folder locked.
 */
#define OFFICE "postman"
#define PIPE_LINK OFFICE "/pipe"
#define DELIVERING OFFICE "/delivering" /* is locked between a read and its last event */
#define DRAFT "draft-link"

#define TEXT_MAX 4095 /* as in LTTng 0.x */
#define LOOK_MS 500
#define REST_MS 1000
#define FLUSH_STEP_US 1000
#define FLUSH_STEPS 3000

struct postman {
	struct traza_desk desk; /* with a descriptor of its own, which is not locked */
	int office;
	int delivering;
	int pipe[2];
	size_t length;
	char line[TEXT_MAX + 1];
};

static int relink(int folder, const char *name, const char *target)
{
	unlinkat(folder, DRAFT, 0);
	if (symlinkat(target, folder, DRAFT) != 0 || renameat(folder, DRAFT, folder, name) != 0)
		return errno;
	return 0;
}

static void end_line(struct postman *postman)
{
	postman->length -= postman->length > 0 && postman->line[postman->length - 1] == '\r';
	postman->line[postman->length] = '\0';
	traza_marks_write(postman->line);
	postman->length = 0;
}

static bool continues_character(char byte)
{
	return (byte & 0xC0) == 0x80;
}

/* A character that @next is a part of moves to the next event whole. */
static void break_line(struct postman *postman, char next)
{
	const char *end = postman->line + postman->length;
	size_t count = continues_character(next);
	char moved[3];

	while (count > 0 && count < sizeof(moved) && continues_character(*(end - count)))
		count++;
	memcpy(moved, end - count, count);
	postman->line[postman->length - count] = '\0';
	traza_marks_write(postman->line);
	memcpy(postman->line, moved, count);
	postman->length = count;
}

/* Text with no line feed is whole when nothing follows it. False once there is no writer. */
static bool deliver(struct postman *postman)
{
	char bytes[65536];
	struct pollfd input = { postman->pipe[0], POLLIN };

	flock(postman->delivering, LOCK_EX);

	ssize_t count = TEMP_FAILURE_RETRY(read(postman->pipe[0], bytes, sizeof(bytes)));

	for (ssize_t i = 0; i < count; i++) {
		bool ends = bytes[i] == '\n' || (bytes[i] == '\0' && postman->length > 0);

		if (ends)
			end_line(postman);
		else if (postman->length == TEXT_MAX)
			break_line(postman, bytes[i]);
		if (!ends && bytes[i] != '\0')
			postman->line[postman->length++] = bytes[i];
	}
	/* A pipe splits only a long write. */
	if (postman->length > 0 && (count < PIPE_BUF || poll(&input, 1, REST_MS) == 0))
		end_line(postman);
	flock(postman->delivering, LOCK_UN);
	return count > 0;
}

static struct traza_error *note_any(void *any, TRAZA_UNUSED const char *name,
				    TRAZA_UNUSED json_object *note)
{
	*(bool *)any = true;
	return NULL;
}

/* Gives up the office if lttctl has no recording left, and is not at work. */
static bool resign(struct postman *postman)
{
	bool needed = false;

	if (flock(postman->desk.folder, LOCK_EX | LOCK_NB) != 0)
		return false;
	traza_error_free(traza_desk_each_trace(&postman->desk, note_any, &needed));
	if (!needed) {
		relink(postman->desk.folder, TRAZA_MAILBOX, "/dev/null");
		close(postman->office);
	}
	flock(postman->desk.folder, LOCK_UN);
	return !needed;
}

static void deliver_for_a_while(struct postman *postman)
{
	struct pollfd input = { postman->pipe[0], POLLIN };
	uint64_t end = traza_clock_ns(CLOCK_MONOTONIC) / 1000000 + LOOK_MS;

	while (poll(&input, 1, LOOK_MS) > 0 && deliver(postman) &&
	       traza_clock_ns(CLOCK_MONOTONIC) / 1000000 < end)
		;
}

static __attribute__((noreturn)) void serve(struct postman *postman)
{
	struct pollfd input = { postman->pipe[0], POLLIN };

	do
		deliver_for_a_while(postman);
	while (!resign(postman));
	deliver_for_a_while(postman); /* A writer may have been on its way through the link. */
	close(postman->pipe[1]);
	while (TEMP_FAILURE_RETRY(poll(&input, 1, -1)) > 0 && deliver(postman))
		;
	_exit(0);
}

/* Returns 0 or an errno value. */
static int take_office(struct postman *postman)
{
	int inherited = postman->desk.folder;
	char target[64];

	postman->desk.folder = openat(inherited, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	close(inherited);
	if (fchdir(postman->desk.folder) != 0 || pipe2(postman->pipe, O_CLOEXEC) != 0)
		return errno;
	postman->delivering = open(DELIVERING, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
	if (postman->delivering < 0)
		return errno;
	traza_marks_start(true);
	snprintf(target, sizeof(target), "/proc/%d/fd/%d", getpid(), postman->pipe[1]);

	int code = relink(postman->desk.folder, PIPE_LINK, target);

	snprintf(target, sizeof(target), "/proc/%d/cwd/" PIPE_LINK, getpid());
	return code ?: relink(postman->desk.folder, TRAZA_MAILBOX, target);
}

static __attribute__((noreturn)) void become_postman(const struct traza_desk *desk, int office,
						     int ready)
{
	struct postman postman = { *desk, office };

	traza_detach_session(ready);
	traza_detach_stdio();
	prctl(PR_SET_NAME, TRAZA_MAILBOX);

	int code = take_office(&postman);

	(void)!write(ready, &code, sizeof(code));
	close(ready);
	if (code != 0)
		_exit(1);
	serve(&postman);
}

/* Sets *@office to the locked folder, or to -1 if a postman has it. */
static struct traza_error *claim_office(const struct traza_desk *desk, int *office)
{
	mkdirat(desk->folder, OFFICE, 0700);

	TRAZA_AUTO(fd)
	int fd = openat(desk->folder, OFFICE, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		return traza_error_errno(errno, "cannot use %s/" OFFICE, desk->path);
	if (flock(fd, LOCK_EX | LOCK_NB) != 0)
		return NULL;

	int code = relink(desk->folder, TRAZA_MAILBOX, "/dev/null");

	if (code != 0)
		return traza_error_errno(code, "cannot create %s/" TRAZA_MAILBOX, desk->path);
	*office = traza_fd_move(&fd);
	return NULL;
}

struct traza_error *traza_mailbox_tidy(const struct traza_desk *desk)
{
	TRAZA_AUTO(fd) int office = -1;

	return claim_office(desk, &office);
}

struct traza_error *traza_mailbox_open(const struct traza_desk *desk)
{
	TRAZA_AUTO(fd) int office = -1;
	int ready[2];

	TRAZA_TRY(claim_office(desk, &office));
	if (office < 0)
		return NULL;
	if (pipe2(ready, O_CLOEXEC) != 0)
		return traza_error_errno(errno, "cannot serve " TRAZA_MAILBOX);

	pid_t child = fork();
	int code = child < 0 ? errno : ECHILD;

	close(ready[child == 0 ? 0 : 1]);
	if (child == 0)
		become_postman(desk, office, ready[1]);
	(void)!TEMP_FAILURE_RETRY(read(ready[0], &code, sizeof(code)));
	close(ready[0]);
	return code ? traza_error_errno(code, "cannot serve " TRAZA_MAILBOX) : NULL;
}

void traza_mailbox_flush(const struct traza_desk *desk)
{
	TRAZA_AUTO(fd) int mailbox = openat(desk->folder, TRAZA_MAILBOX, O_WRONLY | O_CLOEXEC);
	TRAZA_AUTO(fd) int delivering = openat(desk->folder, DELIVERING, O_RDONLY | O_CLOEXEC);
	int waiting;

	for (int step = 0; step < FLUSH_STEPS && ioctl(mailbox, FIONREAD, &waiting) == 0; step++) {
		if (waiting == 0 && flock(delivering, LOCK_SH | LOCK_NB) == 0)
			return;
		usleep(FLUSH_STEP_US);
	}
}
