#include "symbols/lines.h"

#include <fcntl.h>
#include <string.h>

#include "base/text.h"
#include "symbols/libdw.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define MAX_DEPTH 128 /* of scopes in each other */

/* A range of code, and the compilation unit that it comes from. */
struct unit {
	struct traza_span span;
	Dwarf_Die die;
};

struct traza_lines {
	int fd;
	struct traza_text path;
	struct traza_text debug_folders;
	Dwfl_Callbacks callbacks;
	bool loaded;
	Dwfl *dwfl;
	Dwfl_Module *module;
	Dwarf_Addr bias;
	struct unit *units; /* by address. clang writes no .debug_aranges, which libdw would use */
	size_t unit_count;
	size_t unit_capacity;
};

struct search {
	uint64_t address;
	const struct traza_function_hint *hint;
	Dwarf_Die best;
	bool found;
};

bool traza_lines_available(void)
{
	return traza_libdw_load();
}

struct traza_lines *traza_lines_new(int fd, const char *root, const char *path)
{
	struct traza_lines *lines = calloc(1, sizeof(*lines));

	if (!lines)
		return NULL;
	lines->fd = fd;
	traza_text_printf(&lines->path, "%s%s", root, path);
	traza_text_printf(&lines->debug_folders, ":.debug:%s:%s%s", DEBUG_FOLDER, root,
			  DEBUG_FOLDER);
	if (lines->path.failed || lines->debug_folders.failed)
		traza_lines_free(TRAZA_MOVE(lines));
	return lines;
}

static int by_start(const void *a, const void *b)
{
	uint64_t left = ((const struct unit *)a)->span.start;
	uint64_t right = ((const struct unit *)b)->span.start;

	return (left > right) - (left < right);
}

static void add_unit(struct traza_lines *lines, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = libdw.dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		/* Code that the linker dropped is left at 0. */
		if (start != 0 && start < end &&
		    traza_array_reserve(&lines->units, &lines->unit_capacity, lines->unit_count + 1,
					sizeof(*lines->units)))
			lines->units[lines->unit_count++] = (struct unit){ { start, end }, *die };
	}
}

static void load(struct traza_lines *lines)
{
	if (lines->loaded || !traza_lines_available())
		return;
	lines->loaded = true;
	lines->callbacks.find_debuginfo = libdw.dwfl_standard_find_debuginfo;
	lines->callbacks.debuginfo_path = &lines->debug_folders.data;
	lines->dwfl = libdw.dwfl_begin(&lines->callbacks);

	TRAZA_AUTO(fd) int fd = fcntl(lines->fd, F_DUPFD_CLOEXEC, 0);

	if (!lines->dwfl || fd < 0)
		return;
	lines->module =
		libdw.dwfl_report_elf(lines->dwfl, lines->path.data, lines->path.data, fd, 0, true);
	libdw.dwfl_report_end(lines->dwfl, NULL, NULL);
	if (!lines->module)
		return;
	traza_fd_move(&fd); /* The module has it now. */

	Dwarf *dwarf = libdw.dwfl_module_getdwarf(lines->module, &lines->bias);
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (dwarf && libdw.dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0)
		add_unit(lines, &die);
	if (lines->unit_count > 0)
		qsort(lines->units, lines->unit_count, sizeof(*lines->units), by_start);
}

static Dwarf_Die *unit_at(struct traza_lines *lines, uint64_t address)
{
	load(lines);
	address -= lines->bias;

	size_t low = 0;

	for (size_t high = lines->unit_count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (lines->units[middle].span.start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == 0 || address >= lines->units[low - 1].span.end)
		return NULL;
	return &lines->units[low - 1].die;
}

struct traza_line traza_lines_find(struct traza_lines *lines, uint64_t address)
{
	Dwarf_Die *unit = unit_at(lines, address);
	Dwarf_Line *row = unit ? libdw.dwarf_getsrc_die(unit, address - lines->bias) : NULL;
	struct traza_line line = { 0 };

	if (row && libdw.dwarf_lineno(row, &line.number) == 0 && line.number > 0)
		line.file = libdw.dwarf_linesrc(row, NULL, NULL);
	return line;
}

/* dwarf_decl_file() takes file 0 for none, but DWARF 5 gives that number to the main source. */
static struct traza_line declared_at(Dwarf_Die *die)
{
	struct traza_line line = { 0 };
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word index;
	Dwarf_Die unit;

	if (libdw.dwarf_decl_line(die, &line.number) == 0 &&
	    libdw.dwarf_formudata(libdw.dwarf_attr_integrate(die, DW_AT_decl_file, &attribute),
				  &index) == 0 &&
	    libdw.dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) &&
	    libdw.dwarf_getsrcfiles(&unit, &files, NULL) == 0)
		line.file = libdw.dwarf_filesrc(files, index, NULL, NULL);
	return line;
}

