#include "record/futex/sampler.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/file.h"
#include "kernel/tracefs.h"
#include "record/futex/sampler_parts.h"

#define BUFFER_BYTES (64 << 20)
#define RING_BYTES_MIN (256 << 10)
#define RING_BYTES_MAX (1 << 30)
#define RING_BYTES_USUAL_MIN (4 << 20)
#define OTHERS_MAX 2

static struct perf_event_attr attributes(uint32_t type, uint64_t config)
{
	return (struct perf_event_attr){ .type = type,
					 .size = sizeof(struct perf_event_attr),
					 .config = config,
					 .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
					 .sample_id_all = 1,
					 .use_clockid = 1,
					 .clockid = CLOCK_MONOTONIC };
}

static int open_event(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
	return (int)syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static struct traza_error *refusal(int code)
{
	struct traza_error *err = traza_error_errno(code, "cannot sample futex calls");

	if (code == EACCES || code == EPERM)
		return traza_error_hint(err,
					"it needs root, and perf_event_open(): run it with sudo");
	if (code == EMFILE)
		return traza_error_hint(
			err, "it needs two descriptors for each thread and CPU: raise ulimit -Hn");
	if (code == ENOSYS)
		return traza_error_hint(err, "it needs a kernel built with CONFIG_PERF_EVENTS");
	return err;
}

static struct traza_error *load_formats(struct traza_sampler *sampler)
{
	static const char *const names[ARGUMENTS] = { "uaddr", "op", "val", "uaddr2", "utime" };
	TRAZA_AUTO(fd) int tracefs = -1;

	TRAZA_TRY(traza_tracefs_open(&tracefs));

	struct traza_error *err =
		traza_kevent_load(tracefs, "syscalls", "sys_enter_futex", &sampler->entry)
			?: traza_kevent_load(tracefs, "syscalls", "sys_exit_futex", &sampler->exit);

	if (err)
		return traza_error_hint(err, "it needs a kernel built with CONFIG_FTRACE_SYSCALLS");
	for (size_t i = 0; i < ARGUMENTS; i++) {
		sampler->arguments[i] = traza_kevent_field(sampler->entry, names[i]);
		if (!sampler->arguments[i] || sampler->exit->field_count == 0)
			return traza_error_new(TRAZA_ERR_FAILED,
					       "this kernel's futex events have no field %s",
					       names[i]);
	}
	return NULL;
}

/* A ring belongs to an idle event of our own, so that it outlives every thread that writes to it.
 */
static struct traza_error *open_ring(struct traza_sampler *sampler, int cpu)
{
	struct perf_event_attr attr = attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);

	attr.watermark = 1;
	attr.wakeup_watermark = (uint32_t)(sampler->ring_bytes / 8);

	TRAZA_AUTO(fd) int fd = open_event(&attr, 0, cpu);

	if (fd < 0)
		return errno == ENODEV ? NULL : refusal(errno);

	void *page = mmap(NULL, sampler->ring_bytes + (size_t)getpagesize(), PROT_READ | PROT_WRITE,
			  MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		return errno == ENODEV ? NULL
				       : traza_error_hint(traza_error_errno(
								  errno, "cannot make the buffers"),
							  "try a smaller --buffer");
	sampler->polls[OTHERS_MAX + sampler->ring_count] =
		(struct pollfd){ traza_fd_move(&fd), POLLIN };
	sampler->rings[sampler->ring_count++] = (struct ring){ cpu, page };
	return NULL;
}

/* The list is such as "0-3,8". */
static size_t count_possible_cpus(void)
{
	TRAZA_AUTO(text) struct traza_text list = { 0 };
	size_t last = 0;

	if (traza_file_read(-1, "/sys/devices/system/cpu/possible", 65536, &list) != 0)
		return (size_t)sysconf(_SC_NPROCESSORS_CONF);
	for (char *rest = list.data, *number; (number = strsep(&rest, ",-"));)
		last = strtoul(number, NULL, 10);
	return last + 1;
}

struct traza_error *traza_sampler_new(uint64_t buffer_bytes, struct traza_sampler **out)
{
	TRAZA_AUTO(sampler) struct traza_sampler *sampler = calloc(1, sizeof(*sampler));
	size_t cpus = count_possible_cpus();
	uint64_t online = (uint64_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
	uint64_t share = buffer_bytes ? buffer_bytes / online
				      : MAX(BUFFER_BYTES / online, RING_BYTES_USUAL_MIN);

	if (!sampler || !(sampler->rings = calloc(cpus, sizeof(*sampler->rings))) ||
	    !(sampler->polls = calloc(cpus + OTHERS_MAX, sizeof(*sampler->polls))))
		return traza_error_nomem();
	TRAZA_TRY(load_formats(sampler));
	for (sampler->ring_bytes = RING_BYTES_MIN;
	     sampler->ring_bytes <= MIN(share, RING_BYTES_MAX) / 2;)
		sampler->ring_bytes *= 2;
	for (size_t cpu = 0; cpu < cpus; cpu++)
		TRAZA_TRY(open_ring(sampler, (int)cpu));
	*out = TRAZA_MOVE(sampler);
	return NULL;
}

void traza_sampler_free(struct traza_sampler *sampler)
{
	if (!sampler)
		return;
	for (size_t i = 0; i < sampler->event_count; i++)
		close(sampler->events[i]);
	for (size_t i = 0; i < sampler->ring_count; i++) {
		munmap(sampler->rings[i].page, sampler->ring_bytes + (size_t)getpagesize());
		close(sampler->polls[OTHERS_MAX + i].fd);
	}
	traza_kevent_free(sampler->entry);
	traza_kevent_free(sampler->exit);
	free(sampler->events);
	free(sampler->polls);
	free(sampler->rings);
	free(sampler);
}

/* It is turned on only once it has a ring, so that it counts no sample that had nowhere to go. */
static int add_event(struct traza_sampler *sampler, struct perf_event_attr attr, pid_t tid,
		     size_t ring)
{
	attr.sample_type |= PERF_SAMPLE_RAW;
	attr.sample_period = 1;
	attr.disabled = 1;
	attr.inherit = tid >= 0;
	attr.enable_on_exec = tid == 0;
	if (!traza_array_reserve(&sampler->events, &sampler->event_capacity,
				 sampler->event_count + 1, sizeof(int)))
		return ENOMEM;

	TRAZA_AUTO(fd) int fd = open_event(&attr, tid, sampler->rings[ring].cpu);

	if (fd < 0 && errno == ENODEV && tid < 0) /* The CPU is offline. */
		return 0;
	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, sampler->polls[OTHERS_MAX + ring].fd) ||
	    (tid != 0 && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0)))
		return errno;
	sampler->events[sampler->event_count++] = traza_fd_move(&fd);
	return 0;
}

