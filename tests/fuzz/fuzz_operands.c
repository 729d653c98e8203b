/* The operands of an SDT note; after a line feed, a selector's list of arguments for them. */
#include <elf.h>
#include <string.h>

#include "symbols/operands.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool find_symbol(TRAZA_UNUSED void *context, const char *name, size_t length,
			uint64_t *address)
{
	*address = (uint64_t)(uint8_t)name[length - 1] << (length % 64);
	return name[0] != 'x';
}

static void check(const struct traza_parameter *parameter)
{
	const struct traza_fetch *fetch = &parameter->fetch;
	bool needs_base = fetch->kind == TRAZA_FETCH_REGISTER || fetch->kind == TRAZA_FETCH_MEMORY;

	if ((fetch->kind == TRAZA_FETCH_NONE) != (fetch->obstacle != NULL) ||
	    needs_base != (fetch->base != NULL) || (fetch->index != NULL) != (fetch->scale != 0) ||
	    !parameter->argument.name[0] ||
	    traza_argument_type_name(&parameter->argument)[0] == '?')
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint16_t machines[] = { EM_X86_64, EM_386, EM_AARCH64, EM_NONE };
	TRAZA_AUTO(heap) char *text = strndup((const char *)data, size);
	char *list = text;

	strsep(&list, "\n");
	for (size_t i = 0; text && i < TRAZA_COUNT(machines); i++) {
		struct traza_operand_site site = { traza_machine_find(machines[i]), 4096,
						   find_symbol };
		struct traza_parameters parameters = { 0 };

		traza_operands_parse(text, &site, &parameters);
		if (list)
			traza_error_free(
				traza_parameters_retype(&parameters, list, strlen(list), 8, true));
		for (size_t j = 0; j < parameters.count; j++)
			check(&parameters.items[j]);
	}
	return 0;
}
