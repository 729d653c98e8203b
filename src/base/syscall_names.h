/* The names of system calls and errors on the machine that was traced, whatever this one is. */
#pragma once

#include "base/util.h"

struct traza_kernel_name {
	char text[32]; /* "" if the number is unknown */
};

/* @machine is as uname -m says it, or NULL. */
struct traza_kernel_name traza_machine_syscall(const char *machine, int64_t number);
/* @code is positive. Those that only a tracer sees, such as ERESTARTSYS, have names too. */
struct traza_kernel_name traza_machine_error(const char *machine, int64_t code);
