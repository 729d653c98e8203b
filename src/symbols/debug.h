/*
 * The DWARF and the symbol table of one ELF file, from the file itself or from its separate debug
 * file, indexed by address when they are first needed. Nothing is fetched from the network.
 * Addresses are those of the file. For this folder only; one thread at a time.
 */
#pragma once

#include "base/text.h"
#include "symbols/libdw.h"

#define TRAZA_DEBUG_MAX_DEPTH 128 /* of scopes in each other */

/* Addresses, and the DIE or the symbol that describes them. */
struct traza_extent {
	uint64_t start;
	uint64_t end;
	Dwarf_Die die;
	const char *symbol;
	size_t rank; /* of those that start together, the highest is found. A unit's: its index */
};

struct traza_extents {
	struct traza_extent *items;
	size_t count;
	size_t capacity;
	bool sorted;
};

void traza_extents_add(struct traza_extents *extents, struct traza_extent extent);
void traza_extents_sort(struct traza_extents *extents);
struct traza_extent *traza_extents_find(const struct traza_extents *extents, uint64_t address);

struct traza_debug_unit {
	Dwarf_Die lines; /* has the line table */
	Dwarf_Die tree;	 /* has the scopes: the same, unless they are in a .dwo file */
	struct traza_extents functions;
};

/* It must not move once it is initialised. */
struct traza_debug {
	int fd;
	struct traza_text path;
	size_t root_length; /* of the start of @path that is another process's root */
	struct traza_text debug_folders;
	Dwfl_Callbacks callbacks;
	bool opened, indexed;
	Dwfl *dwfl;
	Dwfl_Module *module;
	Dwarf_Addr bias; /* what to add to an address in the DWARF */
	struct traza_debug_unit *units;
	size_t unit_count;
	size_t unit_capacity;
	struct traza_extents code; /* clang writes no .debug_aranges, which libdw would use */
	struct traza_extents symbols;
	struct traza_extents variables;
};

/* Borrows @fd, which is open on @path below @root. Returns false if memory runs out. */
bool traza_debug_init(struct traza_debug *debug, int fd, const char *root, const char *path);
void traza_debug_cleanup(struct traza_debug *debug);

/* Returns the length of the file's build id, or 0. */
size_t traza_debug_build_id(struct traza_debug *debug, const uint8_t **id);
/* Fills debug->units. */
void traza_debug_index(struct traza_debug *debug);
/* Each of these returns NULL if there is none at @address. */
struct traza_debug_unit *traza_debug_unit(struct traza_debug *debug, uint64_t address);
const struct traza_extent *traza_debug_symbol(struct traza_debug *debug, uint64_t address);
const char *traza_debug_line(struct traza_debug *debug, uint64_t address, int *number);

/* The function at @address, and then those inlined in it. Returns how many there are. */
size_t traza_debug_scopes(struct traza_debug *debug, uint64_t address,
			  Dwarf_Die scopes[TRAZA_DEBUG_MAX_DEPTH]);
/* The source file that the attribute @name of @die gives the number of, or NULL. */
const char *traza_debug_file(Dwarf_Die *die, unsigned int name);
/* Whether functions and variables can be declared in a DIE of @tag. */
bool traza_debug_is_scope(int tag);
