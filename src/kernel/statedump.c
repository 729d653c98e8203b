#include "kernel/statedump.h"

#include <ctype.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <limits.h>
#include <net/if.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"

#define FILE_SIZE_MAX (16 << 20)
#define KERNEL_THREAD_FLAG 0x00200000 /* PF_KTHREAD */

enum class {
	START,
	END,
	PROCESS,
	DESCRIPTOR,
	BLOCK_DEVICE,
	INTERFACE,
	INTERRUPT
};

/* LTTng's numbers. */
enum {
	STATUS_WAIT_CPU = 2,
	STATUS_ZOMBIE = 4,
	STATUS_WAIT = 5,
	STATUS_DEAD = 7
};
enum {
	MODE_UNKNOWN = 5,
	SUBMODE_NONE = 0
};

#define SIGNED(name) "integer { size = 32; align = 8; signed = 1; } _" name "; "
#define UNSIGNED(name, base) \
	"integer { size = 32; align = 8; signed = 0; base = " #base "; } _" name "; "
#define STRING(name) "string _" name "; "

const struct traza_statedump_class traza_statedump_classes[TRAZA_STATEDUMP_CLASSES] = {
	[START] = { "lttng_statedump_start", "" },
	[END] = { "lttng_statedump_end", "" },
	[PROCESS] = { "lttng_statedump_process_state",
		      SIGNED("tid") SIGNED("pid") SIGNED("ppid") STRING("name") SIGNED("type")
			      SIGNED("mode") SIGNED("submode") SIGNED("status")
				      UNSIGNED("cpu", 10) },
	[DESCRIPTOR] = { "lttng_statedump_file_descriptor",
			 SIGNED("pid") SIGNED("fd") UNSIGNED("flags", 8) UNSIGNED("fmode", 16)
				 STRING("filename") },
	[BLOCK_DEVICE] = { "lttng_statedump_block_device", UNSIGNED("dev", 10) STRING("diskname") },
	[INTERFACE] = { "lttng_statedump_network_interface",
			STRING("name") UNSIGNED("address_ipv4", 16) },
	[INTERRUPT] = { "lttng_statedump_interrupt",
			UNSIGNED("irq", 10) STRING("name") STRING("action") },
};

struct dump {
	traza_statedump_sink *sink;
	void *context;
	int proc;
	size_t size;
	char payload[TRAZA_STATEDUMP_PAYLOAD_MAX];
};

/* What /proc/PID/task/TID/stat tells. */
struct task {
	char name[64];
	char state;
	pid_t parent;
	bool of_kernel;
	uint32_t cpu;
};

static void put_number(struct dump *dump, uint32_t value)
{
	memcpy(dump->payload + dump->size, &value, sizeof(value));
	dump->size += sizeof(value);
}

/* No class has more than a path and a few numbers, or two names. */
static void put_string(struct dump *dump, const char *text, size_t limit)
{
	size_t length = strnlen(text, limit);

	*(char *)mempcpy(dump->payload + dump->size, text, length) = '\0';
	dump->size += length + 1;
}

static struct traza_error *emit(struct dump *dump, enum class class)
{
	size_t size = dump->size;

	dump->size = 0;
	return dump->sink(dump->context, class, dump->payload, size);
}

/* Reads the start of the file @leaf in the folder @name. */
static bool read_start(int dir, const char *name, const char *leaf, char *out, size_t size)
{
	char path[2 * NAME_MAX];

	snprintf(path, sizeof(path), "%s/%s", name, leaf);

	TRAZA_AUTO(fd) int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, out, size - 1);

	out[MAX(length, 0)] = '\0';
	return length > 0;
}

static DIR *open_folder(int dir, const char *path)
{
	TRAZA_AUTO(fd) int fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);

	if (folder)
		traza_fd_move(&fd);
	return folder;
}

/* The name of the next entry that is a number, or NULL. @folder may be NULL. */
static const char *next_number(DIR *folder, int *number)
{
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		if (isdigit((uint8_t)entry->d_name[0])) {
			*number = (int)strtol(entry->d_name, NULL, 10);
			return entry->d_name;
		}
	}
	return NULL;
}

