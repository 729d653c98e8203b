#include "record/futex/sampler.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <time.h>

#include "base/file.h"
#include "kernel/kevent.h"
#include "kernel/tracefs.h"

#define BUFFER_BYTES (64 << 20)
#define RING_BYTES_MIN (256 << 10)
#define RING_BYTES_MAX (1 << 30)
#define RING_BYTES_USUAL_MIN (4 << 20)
#define OTHERS_MAX 2

/* The registers that a sample has, in perf's numbers, and then in the order of their places. */
#if defined(__x86_64__) || defined(__i386__)
#define REGISTER_MASK (UINT64_C(7) << 6)
enum {
	FP,
	SP,
	PC,
	REGISTERS,
	LINK = REGISTERS
};
#elif defined(__aarch64__)
#define REGISTER_MASK (UINT64_C(15) << 29)
enum {
	FP,
	LINK,
	SP,
	PC,
	REGISTERS
};
#else
#define REGISTER_MASK 0
enum {
	REGISTERS,
	FP = 0,
	LINK = 0,
	SP = 0,
	PC = 0
};
#endif

/* How each sample begins, and how every other record ends. */
struct origin {
	uint32_t pid, tid;
	uint64_t time;
};

struct ring {
	int cpu;
	struct perf_event_mmap_page *page;
	uint64_t head, tail;
	uint64_t time; /* of the record at the tail, once that is known; else 0 */
};

enum argument {
	ADDRESS,
	OP,
	VALUE,
	ADDRESS2,
	TIMEOUT,
	ARGUMENTS
};

struct traza_sampler {
	struct traza_kevent *entry, *exit;
	const struct traza_kfield *arguments[ARGUMENTS];
	size_t ring_bytes;
	struct ring *rings;
	struct pollfd *polls; /* the others, and then one for each ring */
	size_t ring_count;
	int *events;
	size_t event_count, event_capacity;

	struct ring *lent; /* holds the record of @sample */
	struct traza_futex_sample sample;
	uint64_t joined[(UINT16_MAX + 1) / 8 + 1]; /* a record that wraps around its ring */
};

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
	attr.inherit = attr.disabled = 1;
	attr.enable_on_exec = tid == 0;
	if (!traza_array_reserve(&sampler->events, &sampler->event_capacity,
				 sampler->event_count + 1, sizeof(int)))
		return ENOMEM;

	TRAZA_AUTO(fd) int fd = open_event(&attr, tid, sampler->rings[ring].cpu);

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

/* Records are aligned to 8 bytes, so a word never wraps. */
static const char *ring_at(const struct traza_sampler *sampler, const struct ring *ring,
			   uint64_t position)
{
	return (const char *)ring->page + getpagesize() + (position & (sampler->ring_bytes - 1));
}

static struct perf_event_header header_of(const struct traza_sampler *sampler,
					  const struct ring *ring)
{
	return *(const struct perf_event_header *)ring_at(sampler, ring, ring->tail);
}

/* UINT64_MAX if the ring is empty. */
static uint64_t next_time(const struct traza_sampler *sampler, struct ring *ring)
{
	if (ring->time)
		return ring->time;
	/* Acquire, pairs with the kernel's store of data_head: the records below it are whole. */
	if (ring->tail == ring->head)
		ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	if (ring->tail == ring->head)
		return UINT64_MAX;

	struct perf_event_header header = header_of(sampler, ring);
	size_t end = header.type == PERF_RECORD_SAMPLE ? sizeof(header) + sizeof(struct origin)
						       : header.size;

	ring->time = *(const uint64_t *)ring_at(sampler, ring, ring->tail + end - sizeof(uint64_t));
	return ring->time;
}

