#include "gdb/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/file.h"
#include "control/client.h"
#include "record/runtime.h"

#define SELF "/proc/self/exe"
#define BEAT_MS 100
#define STATUS_TIMEOUT_MS 1000 /* well within GDB's patience */
#define START_SECONDS 2	       /* far more than `traza start` takes */
#define COMPLAINT_MAX 4096
#define OPEN_FOLDERS 8

struct traza_capture {
	struct traza_runtime *runtime;
	char name[TRAZA_RECORDING_NAME_MAX + 1];
	char *temporary; /* the folder to remove, or NULL */
	char *trace;
	bool recording;
	pid_t janitor;
	int lifeline; /* the janitor cleans up when this is closed */
};

static void no_beat(TRAZA_UNUSED void *context)
{
}

static const struct traza_pulse no_pulse = { no_beat };

static int spawn(char *const *argv, int results, int complaints, pid_t *child)
{
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	sigset_t none;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, results, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&files, complaints, STDERR_FILENO);
	posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

	int code = posix_spawn(child, SELF, &files, &attributes, argv, environ);

	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	return code;
}

static struct traza_error *complaint_of(const char *command, int fd)
{
	char text[COMPLAINT_MAX] = "";
	const char *message = text;
	ssize_t length = pread(fd, text, sizeof(text) - 1, 0);

	if (length <= 0)
		return traza_error_new(TRAZA_ERR_FAILED, "traza %s has failed", command);
	if (text[length - 1] == '\n')
		text[length - 1] = '\0';
	if (strncmp(text, "traza: ", strlen("traza: ")) == 0)
		message += strlen("traza: ");
	return traza_error_new(TRAZA_ERR_FAILED, "%s", message);
}

/* Runs another of traza's commands. If @printed is not NULL, it gets its JSON, if there is any. */
static struct traza_error *run_self(char *const *argv, struct traza_pulse pulse,
				    json_object **printed)
{
	TRAZA_AUTO(fd) int results = memfd_create("results", MFD_CLOEXEC);
	TRAZA_AUTO(fd) int complaints = memfd_create("complaints", MFD_CLOEXEC);
	pid_t child = 0;
	int status = 0;
	int code = results < 0 || complaints < 0 ? errno : spawn(argv, results, complaints, &child);

	if (code != 0)
		return traza_error_errno(code, "cannot run traza %s", argv[1]);
	for (int ms = 1; waitpid(child, &status, WNOHANG) == 0; ms = MIN(ms + 1, BEAT_MS)) {
		poll(NULL, 0, ms);
		pulse.beat(pulse.context);
	}
	if (printed && lseek(results, 0, SEEK_SET) == 0)
		*printed = json_object_from_fd(results);
	return status == 0 ? NULL : complaint_of(argv[1], complaints);
}

static void read_progress(json_object *status, struct traza_capture_progress *progress)
{
	uint64_t lost = traza_object_number(status, "lost");

	progress->events = traza_object_number(status, "events");
	progress->overwritten = MIN(traza_object_number(status, "overwritten"), lost);
	progress->lost = lost - progress->overwritten;
	progress->bytes = traza_object_number(status, "bytes");
	progress->full = traza_object_flag(status, "max_size_reached");
}

struct traza_error *traza_capture_poll(struct traza_capture *capture,
				       struct traza_capture_progress *progress)
{
	struct traza_call call = { capture->runtime->folder, capture->runtime->path, capture->name,
				   TRAZA_CONTROL_STATUS, .timeout_ms = STATUS_TIMEOUT_MS };
	TRAZA_AUTO(object) json_object *status = NULL;
	TRAZA_AUTO(error) struct traza_error *err = traza_client_call(&call, &status);

	if (err && traza_error_code(err) == ECONNREFUSED)
		return traza_error_new(TRAZA_ERR_FAILED, "the recorder has ended, or was killed");
	if (err) /* One that is slow may yet answer. */
		return traza_error_code(err) == ETIMEDOUT ? NULL : TRAZA_MOVE(err);
	read_progress(status, progress);
	if (traza_object_flag(status, "write_failed"))
		return traza_error_new(
			TRAZA_ERR_FAILED,
			"cannot write to %s; is its disk full? `monitor output` names another",
			capture->trace);
	return NULL;
}

/* The command also recovers the buffers of a recorder that has died. */
struct traza_error *traza_capture_stop(struct traza_capture *capture, struct traza_pulse pulse,
				       struct traza_capture_progress *progress)
{
	char *argv[] = { "traza", "stop", "--json", capture->name, NULL };
	TRAZA_AUTO(object) json_object *status = NULL;
	struct traza_error *err = run_self(argv, pulse, &status);

	if (status) {
		capture->recording = false;
		read_progress(status, progress);
	}
	return err;
}

static int remove_entry(const char *path, TRAZA_UNUSED const struct stat *status,
			TRAZA_UNUSED int kind, TRAZA_UNUSED struct FTW *place)
{
	remove(path);
	return 0;
}

