#include "record/futex/spaces.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/file.h"
#include "pool/clock.h"
#include "record/maps.h"

#define STACKS_MAX 200000

/* Where a file is loaded, from its first segment to the end of its variables. */
struct load {
	uint64_t start, end, bias;
	const struct traza_futex_module *module;
};

struct traza_space {
	struct traza_space *next;
	pid_t pid;
	uint64_t gone_by;   /* when it was found to have ended, or 0 */
	struct load *loads; /* by address; none overlap */
	size_t count, capacity;
};

static size_t bucket_of(const struct traza_spaces *spaces, pid_t pid)
{
	return (size_t)pid % TRAZA_COUNT(spaces->processes);
}

static struct traza_space *find_space(const struct traza_spaces *spaces, pid_t pid)
{
	struct traza_space *space = spaces->processes[bucket_of(spaces, pid)];

	while (space && space->pid != pid)
		space = space->next;
	return space;
}

static struct traza_space *need_space(struct traza_spaces *spaces, pid_t pid)
{
	struct traza_space *space = find_space(spaces, pid);

	if (!space && (space = calloc(1, sizeof(*space)))) {
		*space = (struct traza_space){ spaces->processes[bucket_of(spaces, pid)], pid };
		spaces->processes[bucket_of(spaces, pid)] = space;
	}
	if (space)
		space->gone_by = 0;
	return space;
}

/* The index of the first load that ends after @address. */
static size_t load_index(const struct traza_space *space, uint64_t address)
{
	size_t low = 0;

	for (size_t high = space->count; low < high;) {
		size_t middle = (low + high) / 2;

		if (space->loads[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static const struct load *find_load(const struct traza_space *space, uint64_t address)
{
	size_t index = space ? load_index(space, address) : 0;

	return space && index < space->count && space->loads[index].start <= address
		       ? &space->loads[index]
		       : NULL;
}

/* The file may have been replaced, or lie in a container. Its plain path lasts the longest. */
static void choose_path(char path[PATH_MAX], pid_t pid, const struct traza_futex_mapping *mapping)
{
	char link[96];
	struct stat mapped, named;

	snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start,
		 mapping->end);
	if (stat(link, &mapped) != 0)
		mapped = (struct stat){ .st_ino = (ino_t)mapping->inode };
	for (int rooted = 0; rooted < 2; rooted++) {
		int length = rooted ? snprintf(path, PATH_MAX, "/proc/%d/root", pid) : 0;

		snprintf(path + length, PATH_MAX - (size_t)length, "%s", mapping->path);
		if (stat(path, &named) == 0 && named.st_ino == mapped.st_ino &&
		    (!mapped.st_dev || named.st_dev == mapped.st_dev))
			return;
	}
	snprintf(path, PATH_MAX, "%s", mapped.st_dev ? link : mapping->path);
}

static void read_build_id(struct traza_futex_module *module)
{
	const struct traza_image *image = &module->image;

	for (size_t i = 0; i < image->segments; i++) {
		GElf_Phdr segment;
		GElf_Nhdr note;
		size_t name, body;
		Elf_Data *data =
			traza_image_segment(image, i, PT_NOTE, &segment)
				? elf_getdata_rawchunk(image->elf, (int64_t)segment.p_offset,
						       segment.p_filesz, ELF_T_NHDR)
				: NULL;

		for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name, &body));) {
			if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof("GNU") ||
			    memcmp((char *)data->d_buf + name, "GNU", sizeof("GNU")) != 0)
				continue;
			module->build_id_size = MIN(note.n_descsz, sizeof(module->build_id));
			memcpy(module->build_id, (char *)data->d_buf + body, module->build_id_size);
		}
	}
}

static struct traza_error *need_module(struct traza_spaces *spaces, pid_t pid,
				       const struct traza_futex_mapping *mapping,
				       struct traza_futex_module **out)
{
	const uint64_t key[] = { mapping->device, mapping->inode };
	struct traza_futex_module *module, **listed;
	char path[PATH_MAX];
	void **slot;