/* "PID (NAME) STATE PARENT ...". NAME may hold anything, so it ends at the last bracket. */
static bool read_task(int dir, const char *name, struct task *task)
{
	enum {
		PARENT = 4,
		FLAGS = 9,
		CPU = 39
	};
	char text[1024];

	if (!read_start(dir, name, "stat", text, sizeof(text)))
		return false;

	const char *open = strchr(text, '(');
	const char *close = strrchr(text, ')');

	if (!open || !close || close < open || !close[1])
		return false;
	*task = (struct task){ .state = close[2] };
	memcpy(task->name, open + 1, MIN((size_t)(close - open - 1), sizeof(task->name) - 1));

	const char *at = close + 1;

	for (int field = PARENT; field <= CPU && (at = strchr(at + 1, ' ')); field++) {
		if (field == PARENT)
			task->parent = (pid_t)strtol(at, NULL, 10);
		else if (field == FLAGS)
			task->of_kernel = strtoul(at, NULL, 10) & KERNEL_THREAD_FLAG;
		else if (field == CPU)
			task->cpu = (uint32_t)strtoul(at, NULL, 10);
	}
	return true;
}

/* /proc does not tell a thread that runs from one that could, and neither does LTTng. */
static uint32_t status_of(char state)
{
	return state == 'R'   ? STATUS_WAIT_CPU
	       : state == 'Z' ? STATUS_ZOMBIE
	       : state == 'X' ? STATUS_DEAD
			      : STATUS_WAIT;
}

/* Sets *@living to a thread that has not ended, through which the files can be seen. */
static struct traza_error *dump_threads(struct dump *dump, pid_t pid, pid_t *living)
{
	char path[32];
	struct task task;
	int tid;

	snprintf(path, sizeof(path), "%d/task", pid);

	TRAZA_AUTO(dir) DIR *folder = open_folder(dump->proc, path);

	for (const char *name; (name = next_number(folder, &tid));) {
		if (!read_task(dirfd(folder), name, &task))
			continue;
		if (!*living && task.state != 'Z' && !task.of_kernel)
			*living = tid;
		put_number(dump, (uint32_t)tid);
		put_number(dump, (uint32_t)pid);
		put_number(dump, (uint32_t)task.parent);
		put_string(dump, task.name, sizeof(task.name));
		put_number(dump, task.of_kernel);
		put_number(dump, MODE_UNKNOWN);
		put_number(dump, SUBMODE_NONE);
		put_number(dump, status_of(task.state));
		put_number(dump, task.cpu);
		TRAZA_TRY(emit(dump, PROCESS));
	}
	return NULL;
}

static struct traza_error *dump_descriptors(struct dump *dump, pid_t pid, pid_t thread)
{
	enum {
		FMODE_READ = 1,
		FMODE_WRITE = 2
	};
	char path[64], target[PATH_MAX], facts[128];
	int fd;

	snprintf(path, sizeof(path), "%d/task/%d", pid, thread);

	TRAZA_AUTO(fd) int task = openat(dump->proc, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	TRAZA_AUTO(dir) DIR *folder = open_folder(task, "fd");

	for (const char *name; folder && (name = next_number(folder, &fd));) {
		ssize_t length = readlinkat(dirfd(folder), name, target, sizeof(target));

		if (length < 0 || !read_start(task, "fdinfo", name, facts, sizeof(facts)))
			continue;

		const char *line = strstr(facts, "flags:");
		uint32_t flags = line ? (uint32_t)strtoul(line + strlen("flags:"), NULL, 8) : 0;

		put_number(dump, (uint32_t)pid);
		put_number(dump, (uint32_t)fd);
		put_number(dump, flags);
		put_number(dump, flags & O_PATH ? 0 : (flags + 1) & (FMODE_READ | FMODE_WRITE));
		put_string(dump, target, (size_t)length);
		TRAZA_TRY(emit(dump, DESCRIPTOR));
	}
	return NULL;
}

static struct traza_error *dump_process(struct dump *dump, pid_t pid)
{
	pid_t living = 0;

	TRAZA_TRY(dump_threads(dump, pid, &living));
	return living ? dump_descriptors(dump, pid, living) : NULL;
}

static struct traza_error *dump_everyone(struct dump *dump)
{
	TRAZA_AUTO(dir) DIR *folder = open_folder(dump->proc, ".");

	for (int pid; next_number(folder, &pid);)
		TRAZA_TRY(dump_process(dump, pid));
	return NULL;
}

struct relative {
	pid_t parent;
	pid_t pid;
};

static int by_parent(const void *a, const void *b)
{
	return TRAZA_COMPARE(((const struct relative *)a)->parent,
			     ((const struct relative *)b)->parent);
}

/* The first of @all, which are sorted, whose parent is not below @parent. */
static size_t first_child(const struct relative *all, size_t count, pid_t parent)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (all[middle].parent < parent)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

static struct traza_error *dump_family(struct dump *dump, pid_t root)
{
	TRAZA_AUTO(dir) DIR *folder = open_folder(dump->proc, ".");
	TRAZA_AUTO(heap) struct relative *all = NULL;
	size_t count = 0, capacity = 0, queued = 0;
	struct task task;
	int pid;

