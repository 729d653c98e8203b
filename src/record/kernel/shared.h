/*
 * The files in the runtime folder in which the kernel half keeps all that it has taken from the
 * kernel and not yet saved, so that it outlives the recorder. Only their owner ever opens them.
 */
#pragma once

#include "base/error.h"

struct traza_kshared {
	void *memory; /* NULL if there is none */
	size_t size;
	int fd;
};

struct traza_kshared_name {
	char text[48];
};

/* "kernel-ID", and @suffix. */
struct traza_kshared_name traza_kshared_name(uint64_t id, const char *suffix);

/* Makes a file of zeros, with all its memory, and locks it. */
struct traza_error *traza_kshared_create(struct traza_kshared *shared, int folder, const char *name,
					 uint64_t size);
/* The error's code is ENOENT if there is none. */
struct traza_error *traza_kshared_open(struct traza_kshared *shared, int folder, const char *name);
/* False if another process has it. */
bool traza_kshared_lock(const struct traza_kshared *shared);
void traza_kshared_cleanup(struct traza_kshared *shared); /* Leaves the file. */
