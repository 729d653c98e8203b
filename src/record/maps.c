#include "record/maps.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/file.h"
#include "pool/identity.h"
#include "record/place.h"

#define DELETED " (deleted)"

struct mapping {
	const char *range; /* "start-end", as in map_files */
	uint64_t size;
	const char *mode;
	dev_t device;
	uint64_t inode;
	char *path;
	bool deleted;
};

/* Field @index, from 0, of the line that starts with @key; the last one if there are fewer. */
static unsigned long status_field(const char *status, const char *key, int index)
{
	const char *at = strstr(status, key);
	unsigned long value = 0;
	char *end;

	for (at = at ? at + strlen(key) : ""; index-- >= 0 && *at == '\t'; at = end)
		value = strtoul(at + 1, &end, 10);
	return value;
}

static void each_thread(pid_t pid, int (*visit)(void *context, int folder, const char *name),
			void *context)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);

	TRAZA_AUTO(fd) int tasks = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	traza_place_each(tasks, visit, context);
}

static int note_other_thread(void *context, TRAZA_UNUSED int folder, const char *name)
{
	struct traza_subject_process *process = context;

	process->thread = (pid_t)strtol(name, NULL, 10);
	return process->thread != process->pid;
}

int traza_maps_read_status(pid_t pid, struct traza_subject_process *out)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/status", pid);

	int code = traza_file_read(AT_FDCWD, path, 4 << 20, &text);
	const char *status = traza_text_string(&text);
	const char *name = status + MIN(strlen("Name:\t"), text.length);

	*out = (struct traza_subject_process){
		.pid = pid,
		.thread = pid,
		.user = (uid_t)status_field(status, "\nUid:", 1),
		.group = (gid_t)status_field(status, "\nGid:", 1),
		.leader = (pid_t)status_field(status, "\nTgid:", 0),
		.inner_pid = (pid_t)status_field(status, "\nNStgid:", 64),
		.zombie =
			strstr(status, "\nState:\tZ") && status_field(status, "\nThreads:", 0) <= 1,
		.stopped = strcasestr(status, "\nState:\tT") != NULL,
	};
	if (!out->inner_pid)
		out->inner_pid = out->leader;
	snprintf(out->comm, sizeof(out->comm), "%.*s", (int)strcspn(name, "\n"), name);
	if (!out->zombie && strstr(status, "\nState:\tZ"))
		each_thread(pid, note_other_thread, out);
	return code;
}

uid_t traza_maps_inner_user(const struct traza_subject_process *process)
{
	TRAZA_AUTO(text) struct traza_text map = { 0 };
	struct stat ours;
	struct stat theirs;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/ns/user", process->thread);
	if (stat(path, &theirs) != 0 || stat("/proc/self/ns/user", &ours) != 0 ||
	    ours.st_ino == theirs.st_ino)
		return process->user;
	snprintf(path, sizeof(path), "/proc/%d/uid_map", process->thread);
	traza_file_read(AT_FDCWD, path, 1 << 20, &map);
	for (char *at = map.data; at && *at; at = strchr(at, '\n')) {
		unsigned long inner = strtoul(at, &at, 10);
		unsigned long outer = strtoul(at, &at, 10);
		unsigned long count = strtoul(at, &at, 10);

		if (count == 0)
			break;
		if (process->user >= outer && process->user - outer < count)
			return (uid_t)(inner + process->user - outer);
	}
	return process->user;
}

static int note_newest_child(void *newest, int folder, const char *name)
{
	TRAZA_AUTO(text) struct traza_text children = { 0 };
	struct traza_identity child;
	uint32_t parent;
	char path[64];

	snprintf(path, sizeof(path), "%s/children", name);
	if (traza_file_read(folder, path, 4 << 20, &children) != 0 || children.length < 2)
		return 0;

	/* They are listed as they came, each with a space after it. */
	const char *last = memrchr(children.data, ' ', children.length - 1);
	uint32_t pid = (uint32_t)strtoul(last ? last : children.data, NULL, 10);

	if (pid != (uint32_t)getpid() && traza_identity_read(pid, &child, &parent) == 0)
		*(uint64_t *)newest = MAX(*(uint64_t *)newest, child.start);
	return 0;
}

