#include "symbols/debug.h"

#include <fcntl.h>
#include <string.h>

#include "symbols/debuglink.h"

void traza_extents_add(struct traza_extents *extents, struct traza_extent extent)
{
	/* What the linker dropped is left at 0. */
	if (extent.start != 0 && extent.start < extent.end &&
	    traza_array_reserve(&extents->items, &extents->capacity, extents->count + 1,
				sizeof(extent)))
		extents->items[extents->count++] = extent;
}

static int by_start(const void *left, const void *right)
{
	const struct traza_extent *a = left, *b = right;

	return TRAZA_COMPARE(a->start, b->start) ?: TRAZA_COMPARE(a->rank, b->rank);
}

void traza_extents_sort(struct traza_extents *extents)
{
	if (extents->count > 0)
		qsort(extents->items, extents->count, sizeof(*extents->items), by_start);
	extents->sorted = true;
}

struct traza_extent *traza_extents_find(const struct traza_extents *extents, uint64_t address)
{
	size_t low = 0;

	for (size_t high = extents->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (extents->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low > 0 && address < extents->items[low - 1].end ? &extents->items[low - 1] : NULL;
}

bool traza_debug_init(struct traza_debug *debug, int fd, const char *root, const char *path)
{
	*debug = (struct traza_debug){ .fd = fd, .root_length = strlen(root) };
	traza_text_printf(&debug->path, "%s%s", root, path);
	traza_text_printf(&debug->debug_folders, "%s:%s%s", TRAZA_DEBUG_FOLDER, root,
			  TRAZA_DEBUG_FOLDER);
	return !debug->path.failed && !debug->debug_folders.failed;
}

/* Stands in for dwfl_standard_find_debuginfo(), which would also ask a debuginfod server. */
static int find_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			   const char *file, const char *link, GElf_Word crc, char **found)
{
	int fd = libdw.dwfl_build_id_find_debuginfo(module, data, name, base, file, link, crc,
						    found);
	struct traza_debug *debug = *data;
	struct traza_debuglink wanted = { debug->path.data, debug->root_length, link, crc };

	if (fd >= 0)
		return fd;
	wanted.id_length = traza_debug_build_id(debug, &wanted.id);
	return traza_debuglink_open(&wanted, found);
}

static Dwfl_Module *open_module(struct traza_debug *debug)
{
	if (debug->opened || !traza_libdw_load())
		return debug->module;
	debug->opened = true;
	debug->callbacks.find_debuginfo = find_debug_file;
	debug->callbacks.debuginfo_path = &debug->debug_folders.data;
	debug->dwfl = libdw.dwfl_begin(&debug->callbacks);

	TRAZA_AUTO(fd) int fd = fcntl(debug->fd, F_DUPFD_CLOEXEC, 0);
	void **data;

	if (!debug->dwfl || fd < 0)
		return NULL;
	debug->module =
		libdw.dwfl_report_elf(debug->dwfl, debug->path.data, debug->path.data, fd, 0, true);
	libdw.dwfl_report_end(debug->dwfl, NULL, NULL);
	if (!debug->module)
		return NULL;
	traza_fd_move(&fd); /* The module has it. */
	libdw.dwfl_module_info(debug->module, &data, NULL, NULL, NULL, NULL, NULL, NULL);
	*data = debug;
	return debug->module;
}

size_t traza_debug_build_id(struct traza_debug *debug, const uint8_t **id)
{
	GElf_Addr address;
	int length = open_module(debug) && libdw.dwfl_module_getelf(debug->module, &address)
			     ? libdw.dwfl_module_build_id(debug->module, id, &address)
			     : 0;

	return (size_t)MAX(length, 0);
}

/* libdw opens the file that dwz shares among programs by its name, whatever is in it. */
static bool has_wrong_supplement(Dwarf *dwarf)
{
	const void *wanted, *id;
	const char *name;
	ssize_t length = libdw.dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &wanted);
	Dwarf *supplement = length > 0 ? libdw.dwarf_getalt(dwarf) : NULL;

	return supplement &&
	       (libdw.dwelf_elf_gnu_build_id(libdw.dwarf_getelf(supplement), &id) != length ||
		memcmp(id, wanted, (size_t)length) != 0);
}

static void add_ranges(struct traza_extents *extents, Dwarf_Die *die, size_t rank)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = libdw.dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		traza_extents_add(extents, (struct traza_extent){ start, end, *die, .rank = rank });
}

void traza_debug_index(struct traza_debug *debug)
{
	if (debug->indexed || !open_module(debug))
		return;
	debug->indexed = true;

	Dwarf *dwarf = libdw.dwfl_module_getdwarf(debug->module, &debug->bias);
	Dwarf_CU *unit = NULL;
	Dwarf_Die die, split;
	uint8_t type;

	if (!dwarf || has_wrong_supplement(dwarf))
		return;
	while (libdw.dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, &split) == 0 &&
	       traza_array_reserve(&debug->units, &debug->unit_capacity, debug->unit_count + 1,
				   sizeof(*debug->units))) {
		add_ranges(&debug->code, &die, debug->unit_count);
		debug->units[debug->unit_count++] = (struct traza_debug_unit){
			die, type == DW_UT_skeleton && split.addr ? split : die
		};
	}
	traza_extents_sort(&debug->code);
}

