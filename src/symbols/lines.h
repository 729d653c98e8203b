/*
 * The source lines and functions of one ELF file, from its DWARF or its separate debug file.
 * Addresses are those of the file. One thread at a time.
 */
#pragma once

#include "base/util.h"

struct traza_line {
	const char *file; /* NULL if it is not known; it lasts as long as its traza_lines */
	int number;
};

/* The code of one function, or of one inlined copy of it. Start from { 0 }. */
struct traza_function {
	const char *name;
	struct traza_line line; /* where it is declared */
	struct traza_span {
		uint64_t start;
		uint64_t end;
	} * spans;
	size_t count; /* 0 if there is no function */
	size_t capacity;
};

/* Chooses among functions that are inlined in each other. With no match, the outermost wins. */
struct traza_function_hint {
	const char *name;	/* the one of this name, if this is not NULL; else */
	struct traza_line line; /* the innermost that is declared above this line of its file */
};

struct traza_lines;

/* Whether libdw is installed. Without it, no line or function is known. */
bool traza_lines_available(void);
/*
 * Borrows @fd, which is open on @path below the folder @root. A debug file may be there too, or in
 * this machine's usual places. Reads nothing yet. Returns NULL if memory runs out.
 */
struct traza_lines *traza_lines_new(int fd, const char *root, const char *path);
struct traza_line traza_lines_find(struct traza_lines *lines, uint64_t address);
/* Fills the empty @out. Without DWARF it goes by the symbol table. */
void traza_lines_function(struct traza_lines *lines, uint64_t address,
			  const struct traza_function_hint *hint, struct traza_function *out);
void traza_lines_free(struct traza_lines *lines); /* Accepts NULL. */

/* The last part of the file's path, which is all that compilers and debuggers agree on. */
const char *traza_line_file_name(struct traza_line line);
/* Whether both are known, and in files of one name. */
bool traza_line_same_file(struct traza_line a, struct traza_line b);

static inline bool traza_line_equal(struct traza_line a, struct traza_line b)
{
	return a.number == b.number && traza_line_same_file(a, b);
}

bool traza_function_holds(const struct traza_function *function, uint64_t address);
void traza_function_cleanup(struct traza_function *function);
