#include "symbols/lines.h"

#include <string.h>

#include "symbols/debug.h"

struct traza_lines {
	struct traza_debug debug;
};

bool traza_lines_available(void)
{
	return traza_libdw_load();
}

struct traza_lines *traza_lines_new(int fd, const char *root, const char *path)
{
	struct traza_lines *lines = calloc(1, sizeof(*lines));

	if (lines && !traza_debug_init(&lines->debug, fd, root, path))
		traza_lines_free(TRAZA_MOVE(lines));
	return lines;
}

struct traza_line traza_lines_find(struct traza_lines *lines, uint64_t address)
{
	struct traza_line line = { 0 };

	line.file = traza_debug_line(&lines->debug, address, &line.number);
	return line;
}

static struct traza_line declared_at(Dwarf_Die *die)
{
	struct traza_line line = { 0 };

	if (libdw.dwarf_decl_line(die, &line.number) == 0)
		line.file = traza_debug_file(die, DW_AT_decl_file);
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

static void add_span(struct traza_function *function, uint64_t start, uint64_t end)
{
	if (traza_array_reserve(&function->spans, &function->capacity, function->count + 1,
				sizeof(*function->spans)))
		function->spans[function->count++] = (struct traza_span){ start, end };
}

static void function_by_symbol(struct traza_lines *lines, uint64_t address,
			       struct traza_function *out)
{
	const struct traza_extent *symbol = traza_debug_symbol(&lines->debug, address);

	if (!symbol)
		return;
	out->name = symbol->symbol;
	add_span(out, symbol->start, symbol->end);
}

void traza_lines_function(struct traza_lines *lines, uint64_t address,
			  const struct traza_function_hint *hint, struct traza_function *out)
{
	Dwarf_Die scopes[TRAZA_DEBUG_MAX_DEPTH];
	size_t count = traza_debug_scopes(&lines->debug, address, scopes);
	Dwarf_Addr base, start, end, bias = lines->debug.bias;

	if (!count) {
		function_by_symbol(lines, address, out);
		return;
	}

	Dwarf_Die *best = &scopes[count - 1];

	while (best > scopes && !fits(best, hint))
		best--;
	out->name = libdw.dwarf_diename(best);
	out->line = declared_at(best);
	for (ptrdiff_t at = 0; (at = libdw.dwarf_ranges(best, at, &base, &start, &end)) > 0;)
		add_span(out, start + bias, end + bias);
}

Dwfl_Module *traza_lines_module(struct traza_lines *lines)
{
	traza_debug_index(&lines->debug);
	return lines->debug.module;
}

bool traza_lines_subprogram(struct traza_lines *lines, uint64_t address, Dwarf_Die *unit,
			    Dwarf_Die *function)
{
	Dwarf_Die scopes[TRAZA_DEBUG_MAX_DEPTH];

	if (!traza_debug_scopes(&lines->debug, address, scopes))
		return false;
	*unit = traza_debug_unit(&lines->debug, address)->tree;
	*function = scopes[0];
	return true;
}

void traza_lines_free(struct traza_lines *lines)
{
	if (lines)
		traza_debug_cleanup(&lines->debug);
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
