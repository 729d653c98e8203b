/* Fuzzes the file of symbols: whatever is taken from it must be written and read back the same. */
#include <string.h>

#include "symbols/saved.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Returns whether @bytes were whole. No file is looked at. */
static bool rewrite(const void *bytes, size_t size, struct traza_text *out)
{
	TRAZA_AUTO(symbols) struct traza_symbols *symbols = traza_symbols_new();
	TRAZA_AUTO(heap) char *copy = memcpy(malloc(size + 1), bytes, size);
	TRAZA_AUTO(error) struct traza_error *err = traza_symbols_parse(symbols, copy, size);

	for (size_t i = 0; i < symbols->module_count; i++) {
		for (size_t j = 0; j < symbols->modules[i]->symbol_count; j++)
			symbols->modules[i]->symbols[j]->looked_up = true;
	}
	traza_symbols_format(symbols, out);
	return !err;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	TRAZA_AUTO(text) struct traza_text first = { 0 };
	TRAZA_AUTO(text) struct traza_text second = { 0 };

	rewrite(data, size, &first);
	if (!rewrite(first.data, first.length, &second) || strcmp(first.data, second.data) != 0)
		abort();
	return 0;
}
