#include "symbols/spelling.h"

#include <string.h>

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include "symbols/debug.h"

#define MAX_REFERENCES 16 /* from a DIE to its declaration */
#define MAX_SYMBOL 16384

/* Rust goes first: its older symbols are also valid C++. */
static bool add_demangled(struct traza_text *out, const char *symbol)
{
	if (symbol[0] != '_' || strlen(symbol) > MAX_SYMBOL)
		return false;

	TRAZA_AUTO(heap)
	char *plain = rust_demangle(symbol, DMGL_NO_OPTS) ?: cplus_demangle_v3(symbol, DMGL_ANSI);

	if (plain)
		traza_text_add(out, plain);
	return plain;
}

/* Where a compiler's suffix starts. Go and Rust have dots of their own. */
static size_t stem_length(const char *symbol)
{
	static const char *const suffixes[] = { ".cold",  ".part.",	".isra.", ".constprop.",
						".llvm.", ".lto_priv.", "@" };
	size_t length = strlen(symbol);
	const char *dot = strrchr(symbol, '.');

	if (dot && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")])
		length = (size_t)(dot - symbol);
	for (size_t i = 0; i < TRAZA_COUNT(suffixes); i++) {
		const char *suffix = strstr(symbol, suffixes[i]);

		if (suffix)
			length = MIN(length, (size_t)(suffix - symbol));
	}
	return length ?: strlen(symbol);
}

void traza_spell_symbol(struct traza_text *out, const char *symbol)
{
	TRAZA_AUTO(heap) char *stem = strndup(symbol, stem_length(symbol));

	if (!stem)
		out->failed = true;
	else if (!add_demangled(out, stem))
		traza_text_add(out, stem);
}

/* Moves @die to where it is declared, which is inside its namespaces and classes. */
static void find_declaration(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;

	for (int i = 0; i < MAX_REFERENCES; i++) {
		if (!libdw.dwarf_attr(die, DW_AT_abstract_origin, &attribute) &&
		    !libdw.dwarf_attr(die, DW_AT_specification, &attribute))
			return;
		if (!libdw.dwarf_formref_die(&attribute, die))
			return;
	}
}

/* Moves @die to its child that is, or holds, the DIE at @offset. */
static bool step_towards(Dwarf_Die *die, Dwarf_Off offset)
{
	Dwarf_Die next;

	if (libdw.dwarf_child(die, die) != 0)
		return false;
	while (libdw.dwarf_siblingof(die, &next) == 0 && libdw.dwarf_dieoffset(&next) <= offset)
		*die = next;
	return true;
}

static bool has_namespaces(Dwarf_Die *unit)
{
	int language = libdw.dwarf_srclang(unit);

	return language != DW_LANG_C89 && language != DW_LANG_C && language != DW_LANG_C99 &&
	       language != DW_LANG_C11 && language != DW_LANG_Go;
}

/* A lambda is the operator() of a class that has no name. */
static void add_qualified(struct traza_text *out, Dwarf_Die declared, const char *name)
{
	Dwarf_Die scope;
	bool nameless = false;

	find_declaration(&declared);

	Dwarf_Off offset = libdw.dwarf_dieoffset(&declared);
	bool nested = libdw.dwarf_cu_die(declared.cu, &scope, NULL, NULL, NULL, NULL, NULL, NULL) &&
		      has_namespaces(&scope);

	while (nested && step_towards(&scope, offset) && libdw.dwarf_dieoffset(&scope) < offset) {
		const char *part = libdw.dwarf_diename(&scope);
		int tag = libdw.dwarf_tag(&scope);

		if (part)
			traza_text_printf(out, "%s::",
					  nameless && !strncmp(part, "operator()", 10) ? "{lambda}"
										       : part);
		nameless = !part && (tag == DW_TAG_structure_type || tag == DW_TAG_class_type);
	}
	traza_text_add(out, nameless && !strncmp(name, "operator()", 10) ? "{lambda}" : name);
}

void traza_spell_die(struct traza_text *out, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *name = libdw.dwarf_diename(die);
	const char *symbol = libdw.dwarf_formstring(
		libdw.dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));

	if ((!symbol || !add_demangled(out, symbol)) && name)
		add_qualified(out, *die, name);
}
