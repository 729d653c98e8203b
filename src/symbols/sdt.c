#include "symbols/sdt.h"

#include <string.h>

#define NT_STAPSDT 3

struct traza_sdt_notes traza_sdt_notes(const struct traza_image *image)
{
	Elf_Scn *section = traza_image_section(image, ".note.stapsdt");
	Elf_Scn *base = section ? traza_image_section(image, ".stapsdt.base") : NULL;
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	GElf_Shdr header;

	return (struct traza_sdt_notes){ image, data && data->d_buf ? data : NULL,
					 .base = base && gelf_getshdr(base, &header)
							 ? header.sh_addr
							 : 0 };
}

static uint64_t read_address(const struct traza_image *image, const char *bytes, size_t size)
{
	bool little = image->header.e_ident[EI_DATA] == ELFDATA2LSB;
	uint64_t value = 0;

	for (size_t i = 0; i < size; i++)
		value = value << 8 | (uint8_t)bytes[little ? size - 1 - i : i];
	return value;
}

/* Three addresses (the probe, .stapsdt.base and the semaphore), and three strings. */
static bool parse(const struct traza_sdt_notes *notes, const char *bytes, size_t size,
		  struct traza_sdt_note *note)
{
	size_t word = notes->image->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	const char **strings[] = { &note->provider, &note->name, &note->operands };

	for (size_t i = 0, at = 3 * word; i < TRAZA_COUNT(strings); i++) {
		if (at >= size || !memchr(bytes + at, '\0', size - at))
			return false;
		*strings[i] = bytes + at;
		at += strlen(bytes + at) + 1;
	}

	/* prelink moves sections, and leaves the notes as they were. */
	uint64_t base = read_address(notes->image, bytes + word, word);
	uint64_t moved = notes->base && base ? notes->base - base : 0;

	note->address = read_address(notes->image, bytes, word) + moved;
	note->semaphore = read_address(notes->image, bytes + 2 * word, word);
	if (note->semaphore)
		note->semaphore += moved;
	return true;
}

bool traza_sdt_next(struct traza_sdt_notes *notes, struct traza_sdt_note *out)
{
	size_t owner, content;
	GElf_Nhdr entry;

	while (notes->data) {
		notes->next = gelf_getnote(notes->data, notes->next, &entry, &owner, &content);
		if (notes->next == 0)
			notes->data = NULL;
		else if (entry.n_type == NT_STAPSDT &&
			 parse(notes, (const char *)notes->data->d_buf + content, entry.n_descsz,
			       out))
			return true;
	}
	return false;
}