	*out = traza_table_get(&spaces->table, &spaces->modules, (const char *)key, sizeof(key));
	if (*out || spaces->module_count == UINT16_MAX)
		return NULL;
	choose_path(path, pid, mapping);
	TRAZA_NEED(module = TRAZA_ARENA_NEW(spaces->arena, struct traza_futex_module));
	TRAZA_NEED(module->path = traza_arena_string(spaces->arena, path, strlen(path)));
	TRAZA_NEED(listed = traza_arena_push(spaces->arena, &spaces->modules, &spaces->module_count,
					     sizeof(void *)));
	*out = *listed = module;
	module->number = (uint32_t)spaces->module_count;
	memcpy(module->key, key, sizeof(key));
	TRAZA_NEED(slot = traza_table_put(&spaces->table, &spaces->modules,
					  (const char *)module->key, sizeof(key)));
	*slot = module;

	TRAZA_AUTO(error) struct traza_error *err = traza_image_open(&module->image, path);

	if (err || !module->image.elf)
		return NULL;
	read_build_id(module);
	TRAZA_NEED(module->unwinder = traza_unwinder_new(&module->image));
	return NULL;
}

/* A file that cannot be read is taken to have its addresses as its offsets. */
static struct load locate(const struct traza_futex_module *module,
			  const struct traza_futex_mapping *mapping)
{
	struct load load = { mapping->start, mapping->end, mapping->start - mapping->offset,
			     module };
	uint64_t low = UINT64_MAX, high = 0;
	bool found = false;

	for (size_t i = 0; module->unwinder && i < module->image.segments; i++) {
		GElf_Phdr segment;

		if (!traza_image_segment(&module->image, i, PT_LOAD, &segment))
			continue;
		low = MIN(low, segment.p_vaddr);
		high = MAX(high, segment.p_vaddr + segment.p_memsz);
		if (found || !(segment.p_flags & PF_X) ||
		    mapping->offset >= segment.p_offset + segment.p_filesz)
			continue;
		load.bias -= segment.p_vaddr - segment.p_offset;
		found = true;
	}
	if (found && load.bias + low < load.bias + high) {
		load.start = load.bias + low;
		load.end = load.bias + high;
	}
	return load;
}

/* The kernel tells of no unmapping: a file stays until another takes its place. */
static struct traza_error *add_mapping(struct traza_spaces *spaces, pid_t pid,
				       const struct traza_futex_mapping *mapping)
{
	struct traza_space *space = need_space(spaces, pid);
	struct traza_futex_module *module = NULL;

	TRAZA_NEED(space && traza_array_reserve(&space->loads, &space->capacity, space->count + 1,
						sizeof(*space->loads)));
	if (mapping->inode != 0 && mapping->path[0] == '/')
		TRAZA_TRY(need_module(spaces, pid, mapping, &module));
	if (!module)
		return NULL;

	struct load load = locate(module, mapping);
	size_t first = load_index(space, load.start), last = first;

	while (last < space->count && space->loads[last].start < load.end)
		last++;
	memmove(&space->loads[first + 1], &space->loads[last],
		(space->count - last) * sizeof(load));
	space->loads[first] = load;
	space->count += first + 1 - last;
	return NULL;
}

struct traza_error *traza_spaces_scan(struct traza_spaces *spaces, pid_t pid)
{
	TRAZA_AUTO(text) struct traza_text maps = { 0 };
	struct traza_subject_process process;
	char path[64];
	int code = traza_maps_read_status(pid, &process);

	snprintf(path, sizeof(path), "/proc/%d/maps", code ? pid : process.thread);
	code = code ?: traza_file_read(-1, path, SIZE_MAX, &maps);
	if (code)
		return traza_maps_refusal(pid, code);
	/* START-END MODE OFFSET MAJOR:MINOR INODE PATH */
	for (char *rest = maps.data, *at; (at = strsep(&rest, "\n")) && *at;) {
		struct traza_futex_mapping mapping = { strtoull(at, &at, 16) };

		mapping.end = strtoull(at + 1, &at, 16);
		if (strlen(at) < sizeof(" r-xp") || at[3] != 'x')
			continue;
		mapping.offset = strtoull(at + sizeof(" r-xp"), &at, 16);

		unsigned long major = strtoul(at, &at, 16);

		mapping.device = makedev(major, strtoul(at + 1, &at, 16));
		mapping.inode = strtoull(at, &at, 10);
		mapping.path = at + strspn(at, " ");
		TRAZA_TRY(add_mapping(spaces, pid, &mapping));
	}
	return NULL;
}

