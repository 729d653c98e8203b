/*
 * The names of files, where a system call's tracepoint has only their addresses.
 *
 * A probe on the return of getname_flags() records each name once the kernel has copied it, so it
 * is whole, and got even from a page that had to be read in. The call's entry looks ahead for it.
 */
#pragma once

#include "kernel/plan/filter.h"

#define TRAZA_FILENAMES_EVENT "file_name"

/* Whether the kernel's own tracepoints have the names. */
bool traza_filenames_are_built_in(int tracefs);
/* Creates the probe in @group, unless it is there. @long_size is the kernel's. */
struct traza_error *traza_filenames_open(int tracefs, const char *group, unsigned int long_size,
					 struct traza_kevent **out);
/* The name that the USER @field of @record points to; empty if it cannot be found. */
struct traza_kfield_bytes traza_filenames_find(const struct traza_krecord *record,
					       const struct traza_kfield *field);
