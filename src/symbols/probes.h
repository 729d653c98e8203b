/* Finds the SDT probes that traza.h left in a file, and the site of each. Only x86-64 has them. */
#pragma once

#include "base/error.h"
#include "symbols/lines.h"

struct traza_image;

struct traza_probe {
	uint64_t address; /* as its note gives it */
	/*
	 * An instruction of its site: the probe itself, unless that stands apart in a stub, as for
	 * traza_printf() and the end of a scope.
	 */
	uint64_t anchor;
	uint64_t semaphore;
	struct traza_line line; /* of the anchor */
	char *name;		/* the event's */
	char *fields;	  /* "id, sql"; NULL if it may belong to any of several sites that differ */
	uint32_t numbers; /* bit N is set if field N is a single number */
	bool ends_scope;
};

/* Start from { 0 }. */
struct traza_probes {
	struct traza_probe *items;
	size_t count;
	size_t capacity;
};

/* Adds those of @image. Probes that no Traza site stands behind are left out. */
struct traza_error *traza_probes_read(struct traza_probes *probes, const struct traza_image *image,
				      struct traza_lines *lines);
void traza_probes_cleanup(struct traza_probes *probes);
