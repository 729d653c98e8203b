#include "kernel/instance.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/units.h"
#include "kernel/tracefs.h"

struct path {
	char text[PATH_MAX];
};

static struct path path_of(const char *name)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "instances/%s", name);
	return path;
}

struct traza_error *traza_instance_open(struct traza_instance *instance, int tracefs,
					const char *name)
{
	instance->folder = openat(tracefs, path_of(name).text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return instance->folder < 0
		       ? traza_error_errno(errno, "cannot open the tracefs instance %s", name)
		       : NULL;
}

static struct traza_error *size_rings(const struct traza_instance *instance, uint64_t bytes,
				      unsigned int percent)
{
	char number[24];

	/* A kernel that lacks this setting wakes the reader for every event. */
	snprintf(number, sizeof(number), "%u", percent);
	traza_error_free(traza_tracefs_write(instance->folder, "buffer_percent", number));
	snprintf(number, sizeof(number), "%" PRIu64, MAX(bytes >> 10, 1));

	struct traza_error *err = traza_tracefs_write(instance->folder, "buffer_size_kb", number);

	if (!err || traza_error_code(err) != ENOMEM)
		return err;
	traza_error_free(err);
	return traza_error_new(TRAZA_ERR_FAILED,
			       "the kernel has no room for %s on each CPU; try a smaller --buffer",
			       traza_size_format(bytes).text);
}

struct traza_error *traza_instance_create(struct traza_instance *instance, int tracefs,
					  const char *name, const struct traza_instance_spec *spec)
{
	if (mkdirat(tracefs, path_of(name).text, 0700) != 0) {
		int code = errno;
		struct traza_error *err = traza_error_errno(code, "cannot make a tracefs instance");

		return code == EACCES || code == EPERM || code == EROFS
			       ? traza_error_hint(
					 err,
					 "Recording the kernel needs root, and a tracefs that it can write to. Run it with sudo.")
			       : err;
	}
	TRAZA_TRY(traza_instance_open(instance, tracefs, name));
	flock(instance->folder, LOCK_EX);
	/* To resize a ring that is off, the kernel waits for a grace period. */
	TRAZA_TRY(size_rings(instance, spec->ring_bytes, spec->wake_percent));
	TRAZA_TRY(traza_instance_turn(instance, false));

	/*
	 * It starts with the options of the top-level buffer, which anyone may have changed. To
	 * change record-cmd or record-tgid would change them for every instance.
	 */
	static const char *const options[] = {
		"overwrite",	    "event-fork", "nostacktrace",
		"nouserstacktrace", "nomarkers",  "nodisable_on_free"
	};

	for (size_t i = 0; i < TRAZA_COUNT(options); i++) {
		struct traza_error *err =
			traza_tracefs_append(instance->folder, "trace_options", options[i]);

		if (err && strncmp(options[i], "no", 2) != 0)
			return err;
		traza_error_free(err);
	}
	return traza_tracefs_write(instance->folder, "trace_clock", spec->clock);
}

bool traza_instance_is_held(const struct traza_instance *instance)
{
	return flock(instance->folder, LOCK_SH | LOCK_NB) != 0;
}

void traza_instance_cleanup(struct traza_instance *instance)
{
	traza_fd_cleanup(&instance->folder);
	*instance = (struct traza_instance){ .folder = -1 };
}

void traza_instance_disable_all(const struct traza_instance *instance)
{
	traza_error_free(traza_tracefs_write(instance->folder, "events/enable", "0"));
}

struct traza_error *traza_instance_remove(int tracefs, const char *name)
{
	if (unlinkat(tracefs, path_of(name).text, AT_REMOVEDIR) == 0 || errno == ENOENT)
		return NULL;
	return traza_error_errno(errno, "cannot remove the tracefs instance %s", name);
}

bool traza_instance_has_clock(int tracefs, const char *clock)
{
	TRAZA_AUTO(text) struct traza_text clocks = { 0 };

	traza_error_free(traza_tracefs_read(tracefs, "trace_clock", &clocks));
	return clock[0] && strstr(traza_text_string(&clocks), clock);
}

struct traza_error *traza_instance_layout(const struct traza_instance *instance,
					  struct traza_page_layout *out)
{
	TRAZA_AUTO(text) struct traza_text page = { 0 };
	TRAZA_AUTO(text) struct traza_text event = { 0 };

	TRAZA_TRY(traza_tracefs_read(instance->folder, "events/header_page", &page));
	TRAZA_TRY(traza_tracefs_read(instance->folder, "events/header_event", &event));
	return traza_page_layout_parse(traza_text_string(&page), traza_text_string(&event), out);
}

struct traza_error *traza_instance_turn(const struct traza_instance *instance, bool on)
{
	return traza_tracefs_write(instance->folder, "tracing_on", on ? "1" : "0");
}

static struct traza_error *list_threads(const struct traza_instance *instance, const char *file,
					const pid_t *tids, size_t count)
{
	TRAZA_AUTO(text) struct traza_text list = { 0 };

	for (size_t i = 0; i < count; i++)
		traza_text_printf(&list, "%d ", tids[i]);
	if (list.failed)
		return traza_error_nomem();
	return count ? traza_tracefs_append(instance->folder, file, list.data) : NULL;
}

struct traza_error *traza_instance_follow(const struct traza_instance *instance, const pid_t *tids,
					  size_t count)
{
	return list_threads(instance, "set_event_pid", tids, count);
}

struct traza_error *traza_instance_ignore(const struct traza_instance *instance, const pid_t *tids,
					  size_t count)
{
	struct traza_error *err = list_threads(instance, "set_event_notrace_pid", tids, count);

	return err && traza_error_code(err) == ENOENT
		       ? traza_error_hint(
				 err,
				 "To keep the recorder's own work out of the trace, -a needs Linux 5.7 or later. Use -p PID or -- CMD.")
		       : err;
}

static int by_number(const void *a, const void *b)
{
	return TRAZA_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

struct traza_error *traza_instance_cpus(const struct traza_instance *instance, uint32_t **cpus,
					size_t *count)
{
	int fd = openat(instance->folder, "per_cpu", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	TRAZA_AUTO(dir) DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	TRAZA_AUTO(heap) uint32_t *found = NULL;
	size_t capacity = 0;

	if (!dir) {
		traza_fd_cleanup(&fd);
		return traza_error_errno(errno, "cannot list the CPUs in tracefs");
	}
	*count = 0;
	for (struct dirent *entry; (entry = readdir(dir));) {
		if (strncmp(entry->d_name, "cpu", 3) != 0)
			continue;
		if (!traza_array_reserve(&found, &capacity, *count + 1, sizeof(*found)))
			return traza_error_nomem();
		found[(*count)++] = (uint32_t)strtoul(entry->d_name + 3, NULL, 10);
	}
	if (!found)
		return traza_error_new(TRAZA_ERR_FAILED, "tracefs lists no CPU");
	qsort(found, *count, sizeof(*found), by_number);
	*cpus = TRAZA_MOVE(found);
	return NULL;
}

int traza_instance_open_ring(const struct traza_instance *instance, uint32_t cpu)
{
	char path[64];

	snprintf(path, sizeof(path), "per_cpu/cpu%u/trace_pipe_raw", cpu);
	return openat(instance->folder, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

/* @name starts with a line feed, since one name may end another. */
static uint64_t count_of(const struct traza_text *stats, const char *name)
{
	const char *at = strstr(traza_text_string(stats), name);

	return at ? strtoull(at + strlen(name), NULL, 10) : 0;
}

struct traza_ring_counts traza_instance_counts(const struct traza_instance *instance, uint32_t cpu)
{
	TRAZA_AUTO(text) struct traza_text stats = { 0 };
	char path[64];

	snprintf(path, sizeof(path), "per_cpu/cpu%u/stats", cpu);
	traza_text_add(&stats, "\n");
	traza_error_free(traza_tracefs_read(instance->folder, path, &stats));
	return (struct traza_ring_counts){
		.held = count_of(&stats, "\nentries:"),
		.held_bytes = count_of(&stats, "\nbytes:"),
		.overwritten = count_of(&stats, "\noverrun:"),
		.refused = count_of(&stats, "\ncommit overrun:") +
			   count_of(&stats, "\ndropped events:"),
	};
}
