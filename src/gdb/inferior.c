#include "gdb/inferior.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "symbols/image.h"

#define DELETED " (deleted)"
#define MAPS_MAX (256 << 20)
#define AUXV_MAX 4096

/* A line of /proc/PID/maps. */
struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t inode;
	bool executable;
	bool deleted;
	char *path;
};

/* A program or library. One that was unloaded is kept, for the strings that point into it. */
struct module {
	char *path;
	uint64_t inode;
	uint64_t code; /* the start of the mapping by which it was found */
	uint64_t bias;
	struct traza_span span;
	uint64_t dynamic;
	bool loaded;
	int fd;
	struct traza_image image;
	struct traza_lines *lines;
	struct traza_probes probes;
};

struct traza_inferior {
	pid_t pid;
	int proc; /* its folder in /proc, which a later process of the same pid does not take over
		   */
	int memory;
	char root[32];
	char path[PATH_MAX];
	struct traza_text auxv;
	struct module *modules;
	size_t module_count;
	size_t module_capacity;
	struct traza_probes markers; /* their strings belong to the modules */
};

/* Returns whether @path ended with the kernel's mark for a file that has no name any more. */
static bool cut_deleted(char *path)
{
	size_t length = strlen(path);

	if (length < strlen(DELETED) || strcmp(path + length - strlen(DELETED), DELETED) != 0)
		return false;
	path[length - strlen(DELETED)] = '\0';
	return true;
}

static bool parse_mapping(char *line, struct mapping *mapping)
{
	char *at;

	mapping->start = strtoull(line, &at, 16);
	mapping->end = strtoull(at + (*at == '-'), &at, 16);
	if (strlen(at) < strlen(" rwxp "))
		return false;
	mapping->executable = at[3] == 'x';
	mapping->offset = strtoull(at + strlen(" rwxp "), &at, 16);
	at = *at ? strchr(at + 1, ' ') : NULL; /* past the device */
	if (!at)
		return false;
	mapping->inode = strtoull(at, &at, 10);
	mapping->path = at + strspn(at, " ");
	mapping->deleted = cut_deleted(mapping->path);
	return mapping->path[0] == '/';
}

/* Opening a device or a pipe can have effects, so the kind of file is checked first. */
static int open_regular(int dir, const char *path)
{
	struct stat status;

	if (fstatat(dir, path, &status, 0) != 0)
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -EACCES;

	int fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	return fd < 0 ? -errno : fd;
}

static int open_in_root(const struct traza_inferior *inferior, const char *path)
{
	TRAZA_AUTO(text) struct traza_text full = { 0 };

	traza_text_printf(&full, "root/%s", path);
	return full.failed ? -ENOMEM : open_regular(inferior->proc, full.data);
}

/* A library that was replaced on disk is still in map_files, which only root may open. */
static int open_mapped(const struct traza_inferior *inferior, const struct mapping *mapping)
{
	char name[64];

	snprintf(name, sizeof(name), "map_files/%" PRIx64 "-%" PRIx64, mapping->start,
		 mapping->end);

	int fd = open_regular(inferior->proc, name);

	if (fd < 0 && strcmp(mapping->path, inferior->path) == 0)
		fd = open_regular(inferior->proc, "exe");
	if (fd < 0 && !mapping->deleted)
		fd = open_in_root(inferior, mapping->path);
	return fd;
}

/* Works out where @module is from one @mapping of its code. */
static bool place_module(struct module *module, const struct mapping *mapping)
{
	struct traza_span span = { UINT64_MAX, 0 };
	bool found = false;
	GElf_Phdr segment;

	for (size_t i = 0; i < module->image.segments; i++) {
		if (traza_image_segment(&module->image, i, PT_DYNAMIC, &segment))
			module->dynamic = segment.p_vaddr;
		if (!traza_image_segment(&module->image, i, PT_LOAD, &segment))
			continue;
		span.start = MIN(span.start, segment.p_vaddr);
		span.end = MAX(span.end, segment.p_vaddr + segment.p_memsz);
		if (!found && (segment.p_flags & PF_X) &&
		    segment.p_offset + segment.p_filesz > mapping->offset) {
			module->bias = mapping->start - mapping->offset + segment.p_offset -
				       segment.p_vaddr;
			found = true;
		}
	}
	module->span = (struct traza_span){ span.start + module->bias, span.end + module->bias };
	return found;
}

static bool load_image(struct module *module)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", module->fd);

	TRAZA_AUTO(error) struct traza_error *err = traza_image_open(&module->image, path);

	return !err && module->image.elf;
}