struct traza_debug_unit *traza_debug_unit(struct traza_debug *debug, uint64_t address)
{
	traza_debug_index(debug);

	const struct traza_extent *extent = traza_extents_find(&debug->code, address - debug->bias);

	return extent ? &debug->units[extent->rank] : NULL;
}

const char *traza_debug_line(struct traza_debug *debug, uint64_t address, int *number)
{
	struct traza_debug_unit *unit = traza_debug_unit(debug, address);
	Dwarf_Line *row = unit ? libdw.dwarf_getsrc_die(&unit->lines, address - debug->bias) : NULL;

	if (!row || libdw.dwarf_lineno(row, number) != 0 || *number <= 0)
		return NULL;
	return libdw.dwarf_linesrc(row, NULL, NULL);
}

/* Of several names for one thing, the public one with the fewest underscores reads best. */
static size_t rank_symbol(const char *name, const GElf_Sym *symbol)
{
	return (GELF_ST_BIND(symbol->st_info) != STB_LOCAL ? 8 : 4) - MIN(strspn(name, "_"), 3);
}

static void index_symbols(struct traza_debug *debug)
{
	int count = open_module(debug) ? libdw.dwfl_module_getsymtab(debug->module) : 0;

	for (int i = 1; i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr start;
		GElf_Word section;
		const char *name = libdw.dwfl_module_getsym_info(debug->module, i, &symbol, &start,
								 &section, NULL, NULL);

		if (name && name[0] && section != SHN_UNDEF &&
		    GELF_ST_TYPE(symbol.st_info) != STT_TLS)
			traza_extents_add(&debug->symbols,
					  (struct traza_extent){
						  start, start + symbol.st_size, .symbol = name,
						  .rank = rank_symbol(name, &symbol) });
	}
	traza_extents_sort(&debug->symbols);
}

const struct traza_extent *traza_debug_symbol(struct traza_debug *debug, uint64_t address)
{
	if (!debug->symbols.sorted)
		index_symbols(debug);
	return traza_extents_find(&debug->symbols, address);
}

bool traza_debug_is_scope(int tag)
{
	return tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block || tag == DW_TAG_namespace ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_module ||
	       tag == DW_TAG_union_type || tag == DW_TAG_inlined_subroutine;
}

/* A lambda's code is described inside a function that does not hold it. */
static void index_functions(struct traza_extents *functions, Dwarf_Die *parent,
			    int depth) // NOLINT(misc-no-recursion)
{
	Dwarf_Die die;

	if (depth > TRAZA_DEBUG_MAX_DEPTH || libdw.dwarf_child(parent, &die) != 0)
		return;
	do {
		int tag = libdw.dwarf_tag(&die);

		if (tag == DW_TAG_subprogram)
			add_ranges(functions, &die, SIZE_MAX - functions->count);
		if (traza_debug_is_scope(tag))
			index_functions(functions, &die, depth + 1);
	} while (libdw.dwarf_siblingof(&die, &die) == 0);
}

/* Moves @die to its child that holds @address. */
static bool step_in(Dwarf_Die *die, uint64_t address)
{
	if (libdw.dwarf_child(die, die) != 0)
		return false;
	do {
		int tag = libdw.dwarf_tag(die);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    libdw.dwarf_haspc(die, address) == 1)
			return true;
	} while (libdw.dwarf_siblingof(die, die) == 0);
	return false;
}

size_t traza_debug_scopes(struct traza_debug *debug, uint64_t address,
			  Dwarf_Die scopes[TRAZA_DEBUG_MAX_DEPTH])
{
	struct traza_debug_unit *unit = traza_debug_unit(debug, address);

	if (!unit)
		return 0;
	if (!unit->functions.sorted) {
		index_functions(&unit->functions, &unit->tree, 0);
		traza_extents_sort(&unit->functions);
	}
	address -= debug->bias;

	const struct traza_extent *function = traza_extents_find(&unit->functions, address);
	size_t count = 0;

	if (!function)
		return 0;

	Dwarf_Die die = function->die;

	do {
		if (libdw.dwarf_tag(&die) != DW_TAG_lexical_block)
			scopes[count++] = die;
	} while (count < TRAZA_DEBUG_MAX_DEPTH && step_in(&die, address));
	return count;
}

/* dwarf_decl_file() takes file 0 for none, but DWARF 5 gives that number to the main source. */
const char *traza_debug_file(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word index;
	Dwarf_Die unit;

	if (libdw.dwarf_formudata(libdw.dwarf_attr_integrate(die, name, &attribute), &index) == 0 &&
	    libdw.dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) &&
	    libdw.dwarf_getsrcfiles(&unit, &files, NULL) == 0)
		return libdw.dwarf_filesrc(files, index, NULL, NULL);
	return NULL;
}

void traza_debug_cleanup(struct traza_debug *debug)
{
	if (debug->dwfl)
		libdw.dwfl_end(debug->dwfl);
	for (size_t i = 0; i < debug->unit_count; i++)
		free(debug->units[i].functions.items);
	free(debug->units);
	free(debug->code.items);
	free(debug->symbols.items);
	free(debug->variables.items);
	traza_text_cleanup(&debug->path);
	traza_text_cleanup(&debug->debug_folders);
}
