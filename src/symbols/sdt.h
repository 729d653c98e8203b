/* The SDT notes of an ELF file: where its USDT probes are, of any processor and byte order. */
#pragma once

#include "symbols/image.h"

/* Its strings last as long as the image. */
struct traza_sdt_note {
	uint64_t address;
	uint64_t semaphore; /* its address, or 0 */
	const char *provider;
	const char *name;
	const char *operands;
};

/* Start from traza_sdt_notes(). */
struct traza_sdt_notes {
	const struct traza_image *image;
	Elf_Data *data; /* NULL if there are none */
	size_t next;
	uint64_t base;
};

struct traza_sdt_notes traza_sdt_notes(const struct traza_image *image);
/* Passes over notes that are damaged. Returns false after the last. */
bool traza_sdt_next(struct traza_sdt_notes *notes, struct traza_sdt_note *out);