static void module_cleanup(struct module *module)
{
	traza_probes_cleanup(&module->probes);
	traza_lines_free(module->lines);
	traza_image_cleanup(&module->image);
	traza_fd_cleanup(&module->fd);
	free(module->path);
}

static struct traza_error *add_module(struct traza_inferior *inferior,
				      const struct mapping *mapping)
{
	if (!traza_array_reserve(&inferior->modules, &inferior->module_capacity,
				 inferior->module_count + 1, sizeof(*inferior->modules)))
		return traza_error_nomem();

	struct module *module = &inferior->modules[inferior->module_count];

	*module = (struct module){ .inode = mapping->inode,
				   .code = mapping->start,
				   .loaded = true,
				   .fd = open_mapped(inferior, mapping) };
	if (module->fd < 0 || !load_image(module) || !place_module(module, mapping)) {
		module_cleanup(module);
		return NULL;
	}
	module->path = strdup(mapping->path);
	module->lines = traza_lines_new(module->fd, inferior->root, mapping->path);
	if (!module->path || !module->lines) {
		module_cleanup(module);
		return traza_error_nomem();
	}
	inferior->module_count++;
	return traza_probes_read(&module->probes, &module->image, module->lines);
}

static struct traza_error *take_mapping(struct traza_inferior *inferior,
					const struct mapping *mapping)
{
	for (size_t i = 0; i < inferior->module_count; i++) {
		struct module *module = &inferior->modules[i];
		bool further_part = module->loaded && mapping->start > module->code &&
				    mapping->start < module->span.end;

		if (module->inode == mapping->inode &&
		    (module->code == mapping->start || further_part)) {
			module->loaded = true;
			return NULL;
		}
	}
	return add_module(inferior, mapping);
}

static int by_name(const void *a, const void *b)
{
	const struct traza_probe *left = a;
	const struct traza_probe *right = b;
	int order = strcmp(left->name, right->name);

	return order ? order : (left->address > right->address) - (left->address < right->address);
}

static struct traza_error *gather_markers(struct traza_inferior *inferior)
{
	struct traza_probes *markers = &inferior->markers;

	markers->count = 0;
	for (size_t i = 0; i < inferior->module_count; i++) {
		const struct module *module = &inferior->modules[i];

		for (size_t k = 0; module->loaded && k < module->probes.count; k++) {
			struct traza_probe probe = module->probes.items[k];

			if (!traza_array_reserve(&markers->items, &markers->capacity,
						 markers->count + 1, sizeof(probe)))
				return traza_error_nomem();
			probe.address += module->bias;
			probe.anchor += module->bias;
			probe.semaphore += module->bias;
			markers->items[markers->count++] = probe;
		}
	}
	if (markers->count > 0)
		qsort(markers->items, markers->count, sizeof(*markers->items), by_name);
	return NULL;
}

struct traza_error *traza_inferior_refresh(struct traza_inferior *inferior)
{
	TRAZA_AUTO(text) struct traza_text maps = { 0 };
	struct mapping mapping;

	if (traza_file_read(inferior->proc, "maps", MAPS_MAX, &maps) != 0 || maps.length == 0)
		return NULL;
	for (size_t i = 0; i < inferior->module_count; i++)
		inferior->modules[i].loaded = false;
	for (char *rest = maps.data, *line; (line = strsep(&rest, "\n"));) {
		if (parse_mapping(line, &mapping) && mapping.executable)
			TRAZA_TRY(take_mapping(inferior, &mapping));
	}
	return gather_markers(inferior);
}

struct traza_error *traza_inferior_open(pid_t pid, struct traza_inferior **out)
{
	TRAZA_AUTO(inferior) struct traza_inferior *inferior = calloc(1, sizeof(*inferior));
	char folder[32];

	if (!inferior)
		return traza_error_nomem();
	snprintf(folder, sizeof(folder), "/proc/%d", (int)pid);
	snprintf(inferior->root, sizeof(inferior->root), "/proc/%d/root", (int)pid);
	inferior->pid = pid;
	inferior->memory = -1;
	inferior->proc = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (inferior->proc < 0 ||
	    readlinkat(inferior->proc, "exe", inferior->path, sizeof(inferior->path) - 1) < 0)
		return traza_error_errno(errno, "cannot look at process %d", (int)pid);
	cut_deleted(inferior->path);

	int code = traza_file_read(inferior->proc, "auxv", AUXV_MAX, &inferior->auxv);

	if (code)
		return traza_error_errno(code, "cannot read %s/auxv", folder);
	inferior->memory = openat(inferior->proc, "mem", O_RDONLY | O_CLOEXEC);
	TRAZA_TRY(traza_inferior_refresh(inferior));
	*out = TRAZA_MOVE(inferior);
	return NULL;
}

