#include "live/bpf/loader.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/file.h"

/*
 * Tables are allocated whole at the start, since the kernel may have no memory to give where an
 * event fires. One whose size the user left alone takes no more than this.
 */
#define TABLE_BYTES (UINT32_C(8) << 20)
#define ENTRY_OVERHEAD 64 /* the kernel's, in a hash table */
#define THREADS_MIN 8192
#define INNER_BEGINS 16384 /* those inside others; each thread has room for its outermost */
#define CELLS_FOR_EACH_GROUP 16
#define CELLS_MIN 65536
#define ENTRIES_MAX (UINT32_C(1) << 26)

_Static_assert(sizeof(struct traza_bpf_thread) + TRAZA_BPF_FRAME <=
		       sizeof(((struct traza_bpf_constants *)NULL)->zeros),
	       "any new entry can be made from the zeros");

static const unsigned char object_bytes[] __attribute__((aligned(8))) = {
#include "bpf/object.inc"
};

static const struct {
	const char *name;
	enum bpf_map_type type;
} maps[] = {
	[TRAZA_BPF_CONTROL] = { "traza_control", BPF_MAP_TYPE_ARRAY },
	[TRAZA_BPF_CPUS] = { "traza_cpus", BPF_MAP_TYPE_ARRAY },
	[TRAZA_BPF_LANE_TABLE] = { "traza_lanes", BPF_MAP_TYPE_ARRAY },
	[TRAZA_BPF_BUCKETS] = { "traza_buckets", BPF_MAP_TYPE_ARRAY },
	[TRAZA_BPF_CASES] = { "traza_cases", BPF_MAP_TYPE_ARRAY },
	[TRAZA_BPF_TIDS] = { "traza_tids", BPF_MAP_TYPE_ARRAY },
	[TRAZA_BPF_BERTHS] = { "traza_berths", BPF_MAP_TYPE_ARRAY },
	[TRAZA_BPF_THREADS] = { "traza_threads", BPF_MAP_TYPE_HASH },
	[TRAZA_BPF_BEGINS] = { "traza_begins", BPF_MAP_TYPE_HASH },
	[TRAZA_BPF_GROUPS] = { "traza_groups", BPF_MAP_TYPE_HASH },
	[TRAZA_BPF_CELLS] = { "traza_cells", BPF_MAP_TYPE_HASH },
};

/* The number after the last of @separators in the file @path, or 0. */
static uint32_t last_number_in(const char *path, const char *separators)
{
	TRAZA_AUTO(text) struct traza_text text = { 0 };

	traza_file_read(AT_FDCWD, path, 4096, &text);

	const char *at = traza_text_string(&text);

	for (const char *next; (next = strpbrk(at, separators));)
		at = next + 1;
	return (uint32_t)strtoul(at, NULL, 10);
}

/* Above the number of any CPU that can ever come online. */
static uint32_t cpu_limit(void)
{
	return MAX(last_number_in("/sys/devices/system/cpu/possible", ",-") + 1,
		   (uint32_t)sysconf(_SC_NPROCESSORS_CONF));
}

static uint32_t within_budget(uint32_t entries, size_t entry_bytes)
{
	return (uint32_t)MIN(entries, TABLE_BYTES / (entry_bytes + ENTRY_OVERHEAD));
}

static struct traza_bpf_table threads_table(const struct traza_bpf_design *design,
					    const struct traza_question *question)
{
	const struct traza_bpf_setup *setup = &design->setup;
	struct traza_bpf_table table = { -1, sizeof(__u64), sizeof(struct traza_bpf_thread) };
	uint32_t running = last_number_in("/proc/loadavg", "/");

	if (setup->by_thread)
		table.value_size += setup->frame_size;
	if (design->has_threads)
		table.entries = MAX(THREADS_MIN, 2 * running);
	if (design->has_threads && question->max_open > TRAZA_DEFAULT_OPEN)
		table.entries = (uint32_t)MAX(table.entries, MIN(question->max_open, ENTRIES_MAX));
	return table;
}

static struct traza_bpf_table begins_table(const struct traza_bpf_design *design,
					   const struct traza_question *question)
{
	const struct traza_bpf_setup *setup = &design->setup;
	struct traza_bpf_table table = { -1, sizeof(struct traza_bpf_level), setup->frame_size };

	if (setup->key_count)
		table.key_size = setup->pair_key_size;
	if (setup->key_count || setup->nests)
		table.entries = (uint32_t)MIN(question->max_open, ENTRIES_MAX);
	if (setup->key_count)
		table.entries -= setup->berth_mask + 1U;
	if (question->max_open == TRAZA_DEFAULT_OPEN)
		table.entries = within_budget(setup->nests ? INNER_BEGINS : table.entries,
					      table.key_size + table.value_size);
	return table;
}

