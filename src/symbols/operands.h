/*
 * The arguments of an SDT note: "-4@%eax 8@16(%rbp) 8f@[sp, 24]". Each is a size, which is negative
 * if the value is signed, and an operand in the syntax of the processor's assembler.
 */
#pragma once

#include "symbols/parameters.h"

struct traza_operand_site {
	const struct traza_machine *machine; /* may be NULL */
	uint64_t address;		     /* of the probe */
	/* Finds a symbol of the probed file, whose @name is not NUL-terminated. May be NULL. */
	bool (*find_symbol)(void *context, const char *name, size_t length, uint64_t *address);
	void *context;
};

/* Fills the empty @out. Any text will do: an operand that makes no sense is out of reach. */
void traza_operands_parse(const char *text, const struct traza_operand_site *site,
			  struct traza_parameters *out);
