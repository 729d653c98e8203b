/* The registers of the processors whose arguments probes can read, and how calls use them. */
#pragma once

#include "symbols/fetch.h"

struct traza_machine {
	uint16_t elf_machine;
	uint8_t word; /* the bytes of a pointer */
	const struct traza_register *stack;
	const struct traza_register *instruction;
	const struct traza_register *result;
	const struct traza_register *arguments[8]; /* integers and pointers; NULL after the last */
	uint8_t float_registers;
	uint8_t first_slot;    /* where arguments on the stack begin, at a function's entry */
	bool result_in_memory; /* the address of a large result takes the first argument's place */
};

/* NULL for any but x86-64, i386 and arm64. */
const struct traza_machine *traza_machine_find(uint16_t elf_machine);
/* That of the running kernel, or NULL. */
const struct traza_machine *traza_machine_of_kernel(void);

/*
 * The general register that assembly calls @name ("eax", "w3"), or NULL. Sets *@size to the bytes
 * that the name covers, and *@shift to the bits below them.
 */
const struct traza_register *traza_machine_register(const struct traza_machine *machine,
						    const char *name, size_t length, uint8_t *size,
						    uint8_t *shift);
