/*
 * The calling thread's stack, from .eh_frame, without the library's own frames. It takes no lock,
 * never allocates, keeps errno, and reads only memory that it knows to be there.
 */
#pragma once

#include "preload/intern.h"

/* @pc is where the program called from: the whole stack, on a CPU that is not supported. */
void traza_unwind(struct traza_stack *stack, uint32_t limit, uintptr_t pc);

/* The stack of a thread that lets go of a lock, as near as it can be to that with which it took it.
 */
void traza_unwind_holder(struct traza_stack *stack, struct traza_caller releasing,
			 struct traza_caller took);

/* The frame of the return address @pc. */
uint64_t traza_unwind_frame(uintptr_t pc);