bool traza_maps_has_child_since(pid_t pid, uint64_t since)
{
	uint64_t newest = 0;

	each_thread(pid, note_newest_child, &newest);
	return newest >= since;
}

static bool parse_mapping(char *line, struct mapping *mapping)
{
	char *fields[5];
	char *end;

	for (size_t i = 0; i < TRAZA_COUNT(fields); i++)
		fields[i] = strsep(&line, " ");
	if (!line)
		return false;
	line += strspn(line, " ");
	line[strcspn(line, "\n")] = '\0';

	unsigned int major = (unsigned int)strtoul(fields[3], &end, 16);
	unsigned int minor = (unsigned int)strtoul(end + (*end == ':'), NULL, 16);
	uint64_t start = strtoull(fields[0], &end, 16);
	size_t length = strlen(line);

	*mapping = (struct mapping){
		.range = fields[0],
		.size = strtoull(end + (*end == '-'), NULL, 16) - start,
		.mode = fields[1],
		.device = makedev(major, minor),
		.inode = strtoull(fields[4], NULL, 10),
		.path = line,
		.deleted = length > strlen(DELETED) &&
			   strcmp(line + length - strlen(DELETED), DELETED) == 0,
	};
	if (mapping->deleted)
		line[length - strlen(DELETED)] = '\0';
	return line[0] == '/';
}

/* @visit returns 0 to go on. Returns 0 or an errno value. */
static int each_mapping(pid_t pid, int (*visit)(void *context, const struct mapping *mapping),
			void *context)
{
	TRAZA_AUTO(heap) char *line = NULL;
	struct mapping mapping;
	size_t capacity = 0;
	char path[64];
	int code = 0;

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);

	TRAZA_AUTO(stdio) FILE *maps = fopen(path, "re");

	if (!maps)
		return errno;
	while (code == 0 && getline(&line, &capacity, maps) > 0)
		code = parse_mapping(line, &mapping) ? visit(context, &mapping) : 0;
	return code;
}

static int note_gate(void *context, const struct mapping *mapping)
{
	struct traza_mapped_gate *gate = context;
	const char *leaf = strrchr(mapping->path, '/');

	gate->has_library |= strncmp(leaf, "/libtraza.so", strlen("/libtraza.so")) == 0 ||
			     strcmp(leaf, "/libtraza-standin.so") == 0;
	gate->has_lttng |= strncmp(leaf, "/liblttng-ust", strlen("/liblttng-ust")) == 0;
	if (strcmp(leaf, "/" TRAZA_GATE_FILE) != 0 || strcmp(mapping->mode, "rw-s") != 0 ||
	    mapping->size < sizeof(struct traza_gate) || mapping->size > 65536 ||
	    (gate->folder[0] && !gate->deleted))
		return 0;
	snprintf(gate->folder, sizeof(gate->folder), "%.*s", (int)(leaf - mapping->path),
		 mapping->path);
	gate->device = mapping->device;
	gate->inode = mapping->inode;
	gate->deleted = mapping->deleted;
	return 0;
}

int traza_maps_find_gate(const struct traza_subject_process *process, struct traza_mapped_gate *out)
{
	*out = (struct traza_mapped_gate){ .inode = 0 };
	return each_mapping(process->thread, note_gate, out);
}

bool traza_maps_is_command(const struct traza_subject_process *process,
			   const struct traza_mapped_gate *gate)
{
	return gate->folder[0] && !gate->has_library && strcmp(process->comm, "traza") == 0;
}

struct listing {
	pid_t pid;
	struct traza_mapped_files *files;
	struct stat program;
};