	for (const char *name; (name = next_number(folder, &pid));) {
		if (!traza_array_reserve(&all, &capacity, count + 1, sizeof(*all)))
			return traza_error_nomem();
		if (pid != root && read_task(dump->proc, name, &task))
			all[count++] = (struct relative){ task.parent, pid };
	}
	if (count > 0)
		qsort(all, count, sizeof(*all), by_parent);

	TRAZA_AUTO(heap) pid_t *queue = calloc(count + 1, sizeof(*queue));

	if (!queue)
		return traza_error_nomem();
	queue[queued++] = root;
	for (size_t i = 0; i < queued; i++) {
		TRAZA_TRY(dump_process(dump, queue[i]));
		for (size_t j = first_child(all, count, queue[i]);
		     j < count && all[j].parent == queue[i] && queued <= count; j++)
			queue[queued++] = all[j].pid;
	}
	return NULL;
}

/* Events have the kernel's own form of a device number, with 20 bits for the minor. */
static struct traza_error *dump_block_devices(struct dump *dump)
{
	TRAZA_AUTO(dir) DIR *folder = opendir("/sys/class/block");
	char text[32], *colon;

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		if (!read_start(dirfd(folder), entry->d_name, "dev", text, sizeof(text)))
			continue;

		unsigned long major = strtoul(text, &colon, 10);

		if (*colon != ':')
			continue;
		put_number(dump, (uint32_t)(major << 20 | strtoul(colon + 1, NULL, 10)));
		put_string(dump, entry->d_name, NAME_MAX);
		TRAZA_TRY(emit(dump, BLOCK_DEVICE));
	}
	return NULL;
}

static void traza_interfaces_cleanup(struct ifaddrs **all)
{
	if (*all)
		freeifaddrs(*all);
}

static bool is_ipv4(const struct ifaddrs *entry)
{
	return entry->ifa_addr && entry->ifa_addr->sa_family == AF_INET;
}

static bool has_ipv4(const struct ifaddrs *all, const char *name)
{
	for (; all; all = all->ifa_next) {
		if (is_ipv4(all) && strcmp(all->ifa_name, name) == 0)
			return true;
	}
	return false;
}

/* An event for each IPv4 address, and one with 0 for an interface that has none. */
static struct traza_error *dump_interfaces(struct dump *dump)
{
	TRAZA_AUTO(interfaces) struct ifaddrs *all = NULL;

	if (getifaddrs(&all) != 0)
		return NULL;
	for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
		bool is_link = !entry->ifa_addr || entry->ifa_addr->sa_family == AF_PACKET;
		struct sockaddr_in address = { 0 };

		if (is_ipv4(entry))
			memcpy(&address, entry->ifa_addr, sizeof(address));
		else if (!is_link || has_ipv4(all, entry->ifa_name))
			continue;
		put_string(dump, entry->ifa_name, IFNAMSIZ);
		put_number(dump, ntohl(address.sin_addr.s_addr));
		TRAZA_TRY(emit(dump, INTERFACE));
	}
	return NULL;
}

/* An event for each handler. @name is that of the interrupt controller. */
static struct traza_error *dump_interrupts(struct dump *dump)
{
	TRAZA_AUTO(dir) DIR *folder = opendir("/sys/kernel/irq");
	char chip[64], actions[1024];
	int irq;

	for (const char *name; (name = next_number(folder, &irq));) {
		if (!read_start(dirfd(folder), name, "actions", actions, sizeof(actions)))
			continue;
		read_start(dirfd(folder), name, "chip_name", chip, sizeof(chip));
		for (char *rest = actions; rest && *rest && *rest != '\n';) {
			put_number(dump, (uint32_t)irq);
			put_string(dump, chip, strcspn(chip, "\n"));
			put_string(dump, strsep(&rest, ",\n"), sizeof(actions));
			TRAZA_TRY(emit(dump, INTERRUPT));
		}
	}
	return NULL;
}

struct traza_error *traza_statedump_run(pid_t root, traza_statedump_sink *sink, void *context)
{
	TRAZA_AUTO(fd) int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct dump dump = { sink, context, proc };

	TRAZA_TRY(emit(&dump, START));
	TRAZA_TRY(root ? dump_family(&dump, root) : dump_everyone(&dump));
	TRAZA_TRY(dump_block_devices(&dump));
	TRAZA_TRY(dump_interfaces(&dump));
	TRAZA_TRY(dump_interrupts(&dump));
	return emit(&dump, END);
}