static void size_tables(struct traza_bpf_table *tables, const struct traza_bpf_design *design,
			const struct traza_question *question)
{
	const struct traza_bpf_setup *setup = &design->setup;
	uint32_t cpus = cpu_limit();
	uint32_t groups = setup->by_count ? (uint32_t)MIN(question->max_groups, ENTRIES_MAX) : 0;
	uint32_t cells = MIN(MAX(groups * CELLS_FOR_EACH_GROUP, CELLS_MIN), ENTRIES_MAX);
	uint32_t case_size = sizeof(struct traza_bpf_case) + setup->frame_size + setup->end_size +
			     setup->reads_files * TRAZA_BPF_FILES * TRAZA_BPF_TEXT;

#define ARRAY(size, entries) ((struct traza_bpf_table){ -1, sizeof(__u32), size, entries })
	tables[TRAZA_BPF_CONTROL] = ARRAY(sizeof(struct traza_bpf_control), 1);
	tables[TRAZA_BPF_CPUS] = ARRAY(sizeof(struct traza_bpf_cpu), cpus);
	tables[TRAZA_BPF_LANE_TABLE] = ARRAY(sizeof(struct traza_bpf_lane), cpus * TRAZA_BPF_LANES);
	tables[TRAZA_BPF_BUCKETS] = ARRAY(TRAZA_BUCKET_COUNT * sizeof(__u64), cpus * setup->signs);
	tables[TRAZA_BPF_CASES] = ARRAY(case_size, cpus * TRAZA_BPF_LANES * setup->worst);
	tables[TRAZA_BPF_TIDS] =
		ARRAY(sizeof(__u64) * (setup->knows_tids ? TRAZA_BPF_TID_WORDS : 1), 1);
	tables[TRAZA_BPF_BERTHS] = ARRAY(sizeof(struct traza_bpf_berth) + setup->frame_size,
					 setup->key_count ? setup->berth_mask + 1U : 0);
#undef ARRAY
	tables[TRAZA_BPF_THREADS] = threads_table(design, question);
	tables[TRAZA_BPF_BEGINS] = begins_table(design, question);
	tables[TRAZA_BPF_GROUPS] =
		(struct traza_bpf_table){ -1, MAX(setup->group_key_size, sizeof(__u64)),
					  sizeof(struct traza_bpf_tally), groups };
	tables[TRAZA_BPF_CELLS] =
		(struct traza_bpf_table){ -1, sizeof(struct traza_bpf_cell), sizeof(__u64),
					  groups && setup->signs ? cells : 0 };
}

struct traza_error *traza_bpf_tables_make(struct traza_bpf_tables *tables,
					  const struct traza_bpf_design *design,
					  const struct traza_question *question)
{
	/* The verifier's log is for whoever changes the program. */
	if (!getenv("TRAZA_BPF_LOG"))
		libbpf_set_print(NULL);
	size_tables(tables->maps, design, question);
	for (; tables->count < TRAZA_BPF_MAP_COUNT; tables->count++) {
		struct traza_bpf_table *table = &tables->maps[tables->count];

		table->fd = bpf_map_create(maps[tables->count].type, maps[tables->count].name,
					   table->key_size, table->value_size,
					   MAX(table->entries, 1), NULL);
		if (table->fd < 0 && errno == EPERM)
			return traza_error_new(
				TRAZA_ERR_FAILED,
				"BPF is forbidden here, as it is in most containers; the host's root may use it");
		if (table->fd < 0 && errno == ENOSYS)
			return traza_error_new(TRAZA_ERR_FAILED,
					       "this kernel was built without CONFIG_BPF_SYSCALL");
		if (table->fd < 0)
			return traza_error_errno(errno,
						 "the kernel refuses a BPF map of %u entries",
						 MAX(table->entries, 1));
	}
	return NULL;
}

void traza_bpf_tables_cleanup(struct traza_bpf_tables *tables)
{
	while (tables->count)
		close(tables->maps[--tables->count].fd);
}

static void traza_bpf_object_cleanup(struct bpf_object **object)
{
	bpf_object__close(*object);
}

/* Returns 0 or a negative errno value, as libbpf does. */
static int set_up(struct bpf_object *object, const struct traza_bpf_tables *tables,
		  const struct traza_bpf_constants *constants)
{
	static const enum bpf_prog_type types[] = {
		[TRAZA_BPF_TRACEPOINT] = BPF_PROG_TYPE_TRACEPOINT,
		[TRAZA_BPF_PROBE] = BPF_PROG_TYPE_KPROBE,
		[TRAZA_BPF_CALL_ENTRY... TRAZA_BPF_CALL_LATE] = BPF_PROG_TYPE_RAW_TRACEPOINT,
	};
	struct bpf_program *program;
	int code = bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata"),
					      constants, sizeof(*constants));

	for (size_t i = 0; !code && i < TRAZA_BPF_MAP_COUNT; i++)
		code = bpf_map__reuse_fd(bpf_object__find_map_by_name(object, maps[i].name),
					 tables->maps[i].fd);
	bpf_object__for_each_program(program, object)
	{
		bpf_program__set_autoload(program, false);
		if (constants->plan.role != TRAZA_BPF_FOLLOW)
			bpf_program__set_type(program, types[constants->plan.hook]);
	}
	return code;
}

struct traza_error *traza_bpf_load(const struct traza_bpf_tables *tables,
				   const struct traza_bpf_constants *constants,
				   const char *const *names, size_t count, int *fds)
{
	const struct bpf_object_open_opts options = { sizeof(options), "traza" };
	TRAZA_AUTO(bpf_object)
	struct bpf_object *object =
		bpf_object__open_mem(object_bytes, sizeof(object_bytes), &options);
	int code = object ? set_up(object, tables, constants) : -errno;

	for (size_t i = 0; i < count; i++) {
		fds[i] = -1;
		if (!code && names[i])
			bpf_program__set_autoload(
				bpf_object__find_program_by_name(object, names[i]), true);
	}
	code = code ?: bpf_object__load(object);
	for (size_t i = 0; !code && i < count; i++) {
		if (!names[i])
			continue;
		fds[i] = fcntl(bpf_program__fd(bpf_object__find_program_by_name(object, names[i])),
			       F_DUPFD_CLOEXEC, 0);
		code = fds[i] < 0 ? -errno : 0;
	}
	if (code)
		return traza_error_errno(-code, "the kernel refuses the BPF program, which needs "
						"Linux 5.17 with CONFIG_BPF_EVENTS");
	return NULL;
}