/* The file itself if we may, else by its name in the process's root or in ours. */
static void add_path(struct traza_text *path, const struct listing *listing,
		     const struct mapping *mapping)
{
	struct stat status;

	if (mapping->inode == listing->program.st_ino) {
		traza_text_printf(path, "/proc/%d/exe", listing->pid);
		return;
	}
	traza_text_printf(path, "/proc/%d/map_files/%s", listing->pid,
			  mapping->range + strspn(mapping->range, "0"));
	if (stat(traza_text_string(path), &status) == 0)
		return;
	traza_text_clear(path);
	traza_text_printf(path, "/proc/%d/root%s", listing->pid, mapping->path);
	if (stat(traza_text_string(path), &status) == 0)
		return;
	traza_text_clear(path);
	traza_text_add(path, mapping->path);
}

static int note_file(void *context, const struct mapping *mapping)
{
	struct listing *listing = context;
	struct traza_mapped_files *files = listing->files;
	TRAZA_AUTO(text) struct traza_text path = { 0 };

	if (!strchr(mapping->mode, 'x'))
		return 0;
	for (size_t i = 0; i < files->count; i++) {
		if (strcmp(files->items[i].name, mapping->path) == 0)
			return 0;
	}
	add_path(&path, listing, mapping);
	if (path.failed || !traza_array_reserve(&files->items, &files->capacity, files->count + 1,
						sizeof(*files->items)))
		return ENOMEM;

	struct traza_mapped_file file = { strdup(mapping->path), NULL };
	size_t at = mapping->inode == listing->program.st_ino ? 0 : files->count;

	if (!file.name)
		return ENOMEM;
	file.path = TRAZA_MOVE(path.data);
	memmove(&files->items[at + 1], &files->items[at], (files->count++ - at) * sizeof(file));
	files->items[at] = file;
	return 0;
}

struct traza_error *traza_maps_list_files(pid_t pid, struct traza_mapped_files *files)
{
	struct traza_subject_process process;

	traza_maps_read_status(pid, &process);

	struct listing listing = { process.thread, files };
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/exe", listing.pid);
	stat(path, &listing.program);

	int code = each_mapping(listing.pid, note_file, &listing);

	return code ? traza_maps_refusal(pid, code) : NULL;
}

void traza_mapped_files_cleanup(struct traza_mapped_files *files)
{
	for (size_t i = 0; i < files->count; i++) {
		free(files->items[i].name);
		free(files->items[i].path);
	}
	free(files->items);
	*files = (struct traza_mapped_files){ 0 };
}

struct traza_error *traza_maps_refusal(pid_t pid, int code)
{
	struct traza_subject_process process;

	if (code == ENOENT || code == ESRCH || traza_maps_read_status(pid, &process) != 0)
		return traza_error_new(TRAZA_ERR_FAILED, "there is no process %d", pid);
	if (code != EACCES && code != EPERM)
		return traza_error_errno(code, "process %d (%s) cannot be reached", pid,
					 process.comm);
	if (geteuid() == 0)
		return traza_error_new(
			TRAZA_ERR_FAILED,
			"process %d (%s) cannot be reached: permission denied; root needs CAP_SYS_PTRACE to read its /proc entries",
			pid, process.comm);
	if (process.user != geteuid())
		return traza_error_new(
			TRAZA_ERR_FAILED,
			"process %d (%s) cannot be reached: permission denied, since it belongs to user %u; run traza as that user or as root",
			pid, process.comm, process.user);
	return traza_error_new(
		TRAZA_ERR_FAILED,
		"process %d (%s) cannot be reached: permission denied, since it has changed its user or privileges; run traza as root",
		pid, process.comm);
}

struct visitor {
	void (*visit)(void *context, pid_t pid);
	void *context;
};

static int visit_entry(void *context, TRAZA_UNUSED int folder, const char *name)
{
	const struct visitor *visitor = context;
	pid_t pid = (pid_t)strtol(name, NULL, 10);

	if (pid > 0 && pid != getpid())
		visitor->visit(visitor->context, pid);
	return 0;
}

void traza_maps_each_process(void (*visit)(void *context, pid_t pid), void *context)
{
	TRAZA_AUTO(fd) int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	traza_place_each(proc, visit_entry, &(struct visitor){ visit, context });
}
