/*
 * The names of addresses in the programs and libraries of one recording. They come from what was
 * saved with the trace (saved.h) and, failing that, from the files themselves, but only from the
 * very builds that were recorded. Results last as long as the traza_symbols. One thread at a time.
 */
#pragma once

#include "ctf/arena.h"
#include "ctf/table.h"

struct traza_stack_frame {
	const char *function; /* "libz.so.1+0x4a2c" unless @named */
	const char *file;     /* NULL if it is not known */
	const char *module;   /* the last part of its file's path */
	uint64_t address;     /* in that file */
	uint32_t line;
	bool named;
	bool inlined; /* into the frame after it */
};

/* What is known of one address. */
struct traza_symbol {
	uint64_t address;
	bool is_data;
	bool looked_up;			  /* in the file, by this process */
	const char *variable;		  /* of data; NULL if it has no name */
	struct traza_stack_frame *frames; /* of code, innermost first; at least one */
	size_t frame_count;
};

enum traza_module_state {
	TRAZA_MODULE_UNTRIED,
	TRAZA_MODULE_READ,
	TRAZA_MODULE_MISSING,
	TRAZA_MODULE_CHANGED, /* the file at its path is another build */
};

struct traza_module {
	const char *path;
	const char *name;     /* the last part of @path */
	const char *build_id; /* in hex, or "" */
	enum traza_module_state state;
	bool lacks_names; /* for an address that was asked for */

	struct traza_symbols *owner; /* private, like the rest */
	struct traza_symbol **symbols;
	size_t symbol_count;
	bool tried;
	struct traza_debug *debug;
};

struct traza_symbols {
	struct traza_module **modules;
	size_t module_count;
	/* A file with no build id is taken for the recorded one if it has not changed since this.
	 */
	int64_t recorded_ns;

	struct traza_arena *arena; /* private, like the rest */
	struct traza_table table;
};

/* Each of these returns NULL when memory runs out. */
struct traza_symbols *traza_symbols_new(void);
struct traza_module *traza_symbols_module(struct traza_symbols *symbols, const char *path,
					  const char *build_id);
/* The calls that are in progress at the return address @address. */
const struct traza_symbol *traza_module_code(struct traza_module *module, uint64_t address);
const struct traza_symbol *traza_module_data(struct traza_module *module, uint64_t address);

void traza_symbols_free(struct traza_symbols *symbols); /* Accepts NULL. */
TRAZA_DEFINE_CLEANUP(symbols)

/* For saved.c: the entry of @address, which may be empty; and one more frame for it. */
struct traza_symbol *traza_module_entry(struct traza_module *module, uint64_t address,
					bool is_data);
/* Copies @function and @file, each of which is "" if it is not known. */
bool traza_module_add_frame(struct traza_module *module, struct traza_symbol *symbol,
			    const char *function, const char *file, uint32_t line);
