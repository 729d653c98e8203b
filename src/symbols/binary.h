/* A program or library that is to be probed: its symbols and types, also from a debug file. */
#pragma once

#include "base/text.h"
#include "symbols/image.h"
#include "symbols/parameters.h"
#include "symbols/sdt.h"

struct traza_binary_symbol {
	char *name;	     /* without its version */
	const char *version; /* "" if it has none */
	uint64_t address;
	uint8_t type; /* STT_FUNC, STT_GNU_IFUNC or STT_OBJECT */
};

/* Start from { 0 }, under TRAZA_AUTO(binary). */
struct traza_binary {
	struct traza_image image;
	const struct traza_machine *machine; /* may be NULL */
	struct traza_binary_symbol *symbols; /* by name, once they are loaded; each one once */
	size_t count;
	bool stripped; /* it has only those that it exports */

	size_t capacity; /* private, like the rest */
	bool loaded;
	int fd;
	struct traza_lines *lines;
};

/* Opens @path. Its debug file is looked for as that of @name, in the folder @root ("" for /). */
struct traza_error *traza_binary_open(struct traza_binary *binary, const char *path,
				      const char *root, const char *name);
void traza_binary_cleanup(struct traza_binary *binary);

/* Reads .symtab, .dynsym and the debug file, the first time. */
struct traza_error *traza_binary_load_symbols(struct traza_binary *binary);
/* Its name as the source has it, without parameters: "db::Table::scan". It may be in @scratch. */
const char *traza_binary_source_name(const struct traza_binary_symbol *symbol,
				     struct traza_text *scratch);
/*
 * The address of the code that an IFUNC symbol stands for on this processor. It is known only of
 * the C library that this process uses, since nothing else is run to find out.
 */
bool traza_binary_implementation(const struct traza_binary *binary,
				 const struct traza_binary_symbol *symbol, uint64_t *address);
/* Fills the empty @out with the arguments of @note. */
struct traza_error *traza_binary_operands(struct traza_binary *binary,
					  const struct traza_sdt_note *note,
					  struct traza_parameters *out);