/* Returns come first: an entry that was seen must not miss its return. */
static struct traza_error *take_thread(struct traza_sampler *sampler, pid_t tid)
{
	struct perf_event_attr attrs[] = { attributes(PERF_TYPE_TRACEPOINT, sampler->exit->id),
					   attributes(PERF_TYPE_TRACEPOINT, sampler->entry->id) };
	int code = 0;

	attrs[0].mmap = attrs[0].mmap2 = attrs[0].comm = attrs[0].comm_exec = attrs[0].task = 1;
	if (REGISTER_MASK != 0) {
		attrs[1].sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attrs[1].sample_regs_user = REGISTER_MASK;
		attrs[1].sample_stack_user = TRAZA_FUTEX_STACK_BYTES;
	}
	for (size_t i = 0; i < TRAZA_COUNT(attrs); i++) {
		for (size_t ring = 0; ring < sampler->ring_count && code == 0; ring++)
			code = add_event(sampler, attrs[i], tid, ring);
	}
	return code == 0 || code == ESRCH ? NULL : refusal(code);
}

struct traza_error *traza_sampler_take_children(struct traza_sampler *sampler)
{
	return take_thread(sampler, 0);
}

struct traza_error *traza_sampler_take_all(struct traza_sampler *sampler)
{
	return take_thread(sampler, -1);
}

static int compare_threads(const void *left, const void *right)
{
	return TRAZA_COMPARE(*(const pid_t *)left, *(const pid_t *)right);
}

/*
 * A thread that starts meanwhile has inherited the events, unless its parent had none yet; so a
 * second look takes it, and its calls may then come twice.
 */
struct traza_error *traza_sampler_take_process(struct traza_sampler *sampler, pid_t pid)
{
	TRAZA_AUTO(heap) pid_t *taken = NULL;
	size_t count = 0, capacity = 0, sorted = SIZE_MAX;
	struct rlimit limit;
	char path[64];

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	for (int look = 0; look < 4 && sorted != count; look++) {
		TRAZA_AUTO(dir) DIR *threads = opendir(path);

		sorted = count;
		if (count)
			qsort(taken, count, sizeof(pid_t), compare_threads);
		for (struct dirent *entry; threads && (entry = readdir(threads));) {
			pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

			if (tid <= 0 ||
			    (sorted && bsearch(&tid, taken, sorted, sizeof(tid), compare_threads)))
				continue;
			if (!traza_array_reserve(&taken, &capacity, count + 1, sizeof(tid)))
				return traza_error_nomem();
			taken[count++] = tid;
			TRAZA_TRY(take_thread(sampler, tid));
		}
	}
	return NULL;
}

void traza_sampler_wait(struct traza_sampler *sampler, struct pollfd *others, size_t count, int ms)
{
	for (size_t i = 0; i < OTHERS_MAX; i++)
		sampler->polls[i] = i < count ? others[i] : (struct pollfd){ -1 };
	poll(sampler->polls, OTHERS_MAX + sampler->ring_count, ms);
	memcpy(others, sampler->polls, count * sizeof(*others));
}

uint64_t traza_sampler_stop(struct traza_sampler *sampler)
{
	uint64_t total = 0;

	for (size_t i = sampler->event_count; i-- > 0;) {
		uint64_t count = 0;

		ioctl(sampler->events[i], PERF_EVENT_IOC_DISABLE, 0);
		if (read(sampler->events[i], &count, sizeof(count)) == sizeof(count))
			total += count;
	}
	return total;
}