static bool fits(Dwarf_Die *die, const struct traza_function_hint *hint)
{
	if (hint->name) {
		const char *name = libdw.dwarf_diename(die);
		size_t length = strlen(hint->name);

		/* The name of a template's instance goes on with its arguments. */
		return name && strncmp(name, hint->name, length) == 0 &&
		       (name[length] == '\0' || name[length] == '<');
	}

	struct traza_line line = declared_at(die);

	return traza_line_same_file(line, hint->line) && line.number <= hint->line.number;
}

/* Returns whether a scope below @parent holds the address. */
static bool descend(Dwarf_Die *parent, struct search *search,
		    int depth) // NOLINT(misc-no-recursion)
{
	Dwarf_Die die;

	if (depth > MAX_DEPTH || libdw.dwarf_child(parent, &die) != 0)
		return false;
	do {
		int tag = libdw.dwarf_tag(&die);
		bool function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
		bool code = function || tag == DW_TAG_lexical_block;

		if (code && libdw.dwarf_haspc(&die, search->address) == 1) {
			if (function && (!search->found || fits(&die, search->hint))) {
				search->best = die;
				search->found = true;
			}
			descend(&die, search, depth + 1);
			return true;
		}
		/* A lambda's code is described inside a function that does not hold it. */
		if (!search->found &&
		    (code || tag == DW_TAG_namespace || tag == DW_TAG_structure_type ||
		     tag == DW_TAG_class_type) &&
		    descend(&die, search, depth + 1))
			return true;
	} while (libdw.dwarf_siblingof(&die, &die) == 0);
	return false;
}

static void add_span(struct traza_function *function, uint64_t start, uint64_t end)
{
	if (traza_array_reserve(&function->spans, &function->capacity, function->count + 1,
				sizeof(*function->spans)))
		function->spans[function->count++] = (struct traza_span){ start, end };
}

static void function_by_symbol(struct traza_lines *lines, uint64_t address,
			       struct traza_function *out)
{
	GElf_Off offset;
	GElf_Sym symbol;
	const char *name = lines->module
				   ? libdw.dwfl_module_addrinfo(lines->module, address, &offset,
								&symbol, NULL, NULL, NULL)
				   : NULL;

	if (!name || offset >= symbol.st_size)
		return;
	out->name = name;
	add_span(out, address - offset, address - offset + symbol.st_size);
}

void traza_lines_function(struct traza_lines *lines, uint64_t address,
			  const struct traza_function_hint *hint, struct traza_function *out)
{
	Dwarf_Die *unit = unit_at(lines, address);
	struct search search = { .address = address - lines->bias, .hint = hint };
	Dwarf_Addr base, start, end;

	if (unit)
		descend(unit, &search, 0);
	if (!search.found) {
		function_by_symbol(lines, address, out);
		return;
	}
	out->name = libdw.dwarf_diename(&search.best);
	out->line = declared_at(&search.best);
	for (ptrdiff_t at = 0;
	     (at = libdw.dwarf_ranges(&search.best, at, &base, &start, &end)) > 0;)
		add_span(out, start + lines->bias, end + lines->bias);
}

Dwfl_Module *traza_lines_module(struct traza_lines *lines)
{
	load(lines);
	return lines->module;
}

bool traza_lines_subprogram(struct traza_lines *lines, uint64_t address, Dwarf_Die *unit,
			    Dwarf_Die *function)
{
	static const struct traza_function_hint outermost = { 0 };
	Dwarf_Die *found = unit_at(lines, address);
	struct search search = { .address = address - lines->bias, .hint = &outermost };

	if (!found || !descend(found, &search, 0) || !search.found)
		return false;
	*unit = *found;
	*function = search.best;
	return true;
}

void traza_lines_free(struct traza_lines *lines)
{
	if (!lines)
		return;
	if (lines->dwfl)
		libdw.dwfl_end(lines->dwfl);
	free(lines->units);
	traza_text_cleanup(&lines->path);
	traza_text_cleanup(&lines->debug_folders);
	free(lines);
}

const char *traza_line_file_name(struct traza_line line)
{
	const char *slash = line.file ? strrchr(line.file, '/') : NULL;

	return slash ? slash + 1 : line.file;
}

bool traza_line_same_file(struct traza_line a, struct traza_line b)
{
	return a.file && b.file && strcmp(traza_line_file_name(a), traza_line_file_name(b)) == 0;
}

bool traza_function_holds(const struct traza_function *function, uint64_t address)
{
	for (size_t i = 0; i < function->count; i++) {
		if (address >= function->spans[i].start && address < function->spans[i].end)
			return true;
	}
	return false;
}

void traza_function_cleanup(struct traza_function *function)
{
	free(function->spans);
	*function = (struct traza_function){ 0 };
}