void traza_inferior_free(struct traza_inferior *inferior)
{
	if (!inferior)
		return;
	for (size_t i = 0; i < inferior->module_count; i++)
		module_cleanup(&inferior->modules[i]);
	free(inferior->modules);
	free(inferior->markers.items);
	traza_text_cleanup(&inferior->auxv);
	traza_fd_cleanup(&inferior->memory);
	traza_fd_cleanup(&inferior->proc);
	free(inferior);
}

pid_t traza_inferior_pid(const struct traza_inferior *inferior)
{
	return inferior->pid;
}

/* A process whose first thread has exited looks like a zombie, but still counts its others. */
bool traza_inferior_is_alive(const struct traza_inferior *inferior)
{
	TRAZA_AUTO(text) struct traza_text status = { 0 };

	if (traza_file_read(inferior->proc, "status", MAPS_MAX, &status) != 0)
		return false;

	const char *text = traza_text_string(&status);

	return !strstr(text, "\nState:\tZ") || !strstr(text, "\nThreads:\t1\n");
}

const char *traza_inferior_path(const struct traza_inferior *inferior)
{
	return inferior->path;
}

const struct traza_text *traza_inferior_auxv(const struct traza_inferior *inferior)
{
	return &inferior->auxv;
}

const struct traza_probe *traza_inferior_markers(const struct traza_inferior *inferior,
						 size_t *count)
{
	*count = inferior->markers.count;
	return inferior->markers.items;
}

bool traza_inferior_library(const struct traza_inferior *inferior, size_t index,
			    struct traza_library *out)
{
	for (size_t i = 0; i < inferior->module_count; i++) {
		const struct module *module = &inferior->modules[i];

		if (module->loaded && strcmp(module->path, inferior->path) != 0 && index-- == 0) {
			*out = (struct traza_library){ module->path, module->bias,
						       module->dynamic + module->bias };
			return true;
		}
	}
	return false;
}

static const struct module *module_at(const struct traza_inferior *inferior, uint64_t address)
{
	for (size_t i = 0; i < inferior->module_count; i++) {
		const struct module *module = &inferior->modules[i];

		if (module->loaded && address >= module->span.start && address < module->span.end)
			return module;
	}
	return NULL;
}

struct traza_line traza_inferior_line(struct traza_inferior *inferior, uint64_t address)
{
	const struct module *module = module_at(inferior, address);

	return module ? traza_lines_find(module->lines, address - module->bias)
		      : (struct traza_line){ 0 };
}

void traza_inferior_function(struct traza_inferior *inferior, uint64_t address,
			     const struct traza_function_hint *hint, struct traza_function *out)
{
	const struct module *module = module_at(inferior, address);

	if (!module)
		return;
	traza_lines_function(module->lines, address - module->bias, hint, out);
	for (size_t i = 0; i < out->count; i++) {
		out->spans[i].start += module->bias;
		out->spans[i].end += module->bias;
	}
}

size_t traza_inferior_read(struct traza_inferior *inferior, uint64_t address, bool live,
			   void *bytes, size_t length)
{
	ssize_t got = !live || address > INT64_MAX
			      ? -1
			      : pread(inferior->memory, bytes, length, (off_t)address);

	if (got > 0)
		return (size_t)got;

	const struct module *module = module_at(inferior, address);
	GElf_Phdr segment;

	for (size_t i = 0; module && i < module->image.segments; i++) {
		if (!traza_image_segment(&module->image, i, PT_LOAD, &segment))
			continue;

		uint64_t offset = address - module->bias - segment.p_vaddr;

		if (!(segment.p_flags & PF_W) && offset < segment.p_filesz) {
			length = (size_t)MIN(length, segment.p_filesz - offset);
			memcpy(bytes, module->image.bytes + segment.p_offset + offset, length);
			return length;
		}
	}
	return 0;
}

int traza_inferior_open_file(const struct traza_inferior *inferior, const char *path)
{
	for (size_t i = 0; i < inferior->module_count; i++) {
		const struct module *module = &inferior->modules[i];

		if (module->loaded && strcmp(module->path, path) == 0) {
			int fd = fcntl(module->fd, F_DUPFD_CLOEXEC, 0);

			return fd < 0 ? -errno : fd;
		}
	}
	/* GDB names the process by the pid that it has here, not by the one in its container. */
	if (strncmp(path, "/proc/", strlen("/proc/")) == 0)
		return open_regular(AT_FDCWD, path);
	return open_in_root(inferior, path);
}
