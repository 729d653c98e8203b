/* An ELF program or library as the loader sees it: by its segments, which stripping leaves. */
#pragma once

#include <gelf.h>

#include "base/error.h"

/* Start from { 0 }, under TRAZA_AUTO(image). */
struct traza_image {
	Elf *elf; /* NULL if the file is no ELF file */
	GElf_Ehdr header;
	const char *bytes;
	size_t size;
	size_t segments;
	bool swapped; /* its byte order is not this machine's */

	Elf_Data *dynamic; /* private, like the rest */
	const char *strings;
	size_t strings_size;
};

/* Whether @path is a regular file that can be read, and starts as ELF files do. */
bool traza_image_has_magic(const char *path);

/* Refuses an object file and a damaged one. Any file that is no ELF file opens, and is empty. */
struct traza_error *traza_image_open(struct traza_image *image, const char *path);
void traza_image_cleanup(struct traza_image *image);

/* Whether the segment @index is of @type. It then lies within the file. */
bool traza_image_segment(const struct traza_image *image, size_t index, uint32_t type,
			 GElf_Phdr *segment);

/* The bytes that are loaded at @address, and how many follow. NULL if there are none. */
const char *traza_image_bytes(const struct traza_image *image, uint64_t address, size_t *room);

/* Where in the file @address lies, if that is in a segment with @flag: PF_X or PF_W. */
bool traza_image_offset(const struct traza_image *image, uint64_t address, uint32_t flag,
			uint64_t *offset);

/* The first section of that name, or NULL. */
Elf_Scn *traza_image_section(const struct traza_image *image, const char *name);

/*
 * The next string of the dynamic section that has @tag, such as DT_NEEDED, or NULL. Start
 * *@cursor from 0.
 */
const char *traza_image_dynamic_string(const struct traza_image *image, int64_t tag,
				       size_t *cursor);
