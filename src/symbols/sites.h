/* Finds the events that a program or a library offers, without running it. */
#pragma once

#include "base/error.h"
#include "pool/class.h"

/* Start from { 0 }. */
struct traza_sites {
	struct traza_class_record **classes; /* sorted by name, each one once; with no labels */
	size_t count;
	size_t capacity;
	bool is_elf;
	bool links_library; /* it names libtraza.so as needed */
	bool uses_lttng;
	bool uses_old_lttng; /* 2.12 or older, for which there is no stand-in */
};

/* Adds the events of the file @path. Stripped files have them too; one that is no ELF has none. */
struct traza_error *traza_sites_read(struct traza_sites *sites, const char *path);
/* The same for a program and for the libraries that it needs. */
struct traza_error *traza_sites_read_with_libraries(struct traza_sites *sites, const char *path);
void traza_sites_cleanup(struct traza_sites *sites);
