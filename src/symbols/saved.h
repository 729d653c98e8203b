/*
 * The file of symbols that lies beside a trace's metadata. Its name starts with a dot, so readers
 * of CTF pass over it. It is a stored format: lines of fields with tabs between them, in which a
 * backslash, a tab and a line feed are \\, \t and \n. Unknown lines and further fields are ignored.
 *
 *	traza-symbols	1
 *	module	PATH	BUILD-ID	read|missing|changed
 *	code	ADDRESS	FUNCTION	FILE	LINE	a line for each frame, innermost first
 *	data	ADDRESS	VARIABLE
 *	end
 *
 * An ADDRESS is in hex, and belongs to the module above it. What is not known is empty.
 */
#pragma once

#include "base/text.h"
#include "symbols/symbols.h"

#define TRAZA_SYMBOLS_FILE ".symbols"
#define TRAZA_SYMBOLS_MAX_BYTES ((size_t)256 << 20)

/*
 * Adds the untrusted @text, which it overwrites, to @symbols. An address that is known already
 * stays as it is. After an error, the whole lines before it have been added.
 */
struct traza_error *traza_symbols_parse(struct traza_symbols *symbols, char *text, size_t length);
/* Adds the file for every address that has been asked for. */
void traza_symbols_format(const struct traza_symbols *symbols, struct traza_text *out);
/* Replaces the file in @folder in one step. It gets the owner of that folder. */
struct traza_error *traza_symbols_save(const struct traza_symbols *symbols, const char *folder);
