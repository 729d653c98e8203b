/* The names of functions and variables as their source spells them. For this folder only. */
#pragma once

#include "base/text.h"
#include "symbols/libdw.h"

/* Adds an ELF @symbol, demangled, with no parameters, version or suffix such as ".cold". */
void traza_spell_symbol(struct traza_text *out, const char *symbol);
/* Adds the name of a function or variable, within its namespaces and classes; or nothing. */
void traza_spell_die(struct traza_text *out, Dwarf_Die *die);