bool traza_spaces_has_code(const struct traza_spaces *spaces, pid_t pid)
{
	const struct traza_space *space = find_space(spaces, pid);

	return space && space->count;
}

struct traza_error *traza_spaces_follow(struct traza_spaces *spaces,
					const struct traza_futex_sample *sample)
{
	if (sample->kind == TRAZA_FUTEX_MAP)
		return add_mapping(spaces, sample->pid, &sample->mapping);
	if (sample->kind != TRAZA_FUTEX_EXEC && sample->kind != TRAZA_FUTEX_FORK)
		return NULL;

	struct traza_space *space = need_space(spaces, sample->pid);
	const struct traza_space *parent =
		sample->kind == TRAZA_FUTEX_FORK ? find_space(spaces, sample->parent) : NULL;
	size_t count = parent ? parent->count : 0;

	TRAZA_NEED(space && traza_array_reserve(&space->loads, &space->capacity, count,
						sizeof(*space->loads)));
	if (count)
		memcpy(space->loads, parent->loads, count * sizeof(*space->loads));
	space->count = count;
	return NULL;
}

static void drop(struct traza_space **link)
{
	struct traza_space *space = *link;

	*link = space->next;
	free(space->loads);
	free(space);
}

void traza_spaces_sweep(struct traza_spaces *spaces, uint64_t read_until)
{
	for (size_t i = 0; i < TRAZA_COUNT(spaces->processes); i++) {
		for (struct traza_space **link = &spaces->processes[i]; *link;) {
			struct traza_space *space = *link;

			if (space->gone_by && space->gone_by < read_until) {
				drop(link);
				continue;
			}
			if (!space->gone_by && kill(space->pid, 0) != 0 && errno == ESRCH)
				space->gone_by = traza_clock_read(TRAZA_CLOCK_MONOTONIC);
			link = &space->next;
		}
	}
}

void traza_spaces_cleanup(struct traza_spaces *spaces)
{
	for (size_t i = 0; i < TRAZA_COUNT(spaces->processes); i++) {
		while (spaces->processes[i])
			drop(&spaces->processes[i]);
	}
	for (size_t i = 0; i < spaces->module_count; i++) {
		traza_unwinder_free(spaces->modules[i]->unwinder);
		traza_image_cleanup(&spaces->modules[i]->image);
	}
	traza_table_cleanup(&spaces->table);
}

uint64_t traza_spaces_place(const struct traza_spaces *spaces, pid_t pid, uint64_t address)
{
	const struct load *load = find_load(find_space(spaces, pid), address);

	return load ? traza_frame_of(load->module->number, address - load->bias) : 0;
}

static const struct traza_futex_stack *keep(struct traza_spaces *spaces, const uint64_t *frames,
					    size_t count)
{
	static const struct traza_futex_stack empty;
	size_t size = count * sizeof(*frames);
	struct traza_futex_stack *stack =
		traza_table_get(&spaces->table, NULL, (const char *)frames, size);
	void **slot = NULL;

	if (stack)
		return stack;
	if (spaces->stack_count++ < STACKS_MAX &&
	    (stack = traza_arena_alloc(spaces->arena, 1, sizeof(*stack) + size))) {
		stack->count = count;
		memcpy(stack->frames, frames, size);
		slot = traza_table_put(&spaces->table, NULL, (const char *)stack->frames, size);
	}
	spaces->stacks_lost += !slot;
	return slot ? *slot = stack : &empty;
}

const struct traza_futex_stack *traza_spaces_unwind(struct traza_spaces *spaces, pid_t pid,
						    struct traza_stack_copy copy)
{
	const struct traza_space *space = find_space(spaces, pid);
	uint64_t frames[TRAZA_LOCK_FRAMES_MAX];
	size_t count = 0;

	for (bool more = copy.pc != 0; more && count < TRAZA_COUNT(frames);) {
		const struct load *load = find_load(space, copy.pc);
		uint64_t address = copy.pc - (load ? load->bias : 0);

		more = traza_unwinder_step(load ? load->module->unwinder : NULL, address, &copy);
		/* Generated code has a caller; a word that was taken for an address has none. */
		if (load || more || count == 0)
			frames[count++] = traza_frame_of(load ? load->module->number : 0, address);
	}
	return keep(spaces, frames, count);
}
