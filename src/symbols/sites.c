#include "symbols/sites.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>

#include "pool/site.h"

struct image {
	Elf *elf;
	const char *bytes;
	size_t size;
	size_t segments;
	bool swapped;
};

static void elf_cleanup(Elf **elf)
{
	elf_end(*elf);
}

/* Whether @index is a segment of @type that lies within the file. */
static bool segment_of(const struct image *image, size_t index, uint32_t type, GElf_Phdr *segment)
{
	if (!gelf_getphdr(image->elf, (int)index, segment) || segment->p_type != type ||
	    segment->p_offset > image->size)
		return false;
	segment->p_filesz = MIN(segment->p_filesz, image->size - segment->p_offset);
	return true;
}

/* The bytes that are loaded at @address, and how many follow. NULL if there are none. */
static const char *bytes_at(const struct image *image, uint64_t address, size_t *room)
{
	GElf_Phdr segment;

	for (size_t i = 0; i < image->segments; i++) {
		if (segment_of(image, i, PT_LOAD, &segment) &&
		    address - segment.p_vaddr < segment.p_filesz) {
			*room = segment.p_filesz - (address - segment.p_vaddr);
			return image->bytes + segment.p_offset + (address - segment.p_vaddr);
		}
	}
	return NULL;
}

static bool holds_strings(const char *text, size_t room, unsigned int count)
{
	for (; count > 0; count--) {
		size_t size = strnlen(text, room) + 1;

		if (size > room)
			return false;
		text += size;
		room -= size;
	}
	return true;
}

static struct traza_error *add_class(struct traza_sites *sites,
				     const struct traza_class_record *record)
{
	struct traza_class_parts parts;

	if (!traza_class_parse(record, record->size, &parts))
		return NULL;
	if (!traza_array_reserve(&sites->classes, &sites->capacity, sites->count + 1,
				 sizeof(struct traza_class_record *)))
		return traza_error_nomem();

	struct traza_class_record *copy = malloc(record->size);

	if (!copy)
		return traza_error_nomem();
	sites->classes[sites->count++] = memcpy(copy, record, record->size);
	return NULL;
}

/* The magic number may also stand in other data by chance, so whatever is not a site is passed
 * over. */
static struct traza_error *add_site(struct traza_sites *sites, const struct image *image,
				    const char *bytes, uint64_t address,
				    struct traza_class_record *scratch)
{
	struct traza_site site;
	size_t room = 0;

	memcpy(&site, bytes, sizeof(site));

	int32_t offset =
		image->swapped ? (int32_t)__builtin_bswap32((uint32_t)site.text) : site.text;
	const char *text = bytes_at(image, address + (uint64_t)(int64_t)offset, &room);

	if (site.kind < TRAZA_SITE_EVENT || site.kind > TRAZA_SITE_END ||
	    site.count > TRAZA_FIELDS_MAX || !text || !holds_strings(text, room, site.count + 2U))
		return NULL;
	traza_site_describe(&site, text, NULL, false, scratch);
	TRAZA_TRY(add_class(sites, scratch));
	if (site.kind != TRAZA_SITE_SCOPE)
		return NULL;
	traza_site_describe(&site, text, NULL, true, scratch);
	return add_class(sites, scratch);
}

static struct traza_error *scan(struct traza_sites *sites, const struct image *image)
{
	TRAZA_AUTO(heap) struct traza_class_record *scratch = malloc(TRAZA_CLASS_SIZE_MAX);
	uint32_t magic[2] = { TRAZA_SITE_MAGIC_HIGH, TRAZA_SITE_MAGIC_LOW };
	GElf_Phdr segment;

	if (!scratch)
		return traza_error_nomem();
	for (size_t i = 0; image->swapped && i < TRAZA_COUNT(magic); i++)
		magic[i] = __builtin_bswap32(magic[i]);
	for (size_t i = 0; i < image->segments; i++) {
		if (!segment_of(image, i, PT_LOAD, &segment) || !(segment.p_flags & PF_W))
			continue;

		const char *start = image->bytes + segment.p_offset;
		const char *end = start + segment.p_filesz;

		for (const char *at = start;
		     (at = memmem(at, (size_t)(end - at), magic, sizeof(magic))) &&
		     (size_t)(end - at) >= sizeof(struct traza_site);
		     at += sizeof(magic))
			TRAZA_TRY(add_site(sites, image, at,
					   segment.p_vaddr + (uint64_t)(at - start), scratch));
	}
	return NULL;
}

static void note_libraries(struct traza_sites *sites, Elf *elf)
{
	GElf_Shdr header;
	GElf_Dyn entry;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNAMIC)
			continue;
		for (int i = 0; gelf_getdyn(elf_getdata(section, NULL), i, &entry); i++) {
			const char *name =
				entry.d_tag == DT_NEEDED
					? elf_strptr(elf, header.sh_link, entry.d_un.d_val)
					: NULL;

			sites->links_library |= name && strstr(name, "libtraza.so");
			sites->uses_lttng |= name && strstr(name, "liblttng-ust");
		}
	}
}

static int by_name(const void *a, const void *b)
{
	const struct traza_class_record *left = *(struct traza_class_record *const *)a;
	const struct traza_class_record *right = *(struct traza_class_record *const *)b;
	int order = strcmp(left->name, right->name);

	return order ? order : memcmp(left, right, MIN(left->size, right->size));
}

/* Inlining and unrolling copy a site. */
static void drop_duplicates(struct traza_sites *sites)
{
	size_t kept = 0;

	if (sites->count > 0)
		qsort(sites->classes, sites->count, sizeof(struct traza_class_record *), by_name);
	for (size_t i = 0; i < sites->count; i++) {
		if (kept > 0 && by_name(&sites->classes[kept - 1], &sites->classes[i]) == 0)
			free(sites->classes[i]);
		else
			sites->classes[kept++] = sites->classes[i];
	}
	sites->count = kept;
}

struct traza_error *traza_sites_read(struct traza_sites *sites, const char *path)
{
	TRAZA_AUTO(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return traza_error_errno(errno, "cannot open %s", path);
	elf_version(EV_CURRENT);

	__attribute__((cleanup(elf_cleanup))) Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	struct image image = { .elf = elf };
	GElf_Ehdr header;

	if (!elf || elf_kind(elf) != ELF_K_ELF)
		return NULL;
	image.bytes = elf_rawfile(elf, &image.size);
	if (!image.bytes || !gelf_getehdr(elf, &header) ||
	    elf_getphdrnum(elf, &image.segments) != 0)
		return traza_error_new(TRAZA_ERR_CORRUPT, "%s is a damaged ELF file: %s", path,
				       elf_errmsg(-1));
	if (header.e_type == ET_REL)
		return traza_error_new(
			TRAZA_ERR_FAILED,
			"%s is an object file; name the program or library that it is linked into",
			path);
	image.swapped = (header.e_ident[EI_DATA] == ELFDATA2LSB) != TRAZA_LITTLE_ENDIAN;
	sites->is_elf = true;
	note_libraries(sites, elf);
	TRAZA_TRY(scan(sites, &image));
	drop_duplicates(sites);
	return NULL;
}

void traza_sites_cleanup(struct traza_sites *sites)
{
	for (size_t i = 0; i < sites->count; i++)
		free(sites->classes[i]);
	free(sites->classes);
	*sites = (struct traza_sites){ 0 };
}
