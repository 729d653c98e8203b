/* Where the running kernel keeps registers in its struct pt_regs, and how it numbers its calls. */
#pragma once

#include "base/util.h"

#define TRAZA_CALL_ARGUMENTS 6

/* Offsets, in bytes. */
struct traza_bpf_machine {
	const char *name; /* as uname -m says it */
	uint16_t stack;
	uint8_t return_pops;
	uint16_t first_argument; /* the lowest of @arguments */
	uint16_t arguments[TRAZA_CALL_ARGUMENTS];
	uint16_t number;
	/* A program is a 32-bit one if the register at @mode has @mode_32_bit under @mode_mask. */
	uint16_t mode;
	uint16_t mode_mask;
	uint16_t mode_32_bit;
};

/* NULL on any other processor, where each system call is attached by its own tracepoint. */
const struct traza_bpf_machine *traza_bpf_machine(void);

/* The names of this machine's system calls, for looking up many. Start from { 0 }. */
struct traza_bpf_calls {
	struct traza_kernel_name *names;
	int known;
};

/* The number of the call that tracefs knows as sys_enter_@name, or -1. */
int traza_bpf_calls_find(struct traza_bpf_calls *calls, const char *name);
void traza_bpf_calls_cleanup(struct traza_bpf_calls *calls);
