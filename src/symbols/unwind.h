/*
 * Steps from a frame to its caller's in a copy of another thread's stack, by the .eh_frame or
 * .debug_frame of an ELF file. Each address is looked up once. One thread at a time.
 */
#pragma once

#include "symbols/image.h"

/* A thread's registers, and the top of its stack. */
struct traza_stack_copy {
	uint64_t pc, sp;
	uint64_t fp;   /* 0 if it is not known */
	uint64_t link; /* the return address, on a CPU that has a register for it; else 0 */
	uint64_t base; /* the address of @bytes */
	const char *bytes;
	size_t size;
};

struct traza_unwinder;

/* Borrows @image, which is for this machine. Returns NULL when memory runs out. */
struct traza_unwinder *traza_unwinder_new(const struct traza_image *image);
void traza_unwinder_free(struct traza_unwinder *unwinder); /* Accepts NULL. */

/*
 * Moves the registers of @copy to its caller, or returns false. @address is its pc as the file has
 * it. Where the file says nothing, or @unwinder is NULL, it follows the frame pointer.
 */
bool traza_unwinder_step(struct traza_unwinder *unwinder, uint64_t address,
			 struct traza_stack_copy *copy);