/* After the tracepoint's data: the ABI and the registers; a size, the stack, and its valid size. */
static void read_stack(struct traza_stack_copy *stack, const uint64_t *words)
{
	uint64_t registers[REGISTERS + 1] = { 0 };

	*stack = (struct traza_stack_copy){ 0 };
	if (REGISTER_MASK == 0 || words[0] == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	memcpy(registers, words + 1, sizeof(registers) - sizeof(registers[0]));
	words += 1 + REGISTERS;
	*stack = (struct traza_stack_copy){ registers[PC],
					    registers[SP],
					    registers[FP],
					    registers[LINK],
					    registers[SP],
					    (const char *)(words + 1),
					    words[0] ? (size_t)words[1 + words[0] / 8] : 0 };
}

static void read_call(struct traza_sampler *sampler, const char *body)
{
	struct traza_futex_sample *sample = &sampler->sample;
	const char *record = body + sizeof(uint32_t);
	uint64_t values[ARGUMENTS];

	if (traza_kfield_load(record + sampler->exit->type_offset, 2, false) == sampler->exit->id) {
		sample->kind = TRAZA_FUTEX_RETURN;
		sample->result = traza_kfield_integer(&sampler->exit->fields[0], record);
		return;
	}
	for (size_t i = 0; i < ARGUMENTS; i++)
		values[i] = (uint64_t)traza_kfield_integer(sampler->arguments[i], record);
	sample->kind = TRAZA_FUTEX_ENTRY;
	sample->call =
		(struct traza_futex_call){ values[ADDRESS], values[ADDRESS2], values[TIMEOUT],
					   (uint32_t)values[OP], (uint32_t)values[VALUE] };
	read_stack(&sample->call.stack, (const void *)(record + *(const uint32_t *)body));
}

/* Returns false for a record that is of no interest. */
static bool read_record(struct traza_sampler *sampler, const struct perf_event_header *header)
{
	struct traza_futex_sample *sample = &sampler->sample;
	const struct origin *origin = (const void *)(header + 1);
	const struct {
		uint32_t pid, parent, tid;
	} *task = (const void *)origin;
	const struct {
		uint32_t pid, tid;
		uint64_t start, size, offset;
		uint32_t major, minor;
		uint64_t inode, generation;
		uint32_t protection, flags;
		char path[];
	} *map = (const void *)origin;

	sample->pid = (pid_t)origin->pid;
	sample->tid = (pid_t)origin->tid;
	switch (header->type) {
	case PERF_RECORD_SAMPLE:
		read_call(sampler, (const char *)(origin + 1));
		return true;
	case PERF_RECORD_MMAP2:
		sample->kind = TRAZA_FUTEX_MAP;
		sample->mapping =
			(struct traza_futex_mapping){ map->start,  map->start + map->size,
						      map->offset, makedev(map->major, map->minor),
						      map->inode,  map->path };
		return true;
	case PERF_RECORD_COMM:
		sample->kind = TRAZA_FUTEX_EXEC;
		return header->misc & PERF_RECORD_MISC_COMM_EXEC;
	case PERF_RECORD_FORK:
		sample->kind = TRAZA_FUTEX_FORK;
		sample->parent = (pid_t)task->parent;
		return task->parent != task->pid;
	case PERF_RECORD_EXIT:
		sample->kind = TRAZA_FUTEX_EXIT;
		sample->tid = (pid_t)task->tid;
		return true;
	case PERF_RECORD_LOST:
		sample->kind = TRAZA_FUTEX_LOSS;
		sample->lost = ((const uint64_t *)origin)[1];
		return true;
	default:
		return false;
	}
}

static void give_back(struct traza_sampler *sampler)
{
	struct ring *ring = TRAZA_MOVE(sampler->lent);

	if (!ring)
		return;
	ring->tail += header_of(sampler, ring).size;
	ring->time = 0;
	/* Release, pairs with the kernel's load of data_tail: we are done with the record. */
	__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
}

static const void *whole_record(struct traza_sampler *sampler, const struct ring *ring)
{
	const char *start = ring_at(sampler, ring, ring->tail);
	size_t size = header_of(sampler, ring).size;
	size_t room = sampler->ring_bytes - (size_t)(start - ring_at(sampler, ring, 0));

	if (size <= room)
		return start;
	memcpy(mempcpy(sampler->joined, start, room), ring_at(sampler, ring, 0), size - room);
	return sampler->joined;
}

const struct traza_futex_sample *traza_sampler_next(struct traza_sampler *sampler, uint64_t limit)
{
	do {
		give_back(sampler);
		sampler->sample.time = limit;
		for (size_t i = 0; i < sampler->ring_count; i++) {
			uint64_t time = next_time(sampler, &sampler->rings[i]);

			if (time < sampler->sample.time) {
				sampler->sample.time = time;
				sampler->lent = &sampler->rings[i];
			}
		}
	} while (sampler->lent && !read_record(sampler, whole_record(sampler, sampler->lent)));
	return sampler->lent ? &sampler->sample : NULL;
}
