#include "symbols/image.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define SEGMENTS_MAX 4096 /* the kernel loads no program with more */

bool traza_image_segment(const struct traza_image *image, size_t index, uint32_t type,
			 GElf_Phdr *segment)
{
	return gelf_getphdr(image->elf, (int)index, segment) && segment->p_type == type &&
	       segment->p_offset <= image->size &&
	       segment->p_filesz <= image->size - segment->p_offset;
}

const char *traza_image_bytes(const struct traza_image *image, uint64_t address, size_t *room)
{
	GElf_Phdr segment;

	for (size_t i = 0; i < image->segments; i++) {
		if (traza_image_segment(image, i, PT_LOAD, &segment) &&
		    address - segment.p_vaddr < segment.p_filesz) {
			*room = segment.p_filesz - (address - segment.p_vaddr);
			return image->bytes + segment.p_offset + (address - segment.p_vaddr);
		}
	}
	return NULL;
}

bool traza_image_offset(const struct traza_image *image, uint64_t address, uint32_t flag,
			uint64_t *offset)
{
	GElf_Phdr segment;

	for (size_t i = 0; i < image->segments; i++) {
		if (traza_image_segment(image, i, PT_LOAD, &segment) && (segment.p_flags & flag) &&
		    address - segment.p_vaddr < segment.p_filesz) {
			*offset = segment.p_offset + (address - segment.p_vaddr);
			return true;
		}
	}
	return false;
}

Elf_Scn *traza_image_section(const struct traza_image *image, const char *name)
{
	GElf_Shdr header;
	size_t names;

	if (!image->elf || elf_getshdrstrndx(image->elf, &names) != 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		const char *found = gelf_getshdr(section, &header)
					    ? elf_strptr(image->elf, names, header.sh_name)
					    : NULL;

		if (found && strcmp(found, name) == 0)
			return section;
	}
	return NULL;
}

static void read_dynamic(struct traza_image *image)
{
	uint64_t strings = 0;
	GElf_Phdr segment;
	GElf_Dyn entry;

	for (size_t i = 0; !image->dynamic && i < image->segments; i++) {
		if (traza_image_segment(image, i, PT_DYNAMIC, &segment))
			image->dynamic = elf_getdata_rawchunk(image->elf, (int64_t)segment.p_offset,
							      segment.p_filesz, ELF_T_DYN);
	}
	for (int i = 0; gelf_getdyn(image->dynamic, i, &entry) && entry.d_tag != DT_NULL; i++) {
		if (entry.d_tag == DT_STRTAB)
			strings = entry.d_un.d_ptr;
	}
	image->strings = traza_image_bytes(image, strings, &image->strings_size);
}

const char *traza_image_dynamic_string(const struct traza_image *image, int64_t tag, size_t *cursor)
{
	GElf_Dyn entry;

	while (gelf_getdyn(image->dynamic, (int)*cursor, &entry) && entry.d_tag != DT_NULL) {
		uint64_t at = entry.d_un.d_val;

		++*cursor;
		if (entry.d_tag == tag && at < image->strings_size &&
		    memchr(image->strings + at, '\0', image->strings_size - at))
			return image->strings + at;
	}
	return NULL;
}

static bool is_whole(struct traza_image *image)
{
	GElf_Phdr segment;

	image->bytes = elf_rawfile(image->elf, &image->size);
	if (!image->bytes || !gelf_getehdr(image->elf, &image->header))
		return false;
	if (image->header.e_type == ET_REL)
		return true;
	if (elf_getphdrnum(image->elf, &image->segments) != 0 || image->segments == 0 ||
	    image->segments > SEGMENTS_MAX)
		return false;
	for (size_t i = 0; i < image->segments; i++) {
		if (!gelf_getphdr(image->elf, (int)i, &segment) ||
		    (segment.p_type == PT_LOAD && segment.p_filesz > 0 &&
		     !traza_image_segment(image, i, PT_LOAD, &segment)))
			return false;
	}
	return true;
}

bool traza_image_has_magic(const char *path)
{
	char magic[SELFMAG];
	struct stat status;

	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return false;

	TRAZA_AUTO(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	return fd >= 0 && read(fd, magic, SELFMAG) == SELFMAG &&
	       memcmp(magic, ELFMAG, SELFMAG) == 0;
}

struct traza_error *traza_image_open(struct traza_image *image, const char *path)
{
	if (faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) == 0 && !traza_image_has_magic(path))
		return NULL;

	TRAZA_AUTO(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return traza_error_errno(errno, "cannot open %s", path);
	elf_version(EV_CURRENT);
	image->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (!image->elf || !is_whole(image))
		return traza_error_new(TRAZA_ERR_CORRUPT,
				       "%s is an ELF file that is damaged or cut short", path);
	elf_cntl(image->elf, ELF_C_FDDONE);
	if (image->header.e_type != ET_EXEC && image->header.e_type != ET_DYN)
		return traza_error_new(
			TRAZA_ERR_FAILED, "%s is %s; name the program or library itself", path,
			image->header.e_type == ET_CORE ? "a core dump" : "an object file");
	image->swapped = (image->header.e_ident[EI_DATA] == ELFDATA2LSB) !=
			 (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
	read_dynamic(image);
	return NULL;
}

void traza_image_cleanup(struct traza_image *image)
{
	elf_end(image->elf);
}
