/*
 * libdw's functions. Linking it would add a third to the start of every command, so it is loaded
 * on demand. Private to src/symbols.
 */
#pragma once

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>

#include "base/util.h"

#define TRAZA_LIBDW_FUNCTIONS(X)        \
	X(dwarf_aggregate_size)         \
	X(dwarf_attr)                   \
	X(dwarf_attr_integrate)         \
	X(dwarf_begin_elf)              \
	X(dwarf_cfi_addrframe)          \
	X(dwarf_cfi_end)                \
	X(dwarf_child)                  \
	X(dwarf_cu_die)                 \
	X(dwarf_decl_line)              \
	X(dwarf_diename)                \
	X(dwarf_dieoffset)              \
	X(dwarf_end)                    \
	X(dwarf_filesrc)                \
	X(dwarf_formaddr)               \
	X(dwarf_formref_die)            \
	X(dwarf_formstring)             \
	X(dwarf_formudata)              \
	X(dwarf_frame_cfa)              \
	X(dwarf_frame_info)             \
	X(dwarf_frame_register)         \
	X(dwarf_get_units)              \
	X(dwarf_getalt)                 \
	X(dwarf_getcfi)                 \
	X(dwarf_getcfi_elf)             \
	X(dwarf_getelf)                 \
	X(dwarf_getlocation)            \
	X(dwarf_getlocation_attr)       \
	X(dwarf_getsrc_die)             \
	X(dwarf_getsrcfiles)            \
	X(dwarf_haspc)                  \
	X(dwarf_lineno)                 \
	X(dwarf_linesrc)                \
	X(dwarf_peel_type)              \
	X(dwarf_ranges)                 \
	X(dwarf_siblingof)              \
	X(dwarf_srclang)                \
	X(dwarf_tag)                    \
	X(dwelf_dwarf_gnu_debugaltlink) \
	X(dwelf_elf_gnu_build_id)       \
	X(dwfl_begin)                   \
	X(dwfl_build_id_find_debuginfo) \
	X(dwfl_end)                     \
	X(dwfl_module_addrinfo)         \
	X(dwfl_module_build_id)         \
	X(dwfl_module_getdwarf)         \
	X(dwfl_module_getelf)           \
	X(dwfl_module_getsym_info)      \
	X(dwfl_module_getsymtab)        \
	X(dwfl_module_info)             \
	X(dwfl_report_elf)              \
	X(dwfl_report_end)

#define TRAZA_LIBDW_DECLARE(name) __typeof__(name) *(name);
struct traza_libdw {
	TRAZA_LIBDW_FUNCTIONS(TRAZA_LIBDW_DECLARE)
};

/* Usable once traza_libdw_load() has returned true. */
extern struct traza_libdw libdw;

/* Whether libdw is installed. Any thread may call it, any number of times. */
bool traza_libdw_load(void);

struct traza_lines;

/* These are in lines.c. The file of @lines, with its debug file; NULL without libdw. */
Dwfl_Module *traza_lines_module(struct traza_lines *lines);
/* Finds the outermost function that holds @address, and its compilation unit. */
bool traza_lines_subprogram(struct traza_lines *lines, uint64_t address, Dwarf_Die *unit,
			    Dwarf_Die *function);
