/* The names and types of a kernel function's parameters, from BTF. It knows none without libbpf. */
#pragma once

#include "symbols/parameters.h"

/* Start from { 0 }, under TRAZA_AUTO(kernel_types). Either may be NULL. */
struct traza_kernel_types {
	struct btf *kernel;
	struct btf *module; /* the latest that was needed */
	char module_name[64];
};

void traza_kernel_types_load(struct traza_kernel_types *types);
/*
 * Fills @out with the parameters of @function, or with its @result. @module is NULL for the kernel
 * itself. Returns false if the function is not known.
 */
bool traza_kernel_types_describe(struct traza_kernel_types *types, const char *module,
				 const char *function, bool result, struct traza_parameters *out);
void traza_kernel_types_cleanup(struct traza_kernel_types *types);