static void clean_up(struct traza_capture *capture)
{
	struct traza_capture_progress ignored;

	if (capture->recording)
		traza_error_free(traza_capture_stop(capture, no_pulse, &ignored));
	if (capture->temporary)
		nftw(capture->temporary, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

/* In its own process. It gets a byte once the recording has started, and else only the end. */
static void __attribute__((noreturn)) act_as_janitor(struct traza_capture *capture, int lifeline)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	bool started = false;
	char byte;

	setsid();
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	while (TEMP_FAILURE_RETRY(read(lifeline, &byte, 1)) == 1)
		started = true;
	if (!started)
		sleep(START_SECONDS);
	capture->recording = true;
	clean_up(capture);
	_exit(0);
}

/* Leaves a process behind that cleans up if this one is killed. */
static struct traza_error *hire_janitor(struct traza_capture *capture)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0)
		return traza_error_errno(errno, "cannot make a pipe");

	TRAZA_AUTO(fd) int far_end = ends[0];

	capture->lifeline = ends[1];
	capture->janitor = fork();
	if (capture->janitor == 0) {
		close(capture->lifeline);
		act_as_janitor(capture, far_end);
	}
	return capture->janitor < 0 ? traza_error_errno(errno, "cannot start a process") : NULL;
}

static struct traza_error *make_temporary(struct traza_capture *capture)
{
	const char *parent = getenv("TMPDIR");
	char *path;

	if (!parent || !*parent)
		parent = "/var/tmp"; /* /tmp is often memory. */
	if (asprintf(&path, "%s/traza-gdb-XXXXXX", parent) < 0)
		return traza_error_nomem();

	TRAZA_AUTO(heap) char *folder = path;

	if (!mkdtemp(folder))
		return traza_error_hint(
			traza_error_errno(errno, "cannot make a folder in %s", parent),
			"Name a place for the trace with `monitor output DIR`.");
	capture->temporary = TRAZA_MOVE(folder);
	return NULL;
}

static struct traza_error *choose_trace(struct traza_capture *capture, const char *output)
{
	if (output) {
		capture->trace = strdup(output);
	} else {
		TRAZA_TRY(make_temporary(capture));
		/* sudo gives a trace to its user, who must not reach what root will remove. */
		if (asprintf(&capture->trace, "%s/trace", capture->temporary) < 0)
			capture->trace = NULL;
	}
	return capture->trace ? NULL : traza_error_nomem();
}

static struct traza_error *run_start(struct traza_capture *capture,
				     const struct traza_capture_spec *spec,
				     struct traza_pulse pulse)
{
	char pid[32];
	char size[32];
	char *first[] = {
		"traza",	"start",   capture->name, "-o",
		capture->trace, "-p",	   pid,		  spec->ring ? "--buffer" : "--max-size",
		size,		"--flight"
	};
	size_t first_count = TRAZA_COUNT(first) - (spec->ring ? 0 : 1);
	size_t count = 0;

	snprintf(pid, sizeof(pid), "%d", (int)spec->pid);
	snprintf(size, sizeof(size), "%" PRIu64, spec->size);
	while (spec->selection[count])
		count++;

	TRAZA_AUTO(heap) char **argv = calloc(first_count + count + 1, sizeof(*argv));

	if (!argv)
		return traza_error_nomem();
	memcpy(argv, first, first_count * sizeof(*argv));
	memcpy(argv + first_count, spec->selection, count * sizeof(*argv));
	return run_self(argv, pulse, NULL);
}

struct traza_error *traza_capture_start(const struct traza_capture_spec *spec,
					struct traza_pulse pulse, struct traza_capture **out)
{
	TRAZA_AUTO(capture) struct traza_capture *capture = calloc(1, sizeof(*capture));

	if (!capture)
		return traza_error_nomem();
	capture->lifeline = -1;
	snprintf(capture->name, sizeof(capture->name), "gdb-%d", (int)getpid());
	TRAZA_TRY(traza_runtime_open_own(&capture->runtime));
	TRAZA_TRY(choose_trace(capture, spec->output));
	TRAZA_TRY(hire_janitor(capture));
	TRAZA_TRY(run_start(capture, spec, pulse));
	capture->recording = true;
	traza_file_write(capture->lifeline, "", 1);
	*out = TRAZA_MOVE(capture);
	return NULL;
}

const char *traza_capture_trace(const struct traza_capture *capture)
{
	return capture->trace;
}

struct traza_error *traza_capture_save(struct traza_capture *capture, const char *path,
				       struct traza_pulse pulse)
{
	char *argv[] = { "traza",      "export", "--to",	 "ctf", "-o",
			 (char *)path, "--",	 capture->trace, NULL };

	return run_self(argv, pulse, NULL);
}

void traza_capture_free(struct traza_capture *capture)
{
	if (!capture)
		return;
	clean_up(capture);
	if (capture->janitor > 0) {
		kill(capture->janitor, SIGKILL);
		waitpid(capture->janitor, NULL, 0);
	}
	traza_fd_cleanup(&capture->lifeline);
	traza_runtime_free(capture->runtime);
	free(capture->temporary);
	free(capture->trace);
	free(capture);
}
