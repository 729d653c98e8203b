/* One selector while it is resolved. Private to dynprobe.c and the three searches that it calls. */
#pragma once

#include "kernel/dynprobe.h"
#include "symbols/binary.h"

struct traza_dynsearch {
	struct traza_dynprobes *probes;
	const struct traza_rules *rules; /* what they do not take is passed over; may be NULL */
	const struct traza_selector *selector;
	enum traza_dynprobe_kind kind;
	const char *prefix;  /* of the probes' names: "uprobe:libc:" */
	const char *file;    /* as typed */
	const char *path;    /* NULL for the kernel, as is @file */
	const char *pattern; /* the rest of the selector */
	bool is_pattern;     /* it has a * or a ? */
	size_t first;	     /* the probes before this one are those of earlier selectors */
	size_t sites;	     /* of all probes */
	size_t notes;
};

/* Each adds the sites that the pattern matches, and fails if it matches none. */
struct traza_error *traza_dynsearch_kernel(struct traza_dynsearch *search);
struct traza_error *traza_dynsearch_functions(struct traza_dynsearch *search,
					      struct traza_binary *binary);
struct traza_error *traza_dynsearch_notes(struct traza_dynsearch *search,
					  struct traza_binary *binary);

bool traza_dynsearch_matches(const struct traza_dynsearch *search, const char *name);

/* A place that matched. */
struct traza_dynsearch_site {
	const char *function;
	uint64_t offset;
	uint64_t semaphore;
	const struct traza_machine *machine; /* may be NULL */
	bool described;			     /* @parameters are known; else they are empty */
	struct traza_parameters parameters;
};

/* Gives @found the selector's list and, for a function, the places of its arguments; and adds it.
 */
struct traza_error *traza_dynsearch_add(struct traza_dynsearch *search,
					struct traza_dynsearch_site *found);

/* Tells the user, unless that was said already or too much was. */
TRAZA_FORMAT(2, 3)
void traza_dynsearch_note(struct traza_dynsearch *search, const char *format, ...);
/* @function cannot be probed. That is an error if it was asked for by name, and else a note. */
struct traza_error *traza_dynsearch_refuse(struct traza_dynsearch *search, const char *function,
					   const char *why);
