/* Stands in for dyntypes.c in a build without libbpf. */
#include "kernel/dyntypes.h"

void traza_kernel_types_load(struct traza_kernel_types *types TRAZA_UNUSED)
{
}

bool traza_kernel_types_describe(struct traza_kernel_types *types TRAZA_UNUSED,
				 const char *module TRAZA_UNUSED, const char *function TRAZA_UNUSED,
				 bool result TRAZA_UNUSED,
				 struct traza_parameters *out TRAZA_UNUSED)
{
	return false;
}

void traza_kernel_types_cleanup(struct traza_kernel_types *types TRAZA_UNUSED)
{
}
